import csv
import json
import math
import pickle
import subprocess
import sys
from dataclasses import asdict

import pytest

from structurer import Document, StructurerError, search


@pytest.fixture(scope="module")
def corpus(corpus_with):
    return corpus_with(
        Document("heart", "Au Cœur de la côte. Zebu pens.", {"city": "Nice", "my rating": 4}),
        Document("yard", "Une cour à côté. Zebu, zebu and zebu.", {"city": "Paris", "my rating": None}),
        Document("apart", "We love the zebu. Pens are \x1b[31m[bold]here[/bold] too."),
        Document("empty", ""),
        Document("okapi-1", "An okapi grazes. It likes Wi-Fi.", {"price": 80, "open": True, "day": "2024-06-01T09:00"}),
        Document("okapi-2", "An okapi grazes. It likes Wi-Fi.", {"price": 120.0, "city": "NICE", "day": "2024-07-02"}),
        Document("okapi-3", "=Two okapis, by one okapi", {"price": "950", "city": "Ni\u0302mes", "a<b": "1"}),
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
        ("zebu OR cour NOT pens", {}, {"yard"}),
        ("okapis", {}, {"okapi-3"}),
        ("okapis", {"stem": True}, {"okapi-1", "okapi-2", "okapi-3"}),
        ('"okapis grazing"', {"stem": True}, {"okapi-1", "okapi-2"}),
        ("okapi wifi", {}, {"okapi-1", "okapi-2"}),
        ("okapi wifi", {"exact": True}, set()),
        ("okapi", {"where": "price<=120"}, {"okapi-1", "okapi-2"}),
        ("okapi", {"where": ["price > 80", "price<1e3"]}, {"okapi-2", "okapi-3"}),
        ("okapi", {"where": {"price": 120}}, {"okapi-2"}),
        ("okapi", {"where": "open=TRUE"}, {"okapi-1"}),
        ("okapi", {"where": "city!=nice"}, {"okapi-1", "okapi-3"}),
        ("okapi", {"where": "a<b=1"}, {"okapi-3"}),
        ("", {"where": "city==nîmes"}, {"okapi-3"}),
        ("", {"where": "city=Nice"}, {"heart", "okapi-2"}),
        ("", {"where": "day<=2024-06-01"}, {"okapi-1"}),
        ("", {"where": "day>2024-06-01"}, {"okapi-2"}),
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
    found = [(tag, search(leaflets, q, tag=tag.name).hits(20)) for tag in leaflets.tree.tags for q in ("the", "")]
    paths = [(tag.name, passage.path) for tag, hits in found for hit in hits for passage in hit.passages]
    assert paths
    assert all(name in path.split("/") for name, path in paths)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tag": "nowhere"}, "There is no tag"),
        ({"where": {"citi": "Nice"}}, "Did you mean 'city'"),
        ({"engine": "sqlite"}, "embedded, basex"),
        ({"where": "city"}, "`where` takes a condition"),
        ({"where": ["city=Nice", "city=Paris"]}, "two values"),
        ({"where": "price<$100"}, "holds numbers"),
        ({"where": "day>2024"}, "not a plain number"),
        ({"exact": True, "stem": True}, "contradict"),
        ({"relevant": ["nobody"]}, "none has the id 'nobody'"),
        ({"relevant": "yard", "irrelevant": "yard"}, "both name 'yard'"),
        ({"where": {"price": [80, 120]}}, "one value for 'price'"),
        ({"where": 5}, "takes a condition"),
        ({"need": 5}, "takes one string"),
        ({"query": None}, "takes one string"),
        ({"query": ["zebu", "pens"]}, "takes one string"),
    ],
)
def test_errors(corpus, options, message):
    with pytest.raises(StructurerError, match=message):
        search(corpus, **{"query": "zebu"} | options)


def test_a_tag_stands_for_its_name(leaflets):
    first, second, *_ = leaflets.tree.leaves
    by_name = search(leaflets, "the", tag=first.name, not_in=[second.name])
    assert search(leaflets, "the", tag=first, not_in=[second]).ids == by_name.ids != []


def test_several_tags_and_tags_left_out(leaflets):
    first, second, *others = (leaf.name for leaf in leaflets.tree.leaves)
    either = search(leaflets, "the", tag=[first, second])
    assert set(either.ids) == set(search(leaflets, "the", tag=first).ids + search(leaflets, "the", tag=second).ids)
    assert either.hits(None) == search(leaflets, "the", not_in=others).hits(None)
    assert either.anywhere == len(search(leaflets, "the"))
    assert either.reading == f"the, inside <{first}> or <{second}>"


def test_the_best_few_are_the_head_of_the_whole_order(corpus_with):
    corpus = corpus_with(*(f"Gnu {'gnu ' * (n % 7)}{'grass ' * (n % 5)}herd {n % 300}." for n in range(900)))
    result = search(corpus, "gnu")
    assert [hit.id for hit in result.hits(10, 5, duplicates=True)] == result.ids[5:15]
    assert result.hits(10) == result.hits(None)[:10]
    assert result.hits(0) == []


