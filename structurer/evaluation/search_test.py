"""Test 2: keywords anywhere against keywords inside a tag, as sets; and every run as a ranking."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import combinations

import numpy as np

from structurer.arrays import Bools, Ints
from structurer.evaluation.judgements import Agreement, JudgeScore
from structurer.evaluation.measures import CUTOFF, f1, paired_test, ranked_measures, share
from structurer.evaluation.topics import Topic

KEYWORD_ONLY, IN_TAG, WITHOUT_TAGS, BY_NEED = "keyword-only", "in-tag", "by-need-without-tags", "by-need"
MEASURES = ("precision", "recall", "f1")
RANKED_MEASURES = ("AP", f"nDCG@{CUTOFF}", f"P@{CUTOFF}")
JUDGED = f"judged@{CUTOFF}"


@dataclass(frozen=True)
class JudgedTopic:
    topic: Topic
    documents: Ints
    """The numbers of those that are judged, ascending."""
    grades: Ints
    learnt_from: tuple[int, ...] = ()
    """The numbers of the topic's marked documents."""

    @property
    def relevant(self) -> Bools:
        return self.grades > 0

    def ruling_out(self, runs: Iterable["Run"]) -> "JudgedTopic":
        """With whatever else the runs return as not relevant."""
        documents = reduce(np.union1d, (run.documents for run in runs), self.documents)
        grades = np.zeros(len(documents), np.int64)
        grades[documents.searchsorted(self.documents)] = self.grades
        return replace(self, documents=documents, grades=grades)


@dataclass(frozen=True)
class Run:
    query: str
    documents: Ints
    """Their numbers, best first."""


@dataclass(frozen=True)
class RunScore:
    query: str
    returned: int
    relevant: int
    unjudged: int
    """Among the returned. They count neither for nor against."""
    precision: float | None
    """0 for an empty answer, and None if none of the answer is judged."""
    recall: float | None
    f1: float | None

    @classmethod
    def of(cls, run: Run, judged: JudgedTopic) -> "RunScore":
        returned = np.isin(judged.documents, run.documents, assume_unique=True)
        seen, right = int(returned.sum()), int((returned & judged.relevant).sum())
        count = len(run.documents)
        precision = share(right, seen) if count else 0.0
        recall = None if precision is None else share(right, int(judged.relevant.sum()))
        both = None if recall is None else f1(precision, recall)
        return cls(run.query, count, right, count - seen, precision, recall, both)


@dataclass(frozen=True)
class TopicScore:
    id: str
    need: str
    relevant: int
    """How many documents are known to be."""
    keyword_only: RunScore | None
    """None for a topic that has no keywords."""
    in_tag: RunScore
    ranked: dict[str, dict[str, float]]
    """By run, then by measure. Empty if no document is known to be relevant."""

    @classmethod
    def of(cls, judged: JudgedTopic, runs: Mapping[str, Run], in_tag: str) -> "TopicScore":
        anywhere = RunScore.of(runs[KEYWORD_ONLY], judged) if KEYWORD_ONLY in runs else None
        topic, relevant = judged.topic, int(judged.relevant.sum())
        return cls(topic.id, topic.need, relevant, anywhere, RunScore.of(runs[in_tag], judged), _ranked(judged, runs))


def _ranked(judged: JudgedTopic, runs: Mapping[str, Run]) -> dict[str, dict[str, float]]:
    """The documents that a ranking learnt from are taken out of every run, and out of the judgements."""
    is_kept = ~np.isin(judged.documents, judged.learnt_from)
    known, grades = judged.documents[is_kept], judged.grades[is_kept]
    figures = {}
    for name, run in runs.items() if grades.any() else ():
        numbers = run.documents[~np.isin(run.documents, judged.learnt_from)]
        places = np.minimum(known.searchsorted(numbers), len(known) - 1)
        is_judged = known[places] == numbers
        figures[name] = dict(zip(RANKED_MEASURES, ranked_measures(grades[places] * is_judged, grades), strict=True))
        figures[name][JUDGED] = float(is_judged[:CUTOFF].mean()) if len(numbers) else 1.0
    return figures


@dataclass(frozen=True)
class Mean:
    keyword_only: float | None = None
    in_tag: float | None = None
    gain: float | None = None
    low: float | None = None
    """With `high`, the 95% confidence interval of the gain."""
    high: float | None = None
    p_value: float | None = None
    """Of a two-sided paired t-test over the topics."""


