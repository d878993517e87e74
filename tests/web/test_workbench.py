"""The workbench and the report, in a real Chromium."""

import re
from dataclasses import replace
from urllib.parse import quote, urlsplit

import numpy as np
import pytest
from lxml import etree
from playwright.sync_api import expect

import structurer
from structurer.api.evaluate import evaluate_search
from structurer.render.report import write_report
from structurer.web import service
from tests.query.support import require_basex
from tests.web.test_safety import RUNAWAY, TOKEN

pytestmark = pytest.mark.slow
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
# For every view: the chunks that have a place, the share of the canvas that they cover, and a typical document's shape.
LAYOUTS = """async () => {
    const { layoutOf } = await import("./shared/layout.js");
    const [outline, map] = await Promise.all(["corpus", "map"].map(async (p) => (await fetch(`api/${p}`)).json()));
    const views = ["tag", "document"].flatMap((nest) => ["words", "entropy", "equal"].flatMap((size) =>
        [null, ...outline.tags].map((tag) => ({ nest, size, tag }))));
    return views.map((view) => {
        const { chunks, documents } = layoutOf(outline, map, view, 1000, 650);
        const aspects = documents.map(({ dx, dy }) => Math.max(dx / dy, dy / dx)).sort((a, b) => a - b);
        return {
            ...view,
            chunks: chunks.filter(({ dx, dy }) => dx * dy > 0).length,
            expected: (view.tag ?? outline).chunks,
            area: chunks.reduce((sum, { dx, dy }) => sum + dx * dy, 0) / (1000 * 650),
            aspect: aspects[aspects.length >> 1],
        };
    });
}"""
OVERFLOWING = """() => [...document.querySelectorAll("body, .view, form, form *")]
    .filter((own) => (own.matches(".view") ? own.scrollWidth : own.getBoundingClientRect().right) > innerWidth)
    .map((own) => own.outerHTML.slice(0, 80))"""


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


def test_a_topic_is_drawn_with_all_that_it_asks_for(page, site_of, own_leaflets, place):
    other = next(leaf.name for leaf in own_leaflets.tree.leaves if leaf.name != place)
    where = f"season={own_leaflets.store.column('season')[0]}"
    topics = {
        "forms": f"keywords = lagoons\nstem = yes\nnot-in = {place}\nwhere = {where}",
        "exact": f"keywords = lagoon OR hôtel\nexact = yes\ntag = {place}, {other}",
        "wordless": f"where = {where}\ntag = {place}",
    }
    lines = (f"[{id_}]\nneed = A lagoon\n{keys}\n" for id_, keys in topics.items())
    (own_leaflets.folder.path / "topics.ini").write_text("".join(lines), encoding="utf-8")
    asked = {
        "forms": ({"query": "lagoons", "stem": True, "where": where}, {"not_in": place}),
        "exact": ({"query": "lagoon OR hôtel", "exact": True}, {"tag": [place, other]}),
        "wordless": ({"where": where}, {"tag": place}),
    }
    with site_of(own_leaflets) as site:
        page.goto(site)
        for id_, (words, tags) in asked.items():
            page.get_by_label("Topic").select_option(id_)
            totals = [str(len(structurer.search(own_leaflets, **words, **own))) for own in ({}, tags)]
            expect(row(page, "Documents")).to_have_text(totals)
            page.get_by_role("button", name="Highlight").click()
            expect(page.locator(".holder")).not_to_have_attribute("aria-busy", "true")
            expect(row(page, "Documents")).to_have_text(totals)
        found = structurer.search(own_leaflets, where=where).matches.numbers
        chunks = [chunk for document in own_leaflets.tagged(found) for chunk in document.chunks]
        inside = sum(place in chunk.path for chunk in chunks)
        expect(row(page, "Chunks")).to_have_text([f"{len(chunks):,}", f"{inside:,}"])

        page.get_by_label("Topic").select_option("forms")
        page.get_by_role("button", name=f"not in <{place}>, where {where}").click()
        expect(row(page, "Documents").last).to_have_text(str(len(structurer.search(own_leaflets, "lagoons"))))


def test_the_flow_graph_follows_its_slider_and_is_saved(page, site):
    page.goto(f"{site}#flow")
    edges = page.locator(".edge")
    expect(page.locator(".cut")).to_be_visible()
    page.get_by_label("Share of chunks shown").fill("100")
    every = sum(len(rung["edges"]) for rung in page.request.get(f"{site}api/flow").json()["rungs"])
    expect(edges).to_have_count(every)
    for label, parser in (("Flow graph (SVG)", None), ("Report (HTML)", etree.HTMLParser(huge_tree=True))):
        with page.expect_download() as saved:
            page.get_by_role("button", name=label).click()
        assert len(etree.parse(saved.value.path(), parser).xpath("//*[@class='edge main']")) == every


