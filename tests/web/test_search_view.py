"""The Search view, the reader and a tag's headings, in a real Chromium."""

import csv
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import structurer
from structurer.evaluation.judgements import search_judgements

pytestmark = pytest.mark.slow
LONG = " ".join(f"unabridged{number}" for number in range(30))


@pytest.fixture(scope="module")
def priced(documents, tmp_path_factory):
    """Leaflets with columns."""
    rows = [replace(d, columns={"city": "ABC"[n % 3], "price": n}) for n, d in enumerate(documents)]
    rows.append(structurer.Document("long", f"{LONG} zebra {LONG}"))
    return structurer.build(rows, tmp_path_factory.mktemp("priced"), tags=4, rungs=4)


@pytest.fixture(scope="module")
def shop(site_of, priced):
    with site_of(priced, read_only=True) as address:
        yield address


def shows(page, result):
    expect(page.get_by_role("status")).to_contain_text(re.compile(f"^{len(result):,} document"))
    ids = [hit.id for hit in result.hits(20)]
    expect(page.locator(".hit-card .heading .note")).to_have_text([re.compile(f"^{id_}( |$)") for id_ in ids])


def test_a_search_is_filtered_by_one_click_and_kept_in_the_url(page, site, leaflets, place):
    page.goto(f"{site}#search")
    page.get_by_label("Keywords").fill("lagoon")
    page.keyboard.press("Enter")
    page.get_by_role("button", name=place, exact=True).click()
    inside = structurer.search(leaflets, "lagoon", tag=place)
    shows(page, inside)
    page.get_by_role("button", name="Next").click()
    page.reload()
    expect(page.get_by_role("status")).to_have_text(f"{len(inside)} documents in <{place}>")
    page.locator(".hit-card").nth(1).click()
    expect(page.locator("aside h3")).to_have_text(inside.hits(1, 21)[0].id)
    expect(page.locator(".reader mark").first).to_have_text(re.compile("lagoon", re.IGNORECASE))


def test_tags_are_ticked_and_ruled_out(page, site, leaflets):
    found = structurer.search(leaflets, "lagoon").spread
    first, second = sorted(leaflets.tree.leaves, key=lambda leaf: -found[leaflets.tree.path(leaf)])[:2]
    page.goto(f"{site}#search?q=lagoon")
    for label, options in (
        (f"Inside {first.name}", {"tag": first.name}),
        (f"Inside {second.name}", {"tag": [first.name, second.name]}),
        (f"Not inside {first.name}", {"tag": second.name, "not_in": first.name}),
    ):
        page.get_by_label(label, exact=True).click()
        shows(page, structurer.search(leaflets, "lagoon", **options))


def test_a_link_to_a_tag_that_is_gone_has_a_way_out(page, site, leaflets):
    page.goto(f"{site}#search?q=lagoon&in=gone")
    expect(page.get_by_role("alert")).to_contain_text("no tag 'gone'")
    page.get_by_role("button", name="Clear tags and marks").click()
    shows(page, structurer.search(leaflets, "lagoon"))


def test_conditions_need_no_words(page, shop, priced):
    page.goto(f"{shop}#search")
    for label, conditions in (("Where", ["city=A"]), ("and", ["city=A", "price<30"])):
        page.get_by_label(label, exact=True).fill(conditions[-1])
        page.keyboard.press("Enter")
        shows(page, structurer.search(priced, where=conditions))


def test_counts_a_concordance_and_a_download(page, shop, priced):
    result = structurer.search(priced, "lagoon")
    page.goto(f"{shop}#search?q=lagoon")
    page.get_by_role("button", name="Counts").click()
    page.get_by_label("Count by").select_option("city")
    counts = result.by("city").to_dicts()
    expect(page.locator(".chart td:nth-child(2)")).to_have_text([str(row["hits"]) for row in counts])
    widths = page.locator(".length").evaluate_all("(bars) => bars.map((bar) => bar.offsetWidth)")
    assert widths[-1] / widths[0] == pytest.approx(counts[-1]["hits"] / counts[0]["hits"], abs=0.01)

    page.get_by_role("button", name="Concordance").click()
    page.get_by_label("Sort by").select_option("right")
    lines = result.concordance(70, "right", limit=50).to_dicts()
    expect(page.locator(".concordance a")).to_have_text([line["id"] for line in lines])
    page.locator(".concordance a").nth(2).click()
    expect(page.locator("aside h3")).to_have_text(lines[2]["id"])
    expect(page.locator(".chunk.current")).to_contain_text(lines[2]["match"])

    with page.expect_download() as saved:
        page.get_by_role("button", name="Download CSV").click()
    rows = [*csv.DictReader(saved.value.path().read_text("utf-8-sig").splitlines())]
    assert ([row["id"] for row in rows], {row["city"] for row in rows}) == (result.ids, {*"ABC"})


