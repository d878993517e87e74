import json
import math
import subprocess
import sys

import pytest

from structurer import Document, StructurerError, search


@pytest.fixture(scope="module")
def corpus(corpus_with):
    return corpus_with(
        Document("heart", "Au Cœur de la côte. Zebu pens.", {"city": "Nice", "my rating": 4}),
        Document("yard", "Une cour à côté. Zebu, zebu and zebu.", {"city": "Paris", "my rating": None}),
        Document("apart", "We love the zebu. Pens are \x1b[31m[bold]here[/bold] too."),
        Document("empty", ""),
    )


@pytest.mark.parametrize(
    ("query", "options", "ids"),
    [
        ("coeur", {}, {"heart"}),
        ("cour", {}, {"yard"}),
        ("cote", {}, {"heart", "yard"}),
        ("CÔTE", {"exact": True}, {"heart"}),
        ("zeb", {}, set()),
        ("zeb*", {}, {"heart", "yard", "apart"}),
        ("pens zebu", {}, {"heart", "apart"}),
        ('"zebu pens"', {}, {"heart"}),
        ("zebu or cour", {}, set()),
        ("zebu", {"where": {"city": "Nice"}}, {"heart"}),
        ("zebu", {"where": {"my_rating": "4"}}, {"heart"}),
        ("zebu", {"where": {"my rating": "", "id": "yard"}}, {"yard"}),
    ],
)
def test_matching(corpus, query, options, ids):
    assert set(search(corpus, query, **options).ids) == ids


def test_bm25_worked_by_hand(corpus):
    best, *others = search(corpus, "zebu").hits()
    length = 8 / (corpus.chunks.word_counts.sum() / len(corpus))
    rarity = math.log(1 + (len(corpus) - 3 + 0.5) / 3.5)
    assert best.id == "yard"
    assert best.score == pytest.approx(rarity * 3 * 2.2 / (3 + 1.2 * (0.25 + 0.75 * length)), abs=1e-4)
    assert [hit.id for hit in others] == ["heart", "apart"]


def test_passages_and_pages(corpus):
    (hit,) = search(corpus, "zebu").hits(limit=1, offset=1)
    assert [(p.start, p.text, p.highlights) for p in hit.passages] == [(20, "Zebu pens.", [(0, 4)])]


def test_passages_stay_inside_the_tag(leaflets):
    found = [(tag, search(leaflets, "the", tag=tag.name).hits(20)) for tag in leaflets.tree.tags]
    paths = [(tag.name, passage.path) for tag, hits in found for hit in hits for passage in hit.passages]
    assert paths
    assert all(name in path.split("/") for name, path in paths)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tag": "nowhere"}, "There is no tag"),
        ({"where": {"citi": "Nice"}}, "Did you mean 'city'"),
        ({"engine": "sqlite"}, "embedded, basex"),
    ],
)
def test_errors(corpus, options, message):
    with pytest.raises(StructurerError, match=message):
        search(corpus, "zebu", **options)


def test_the_command(corpus, run):
    folder = corpus.folder.path
    assert run("search", folder, "zebu", "--ids").stdout.split() == ["yard", "heart", "apart"]
    result = json.loads(run("search", folder, "zebu", "--limit", 1, "--json").stdout)
    assert (result["total"], len(result["hits"])) == (3, 1)
    shown = run("search", folder, "bold", "pens").stdout
    assert "[bold]here" in shown
    assert "\x1b" not in shown


def test_a_search_imports_nothing_heavy(corpus):
    command = [sys.executable, "-X", "importtime", "-m", "structurer", "search", corpus.folder.path, "zebu"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "numpy" in imported
    assert not imported & {"numba", "scipy", "lxml", "elementpath", "BaseXClient"}
