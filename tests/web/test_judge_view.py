"""Judging in a real Chromium: an answer is saved once, for the question and the judge on the screen."""

import re

import pytest
from playwright.sync_api import expect

import structurer
from structurer.evaluation.judgements import search_judgements, tag_judgements

pytestmark = pytest.mark.slow


def start(page, site, judge, view="judge"):
    page.goto(f"{site}#{view}")
    page.get_by_label("Your name").fill(judge)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("judged")


def press(page, key, done):
    page.keyboard.press(key)
    expect(page.get_by_role("status")).to_contain_text(re.compile(f"^{done} of"))


def test_judging_by_keyboard_updates_the_tables(page, own_site, own_leaflets):
    start(page, own_site, "a test")
    for key, done in (("1", 1), ("0", 2), ("3", 3), ("u", 2)):
        press(page, key, done)
    expect(page.locator(".done")).to_contain_text(own_leaflets.tree.leaves[2].name)
    expect(page.locator("aside")).to_contain_text("a test (2 judged)")
    page.keyboard.type("+x")
    page.keyboard.press("Escape")
    press(page, "2", 3)
    names = [leaf.name for leaf in own_leaflets.tree.leaves]
    assert [each.label for each in tag_judgements(own_leaflets.folder.path).read()] == [names[0], None, names[1]]

    page.get_by_role("button", name="Test 2").click()
    expect(page.get_by_text("It meets this need")).to_be_visible()
    press(page, "y", 1)
    press(page, "n", 2)
    expect(page.locator("aside")).to_contain_text(re.compile("nDCG.*a test", re.DOTALL))
    assert [each.relevant for each in search_judgements(own_leaflets.folder.path).read()] == [True, False]


def test_two_judges_in_two_tabs_keep_their_own_answers(page, own_site, own_leaflets):
    start(page, own_site, "first", "judge?test=search")
    start(other := page.context.new_page(), own_site, "second", "judge?test=search")
    press(other, "n", 1)
    with page.expect_response(re.compile("judging/search.*only=lagoon")):
        page.get_by_label("Topic").select_option("lagoon")
    expect(page.locator(".judge")).to_have_text("Judging as first")
    for key, done in (("y", 1), ("y", 2), ("u", 1)):
        press(page, key, done)
    saved = search_judgements(own_leaflets.folder.path).read()
    assert [(each.judge, each.relevant) for each in saved] == [("second", False), ("first", True)]
    expect(page.locator("aside")).to_contain_text(re.compile("agree", re.IGNORECASE))


def test_nothing_is_saved_under_a_name_that_the_box_does_not_show(page, own_site, own_leaflets):
    start(page, own_site, "cat")
    press(page, "1", 1)
    page.get_by_label("Your name").fill("Cat")
    expect(page.locator(".question")).to_be_hidden()
    page.get_by_text("Press “Start judging” to judge as Cat.").click()
    page.keyboard.press("1")
    page.get_by_role("button", name="Start judging").click()
    expect(page.locator(".judge")).to_have_text("Judging as cat")
    press(page, "0", 2)
    saved = tag_judgements(own_leaflets.folder.path).read()
    assert [(each.judge, each.label) for each in saved] == [("cat", own_leaflets.tree.leaves[0].name), ("cat", None)]


def test_a_double_click_is_one_answer(page, own_site, own_leaflets):
    start(page, own_site, "a test")
    page.get_by_role("button", name="None of them").hover()
    page.mouse.down()
    page.mouse.up()
    expect(page.get_by_role("status")).to_contain_text(re.compile("^1 of"))
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    press(page, "1", 2)
    saved = tag_judgements(own_leaflets.folder.path).read()
    assert [each.label for each in saved] == [None, own_leaflets.tree.leaves[0].name]


def test_after_a_lost_reply_undo_brings_that_question_back(page, own_site, own_leaflets):
    start(page, own_site, "a test", "judge?test=search")
    asked = page.locator(".passage").inner_text()
    page.route("**/api/judging/search", lambda route: (route.fetch(), route.abort()), times=1)
    page.keyboard.press("y")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    press(page, "n", 1)
    [saved] = search_judgements(own_leaflets.folder.path).read()
    press(page, "u", 0)
    expect(page.locator(".passage")).to_have_text(asked)
    expect(page.locator(".done")).to_contain_text(re.compile(f"Undone: .*{saved.id}"))
    assert search_judgements(own_leaflets.folder.path).read() == []


def test_the_confusion_matrix_fits_a_laptop(page, own_site, own_leaflets):
    for leaf in own_leaflets.tree.leaves:
        structurer.rename_tag(own_leaflets, leaf.name, f"{leaf.name}-in-very-many-more-words")
    page.set_viewport_size({"width": 1280, "height": 720})
    start(page, own_site, "a test")
    for done in (1, 2, 3, 4):
        press(page, str(done), done)
    expect(page.locator("aside th", has_text="many-more-words")).to_have_count(4)
    cut = "(sheets) => sheets.filter((own) => own.scrollWidth > own.clientWidth).map((own) => own.textContent)"
    assert page.locator("aside .sheet").evaluate_all(cut) == []
