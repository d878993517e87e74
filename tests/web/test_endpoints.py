"""The service gives what the library gives."""

import asyncio
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

import structurer
from benchmarks.workbench import searches_under_renames
from structurer.api import evaluate, query
from structurer.api.evaluate import evaluate_search, evaluate_tags
from structurer.evaluation.judgements import search_judgements, tag_judgements
from structurer.render import overview
from structurer.tags.partitions import Partitions
from structurer.web import service
from tests.query.support import require_basex


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


@pytest.mark.parametrize("words", ["lagoon", "pool bar", "hotel lagoon pool", '"lagoon pool"', "fl* Paris", "zzz"])
def test_search_counts_each_tag_as_a_search_inside_it_would(client, leaflets, place, words):
    found = ok(client.get("search", params={"q": words, "tag": place, "limit": 3, "offset": 1}))
    tree, inside = leaflets.tree, structurer.search(leaflets, words, tag=place)
    assert found["tags"] == {tree.path(t): len(structurer.search(leaflets, words, tag=t.name)) for t in tree.tags}
    assert (found["total"], found["anywhere"]) == (len(inside), len(structurer.search(leaflets, words)))
    assert [hit["id"] for hit in found["hits"]] == inside.ids[1:4]


def test_a_search_takes_the_librarys_options_under_its_words(client, leaflets, place):
    ids = structurer.search(leaflets, "lagoons", stem=True, not_in=place).ids
    options = {"not_in": [place], "stem": True, "need": "A pool", "relevant": ids[-2:], "where": [f"id!={ids[0]}"]}
    expected = structurer.search(leaflets, "lagoons", **options)
    found = ok(client.get("search", params={"q": "lagoons", "by": "tag", **options}))
    assert [hit["id"] for hit in found["hits"]] == expected.ids[:20] != ids[1:21]
    assert (found["total"], found["counts"]) == (len(ids) - 1, expected.by("tag").to_dicts())


def test_a_document_comes_with_its_chunks_and_highlights(client):
    [hit] = ok(client.get("search", params={"q": "lagoon", "limit": 1}))["hits"]
    document = ok(client.get("document", params={"id": hit["id"], "q": "LAGOON"}))
    assert {document["text"][start:end] for start, end in document["highlights"]} == {"lagoon"}
    assert hit["passages"][0]["start"] in [chunk["start"] for chunk in document["chunks"]]
    assert len(ok(client.get("documents", params={"offset": 1095}))["documents"]) == 5


@pytest.mark.parametrize(
    "expression",
    [
        "//{tag}[has-words(., 'lagoon')]",
        "//doc[position() < 9]/@id",
        "//doc[3]//text()",
        "/corpus",
        "//doc[4]/text()",
        "//s[matches(., '^Gol')] ! @p",
        "//doc[false()]",
    ],
)
def test_an_xpath_marks_the_chunks_that_its_items_cover(client, leaflets, place, expression):
    expression = expression.format(tag=place)
    expected = query.xpath(leaflets, expression)
    [found] = ok(client.post("compare", json={"queries": [{"kind": "xpath", "text": expression}]}))["queries"]
    assert found["marks"] == sorted({chunk for item in expected for chunk in item.chunks})
    assert found["documents"] == (len(leaflets) if expression == "/corpus" else len(expected.document_ids))
    answer = ok(client.post("xpath", json={"expression": expression, "limit": 2}))
    assert answer["total"] == len(expected)
    assert [item["path"] for item in answer["items"]] == [item.path for item in expected.items(2)]


def test_a_comparison_has_the_figures_of_test_2(client, leaflets, place):
    queries = [{"text": "lagoon"}, {"kind": "xpath", "text": f"//doc[.//{place}[has-words(., 'lagoon')]]"}]
    found = ok(client.post("compare", json={"queries": queries, "topic": "lagoon"}))
    topic = evaluate_search(leaflets, "leaflets").topics[0]
    for own, run in zip(found["queries"], (topic.keyword_only, topic.in_tag), strict=True):
        assert own["score"] | {"query": run.query} == asdict(run)
    assert found["shared_documents"] == topic.in_tag.returned
    assert ok(client.get("evaluation/search"))["topics"][0] == asdict(topic)
    assert ok(client.get("evaluation/tags"))["nmi"] == evaluate_tags(leaflets).nmi


def test_a_large_corpus_is_drawn_from_a_sample_and_counted_whole(client_of, leaflets, monkeypatch):
    monkeypatch.setattr(service, "mapped_documents", lambda corpus: overview.mapped_documents(corpus, 2000))
    monkeypatch.setattr(evaluate, "REREAD_CHUNKS", 5000)
    client = client_of(leaflets)
    for test in ("tags", "search"):
        assert f"structurer evaluate {test}" in client.get(f"evaluation/{test}").json()["error"]
    ids, hits = (drawn := ok(client.get("map")))["ids"], structurer.search(leaflets, "lagoon").ids
    assert 1950 < len(drawn["leaves"]) <= 2000

    keywords, xpath = {"text": "lagoon"}, {"kind": "xpath", "text": "//s[has-words(., 'lagoon')]"}
    whole = ok(client.post("compare", json={"queries": [keywords]}))
    assert whole["queries"][0]["documents"] == len(hits)
    owners = np.searchsorted(drawn["first_chunks"], whole["queries"][0]["marks"], side="right") - 1
    assert {ids[owner] for owner in owners} == set(hits) & set(ids) != set()

    both = ok(client.post("compare", json={"queries": [keywords, xpath]}))
    assert both["queries"][0] == both["queries"][1]
    counted = ok(client.post("xpath", json={"expression": "count(//doc)", "sample": True}))
    assert (counted["sampled"], counted["items"][0]["value"]) == (False, len(leaflets))