def test_duplicates_are_shown_once_and_counted_everywhere(corpus):
    result = search(corpus, "okapi")
    assert (len(result), result.distinct) == (3, 2)
    assert [hit.id for hit in result] == result.ids == ["okapi-3", "okapi-1", "okapi-2"]
    assert [(hit.id, hit.copies) for hit in result.hits()] == [("okapi-3", []), ("okapi-1", ["okapi-2"])]
    assert [(hit.id, hit.copies) for hit in search(corpus, "okapi", where="price=120").hits()] == [("okapi-2", [])]


def test_a_hit_is_plain_data(corpus):
    (hit,) = search(corpus.folder.path, "coeur").hits()
    assert asdict(hit)["passages"][0]["highlights"] == [(3, 7)]
    assert pickle.loads(pickle.dumps(hit)) == hit
    assert hit.columns == {"city": "Nice", "my rating": 4}


def test_hits_as_frames(corpus):
    result = search(corpus, "okapi")
    for frame in (result.to_pandas(show=["city"]), result.to_polars("city")):
        assert list(frame.columns) == ["id", "score", "copies", "tag", "passage", "city"]
        assert (list(frame["id"]), list(frame["copies"])) == (result.ids, [0, 1, 1])
    assert list(search(corpus, "narwhal").to_pandas().columns) == ["id", "score", "copies", "tag", "passage"]


def test_counts_by_a_column_and_by_tag(corpus):
    rows = list(search(corpus, "okapi", where="city!=").by("city"))
    assert sorted(rows) == [["NICE", 1, 2, 0.5], ["Ni\u0302mes", 1, 1, 1.0], ["Paris", 0, 1, 0.0]]
    for path, hits, documents, _ in search(corpus, "the").by("tag"):
        assert hits == len(search(corpus, "the", tag=path))
        assert documents == sum(any(path.split("/")[-1] in c.path for c in chunks) for _, chunks in corpus.tagged())


def test_the_concordance_reads_past_a_chunk_and_sorts(corpus):
    result = search(corpus, "zebu")
    lines = result.concordance(width=8, sort="right").to_dicts()
    assert [(line["id"], line["offset"], line["left"], line["match"], line["right"]) for line in lines] == [
        ("yard", 32, "ebu and ", "zebu", "."),
        ("yard", 23, ". Zebu, ", "zebu", " and zeb"),
        ("heart", 20, "a côte. ", "Zebu", " pens."),
        ("apart", 12, "ove the ", "zebu", ". Pens a"),
        ("yard", 17, "à côté. ", "Zebu", ", zebu a"),
    ]
    assert [row[1] for row in result.concordance(8, "left", limit=2, offset=1)] == [17, 20]
    assert result.uses == 5


def test_a_need_and_marks_change_only_the_order(leaflets):
    plain = search(leaflets, "lagoon")
    ranked = search(leaflets, "lagoon", need="A boat trip on the lagoon", relevant=plain.ids[-1])
    assert sorted(ranked.ids) == sorted(plain.ids)
    assert ranked.ids != plain.ids
    assert ranked.learnt_from == plain.ids[-1:]
    assert ranked.favoured
    assert ranked.hits(1)[0].why
    assert plain.hits(1)[0].why == []


def test_notes_on_conditions(corpus_with):
    corpus = corpus_with(*(Document(str(n), "A yak.", {"price": p}) for n, p in enumerate([5, 7, "ask us"])))
    assert "such as 'ask us'" in search(corpus, "yak", where="price<6").notes[0]
    assert "Did you mean 'ask us'" in search(corpus, "yak", where="price=ask uz").notes[0]


def test_values_that_cannot_be_ordered_are_refused(corpus_with):
    rows = [{"price": "120", "day": "2024-01-05", "at": "2024-06-01 11:00"}, {"price": "1,300", "day": "31/01/2024"}]
    corpus = corpus_with(*(Document(str(n), "A yak.", row) for n, row in enumerate(rows)))
    for where, message in [("price>100", "'1,300'"), ("day>=2024-01-01", "'31/01/2024'"), ("day>1/1/2024", "write a")]:
        with pytest.raises(StructurerError, match=message):
            search(corpus, "yak", where=where)
    for where in ["price=120", "at>2024-06-01T10:00", "at=2024-06"]:
        assert search(corpus, "yak", where=where).ids == ["0"]


def test_the_commands_tables(corpus, run):
    folder = corpus.folder.path
    shown = run("search", folder, "okapi", "--show", "price")
    assert "price=80  ×2 (same text: okapi-2)" in shown.stdout
    assert f"Read as: okapi\n3 of {len(corpus)} documents match (2 different texts).\nInside each tag: " in shown.stderr
    table = run("search", folder, "okapi", "--format", "csv", "--show", "price").stdout
    rows = list(csv.DictReader(table.removeprefix("\ufeff").splitlines()))
    assert [(row["id"], row["price"]) for row in rows] == [("okapi-3", "950"), ("okapi-1", "80"), ("okapi-2", "120.0")]
    assert rows[0]["passage"].startswith("'=Two")
    assert run("search", folder, "--where", "price>0", "--by", "open").stdout.split()[-4:] == [
        "true",
        "1",
        "1",
        "100.0%",
    ]
    lines = run("search", folder, "zebu", "--format", "concordance").stdout.splitlines()
    assert len({line.lower().index("zebu", 50) for line in lines[::3]}) == 1
    assert lines[0].startswith("yard:17 ")
    assert "Choose one" in run("search", folder, "zebu", "--ids", "--by", "city", check=False).stderr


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
