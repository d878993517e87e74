"""Test 2's ranked table, with several builds, outside runs and saved searches."""

import csv
import io
import json
import shutil

import ir_measures
import pytest
from ir_measures import AP, P, nDCG
from scipy.stats import ttest_rel

import structurer
from structurer import StructurerError
from structurer.api.demo import tag_of_field
from structurer.api.evaluate import evaluate_search, shipped_topics
from structurer.api.judge import SearchJudging, save_topic
from structurer.evaluation.judgements import search_judgements
from structurer.evaluation.topics import read_qrels, read_topics
from structurer.render.evaluation import search_report

THEIRS = {"AP": AP, "nDCG@10": nDCG @ 10, "P@10": P @ 10}


def assert_ir_measures_agree(result, name, qrels, run):
    files = ir_measures.read_trec_qrels(str(qrels)), ir_measures.read_trec_run(str(run))
    theirs = {(each.query_id, each.measure): each.value for each in ir_measures.iter_calc(THEIRS.values(), *files)}
    ours = {(topic.id, THEIRS[measure]): topic.ranked[name][measure] for topic in result.topics for measure in THEIRS}
    assert ours == pytest.approx(theirs)


def judge_all(judging, is_relevant=lambda question: question.id[-1] < "7"):
    ids = []
    while question := judging.next():
        judging.record(question.topic, question.id, is_relevant(question))
        ids.append(question.id)
    return ids


@pytest.fixture
def outside(tmp_path):
    """Tied scores, ranks that contradict them, and graded and negative judgements."""
    ids, topics = [f"synthetic-{number:04}" for number in range(1, 41)], ["lagoon", "golf"]
    (tmp_path / "t.ini").write_text("".join(f"[{t}]\nneed = A hotel with a {t}\nkeywords = {t}\n" for t in topics))
    grades = [f"{t} 0 {id_} {(n * len(t)) % 5 - 1}" for t in topics for n, id_ in enumerate(ids[:30])]
    (tmp_path / "t.qrels").write_text("\n".join(grades))
    (tmp_path / "mine.run").write_text(
        "\n".join(f"{t} Q0 {i} {n} {n % 7} x" for t in topics for n, i in enumerate(ids[5:]))
    )
    return tmp_path


@pytest.fixture
def builds(own_leaflets, tmp_path):
    """The same texts in another order, with other tags under other names."""
    tag = tag_of_field(own_leaflets, "environment")
    (own_leaflets.folder.path / "topics.ini").write_text(f"[t]\nneed = By a lagoon\nkeywords = lagoon\ntag = {tag}\n")
    other = structurer.build([*own_leaflets.store.documents()][::-1], tmp_path / "other", tags=4, rungs=4, seed=1)
    for number, leaf in enumerate(other.tree.leaves):
        structurer.rename_tag(other, leaf.name, f"field{number}")
    return own_leaflets, other.latest()


def test_every_run_has_the_figures_of_ir_measures_and_the_tests_of_scipy(leaflets, tmp_path):
    result = evaluate_search(leaflets, "leaflets", export=tmp_path)
    assert [*result.ranked.means] == ["keyword-only", "in-tag", "by-need-without-tags", "by-need"]
    for name in result.ranked.means:
        assert_ir_measures_agree(result, name, tmp_path / "topics.qrels", tmp_path / f"{name}.run")
    tested = [each for each in result.ranked.comparisons if each.p_value is not None]
    assert len(tested) > 6
    for each in tested:
        sides = ([topic.ranked[name][each.measure] for topic in result.topics] for name in (each.run, each.against))
        theirs = ttest_rel(*sides)
        assert (each.p_value, each.low, each.high) == pytest.approx((theirs.pvalue, *theirs.confidence_interval()))


def test_an_outside_run_is_read_as_trec_eval_reads_it(leaflets, outside):
    result = evaluate_search(leaflets, outside / "t.ini", runs=[outside / "mine.run"])
    assert_ir_measures_agree(result, "mine.run", outside / "t.qrels", outside / "mine.run")
    assert 0 < result.ranked.means["mine.run"]["judged@10"] < 1


