from dataclasses import asdict, replace

import pytest

from structurer import Document, StructurerError
from structurer.api.demo import tag_of_field
from structurer.api.evaluate import evaluate_search, evaluate_tags, shipped_topics
from structurer.api.query import open_engine, xquery
from tests.query.support import require_basex

pytestmark = pytest.mark.slow
ONLY_IN_PYTHON = {"need", "query", "notes", "engine", "ranked"}
HARD_TOPICS = """
[phrase]
need = x
keywords = "swimming pool" heat*
tag = {first}, {parent}
[folded]
need = x
keywords = coeur
tag = {every}
[unjudged]
need = x
keywords = sauna
tag = {every}
[nothing]
need = x
keywords = zebra
tag = {first}
"""


@pytest.fixture(scope="module")
def basex(corpus_with):
    require_basex()
    corpus = corpus_with(Document("a b", "Au Cœur de la ville."), Document("c", "Le coeur."), Document("empty", ""))
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("STRUCTURER_BASEX", raising=False)
        with open_engine(corpus, "basex") as engine:
            yield engine


def leaves_of(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves_of(item, (*path, key))
    else:
        yield path, value


def assert_xquery_agrees(engine, topics, folder):
    result = evaluate_search(engine.corpus, topics, export=folder)
    texts = {
        name: (folder / f"topics.{suffix}").read_text() for name, suffix in (("topics", "ini"), ("qrels", "qrels"))
    }
    [item] = xquery(engine.corpus, "test2", {**texts, "judged-by": result.judged_by}, engine=engine)
    ours = {path: v for path, v in leaves_of(asdict(result)) if not ONLY_IN_PYTHON & {*path}}
    assert dict(leaves_of(item.value)) == pytest.approx(ours, abs=1e-9)
    return result


def test_both_tests_give_the_same_tables_on_either_engine(basex):
    corpus = basex.corpus
    assert evaluate_tags(corpus, engine=basex) == replace(evaluate_tags(corpus), engine="basex")
    expected = replace(evaluate_search(corpus, "leaflets"), engine="basex")
    assert evaluate_search(corpus, "leaflets", engine=basex) == expected


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5])
def test_xquery_gives_pythons_figures(basex, tmp_path, count):
    shipped = shipped_topics()["leaflets"]
    (tmp_path / "t.ini").write_text("\n[".join(shipped.read_text().split("\n[")[: count + 1]))
    (tmp_path / "t.qrels").write_text(shipped.with_suffix(".qrels").read_text())
    result = assert_xquery_agrees(basex, tmp_path / "t.ini", tmp_path / "out")
    assert (result.averaged, result.means["precision"].p_value is None) == (count, count == 1)


def test_xquery_agrees_on_phrases_unjudged_documents_and_empty_answers(basex, tmp_path):
    tree = basex.corpus.tree
    every = ", ".join(leaf.name for leaf in tree.leaves)
    parent = tree.paths[basex.corpus.find_tag(tag_of_field(basex.corpus, "equipment")).id][0]
    (tmp_path / "t.ini").write_text(HARD_TOPICS.format(first=tree.leaves[0].name, parent=parent, every=every))
    some = [f"phrase 0 synthetic-{n:04} {n % 2}" for n in range(1, 90)]
    (tmp_path / "t.qrels").write_text("\n".join([*some, "folded 0 a%20b 1", "nothing 0 c 1"]))
    result = assert_xquery_agrees(basex, tmp_path / "t.ini", tmp_path / "out")
    assert [topic.in_tag.returned > 0 for topic in result.topics] == [True, True, True, False]
    assert (result.averaged, result.topics[1].in_tag.relevant, result.topics[1].in_tag.unjudged) == (3, 1, 1)


def test_xquery_refuses_a_topic_that_it_cannot_run(basex):
    variables = {"topics": shipped_topics()["leaflets"].read_text(), "qrels": ""}
    with pytest.raises(StructurerError, match="needs keywords and a tag"):
        xquery(basex.corpus, "test2", variables, engine=basex)


def test_a_topic_may_be_a_stored_query_or_a_file_beside_it(basex, tmp_path):
    tag = tag_of_field(basex.corpus, "environment")
    (tmp_path / "own.xq").write_text(f"//{tag}[contains(., 'Paris')]")
    head = "need = x\nkeywords = Paris\n"
    (tmp_path / "t.ini").write_text(
        f"[a]\n{head}tag = {tag}\n[b]\n{head}xquery = own.xq\n"
        f"[c]\n{head}xquery = keyword-in-tag\nvar.words = Paris\nvar.tag = {tag}"
    )
    first, *others = (t.in_tag.returned for t in evaluate_search(basex.corpus, tmp_path / "t.ini", engine=basex).topics)
    assert first > 0
    assert others == [first, first]