def test_the_flow_counts_every_chunk(client, leaflets):
    flow = ok(client.get("flow"))
    steps = Counter((chunk.clusters[1], chunk.clusters[2]) for _, chunks in leaflets.tagged() for chunk in chunks)
    assert {(edge["source"], edge["target"]): edge["chunks"] for edge in flow["rungs"][3]["edges"]} == steps
    assert flow["cut"] == "P4"


def test_tags_that_come_from_no_rung_have_no_cut(leaflets):
    def renamed(name):
        return "G" if name == "P4" else name

    def guided(tag):
        clusters = tuple(cluster._replace(partition=renamed(cluster.partition)) for cluster in tag.clusters)
        return replace(tag, clusters=clusters, children=tuple(map(guided, tag.children)))

    card = replace(
        leaflets.card, partitions=Partitions({renamed(name): n for name, n in leaflets.card.partitions.sizes.items()})
    )
    tree = replace(leaflets.tree, roots=tuple(map(guided, leaflets.tree.roots)))
    assert overview.flow(replace(leaflets, card=card, tree=tree)) == replace(overview.flow(leaflets), cut=None)


def test_edits_go_both_ways_without_a_restart(client_of, own_leaflets, place):
    client, folder = client_of(own_leaflets), own_leaflets.folder.path

    def count(tag):
        return ok(client.post("xpath", json={"expression": f"count(//{tag}/s)"}))["items"][0]["value"]

    before = count(place)
    structurer.rename_tag(folder, place, "setting")
    assert count("setting") == before > 0
    ok(client.post("tags/move", json={"tags": ["setting"], "parent": "new"}))
    parts = [t for t in ok(client.post("tags/split", json={"tag": "setting"}))["tags"] if "setting/" in t["path"]]
    assert [count(part["name"]) for part in parts] == [part["chunks"] for part in parts]
    ok(client.post("tags/merge", json={"tags": ["setting"], "name": "site"}))
    assert count("new/site") == before
    tagged = ok(client.post("tag-text", json={"text": "The hotel lies on the shore of a calm lagoon."}))
    assert [chunk["path"] for chunk in tagged["chunks"]] == ["new/site"]
    ok(client.post("tags/undo"))
    assert len(structurer.open_corpus(folder).find_tag("setting").children) == 2


def test_a_posted_text_is_read_with_its_markup(client):
    page = "<h2>Setting</h2><p>By a <b>calm</b> lagoon.</p>"
    seen, kept = (ok(client.post("tag-text", json={"text": page, "markup": kind})) for kind in ("auto", "none"))
    assert [(seen["text"][c["start"] : c["end"]], c["heading"]) for c in seen["chunks"]] == [
        ("Setting", True),
        ("By a calm lagoon.", False),
    ]
    assert (kept["id"], kept["text"]) == ("posted", page)
    assert ok(client.post("tag-text", json={"text": ""}))["chunks"] == []


def test_a_broken_tag_file_is_reported_until_it_is_undone(client_of, own_leaflets):
    client = client_of(own_leaflets)
    (own_leaflets.folder.path / "tags.txt").write_text("nonsense\n")
    answer = client.get("corpus")
    assert (answer.status_code, "tags.txt" in answer.json()["error"]) == (503, True)
    ok(client.post("tags/undo"))
    assert ok(client.get("corpus"))["documents"] == len(own_leaflets)


def test_judgements_are_saved_in_the_folder_and_undone(client_of, own_leaflets):
    client, judge = client_of(own_leaflets, topics="leaflets"), {"judge": "a test"}
    for test, file, fields, answer in (
        ("tags", tag_judgements, ("id", "start", "end"), {"label": None}),
        ("search", search_judgements, ("id", "topic"), {"relevant": False}),
    ):
        question = ok(client.get(f"judging/{test}", params=judge))
        assert ok(client.post(f"judging/{test}", json={f: question[f] for f in fields} | answer | judge))["done"] == 1
        assert [saved.id for saved in file(own_leaflets.folder.path).read()] == [question["id"]]
        again = ok(client.post(f"judging/{test}/undo", json=judge))
        assert question["id"] in again.pop("undone")
        assert again == question
        assert client.post(f"judging/{test}/undo", json=judge).status_code == 400


@pytest.mark.slow
def test_a_stored_xquery_runs_with_bound_variables_and_follows_edits(client_of, own_leaflets, place):
    require_basex()
    client, expected = client_of(own_leaflets), structurer.search(own_leaflets, "lagoon", tag=place).ids
    for name in (place, "setting"):
        structurer.rename_tag(own_leaflets, place, name)
        body = {"variables": {"words": "lagoon", "tag": name}, "limit": 1000}
        assert {item["id"] for item in ok(client.post("xquery/keyword-in-tag", json=body))["items"]} == set(expected)


@pytest.mark.slow
def test_searches_during_renames_are_whole(own_site, place):
    # Another test's browser may hold this thread's event loop.
    with ThreadPoolExecutor(1) as pool:
        outcomes = pool.submit(asyncio.run, searches_under_renames(own_site, 1.5, [place])).result()
    assert set(outcomes) == {"renames", "whole"}


def test_every_endpoint_is_in_the_manual(client):
    manual = (Path(__file__).parents[2] / "docs" / "service.md").read_text("utf-8")
    paths = ok(client.get("http://localhost:8000/openapi.json"))["paths"]
    assert set(paths) == set(re.findall(r"`(?:GET |POST )?(/api/[^`?\s]+)`", manual))
