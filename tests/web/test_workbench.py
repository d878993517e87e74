"""The workbench and the report, in a real Chromium."""

import re
from urllib.parse import quote

import pytest
from lxml import etree
from playwright.sync_api import expect

import structurer
from benchmarks.serving import serving
from structurer.api.evaluate import evaluate_search
from structurer.evaluation.judgements import search_judgements, tag_judgements
from structurer.render.report import write_report

MARKUP = "</script><img src=x onerror=alert(1)><b class=injected>&amp;<!--"
# The white pixels that lie well inside a white patch.
WHITE = """(canvas) => {
    const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const pixels = new Uint32Array(data.buffer), found = [];
    const isWhite = (at) => pixels[at] === 0xffffffff;
    pixels.forEach((_, at) => {
        const isInside = isWhite(at) && [1, -1, -2, width, -width, -2 * width].every((step) => isWhite(at + step));
        if (isInside) found.push([at % width, Math.floor(at / width)]);
    });
    return found;
}"""


@pytest.fixture(scope="module")
def site(leaflets):
    with serving(leaflets.folder.path, "--read-only", "--topics", "leaflets") as address:
        yield address


@pytest.fixture
def own_site(own_leaflets):
    with serving(own_leaflets.folder.path, "--topics", "leaflets") as address:
        yield address


def canvas_of(page, side=0):
    """Once it is drawn, which the legend follows."""
    expect(page.get_by_title("Zoom to this tag").first).to_be_visible()
    return page.locator("canvas").nth(side)


def row(page, label):
    return page.locator(".comparison tr", has_text=re.compile(f"^{label}")).locator(".number")


def test_pointing_reads_a_chunk_and_clicks_zoom_to_its_document(page, site, leaflets):
    page.goto(site)
    canvas, tip = canvas_of(page), page.locator(".tip:visible")
    expect(page.get_by_text(f"All 1,100 documents and {len(leaflets.chunks):,} chunks")).to_be_visible()
    canvas.hover(position={"x": 120, "y": 120})
    id_, text, tag = (tip.locator(part).inner_text() for part in (".heading .note", "p", ".tag"))
    [(document, chunks)] = [tagged for tagged in leaflets.tagged() if tagged.document.id == id_]
    assert (text, tag) in [(document.text[chunk.start : chunk.end], chunk.path[-1]) for chunk in chunks]

    canvas.click(position={"x": 120, "y": 120})
    expect(page.locator(".chunk.current")).to_have_text(text)
    expect(page.locator(".crumbs b")).to_have_text(tag)
    canvas.press("ArrowRight")
    canvas.press("ArrowDown")
    id_ = tip.locator(".heading .note").inner_text()
    canvas.press("Enter")
    expect(page.locator(".crumbs b")).to_have_text(id_)
    page.reload()
    expect(page.locator(".crumbs b")).to_have_text(id_)
    canvas.press("Escape")
    expect(page.locator(".crumbs b")).to_have_text(tag)


def test_each_choice_draws_another_picture(page, site):
    page.goto(site)
    canvas = canvas_of(page)
    pictures = {canvas.evaluate("(canvas) => canvas.toDataURL()")}
    choices = [
        ("Nest by", "document"),
        ("Size", "entropy"),
        ("Size", "equal"),
        ("Colour", "P7"),
        ("Colour", "confidence"),
    ]
    for label, value in choices:
        page.get_by_label(label).select_option(value)
        pictures.add(canvas.evaluate("(canvas) => canvas.toDataURL()"))
    assert len(pictures) == len(choices) + 1


