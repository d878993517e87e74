"""The paper's two tests. docs/evaluation.md is the manual."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from structurer.api.query import open_engine
from structurer.api.runs import Corpora, Experiment, as_corpora
from structurer.api.runs import shipped_topics as shipped_topics
from structurer.api.runs import topics_path as topics_path
from structurer.arrays import Ints
from structurer.corpus.corpus import Corpus, as_corpus
from structurer.errors import StructurerError, option
from structurer.evaluation.judgements import J, JudgeScore, judge_key, tag_judgements
from structurer.evaluation.relevance import Relevance, relevance_by_judges, relevance_by_rule
from structurer.evaluation.search_test import IN_TAG, Run, RunScore, SearchEvaluation, TopicScore, summarise
from structurer.evaluation.tag_test import TagEvaluation, field_reference, score_against_judges, score_tags
from structurer.evaluation.topics import (
    CREDIT_SUFFIX,
    TOPICS_FILE,
    qrels_lines,
    read_qrels,
    read_topics,
    run_lines,
    topic_lines,
    topics_with_ids,
)
from structurer.evaluation.true_fields import NoTrueFields, TrueFields
from structurer.files import write_atomically
from structurer.query.engine import Engine, EngineName
from structurer.reporting import SILENT, Reporter

REREAD_CHUNKS = 250_000
_LEAVES_OF_DOCUMENTS = "doc ! string-join(.//s ! name(..), ' ')"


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
    answers = [] if true_fields else _given_by(judge, tag_judgements(corpus.folder.path).read())
    truth = None if answers else _true_fields(corpus, "Judge a sample first: structurer judge tags DIR")
    with open_engine(corpus, engine, reporter=reporter) as opened:
        leaves = _leaves(opened)
    if truth:
        return score_tags(corpus.tree, field_reference(truth, leaves), opened.name)
    return score_against_judges(corpus, answers, leaves, opened.name)


def evaluate_search(
    corpus: Corpora,
    topics: str | Path | None = None,
    *,
    runs: Sequence[str | Path] = (),
    qrels: str | Path | None = None,
    judge: str | None = None,
    true_fields: bool = False,
    export: str | Path | None = None,
    engine: str | Engine = EngineName.EMBEDDED,
    reporter: Reporter = SILENT,
) -> SearchEvaluation:
    """Test 2, on a topics file or shipped set, else on the folder's topics.ini, else on topics from true fields.

    Several builds of the same texts, and the TREC files in `runs`, join the first build's ranked table. Relevance
    comes from `qrels` alone, or one `judge` alone, or else from the qrels beside the topics file and everyone's
    answers. `export` names a new folder for the runs, qrels and topics, in TREC's formats.
    """
    if (true_fields and (topics or qrels or judge)) or (qrels and judge):
        raise StructurerError(
            f"{option('true_fields')}, {option('qrels')} and {option('judge')} exclude each other, "
            f"and the first takes no {option('topics')}."
        )
    if export and Path(export).exists() and (not Path(export).is_dir() or any(Path(export).iterdir())):
        raise StructurerError(
            f"{export} is not empty, so it is left alone. Give {option('export')} a new or empty folder."
        )
    corpora = as_corpora(corpus)
    first = corpora[0]
    if true_fields or not (topics or qrels or judge or (first.folder.path / TOPICS_FILE).exists()):
        relevance = relevance_by_rule(
            _true_fields(first, f"Write topics in DIR/{TOPICS_FILE}, or give {option('topics')}.")
        )
        experiment = Experiment(corpora, [judged.topic for judged in relevance.topics], None, runs)
    else:
        path = topics_path(first, topics)
        experiment = Experiment(corpora, read_topics(path), path, runs)
        relevance = _relevance(experiment, qrels, judge)
    with open_engine(first, engine, reporter=reporter) as opened:
        found = experiment.runs(opened, reporter)
    if experiment.path is None:
        # The rule leaves no document unjudged.
        pairs = zip(relevance.topics, found, strict=True)
        relevance = replace(relevance, topics=[judged.ruling_out(own.values()) for judged, own in pairs])

    def score(by: Relevance) -> SearchEvaluation:
        scores = [TopicScore.of(*pair, experiment.name(IN_TAG)) for pair in zip(by.topics, found, strict=True)]
        return summarise(scores, by.judged_by, opened.name, by.pooled, [*by.notes, *experiment.notes])

    judges = []
    for name, count in relevance.judges.items() if len(relevance.judges) > 1 else ():
        own = score(_relevance(experiment, None, name))
        figures = {"F1, keyword-only": own.means["f1"].keyword_only, "F1, in-tag": own.means["f1"].in_tag}
        names = max(found, key=len)
        figures |= {f"AP, {run}": own.ranked.means[run]["AP"] if run in own.ranked.means else None for run in names}
        judges.append(JudgeScore(name, count, figures))
    if export:
        _export(experiment, Path(export), relevance, found)
    return replace(score(relevance), judges=judges, agreement=relevance.agreement)


def score_hits(corpus: Corpus, topics: str | Path | None, topic_id: str, numbers: Ints) -> tuple[RunScore, Relevance]:
    """Some documents as a set, against what the qrels and people's answers say of one topic."""
    path = topics_path(corpus, topics)
    relevance = _relevance(Experiment([corpus], topics_with_ids(read_topics(path), [topic_id]), path), None, None)
    return RunScore.of(Run("", numbers), relevance.topics[0]), relevance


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