def test_a_run_scores_zero_on_the_topics_that_it_lacks(leaflets, outside):
    (outside / "mine.run").write_text("golf Q0 synthetic-0002 1 2 x\ngolf Q0 elsewhere 2 1 x")
    result = evaluate_search(leaflets, outside / "t.ini", runs=[outside / "mine.run"])
    assert [topic.ranked["mine.run"]["P@10"] for topic in result.topics] == [0, 0.1]
    assert all(piece in " ".join(result.notes) for piece in ("scores 0: 'lagoon'", "corpus lacks them: 1"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no run"),
        ("golf 0 synthetic-0002 1", "line 1: expected TOPIC Q0"),
        ("golf Q0 synthetic-0002 1 nan x", "line 1: expected TOPIC Q0"),
        ("golf Q0 a 1 2 x\ngolf Q0 a 2 1 x", "line 2: 'a' is ranked twice"),
        ("golf Q0 17 1 2 x", "No document of the run"),
        ("301 Q0 synthetic-0002 1 2 x", "No topic of the run"),
    ],
)
def test_bad_runs_name_the_cause(leaflets, outside, content, message):
    (outside / "mine.run").write_text(content)
    with pytest.raises(StructurerError, match=message):
        evaluate_search(leaflets, outside / "t.ini", runs=[outside / "mine.run"])


def test_one_table_holds_several_builds_and_runs_in_every_format(run, leaflets, outside):
    folders = [shutil.copytree(leaflets.folder.path, outside / name) for name in ("one", "two")]
    command = ["evaluate", "search", *folders, "--topics", outside / "t.ini", "--run", outside / "mine.run"]
    names = [*json.loads(run(*command, "--json").stdout)["ranked"]["means"]]
    assert names == [
        "keyword-only",
        "one: in-tag",
        "by-need-without-tags",
        "one: by-need",
        "two: in-tag",
        "two: by-need",
        "mine.run",
    ]
    for style in ("terminal", "markdown", "latex"):
        assert all(piece in run(*command, "--format", style).stdout for piece in ("7. mine.run", "paired t-test"))
    rows = [row for row in csv.DictReader(io.StringIO(run(*command, "--format", "csv").stdout)) if row["run"]]
    assert [row["run"] for row in rows] == [f"{number}. {name}" for number, name in enumerate(names, start=1)]
    assert rows[3]["AP"] == rows[5]["AP"]
    assert "each once" in run("evaluate", "search", folders[0], folders[0], check=False).stderr


def test_the_table_lists_the_rows_that_each_run_beats(leaflets):
    result = evaluate_search(leaflets, true_fields=True)
    [sheet] = [sheet for sheet in search_report(result).sheets if sheet.title.startswith("Ranked")]
    assert [(row[0], row[sheet.header.index("P@10 beats")]) for row in sheet.rows] == [
        ("1. keyword-only", ""),
        ("2. in-tag", "1"),
    ]


def test_builds_with_other_tag_names_share_topics_and_judgements(builds):
    first, other = builds
    judged = judge_all(SearchJudging([other], first.folder.path / "topics.ini", "cat"))
    assert SearchJudging([first, other], judge="Cat").next() is None
    both = evaluate_search([first, other])
    alone = evaluate_search(other, first.folder.path / "topics.ini")
    assert both.judged_by == alone.judged_by == f"cat ({len(judged)} judged)"
    assert alone.topics[0].in_tag.query == f"lagoon in <{tag_of_field(other, 'environment')}>"
    assert both.ranked.means["other: in-tag"]["P@10"] == alone.ranked.means["in-tag"]["P@10"] > 0


def test_the_pool_takes_the_top_of_every_run(run, own_leaflets, outside):
    options = {"only": ["golf"], "runs": [outside / "mine.run"]}
    hits = {*structurer.search(own_leaflets, "golf").ids}
    theirs = {f"synthetic-{number:04}" for number in range(6, 41)}
    assert SearchJudging(own_leaflets, outside / "t.ini", "cat", **options).next().total == len(hits | theirs)
    top = judge_all(SearchJudging(own_leaflets, outside / "t.ini", "cat", depth=1, **options))
    assert {"synthetic-0040", structurer.search(own_leaflets, "golf").ids[0]} <= {*top}
    assert len(top) <= 5
    twin = shutil.copytree(own_leaflets.folder.path, outside / "twin")
    arguments = "--topics", outside / "t.ini", "--run", outside / "mine.run", "--judge", "cat"
    done = run("judge", "search", own_leaflets.folder.path, twin, "golf", *arguments, input="q")
    assert f"{len(top)} of {len(hits | theirs)} judged" in done.stderr


