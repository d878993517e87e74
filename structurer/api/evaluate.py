"""The paper's two tests. docs/evaluation.md is the manual."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from structurer.api.query import open_engine, xquery
from structurer.arrays import Ints
from structurer.corpus.corpus import Corpus, as_corpus
from structurer.errors import StructurerError, did_you_mean, option
from structurer.evaluation.judgements import J, JudgementFile, judge_key, search_judgements, tag_judgements
from structurer.evaluation.relevance import Relevance, TopicSet, relevance_by_judges, relevance_by_rule
from structurer.evaluation.search_test import Run, RunScore, SearchEvaluation, TopicScore, summarise
from structurer.evaluation.tag_test import TagEvaluation, field_reference, score_against_judges, score_tags
from structurer.evaluation.topics import (
    CREDIT_SUFFIX,
    TOPICS_FILE,
    Topic,
    qrels_lines,
    read_qrels,
    read_topics,
    run_lines,
    topic_lines,
)
from structurer.evaluation.true_fields import NoTrueFields, TrueFields
from structurer.files import write_atomically
from structurer.query.engine import Engine, EngineName
from structurer.query.keywords import Keywords
from structurer.query.results import NO_DOCUMENT
from structurer.query.stored import queries_folder
from structurer.reporting import SILENT, Reporter

_LEAVES_OF_DOCUMENTS = "doc ! string-join(.//s ! name(..), ' ')"
REREAD_CHUNKS = 250_000


def evaluate_tags(
    corpus: Corpus | str | Path,
    *,
    judge: str | None = None,
    true_fields: bool = False,
    engine: str | Engine = EngineName.EMBEDDED,
    reporter: Reporter = SILENT,
) -> TagEvaluation:
    """Test 1, against people's judgements (one judge's, or all) if there are any, and else against true fields."""
    if true_fields and judge:
        raise StructurerError(f"Give {option('true_fields')} or {option('judge')}, not both.")
    corpus = as_corpus(corpus)
    answers = [] if true_fields else _answers(tag_judgements(corpus.folder.path), judge)
    truth = None if answers else _true_fields(corpus, "Judge a sample first: structurer judge tags DIR")
    with open_engine(corpus, engine, reporter=reporter) as opened:
        leaves = _leaves(opened)
    if truth:
        return score_tags(corpus.tree, field_reference(truth, leaves), opened.name)
    return score_against_judges(corpus, answers, leaves, opened.name)


def evaluate_search(
    corpus: Corpus,
    topics: str | Path | None = None,
    *,
    qrels: str | Path | None = None,
    judge: str | None = None,
    true_fields: bool = False,
    export: str | Path | None = None,
    engine: str | Engine = EngineName.EMBEDDED,
    reporter: Reporter = SILENT,
) -> SearchEvaluation:
    """Test 2, on a topics file or shipped set, else on the folder's topics.ini, else on topics from true fields.

    Relevance comes from `qrels` alone, or one `judge` alone, or else from the qrels beside the topics file and
    everyone's answers. `export` names a new folder for the runs, qrels and topics, in TREC's formats.
    """
    if (true_fields and (topics or qrels or judge)) or (qrels and judge):
        raise StructurerError("--true-fields, --qrels and --judge exclude each other, and the first takes no --topics.")
    if export and Path(export).exists() and (not Path(export).is_dir() or any(Path(export).iterdir())):
        raise StructurerError(f"{export} is not empty, so it is left alone. Give --export a new or empty folder.")
    if true_fields or not (topics or qrels or judge or (corpus.folder.path / TOPICS_FILE).exists()):
        relevance = relevance_by_rule(_true_fields(corpus, f"Write topics in DIR/{TOPICS_FILE}, or give --topics."))
    else:
        relevance = _judged(corpus, topics_path(corpus, topics), qrels, judge)
    scores, runs = [], []
    with (
        open_engine(corpus, engine, reporter=reporter) as opened,
        reporter.stage("Searching", len(relevance.topics)) as advance,
    ):
        for judged in relevance.topics:
            anywhere, inside = topic_runs(opened, judged.topic)
            pair = RunScore.of(anywhere, judged) if anywhere else None, RunScore.of(inside, judged)
            scores.append(TopicScore(judged.topic.id, judged.topic.need, int(judged.relevant.sum()), *pair))
            runs += [(anywhere, inside)] if export else []
            advance(1)
    if export:
        _export(corpus, Path(export), relevance, runs)
    return summarise(scores, relevance.judged_by, opened.name, relevance.pooled, relevance.notes)


def shipped_topics() -> dict[str, Path]:
    return {path.stem: path for path in sorted((queries_folder() / "experiments").glob("*.ini"))}


def topics_path(corpus: Corpus, topics: str | Path | None) -> Path:
    path, shipped = Path(topics or corpus.folder.path / TOPICS_FILE), shipped_topics()
    if path.exists() and not path.is_dir():
        return path
    if str(topics) in shipped:
        return shipped[str(topics)]
    raise StructurerError(
        f"There is no topics file {path}.{did_you_mean(str(topics), shipped)} "
        f"Give --topics a file (docs/evaluation.md) or a shipped set: {', '.join(shipped)}."
    )


def topic_runs(engine: Engine, topic: Topic) -> tuple[Run | None, Run]:
    """Its keywords anywhere, if it has any, and its query that uses tags."""
    try:
        if not topic.keywords:
            return None, _selected(engine, topic)
        keywords = Keywords.parse(topic.keywords)
        anywhere = Run(topic.keywords, engine.find(keywords, None).documents)
        if topic.xpath or topic.xquery:
            return anywhere, _selected(engine, topic)
        tags = [*map(engine.corpus.find_tag, topic.tags)]
        query = f"{topic.keywords} in {' or '.join(f'<{tag.name}>' for tag in tags) or 'no tag'}"
        return anywhere, Run(query, _distinct(engine.find(keywords, tag).documents for tag in tags))
    except StructurerError as error:
        raise StructurerError(f"Topic [{topic.id}]: {error}") from error


def _selected(engine: Engine, topic: Topic) -> Run:
    if topic.xpath:
        query, found = topic.xpath, engine.xpath(topic.xpath)
    else:
        query = " ".join([Path(topic.xquery).name, *(f"{name}={value}" for name, value in topic.variables.items())])
        found = xquery(engine.corpus, topic.xquery, topic.variables, engine=engine)
    if (found.documents == NO_DOCUMENT).any():
        raise StructurerError("the query must return documents or nodes inside them, as //doc[…] does.")
    return Run(" ".join(query.split()), _distinct([found.documents]))


def _distinct(lists: Iterable[Ints]) -> Ints:
    return np.fromiter(dict.fromkeys(chain.from_iterable(numbers.tolist() for numbers in lists)), np.int64)


def _leaves(engine: Engine) -> Ints:
    """Each chunk's leaf number, as this engine's copy of the corpus has it."""
    if engine.name == EngineName.EMBEDDED:
        return engine.corpus.leaves
    numbers = {leaf.name: number for number, leaf in enumerate(engine.corpus.tree.leaves)}
    names = (name for item in engine.xpath(_LEAVES_OF_DOCUMENTS) for name in item.value.split())
    return np.fromiter(map(numbers.__getitem__, names), np.int64)


def _true_fields(corpus: Corpus, advice: str) -> TrueFields:
    try:
        return TrueFields.of(corpus)
    except NoTrueFields as error:
        raise StructurerError(f"{error} {advice}") from None


def _answers(file: JudgementFile[J], judge: str | None) -> list[J]:
    answers = file.read()
    if judge is None:
        return answers
    judges = sorted({answer.judge for answer in answers})
    if judge_key(judge) not in map(judge_key, judges):
        raise StructurerError(f"'{judge}' has judged nothing here. Judges: {', '.join(judges) or 'none'}.")
    return [answer for answer in answers if judge_key(answer.judge) == judge_key(judge)]


def _judged(corpus: Corpus, path: Path, qrels: str | Path | None, judge: str | None) -> Relevance:
    topics = TopicSet.of(corpus, path.stem, read_topics(path))
    if qrels:
        return relevance_by_judges(corpus, topics, read_qrels(Path(qrels)), [])
    beside = path.with_suffix(".qrels")
    answers = topics.answers(_answers(search_judgements(corpus.folder.path), judge))
    return relevance_by_judges(corpus, topics, read_qrels(beside) if beside.exists() and not judge else None, answers)


def _export(corpus: Corpus, folder: Path, relevance: Relevance, runs: list[tuple[Run | None, Run]]) -> None:
    def qrels() -> Iterator[str]:
        for judged in relevance.topics:
            grades = zip(corpus.store.ids(judged.documents), judged.relevant.tolist(), strict=True)
            yield from qrels_lines(judged.topic.id, dict(grades))

    def ranking(side: int, name: str) -> Iterator[str]:
        for judged, pair in zip(relevance.topics, runs, strict=True):
            if run := pair[side]:
                yield from run_lines(judged.topic.id, corpus.store.ids(run.documents), name)

    files: dict[str, Iterable[str]] = {
        TOPICS_FILE: topic_lines(judged.topic.with_present_names(corpus) for judged in relevance.topics),
        "topics.qrels": qrels(),
        f"topics{CREDIT_SUFFIX}": [relevance.judged_by],
        **{f"{name}.run": ranking(side, name) for side, name in enumerate(("keyword-only", "in-tag"))},
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        write_atomically(folder / name, "".join(f"{line}\n" for line in lines))


def quick_tag_test(corpus: Corpus, judge: str | None = None, true_fields: bool = False) -> TagEvaluation:
    if true_fields or not (judge or tag_judgements(corpus.folder.path).read()):
        _check_size(corpus, "tags", "Judge a sample")
    return evaluate_tags(corpus, judge=judge, true_fields=true_fields)


def quick_search_test(
    corpus: Corpus,
    topics: str | Path | None,
    judge: str | None = None,
    true_fields: bool = False,
    engine: str | Engine = EngineName.EMBEDDED,
) -> SearchEvaluation:
    if true_fields or not (topics or judge or (corpus.folder.path / TOPICS_FILE).exists()):
        _check_size(corpus, "search", f"Write topics in DIR/{TOPICS_FILE}")
    return evaluate_search(corpus, None if true_fields else topics, judge=judge, true_fields=true_fields, engine=engine)


def _check_size(corpus: Corpus, test: str, advice: str) -> None:
    if len(corpus.chunks) > REREAD_CHUNKS:
        raise StructurerError(
            f"True fields are scored here on up to {REREAD_CHUNKS:,} chunks. "
            f"{advice} or, if the corpus has true fields, run: structurer evaluate {test} DIR"
        )
