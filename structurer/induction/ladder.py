"""Climbing the ladder with either method, and the fall-back from one to the other."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from typing import NamedTuple, TypeVar

import numpy as np

from structurer.arrays import Ints
from structurer.induction.context import Context, UnfinishedRung, context_ladder
from structurer.induction.entropy import Counts, entropy_ladder
from structurer.induction.features import Vocabulary
from structurer.induction.flow import gain_cut
from structurer.induction.kernels.compiling import in_parallel
from structurer.induction.landmarks import Landmarks
from structurer.induction.options import FitOptions, Method
from structurer.induction.taggers import Batch, EntropyTagger, Tagger
from structurer.reporting import Reporter
from structurer.text.languages import stop_words_of
from structurer.text.tokens import Tokens

LEAST_GAIN = 0.17
# Embeddings add gain to any texts, and make the entropy criterion a much better way out.
_LEAST_GAIN_WITH_LANDMARKS = 0.22
# A few dozen texts gain little even when they have fields, but a strict order gives those away.
_LEAST_GAIN_IF_ORDERED = 0.05
_ORDERED = 0.8
_CONTEXT_MIN_CHUNKS = 4
_PAPER_MIN_CHUNKS = 2
_Rung = TypeVar("_Rung")


class FittedRung(NamedTuple):
    tagger: Tagger
    score: float
    labels: Ints
    """The tagger's own, for the fitted chunks."""


class Ladder(NamedTuple):
    method: Method
    vocabulary: Vocabulary
    rungs: list[FittedRung]
    """From P2 up to the top rung, or to the last that leaves no cluster empty."""
    fell_back: str = ""
    """Why, if it did."""


class _NoFields(Exception):
    pass


@dataclass(frozen=True)
class Climber:
    tokens: Tokens
    landmarks: Landmarks | None
    options: FitOptions
    reporter: Reporter
    every_rung_counts: bool
    """As for a guide, which draws on them all."""

    def climb(self) -> Ladder:
        try:
            return self._paper() if self.options.method == Method.PAPER else self._context()
        except _NoFields as reason:
            return self._paper(by_subject=True)._replace(fell_back=str(reason))

    def _context(self) -> Ladder:
        tokens, may_fall_back, wanted = self.tokens, self.options.method is None, self.options.tags or 2
        landmarks = self.landmarks and self.landmarks.sparing()
        vocabulary = Vocabulary.learn(tokens, _CONTEXT_MIN_CHUNKS, with_order=True, landmarks=landmarks)
        chunks = Batch(vocabulary.bags(tokens), tokens.token_offsets)
        context = Context(chunks, tokens.chunk_weights)
        thorough = self.options.top_rung if self.every_rung_counts else wanted
        ladder = context_ladder(context, tokens.first_copies, len(vocabulary.words), self.options.seed, thorough)
        rungs: list[UnfinishedRung] = []
        for rung in self._up_to_the_top(ladder):
            rungs.append(rung)
            cut = gain_cut([rung.gain for rung in rungs])
            is_settled = cut is not None or len(rungs) + 1 == self.options.top_rung
            if may_fall_back and is_settled:
                _check_for_fields(
                    rungs[cut - 2 if cut else -1], _LEAST_GAIN_WITH_LANDMARKS if landmarks else LEAST_GAIN
                )
        with self.reporter.stage("Finishing tags"):
            fitted = _filled(in_parallel(lambda rung: _fitted(rung.tagger(), rung.gain, chunks), rungs))
        if may_fall_back and len(fitted) + 1 < wanted:
            raise _NoFields(f"The context method cannot fill {wanted} tags here")
        return Ladder(Method.CONTEXT, vocabulary, fitted)

    def _paper(self, by_subject: bool = False) -> Ladder:
        vocabulary = Vocabulary.learn(self.tokens, _PAPER_MIN_CHUNKS, with_order=False, landmarks=self.landmarks)
        chunks = Batch(vocabulary.bags(self.tokens), self.tokens.token_offsets)
        distinct = np.unique(self.tokens.first_copies)
        counts = chunks.bags.word_counts(distinct[np.diff(chunks.bags.rows)[distinct] > 0], len(vocabulary))
        emphasis = _subject_emphasis(vocabulary, counts) if by_subject else np.ones(len(vocabulary), dtype=np.int32)
        counts = replace(counts, counts=counts.counts * emphasis[counts.words])
        ladder = entropy_ladder(counts, self.options.seed) if counts.row_count > 1 else []
        fitted = []
        for clusters, partition in enumerate(self._up_to_the_top(ladder), start=2):
            tagger = EntropyTagger.estimate(counts, partition.labels, clusters).emphasising(emphasis)
            fitted.append(_fitted(tagger, partition.information, chunks))
        return Ladder(Method.PAPER, vocabulary, _filled(fitted))

    def _up_to_the_top(self, ladder: Iterable[_Rung]) -> Iterator[_Rung]:
        with self.reporter.stage("Finding tags", self.options.top_rung - 1) as advance:
            for rung in islice(ladder, self.options.top_rung - 1):
                advance(1)
                yield rung


def _subject_emphasis(vocabulary: Vocabulary, counts: Counts) -> Ints:
    """How many times each feature counts. With no fields to find, stop words would group chunks by their grammar."""
    words = vocabulary.words
    uses = np.bincount(counts.words, counts.counts, len(vocabulary)).astype(np.float64)
    stop_words = stop_words_of(words, uses[: len(words)])
    emphasis = np.full(len(vocabulary), 2, dtype=np.int32)
    emphasis[: len(words)] -= np.array([word in stop_words for word in words], dtype=np.int32)
    return emphasis


def _check_for_fields(cut: UnfinishedRung, least_gain: float) -> None:
    if cut.gain < (_LEAST_GAIN_IF_ORDERED if cut.order >= _ORDERED else least_gain):
        raise _NoFields(f"These texts show little sign of recurring fields (gain {max(cut.gain, 0):.2f})")


def _fitted(tagger: Tagger, score: float, chunks: Batch) -> FittedRung:
    return FittedRung(tagger, score, tagger.posteriors(chunks).argmax(axis=1))


def _filled(fitted: list[FittedRung]) -> list[FittedRung]:
    return list(takewhile(lambda rung: np.bincount(rung.labels, minlength=rung.tagger.cluster_count).all(), fitted))