def test_the_query_and_api_views(page, site):
    page.goto(f"{site}#query?xpath=count(//doc)")
    expect(page.locator(".items td")).to_have_text("1100")
    page.goto(f"{site}#query?xpath={quote('xs:integer(9007199254740993)')}&offset=nonsense")
    expect(page.locator(".items td")).to_have_text("9007199254740993")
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
    page.get_by_role("button", name="Undo last edit").dblclick(delay=150)
    expect(heading("setting")).to_be_visible()
    expect(page.locator(".done")).to_have_text(re.compile("Undone: .*setting.*elsewhere"))
    expect(page.locator(".leaf")).to_have_count(4)


def test_a_token_is_called_wrong_only_by_the_service(page, site_of, leaflets):
    def enter(token):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")

    with site_of(leaflets, token=TOKEN) as site:
        page.goto(f"{site}#search?q=lagoon")
        enter("wrong")
        expect(page.locator("main .error")).to_have_text("That is not this service's token.")
    enter(TOKEN)
    expect(page.locator("main .error")).to_contain_text("does not answer")
    with site_of(leaflets, urlsplit(site).port, token=TOKEN):
        expect(page.locator(".reader")).to_be_visible()


def test_an_open_page_follows_restarts(page, site_of, leaflets):
    undo = page.get_by_role("button", name="Undo last edit")
    with site_of(leaflets) as site:
        page.goto(f"{site}#tags")
        expect(undo).to_be_visible()
    with site_of(leaflets, urlsplit(site).port, read_only=True):
        expect(page.locator("#corpus")).to_contain_text("read-only")
        expect(undo).to_be_hidden()
    page.get_by_role("link", name="API").click()
    expect(page.locator("main .error")).to_contain_text("The service does not answer")
    with site_of(leaflets, urlsplit(site).port):
        expect(page.get_by_role("cell", name="POST /api/xpath")).to_be_visible()
        page.get_by_role("link", name="Tags").click()
        expect(undo).to_be_visible()


@pytest.mark.parametrize(
    ("view", "label", "typed"),
    [("tags", "A text to tag", "A calm lagoon."), ("query", "XPath", "//doc[1"), ("search", "Keywords", "lago")],
)
def test_what_is_typed_outlasts_anyones_edit(page, own_site, own_leaflets, place, view, label, typed):
    page.goto(f"{own_site}#{view}")
    box = page.get_by_label(label, exact=True)
    box.fill(typed)
    old = box.element_handle()
    structurer.rename_tag(own_leaflets, place, "setting")
    old.wait_for_element_state("hidden")
    page.keyboard.type("!")
    expect(box).to_have_value(f"{typed}!")


def test_a_half_typed_edit_outlasts_anothers(page, own_site, own_leaflets, place):
    other = next(leaf.name for leaf in own_leaflets.tree.leaves if leaf.name != place)
    page.goto(f"{own_site}#tags")
    page.get_by_label(f"Rename {place}", exact=True).click()
    page.keyboard.type("sett")
    structurer.rename_tag(own_leaflets, other, "elsewhere")
    expect(page.get_by_role("heading", name="elsewhere")).to_be_visible()
    page.keyboard.type("ing\n")
    expect(page.get_by_role("heading", name="setting")).to_be_visible()


def test_a_slow_xpath_runs_once_and_is_stopped(page, site_of, leaflets):
    sent = []
    page.on("request", lambda request: request.url.endswith("api/xpath") and sent.append(request))
    with site_of(leaflets, xpath_seconds=600) as site:
        page.goto(f"{site}#query")
        # More runs than there are workers: had Stop left them running, the last query would find none free.
        for runs in (1, 2, 3):
            page.get_by_label("XPath", exact=True).fill(f"({RUNAWAY}, {runs})")
            for _ in range(8 if runs == 1 else 1):
                page.get_by_role("button", name="Run").click()
            expect(page.get_by_role("status")).to_have_text("Running…")
            page.get_by_role("button", name="Stop").click()
            expect(page.get_by_role("alert")).to_have_text("The query was stopped.")
            assert len(sent) == runs
        page.goto(f"{site}#query?xpath=count(//doc)")
        expect(page.locator(".items td")).to_have_text("1100")


def test_stored_queries_take_their_placeholders_and_files(page, site, leaflets, place, tmp_path):
    require_basex()

    def run(name, **typed):
        page.goto(f"{site}#query?stored={name}")
        for variable, value in typed.items():
            page.get_by_label(f"${variable}", exact=True).fill(value)
        page.get_by_role("button", name="Run").click()

    for exact in ("false()", "false"):
        run("keyword-anywhere", words="lagoon", exact=exact)
        expect(page.locator(".items h2")).to_have_text(f"{len(structurer.search(leaflets, 'lagoon'))} items")
    run("concordance", words="lagoon", tag="'doc'")
    first = page.locator(".items td a").first
    id_ = first.inner_text()
    first.click()
    expect(page.locator("aside h3")).to_have_text(id_)

    (qrels := tmp_path / "own.qrels").write_text(f"sea 0 {id_} 1\n")
    page.goto(f"{site}#query?stored=test2")
    page.get_by_label("Read $qrels from a file").set_input_files(qrels)
    expect(page.get_by_label("$qrels", exact=True)).to_have_value(qrels.read_text())
    run("test2", topics=f"[sea]\nneed = The sea\nkeywords = lagoon\ntag = {place}\n")
    expect(page.locator(".items table table").get_by_role("cell", name="sea", exact=True)).to_be_visible()
    expect(page.locator(".items")).not_to_contain_text("{")