def test_each_judge_has_figures_and_the_order_of_answers_does_not_count(own_leaflets):
    save_topic(own_leaflets, "t", "lagoon", need="By a lagoon")
    judge_all(SearchJudging(own_leaflets, judge="strict", depth=10))
    judge_all(SearchJudging(own_leaflets, judge="lenient", depth=10), lambda question: True)
    result, path = evaluate_search(own_leaflets), search_judgements(own_leaflets.folder.path).path
    path.write_text("".join(reversed(path.read_text().splitlines(keepends=True))))
    assert evaluate_search(own_leaflets) == result
    lenient, strict = (each.figures["F1, keyword-only"] for each in result.judges)
    assert strict < result.means["f1"].keyword_only < lenient == 1
    assert result.agreement[0].same == evaluate_search(own_leaflets, judge="strict").means["precision"].keyword_only


def test_a_saved_search_is_a_topic_and_its_marks_are_left_out_of_the_ranked_table(own_leaflets, tmp_path):
    tag, path = tag_of_field(own_leaflets, "environment"), own_leaflets.folder.path / "topics.ini"
    path.write_text("# Mine.\n[old]\nneed = Golf\nkeywords = golf", encoding="utf-16")
    options = {"not_in": [tag], "where": ["season!=winter", "id!=x"], "stem": True}
    right, wrong = structurer.search(own_leaflets, "lagoons", **options).ids[:2]
    topic = save_topic(
        own_leaflets, "t", "lagoons", need="A trip", relevant=[right], irrelevant=[wrong], judge="cat", **options
    )
    assert (read_topics(path)[1], path.read_text()[:7]) == (topic, "# Mine.")
    result = evaluate_search(own_leaflets)
    score = result.topics[1]
    assert score.in_tag.returned == len(structurer.search(own_leaflets, "lagoons", **options))
    assert (result.judged_by, score.in_tag.precision, score.ranked) == ("cat (2 judged)", 0.5, {})
    assert "learnt from: 2" in " ".join(result.notes)
    assert right not in judge_all(SearchJudging(own_leaflets, judge="cat", only=["t"]), lambda question: True)
    # The one irrelevant document is a mark.
    assert evaluate_search(own_leaflets).topics[1].ranked["keyword-only"]["AP"] == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"id": "t"}, "already"),
        ({"id": "two words"}, "one word"),
        ({"need": " "}, "`need`"),
        ({"query": "golf #1"}, "double quotes"),
        ({"tags": ["nothing"]}, "no tag"),
        ({"relevant": ["nobody"]}, "'nobody'"),
        ({"topics": "leaflets"}, "shipped"),
    ],
)
def test_a_bad_search_is_not_saved(own_leaflets, changes, message):
    save_topic(own_leaflets, "t", "golf", need="Golf")
    options = {"id": "u", "query": "golf", "need": "Golf", "relevant": ["synthetic-0001"], "judge": "cat"}
    with pytest.raises(StructurerError, match=message):
        save_topic(own_leaflets, **options | changes)
    assert len(read_topics(own_leaflets.folder.path / "topics.ini")) == 1
    assert search_judgements(own_leaflets.folder.path).read() == []


@pytest.mark.parametrize("name", ["airbnb_boston", "airbnb_vancouver", "pubmed_abstracts"])
def test_the_shipped_needs_are_the_published_ones(corpora, name):
    path, published = shipped_topics()[f"{name}_needs"], corpora / "needs" / f"{name}.tsv"
    with published.open(encoding="utf-8") as file:
        needs = [(row["id"], row["keywords"], row["need"]) for row in csv.DictReader(file, delimiter="\t")]
    assert [(topic.id, topic.keywords, topic.need) for topic in read_topics(path)] == needs
    relevant = read_qrels(published.with_suffix(".qrels")).relevance
    for topic, grades in read_qrels(path.with_suffix(".qrels")).relevance.items():
        assert grades == {id_: int(id_ in relevant[topic]) for id_ in grades}


def test_on_real_needs_the_tags_add_to_the_words(boston):
    result = evaluate_search(boston, "airbnb_boston_needs")
    assert not any(topic.keyword_only.unjudged for topic in result.topics)
    scores = [result.ranked.means[name]["AP"] for name in ("keyword-only", "by-need-without-tags", "by-need")]
    assert scores[0] + 0.05 < scores[1] < scores[2]