def _given_by(judge: str | None, answers: list[J]) -> list[J]:
    own = [answer for answer in answers if judge is None or judge_key(answer.judge) == judge_key(judge)]
    if judge is not None and not own:
        judges = sorted({answer.judge for answer in answers})
        raise StructurerError(f"'{judge}' has judged nothing here. Judges: {', '.join(judges) or 'none'}.")
    return own


def _relevance(experiment: Experiment, qrels: str | Path | None, judge: str | None) -> Relevance:
    corpus, topics = experiment.corpus, experiment.topics
    if qrels:
        return relevance_by_judges(corpus, topics, read_qrels(Path(qrels)), [])
    return relevance_by_judges(
        corpus, topics, None if judge else experiment.qrels(), _given_by(judge, experiment.answers())
    )


def _export(experiment: Experiment, folder: Path, relevance: Relevance, runs: list[dict[str, Run]]) -> None:
    corpus = experiment.corpus

    def qrels() -> Iterator[str]:
        for judged in relevance.topics:
            grades = zip(corpus.store.ids(judged.documents), judged.grades.tolist(), strict=True)
            yield from qrels_lines(judged.topic.id, dict(grades))

    def ranking(name: str, label: str) -> Iterator[str]:
        for judged, own in zip(relevance.topics, runs, strict=True):
            if name in own:
                yield from run_lines(judged.topic.id, corpus.store.ids(own[name].documents), label)

    files: dict[str, Iterable[str]] = {
        TOPICS_FILE: topic_lines(topic.with_present_names(corpus) for topic in experiment.searched.values()),
        "topics.qrels": qrels(),
        f"topics{CREDIT_SUFFIX}": [relevance.judged_by],
    }
    for name in dict.fromkeys(name for own in runs for name in own):
        label = re.sub(r"\W+", "-", name.removesuffix(".run")).strip("-")
        while f"{label}.run".casefold() in map(str.casefold, files):
            label += "-again"
        files[f"{label}.run"] = ranking(name, label)
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        write_atomically(folder / name, "".join(f"{line}\n" for line in lines))


def quick_tag_test(corpus: Corpus, judge: str | None = None, true_fields: bool = False) -> TagEvaluation:
    """For a page or a report, which cannot wait while every text of a large corpus is read again."""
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