@dataclass(frozen=True)
class Comparison:
    """Of two runs, by a two-sided paired t-test over the topics."""

    measure: str
    run: str
    against: str
    gain: float
    low: float | None
    """With `high`, the 95% confidence interval of the gain."""
    high: float | None
    p_value: float | None


@dataclass(frozen=True)
class RankedTable:
    averaged: int
    """How many topics the means are over."""
    means: dict[str, dict[str, float]]
    """By run, then by "AP", "nDCG@10", "P@10" and "judged@10"."""
    comparisons: list[Comparison]
    """Each run against each earlier one."""

    @classmethod
    def of(cls, scores: list[TopicScore]) -> "RankedTable":
        """All means are over the same topics: those that have every run."""
        names = [*max((score.ranked for score in scores), key=len, default={})]
        known = [score.ranked for score in scores if names and len(score.ranked) == len(names)]
        figures = {
            name: {measure: np.array([each[name][measure] for each in known]) for measure in (*RANKED_MEASURES, JUDGED)}
            for name in names
        }
        comparisons = []
        for measure in RANKED_MEASURES:
            for against, run in combinations(names, 2):
                gains = figures[run][measure] - figures[against][measure]
                comparisons.append(Comparison(measure, run, against, float(gains.mean()), *paired_test(gains)))
        means = {name: {measure: float(each.mean()) for measure, each in own.items()} for name, own in figures.items()}
        return cls(len(known), means, comparisons)


@dataclass(frozen=True)
class SearchEvaluation:
    judged_by: str
    engine: str
    pooled: bool
    """Whether recall is only over the documents that were judged."""
    topics: list[TopicScore]
    averaged: int
    """How many topics the means are over."""
    means: dict[str, Mean]
    """By "precision", "recall" and "f1"."""
    notes: list[str]
    ranked: RankedTable
    judges: list[JudgeScore] = field(default_factory=list)
    """Where there are several."""
    agreement: list[Agreement] = field(default_factory=list)


def summarise(
    scores: list[TopicScore], judged_by: str, engine: str, pooled: bool, notes: list[str]
) -> SearchEvaluation:
    """Both means are over the same topics: those where every figure is known."""
    compared = any(score.keyword_only for score in scores)
    pairs = [(score.keyword_only, score.in_tag) if compared else (score.in_tag,) for score in scores]
    known = [pair for pair in pairs if all(run and run.f1 is not None for run in pair)]
    means = {name: _mean([[getattr(run, name) for run in pair] for pair in known]) for name in MEASURES}
    ranked = RankedTable.of(scores)
    remarks = [*notes, *_remarks(scores, len(known), pooled), *_ranked_remarks(ranked, len(scores), len(known))]
    return SearchEvaluation(judged_by, engine, pooled, scores, len(known), means, remarks, ranked)


def _mean(figures: Sequence[Sequence[float]]) -> Mean:
    if not figures:
        return Mean()
    *before, after = np.array(figures).T
    if not before:
        return Mean(in_tag=float(after.mean()))
    gains = after - before[0]
    return Mean(float(before[0].mean()), float(after.mean()), float(gains.mean()), *paired_test(gains))


def _remarks(scores: list[TopicScore], averaged: int, pooled: bool) -> Iterator[str]:
    if pooled:
        yield "Recall is pooled: it is over the documents judged relevant, and others may be relevant too."
    if unjudged := sum(any(run and run.unjudged for run in (s.keyword_only, s.in_tag)) for s in scores):
        yield (
            f"Topics that return unjudged documents: {unjudged:,}. Those documents count neither for nor against; "
            "`structurer judge search` judges them."
        )
    if averaged < len(scores):
        yield (
            f"Topics left out of the means: {len(scores) - averaged:,}. Each has no document known to be relevant, "
            "an answer that is wholly unjudged, or no keywords to compare with."
        )


def _ranked_remarks(ranked: RankedTable, topic_count: int, averaged: int) -> Iterator[str]:
    if any(means[JUDGED] < 1 for means in ranked.means.values()):
        yield "In the ranked table an unjudged document counts as not relevant, as in trec_eval."
    if ranked.averaged not in (topic_count, averaged):
        yield (
            f"Topics left out of the ranked table: {topic_count - ranked.averaged:,}. Each has no document known to be "
            "relevant, other than its marks, or no keywords."
        )
