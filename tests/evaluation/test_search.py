import csv
import io
import json
import subprocess
import sys

import ir_measures
import pytest
from ir_measures import SetF, SetP, SetR

import structurer
from structurer import Document, StructurerError
from structurer.api.demo import tag_of_field
from structurer.api.edit import rename_tag
from structurer.api.evaluate import evaluate_search, shipped_topics
from structurer.evaluation.topics import read_qrels, read_topics, topic_lines
from structurer.render.evaluation import search_report
from structurer.render.sheets import Report, Sheet, TableFormat

TOPIC = "[zebra]\nneed = A zébra\nkeywords = zebra\nxpath = //doc[has-words(., 'striped')]\n"


@pytest.fixture(scope="module")
def zoo(corpus_with):
    texts = {"a": "Striped zebra.", "b b": "Striped zebra here.", "c%20": "A zebra.", "d": "Zebra.", "e": "A horse."}
    return corpus_with(*(Document(id_, text) for id_, text in texts.items()))


@pytest.fixture
def evaluate(zoo, tmp_path):
    def with_files(topics=TOPIC, qrels="zebra 0 a 1", **options):
        for name, content in (("t.ini", topics), ("t.qrels", qrels)):
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return evaluate_search(zoo, tmp_path / "t.ini", **options)

    return with_files


def test_unjudged_documents_count_neither_way(evaluate):
    result = evaluate(qrels="zebra 0 a 2\nzebra 0 c%20 0\nzebra 0 e 1\nzebra 0 gone 1\nother 0 d 1")
    before, after = result.topics[0].keyword_only, result.topics[0].in_tag
    assert (before.returned, before.unjudged, before.precision, before.recall) == (4, 2, 0.5, 0.5)
    assert (after.returned, after.unjudged, after.precision, after.recall) == (2, 1, 1, 0.5)
    assert after.f1 == pytest.approx(2 / 3)
    text = search_report(result).text(TableFormat.MARKDOWN)
    for expected in (
        "pooled recall",
        "unrecorded judge",
        "corpus lacks them: 1",
        "lacks them: 'other'",
        "unjudged documents: 1",
    ):
        assert expected in text


@pytest.mark.parametrize("need", ["?", "A long story. " * 100])
def test_any_need_that_judges_can_read_will_do(evaluate, need):
    assert evaluate(TOPIC.replace("A zébra", need)).topics[0].ranked["by-need"]["P@10"] == 0.1


def test_a_negative_grade_is_unjudged(evaluate, tmp_path):
    result = evaluate(qrels="zebra 0 a 1\nzebra 0 b%20b -1", export=tmp_path / "out")
    assert (result.topics[0].in_tag.precision, result.topics[0].in_tag.unjudged) == (1, 1)
    assert (tmp_path / "out" / "topics.qrels").read_text() == "zebra 0 a 1\n"


def test_a_wholly_unjudged_answer_has_no_score_and_leaves_the_means(evaluate):
    result = evaluate(qrels="zebra 0 d 1")
    assert (result.topics[0].in_tag.precision, result.topics[0].in_tag.recall, result.averaged) == (None, None, 0)
    assert result.means["precision"].keyword_only is None


def test_recall_is_not_pooled_once_every_document_is_judged(evaluate, zoo):
    ids = [document.id.replace(" ", "%20") for document in zoo.store.documents()]
    result = evaluate(qrels="\n".join(f"zebra 0 {id_} 1" for id_ in ids))
    assert (result.pooled, result.topics[0].relevant) == (False, len(zoo))