def test_an_xpath_draws_its_hits_in_white(page, site, leaflets, place):
    page.goto(site)
    canvas = canvas_of(page)
    assert canvas.evaluate(WHITE) == []
    page.get_by_label("Kind of query A").select_option("xpath")
    query = page.get_by_label("Query A", exact=True)
    query.fill("//nothing")
    query.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("There is no tag 'nothing'")
    query.fill(f"//{place}/s[has-words(., 'lagoon')]")
    query.press("Enter")
    expect(row(page, "Documents")).to_have_text(str(len(structurer.search(leaflets, "lagoon", tag=place))))
    white = canvas.evaluate(WHITE)
    for x, y in (white[0], white[len(white) // 2], white[-1]):
        page.mouse.move(0, 0)
        canvas.hover(position={"x": x, "y": y})
        expect(page.locator(".tip:visible")).to_contain_text(re.compile(f"{place}.*lagoon", re.IGNORECASE))


def test_two_queries_are_compared_side_by_side(page, site, leaflets):
    page.goto(site)
    page.get_by_label("Topic").select_option("lagoon")
    topic = evaluate_search(leaflets, "leaflets").topics[0]
    runs = topic.keyword_only, topic.in_tag
    expect(row(page, "Documents")).to_have_text([str(run.returned) for run in runs])
    expect(row(page, "in this one only")).to_have_text([str(runs[0].returned - runs[1].returned), "0"])
    expect(row(page, "Precision")).to_have_text([f"{run.precision:.1%}" for run in runs])
    anywhere, inside = ({*map(tuple, canvas_of(page, side).evaluate(WHITE))} for side in (0, 1))
    assert set() < inside < anywhere


def test_a_search_is_filtered_by_one_click_and_kept_in_the_url(page, site, leaflets, place):
    page.goto(f"{site}#search")
    page.get_by_label("Keywords").fill("lagoon")
    page.keyboard.press("Enter")
    page.get_by_role("button", name=place, exact=True).click()
    inside = structurer.search(leaflets, "lagoon", tag=place)
    page.get_by_role("button", name="Next").click()
    page.reload()
    expect(page.get_by_role("status")).to_have_text(f"{len(inside)} documents in <{place}>")
    page.locator(".hit-card").nth(1).click()
    expect(page.locator("aside h3")).to_have_text(inside.ids[21])
    expect(page.locator(".reader mark").first).to_have_text(re.compile("lagoon", re.IGNORECASE))


def test_the_flow_graph_follows_its_slider_and_is_saved(page, site):
    page.goto(f"{site}#flow")
    edges = page.locator(".edge")
    expect(page.locator(".cut")).to_be_visible()
    page.get_by_label("Share of chunks shown").fill("100")
    every = sum(len(rung["edges"]) for rung in page.request.get(f"{site}api/flow").json()["rungs"])
    expect(edges).to_have_count(every)
    with page.expect_download() as saved:
        page.get_by_role("button", name="Flow graph (SVG)").click()
    assert len(etree.parse(saved.value.path()).xpath("//*[@class='edge main']")) == every


def test_the_query_and_api_views(page, site):
    page.goto(f"{site}#query?xpath=count(//doc)")
    expect(page.locator(".items td")).to_have_text("1100")
    page.goto(f"{site}docs")
    expect(page.get_by_role("cell", name="POST /api/xpath")).to_be_visible()


def test_tags_are_edited_in_place_and_follow_other_edits(page, own_site, own_leaflets, place):
    def edit(action, tag, value=None):
        page.get_by_label(f"{action} {tag}", exact=True).click()
        page.keyboard.type(value or "")
        page.locator(".editor").get_by_role("button", name=action).click()

    def heading(name):
        return page.get_by_role("heading", name=name, exact=True)

    page.goto(f"{own_site}#tags")
    edit("Rename", place, "doc")
    expect(page.get_by_role("alert")).to_contain_text("doc")
    edit("Rename", place, "setting")
    expect(heading("setting")).to_be_visible()
    edit("Move", "setting", "outside")
    expect(heading("outside")).to_be_visible()
    edit("Split", "setting", "3")
    expect(page.locator(".leaf")).to_have_count(6)
    edit("Merge", "setting")
    expect(page.locator(".leaf")).to_have_count(4)
    assert own_leaflets.latest().tree.path(own_leaflets.latest().find_tag("setting")) == "outside/setting"
    structurer.rename_tag(own_leaflets, "setting", "elsewhere")
    expect(heading("elsewhere")).to_be_visible()
    page.get_by_role("button", name="Undo last edit").click()
    expect(heading("setting")).to_be_visible()


def test_judging_by_keyboard_updates_the_tables(page, own_site, own_leaflets):
    def answer(*steps):
        for key, done in steps:
            page.keyboard.press(key)
            expect(page.get_by_role("status")).to_contain_text(re.compile(f"^{done} of"))

    page.goto(f"{own_site}#judge")
    page.get_by_label("Your name").fill("a test")
    answer(("Enter", 0), ("1", 1), ("0", 2), ("3", 3), ("u", 2))
    expect(page.locator("aside")).to_contain_text("a test (2 judged)")
    saved = tag_judgements(own_leaflets.folder.path).read()
    assert [each.label for each in saved] == [own_leaflets.tree.leaves[0].name, None]

    page.get_by_role("button", name="Test 2").click()
    expect(page.get_by_text("It meets this need")).to_be_visible()
    answer(("y", 1), ("n", 2))
    expect(page.locator("aside")).to_contain_text(re.compile("Test 2.*a test", re.DOTALL))
    assert [each.relevant for each in search_judgements(own_leaflets.folder.path).read()] == [True, False]


def test_the_page_asks_for_the_token(page, leaflets):
    with serving(leaflets.folder.path, "--read-only", token="sixteen-letters!") as site:
        page.goto(f"{site}#search?q=lagoon")
        for token, outcome in (("wrong", page.get_by_role("alert")), ("sixteen-letters!", page.locator(".reader"))):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(outcome).to_be_visible()


def test_another_site_in_the_browser_can_neither_read_nor_edit(page, own_site, own_leaflets, place, tmp_path):
    (other := tmp_path / "other.html").write_text("<p>Another site")
    page.goto(other.as_uri())
    attempt = "([url, options]) => fetch(url, options).then((answer) => answer.text(), () => '')"
    edited = structurer.rename_tag(own_leaflets, place, "setting")
    assert page.evaluate(attempt, [f"{own_site}api/corpus", {}]) == ""
    page.evaluate(attempt, [f"{own_site}api/tags/undo", {"method": "POST", "mode": "no-cors"}])
    assert edited.is_current()
    page.goto(f"{own_site}#api")
    page.evaluate(attempt, [f"{own_site}api/tags/undo", {"method": "POST"}])
    assert not edited.is_current()


def test_markup_stays_text_in_every_view_and_in_the_report(page, corpus_with, tmp_path):
    text = f"😀 A zebra {MARKUP} hotel lies by the \x01lagoon\ud800. The price includes {MARKUP} flights."
    corpus = corpus_with(structurer.Document(MARKUP, text, {MARKUP: MARKUP, "constructor": 1}), "")
    (corpus.folder.path / "topics.ini").write_text(
        f"[<i>]\nneed = {MARKUP}\nkeywords = zebra\ntag = {corpus.tree.roots[0].name}\n"
    )

    def shows(selector):
        expect(page.locator(selector).first).to_contain_text(MARKUP)
        assert page.locator(".injected, img[src=x], i").count() == 0

    with serving(corpus.folder.path) as site:
        page.goto(f"{site}#search?q=zebra")
        for selector in (".hit-card", ".reader p", ".reader dt", ".reader dd", "aside h3"):
            shows(selector)
        expect(page.locator("mark")).to_have_text(["zebra", "zebra"])
        page.goto(f"{site}#treemap?deep=1&doc={quote(MARKUP)}&colour=@{quote(MARKUP)}")
        canvas_of(page).press("ArrowRight")
        for selector in (".tip:visible", ".crumbs b", ".categories", ".needs"):
            shows(selector)
        page.goto(f"{site}#query?xpath=//doc[1]")
        shows(".items td")
        page.goto(f"{site}#search?q=a&in={quote(MARKUP)}")
        shows(".error")
        page.goto(f"{site}#judge?test=search")
        page.get_by_label("Your name").fill(MARKUP)
        page.keyboard.press("Enter")
        shows(".question h2")
        page.keyboard.press("y")
        shows(".sheets")

    write_report(corpus, tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    shows(".sheets:last-of-type")
    page.get_by_label("Colour").select_option(f"@{MARKUP}")
    shows(".categories")
    canvas_of(page).click(position={"x": 60, "y": 90})
    expect(page.locator(".chunk.current")).to_be_visible()
    expect(page.locator("figure svg")).to_have_count(2)
