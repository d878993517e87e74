"""Test 2: keywords anywhere against keywords inside a tag, topic by topic and on average."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from structurer.arrays import Bools, Ints
from structurer.evaluation.measures import f1, paired_test, share
from structurer.evaluation.topics import Topic

MEASURES = ("precision", "recall", "f1")


@dataclass(frozen=True)
class JudgedTopic:
    topic: Topic
    documents: Ints
    """The numbers of those that are judged, ascending."""
    relevant: Bools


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


def summarise(
    scores: list[TopicScore], judged_by: str, engine: str, pooled: bool, notes: list[str]
) -> SearchEvaluation:
    """Both means are over the same topics: those where every figure is known."""
    compared = any(score.keyword_only for score in scores)
    pairs = [(score.keyword_only, score.in_tag) if compared else (score.in_tag,) for score in scores]
    known = [pair for pair in pairs if all(run and run.f1 is not None for run in pair)]
    means = {name: _mean([[getattr(run, name) for run in pair] for pair in known]) for name in MEASURES}
    remarks = [*notes, *_remarks(scores, len(known), pooled)]
    return SearchEvaluation(judged_by, engine, pooled, scores, len(known), means, remarks)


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