def test_a_doubtful_tag_is_flagged_in_the_page_and_the_report(page, site_of, leaflets, place, monkeypatch, tmp_path):
    doubts = {place: ["Its chunks are unsure of it."]}
    monkeypatch.setattr("structurer.api.describe.doubts_of", lambda _, tag: doubts.get(tag.name, []))
    with site_of(leaflets) as site:
        page.goto(f"{site}#tags")
        expect(page.locator(".card:has(.doubt) h3")).to_have_text([place])
        expect(page.locator(".doubt")).to_have_text(f"Doubtful: {doubts[place][0]}")
    write_report(leaflets, tmp_path / "report.html")
    assert f"'{place}' is doubtful: {doubts[place][0]}" in (tmp_path / "report.html").read_text("utf-8")


def test_query_b_alone_is_called_b(page, site):
    page.goto(f"{site}#treemap?b=lagoon")
    expect(page.locator("figcaption:visible .letter")).to_have_text(["B"])
    expect(page.locator("aside th.number")).to_have_text(["B", "B"])


def test_a_link_opens_a_document_outside_the_sample(page, site_of, leaflets, monkeypatch):
    monkeypatch.setattr(service, "mapped_documents", lambda corpus: np.arange(50))
    [last] = leaflets.store.ids(np.array([len(leaflets) - 1]))
    with site_of(leaflets) as site:
        page.goto(f"{site}#treemap?doc={last}&deep=1")
        expect(page.locator(".opened h3")).to_have_text(last)
        expect(page.locator(".opened")).to_contain_text("not in the sample")


def test_every_chunk_gets_its_share_of_the_treemap(page, site):
    page.goto(f"{site}#api")
    for view in page.evaluate(LAYOUTS):
        assert view["chunks"] == view["expected"], view
        assert view["area"] == pytest.approx(1, abs=0.2 if view["nest"] == "tag" else 1e-6), view
        assert view["aspect"] < 2, view


def test_the_colour_key_quotes_the_column(page, documents, tmp_path):
    rows = [replace(d, columns={"year": 2010 + n % 10, "dose": (1 + n % 9) / 10_000}) for n, d in enumerate(documents)]
    write_report(structurer.build(rows, tmp_path / "corpus", tags=4, rungs=4), tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    for column, key in (("year", "≤ 2010≥ 2019"), ("dose", "≤ 0.0001≥ 0.0009")):
        page.get_by_label("Colour").select_option(f"@{column}")
        expect(page.locator(".ramp")).to_have_text(key)


@pytest.mark.parametrize(
    "view", ["treemap?a=lagoon", "flow", "tags", "search?q=lagoon", "query?stored=test2", "judge", "api"]
)
def test_no_form_overflows_a_phone(page, site, view):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{site}#{view}")
    expect(page.locator(".view :is(.comparison, svg, .card, .hit-card, textarea, .sheet)").first).to_be_visible()
    assert page.evaluate(OVERFLOWING) == []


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


def test_markup_stays_text_in_every_view_and_in_the_report(page, site_of, corpus_with, tmp_path):
    text = f"😀 A zebra {MARKUP} hotel lies by the \x01lagoon\ud800. The price includes {MARKUP} flights."
    corpus = corpus_with(structurer.Document(MARKUP, text, {MARKUP: MARKUP, "constructor": 1}), "")
    (corpus.folder.path / "topics.ini").write_text(
        f"[<i>]\nneed = {MARKUP}\nkeywords = zebra\ntag = {corpus.tree.roots[0].name}\n"
    )

    def shows(selector):
        expect(page.locator(selector).first).to_contain_text(MARKUP)
        assert page.locator(".injected, img[src=x], i").count() == 0

    with site_of(corpus) as site:
        page.goto(f"{site}#search?q=zebra")
        for selector in (".hit-card", ".reader p", ".reader dt", ".reader dd", "aside h3"):
            shows(selector)
        expect(page.locator("mark")).to_have_text(["zebra", "zebra"])
        page.get_by_role("button", name="Concordance").click()
        shows(".concordance a")
        page.goto(f"{site}#search?q=zebra&shape=counts&by={quote(MARKUP)}")
        shows(".chart td")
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