def test_a_topic_may_be_an_xpath_alone(evaluate):
    result = evaluate("[zebra]\nneed = x\nxpath = //s[contains(., 'Striped')]", "zebra 0 a 1\nzebra 0 b%20b 0")
    assert result.topics[0].keyword_only is None
    assert (result.means["precision"].in_tag, result.means["precision"].gain) == (0.5, None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_windows_saves_them(evaluate, encoding):
    def saved(text):
        return ("\n# mine\n" + text + "\n\n").replace("\n", " \r\n").encode(encoding)

    assert (
        evaluate(
            saved(TOPIC.replace("need =", "Need:").replace("= zebra", "= zebra # checked")), saved("zebra\t0\ta\t1")
        )
        == evaluate()
    )


@pytest.mark.parametrize(
    ("topics", "message"),
    [
        ("", "holds no topic"),
        ("id,need\n1,x", "not a topics file"),
        (TOPIC + TOPIC, "already exists"),
        (TOPIC.replace("[zebra]", "[a b]"), "one word"),
        (TOPIC.replace("keywords", "keyword"), "Did you mean 'keywords'"),
        (TOPIC.replace("keywords", "  keywords"), "indented"),
        (TOPIC.replace("A zébra", ""), "add `need"),
        (TOPIC + "tag = x", "only one"),
        (TOPIC + "var.x = 1", "for `xquery`"),
        (TOPIC + "where = a=1", "in the query"),
        (TOPIC + "stem = perhaps", "yes or no"),
        ("[t]\nneed = x\ntag = x", "add `keywords"),
        ("[t]\nneed = x\nkeywords = a\ntag = nothing", r"Topic \[t\]: There is no tag"),
        ("[t]\nneed = x\nkeywords = a\nfield = basik", "Did you mean 'basic'"),
        ("[t]\nneed = x\nxpath = count(//doc)", "must return documents"),
        ("[t]\nneed = x\nxquery = keyword-anywhere\nvar.words = a", "on BaseX only"),
    ],
)
def test_bad_topics_name_the_cause(evaluate, topics, message):
    with pytest.raises(StructurerError, match=message):
        evaluate(topics)


@pytest.mark.parametrize("qrels", ["zebra,0,a,1", "zebra 0 b b 1", "zebra 0 a yes", "zebra 0 a 1\nzebra 0 a 0"])
def test_bad_qrels_name_the_line(evaluate, qrels):
    with pytest.raises(StructurerError, match=r"t\.qrels, line \d"):
        evaluate(qrels=qrels)


def test_topics_outlive_a_rename(own_leaflets):
    tag, folder = tag_of_field(own_leaflets, "environment"), own_leaflets.folder.path
    (folder / "topics.ini").write_text(f"[t]\nneed = x\nkeywords = lagoon\ntag = {tag}")
    before = evaluate_search(own_leaflets).topics[0].in_tag
    after = evaluate_search(rename_tag(own_leaflets, tag, "scenery")).topics[0].in_tag
    assert (after.query, after.returned) == ("lagoon in <scenery>", before.returned)
    assert before.returned > 0


@pytest.mark.parametrize("topics", ["leaflets", None])
def test_exported_runs_give_our_figures_in_ir_measures(leaflets, tmp_path, topics):
    result = evaluate_search(leaflets, topics, export=tmp_path)
    qrels = [*ir_measures.read_trec_qrels(str(tmp_path / "topics.qrels"))]
    for side in ("keyword_only", "in_tag"):
        run = [*ir_measures.read_trec_run(str(tmp_path / f"{side.replace('_', '-')}.run"))]
        theirs = ir_measures.calc_aggregate([SetP, SetR, SetF], qrels, run)
        ours = [getattr(mean, side) for mean in result.means.values()]
        assert ours == pytest.approx([theirs[SetP], theirs[SetR], theirs[SetF]])
    again = evaluate_search(leaflets, tmp_path / "topics.ini")
    assert (again.means, again.judged_by) == (result.means, result.judged_by)
    assert again.ranked.means.items() >= result.ranked.means.items()
    with pytest.raises(StructurerError, match="not empty"):
        evaluate_search(leaflets, topics, export=tmp_path)


def test_written_topics_read_back_the_same(tmp_path):
    path = tmp_path / "t.ini"
    path.write_text('[a]\nneed = 50% off\nkeywords = "a b" c*\ntag = x, y\n[b]\nneed = x\nxquery = q\nvar.Max = 1\n  2')
    topics = read_topics(path)
    assert (topics[0].keywords, topics[0].tags, topics[1].variables) == ('"a b" c*', ("x", "y"), {"Max": "1\n2"})
    path.write_text("\n".join(topic_lines(topics)))
    assert read_topics(path) == topics


def test_every_shipped_set_has_judgements_and_credit():
    assert {"leaflets", "csabstruct", "airbnb_boston"} <= shipped_topics().keys()
    for path in shipped_topics().values():
        qrels = read_qrels(path.with_suffix(".qrels"))
        assert qrels.relevance.keys() == {topic.id for topic in read_topics(path)}
        assert "unrecorded" not in qrels.judged_by


def test_the_demos_qrels_are_the_generators():
    path = shipped_topics()["leaflets"]
    made = subprocess.check_output([sys.executable, path.with_suffix(".py")], text=True)
    assert made == path.with_suffix(".qrels").read_text()


def test_the_csabstruct_script_makes_the_shipped_qrels(corpora, tmp_path):
    path = shipped_topics()["csabstruct"]
    subprocess.run([sys.executable, path.with_suffix(".py"), corpora / "csabstruct_upstream", tmp_path], check=True)
    assert (tmp_path / "csabstruct.qrels").read_text() == path.with_suffix(".qrels").read_text()
    assert all(document.true_fields for document in structurer.read_documents([tmp_path / "csabstruct.jsonl"]))


def test_the_rental_pools_are_judged_whole(boston):
    result = evaluate_search(boston, "airbnb_boston")
    assert (result.averaged, "model-labelled" in result.judged_by) == (10, True)
    assert all(30 <= t.keyword_only.returned <= 150 and not t.keyword_only.unjudged for t in result.topics)


def test_text_stays_text_in_every_format():
    report = Report([Sheet("a_b", ["x|y", "n"], [["[=1]<b>|50%\x1b", 1200], ["=cmd", None]])], "A & B", ["*note*"])
    markdown, latex = report.text(TableFormat.MARKDOWN), report.text(TableFormat.LATEX)
    assert all(piece in markdown for piece in (r"x\|y", r"\[=1\]\<b\>\|50% ", "1,200", r"\*note\*"))
    assert all(piece in latex for piece in (r"a\_b", "{}[=1]", r"50\%", r"Judged by A \& B."))
    rows = [*csv.DictReader(io.StringIO(report.text(TableFormat.CSV)))]
    assert (rows[0]["n"], rows[1]["x|y"], rows[2]["note"]) == ("1200", "'=cmd", "*note*")
    assert {row["judged by"] for row in rows} == {"A & B"}


@pytest.mark.parametrize("test", ["tags", "search"])
def test_the_commands_need_no_argument_and_every_format_names_the_judge(run, leaflets, test):
    folder = leaflets.folder.path
    judged_by = json.loads(run("evaluate", test, folder, "--json").stdout)["judged_by"]
    assert "true field" in judged_by
    for style in ("terminal", "markdown", "csv", "latex"):
        assert judged_by in run("evaluate", test, folder, "--format", style).stdout


def test_the_demo_ends_with_both_tables(run):
    output = run("demo").stdout
    assert (
        output.index('"lagoon" inside') < output.index("Test 1") < output.index("Test 2") < output.index("Paris in <")
    )


def test_evaluating_tags_imports_neither_numba_nor_scipy(leaflets):
    code = (
        "import sys, structurer; from structurer.api import evaluate, judge;"
        "evaluate.evaluate_tags(structurer.open_corpus(sys.argv[1])); print({'numba', 'scipy'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code, leaflets.folder.path], text=True) == "set()\n"