def test_a_need_and_marks_order_the_hits_and_are_saved_as_a_topic(page, site_of, own_leaflets):
    need = "The hotel lies on the shore of a lagoon"
    with site_of(own_leaflets) as site:
        page.goto(f"{site}#search?q=lagoon")
        page.get_by_label("Need").fill(need)
        page.keyboard.press("Enter")
        shows(page, before := structurer.search(own_leaflets, "lagoon", need=need))
        expect(page.locator(".reading")).to_contain_text(f"Favoured: {before.favoured[0].tag.rpartition('/')[2]} ")
        expect(page.locator(".why").first).to_be_visible()
        right = before.hits(20)[-1].id
        page.get_by_label(f"Right: {right}", exact=True).click()
        shows(page, marked := structurer.search(own_leaflets, "lagoon", need=need, relevant=[right]))
        wrong = next(hit.id for hit in marked.hits() if hit.id != right)
        page.get_by_label(f"Wrong: {wrong}", exact=True).click()
        shows(page, after := structurer.search(own_leaflets, "lagoon", need=need, relevant=[right], irrelevant=[wrong]))
        assert after.ids != before.ids

        page.get_by_role("button", name="Save as topic").click()
        page.get_by_label("Who marked").fill("a test")
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Judge its hits").click()
        expect(page.get_by_label("Topic")).to_have_value("lagoon")
        expect(page.locator("aside")).to_contain_text("a test")
        expect(page.locator("aside")).to_contain_text(re.compile("learnt|marked"))
    saved = search_judgements(own_leaflets.folder.path).read()
    assert {(each.topic, each.id, each.relevant) for each in saved} == {
        ("lagoon", right, True),
        ("lagoon", wrong, False),
    }


@pytest.mark.parametrize("size", [(1400, 300), (800, 500)])
def test_a_hit_opens_in_sight_at_the_passage_on_its_card(page, site, leaflets, size):
    hit = next(h for h in structurer.search(leaflets, "lagoon").hits(20) if h.passages[0].path != h.passages[-1].path)
    last = hit.passages[-1]
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    page.goto(f"{site}#search?q=lagoon&in={last.path}")
    inside = [each.id for each in structurer.search(leaflets, "lagoon", tag=last.path).hits(None)]
    page.goto(f"{site}#search?q=lagoon&in={last.path}&offset={inside.index(hit.id)}")
    page.locator(f".hit-card[data-id='{hit.id}'] .snippet", has_text=last.text).click()
    expect(page.locator(".chunk.current")).to_have_text(last.text)
    expect(page.locator(".chunk.current")).to_be_in_viewport()


def test_a_link_from_query_opens_in_sight_on_a_narrow_screen(page, site):
    page.set_viewport_size({"width": 800, "height": 600})
    page.goto(f"{site}#query?xpath=//doc[500]")
    page.locator(".items td a").click()
    expect(page.locator(".reader")).to_be_in_viewport()
    page.get_by_role("button", name="Close", exact=True).click()
    expect(page.locator(".reader")).to_be_hidden()


def test_passages_are_cut_between_words(page, shop):
    page.goto(f"{shop}#search?q=zebra")
    shown = page.locator(".snippet").inner_text()
    assert shown[0] == shown[-1] == "…"
    assert {*shown.strip("…").split()} <= {*LONG.split(), "zebra"}


def test_headings_are_shown_and_moved(page, site_of, documents, tmp_path):
    (source := tmp_path / "source").mkdir()
    titles = {}
    for document in documents[:150]:
        sections = {field.label.title(): document.text[field.start : field.end] for field in document.true_fields}
        titles |= sections
        text = "".join(f"## {title}\n\n{body}\n\n" for title, body in sections.items())
        (source / f"{document.id}.md").write_text(f"{text}One more paragraph.\n\n- an item\n", "utf-8")
    corpus = structurer.build(structurer.read_documents([source]), tmp_path / "corpus")
    with site_of(corpus) as site:
        page.goto(f"{site}#search")
        expect(page.locator(".reader h4").first).to_have_text(re.compile("|".join(titles)))
        expect(page.locator(".reader p", has_text="One more")).to_have_text("One more paragraph.")
        expect(page.locator(".reader [data-kind=item]")).to_have_text("an item")

        page.goto(f"{site}#tags")
        heading = page.locator(".headings button").first.inner_text()
        page.locator(".headings button").first.click()
        page.get_by_label("Move to").fill("apart")
        page.locator(".editor").get_by_role("button", name="Move").click()
        card = page.locator(".card", has=page.get_by_role("heading", name="apart", exact=True))
        expect(card.get_by_role("button", name=heading, exact=True)).to_be_visible()
    assert not corpus.is_current()
