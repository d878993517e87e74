"""The ladder of either method, its cut, and the fall-back from one method to the other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np

from structurer.arrays import Floats, Ints, owners_of, positions_of
from structurer.induction.context import Context, State
from structurer.induction.descent import MOST_FIELDS, Descent, Landing, Scatterer, field_cut
from structurer.induction.entropy import Counts, entropy_ladder
from structurer.induction.features import Vocabulary
from structurer.induction.kernels.compiling import in_parallel
from structurer.induction.landmarks import Landmarks
from structurer.induction.options import FitOptions, Method
from structurer.induction.taggers import Batch, EntropyTagger, Tagger, sureness
from structurer.reporting import SILENT, Reporter
from structurer.text.languages import stop_words_of
from structurer.text.tokens import Tokens

_CONTEXT_MIN_CHUNKS = 4
_PAPER_MIN_CHUNKS = 2
_SAMPLED_CHUNKS = 20_000
_RETRIED_CHUNKS = 8_000
_FEW_TAGS = 6
_ROUNDS_AT_THE_CUT = 10
_ROUNDS_FOR_A_GUIDE = 6
_ROUNDS_ELSEWHERE = 2
_LONG_TEXT = 1.5
"""Times the median number of words: a longer text weighs no more."""

_TESTED_TAGS = 4
_PLAIN_GAIN = 0.25
_LEAST_CHUNKS_IN_A_TEXT = 2.5
_LEAST_ORDER = 0.35
_SHARP_OVERLAP = 0.15
"""Two tags that follow position alone overlap by 0.2 or more."""


class FittedRung(NamedTuple):
    tagger: Tagger
    score: float
    labels: Ints
    """The tagger's own, for the fitted chunks."""
    confidence: Floats
    """For each cluster, the mean over its chunks."""


class Ladder(NamedTuple):
    method: Method
    vocabulary: Vocabulary
    rungs: list[FittedRung]
    """From P2 up to the top rung, or to the last that leaves no cluster empty."""
    retried: list[Ints]
    """The labellings that a second search gave the first chunks, at most half of them; -1 is no label."""
    cut: int | None = None
    """Where `context` cuts."""
    fault: str = ""
    """What speaks against `context` for these texts. By default, it makes the method fall back."""


@dataclass(frozen=True)
class Climber:
    """The texts must come in random order, since the search looks at the first ones."""

    tokens: Tokens
    landmarks: Landmarks | None
    options: FitOptions
    reporter: Reporter
    is_guided: bool = False
    """A guide draws on all the rungs."""
    are_phrases: bool = False

    def climb(self) -> Ladder:
        if self.options.method == Method.PAPER:
            return self._paper(by_subject=False)
        if self.options.method == Method.CONTEXT:
            return self._context()
        # Landmarks raise the gain of any texts, so the words alone must show fields too.
        by_words = [replace(self, landmarks=None, reporter=SILENT)] if self.landmarks else []
        for climber in (*by_words, self):
            ladder = climber._context()
            if ladder.fault:
                return self._paper(by_subject=True)._replace(fault=ladder.fault)
        return ladder

    def _context(self) -> Ladder:
        tokens, options = self.tokens, self.options
        landmarks = self.landmarks and self.landmarks.sparing()
        vocabulary = Vocabulary.learn(tokens, _CONTEXT_MIN_CHUNKS, True, landmarks, with_shapes=self.are_phrases)
        whole = Context(Batch(vocabulary.bags(tokens), tokens.token_offsets), self._weights())
        sample = whole.head(_SAMPLED_CHUNKS)
        distinct, row_of_chunk = np.unique(tokens.first_copies, return_inverse=True)
        counts = whole.chunks.bags.word_counts(distinct, len(vocabulary.words))
        random = np.random.default_rng(options.seed)
        scatterer, second_scatterer = (Scatterer(counts, row_of_chunk, stream) for stream in random.spawn(2))

        descent = Descent(sample, scatterer, max(options.top_rung, MOST_FIELDS), options.tags or 2)
        retrial = replace(descent, context=whole.head(self._retried_chunks), scatterer=second_scatterer)
        with self.reporter.stage("Finding tags"):
            landings, retried = in_parallel(Descent.landings, [descent, retrial])
        fault = _fault(sample, landings, scatterer)
        if fault and options.method is None:
            return Ladder(Method.CONTEXT, vocabulary, [], [], fault=fault)

        cut = options.tags or field_cut([landing.join for landing in landings])
        top = max(options.top_rung, cut)
        with self.reporter.stage("Finishing tags"):
            finish = partial(self._finished, whole, sample, cut)
            # The cut takes longest, so it starts first.
            states = sorted((landing.state for landing in landings[: top - 1]), key=lambda state: state.tags != cut)
            fitted = {rung.tagger.cluster_count: rung for rung in in_parallel(finish, states)}
            rungs = list(_mended(fitted, top, sample, whole.chunks, scatterer))
        if len(rungs) + 1 < (options.tags or 2):
            fault = f"The context method cannot fill {options.tags or 2} tags here"
        labellings = [landing.state.labels for landing in retried]
        return Ladder(Method.CONTEXT, vocabulary, rungs, labellings, min(cut, len(rungs) + 1), fault)

    def _weights(self) -> Floats:
        """Boilerplate, long logs and code weigh less, so that they do not take over the tags."""
        tokens = self.tokens
        owners = owners_of(tokens.chunk_offsets)
        words = np.maximum(np.diff(tokens.token_offsets[tokens.chunk_offsets]), 1)
        weights: Floats = np.minimum(1, _LONG_TEXT * np.median(words) / words)[owners]
        # A phrase that recurs, such as a year, is no boilerplate.
        if not self.are_phrases:
            weights *= np.cbrt(tokens.chunk_weights)
        code_lines = np.bincount(owners, tokens.is_code)[owners]
        weights[tokens.is_code] /= np.sqrt(code_lines[tokens.is_code])
        return weights.astype(np.float32)

    def _finished(self, whole: Context, sample: Context, cut: int, state: State) -> FittedRung:
        state = sample.refine(state, 1)
        if state.tags == cut:
            if cut <= _FEW_TAGS:
                state = _or_equal_parts(sample, state)
            posteriors = sample.tagger(state).decode(whole.chunks).posteriors
            tagger = whole.tagger(State(posteriors, state.chain), _ROUNDS_AT_THE_CUT)
        else:
            tagger = sample.tagger(state, _ROUNDS_FOR_A_GUIDE if self.is_guided else _ROUNDS_ELSEWHERE)
        return _fitted(tagger, sample.gain(state), whole.chunks)

    def _paper(self, by_subject: bool) -> Ladder:
        tokens, options = self.tokens, self.options
        vocabulary = Vocabulary.learn(tokens, _PAPER_MIN_CHUNKS, with_order=False, landmarks=self.landmarks)
        chunks = Batch(vocabulary.bags(tokens), tokens.token_offsets)
        distinct = np.unique(tokens.first_copies)
        rows = distinct[np.diff(chunks.bags.rows)[distinct] > 0]
        counts = chunks.bags.word_counts(rows, len(vocabulary))
        emphasis = _subject_emphasis(vocabulary, counts) if by_subject else np.ones(len(vocabulary), dtype=np.int32)
        counts = replace(counts, counts=counts.counts * emphasis[counts.words])
        strengths = emphasis / emphasis.max(initial=1) * sureness(len(tokens.texts))

        fitted = []
        with self.reporter.stage("Finding tags", options.top_rung - 1) as advance:
            for clusters, partition in enumerate(islice(entropy_ladder(counts, options.seed), options.top_rung - 1), 2):
                tagger = EntropyTagger.estimate(counts, partition.labels, clusters).scaled(strengths)
                fitted.append(_fitted(tagger, partition.information, chunks))
                advance(1)

        retried = []
        first_rows = counts.head(int(rows.searchsorted(self._retried_chunks)))
        for partition in islice(
            entropy_ladder(first_rows, options.seed, most_tries=1), min(options.top_rung, MOST_FIELDS) - 1
        ):
            retried.append(np.full(self._retried_chunks, -1))
            retried[-1][rows[: first_rows.row_count]] = partition.labels
        return Ladder(Method.PAPER, vocabulary, list(takewhile(_is_filled, fitted)), retried)

    @property
    def _retried_chunks(self) -> int:
        return min(self.tokens.chunk_count // 2, _RETRIED_CHUNKS)


def _or_equal_parts(context: Context, state: State) -> State:
    """Joins can miss fields that show more in their order than in their words, so a start from position competes."""
    chunks = context.chunks
    parts = positions_of(chunks.bags.chunk_offsets, np.diff(chunks.word_offsets)) * state.tags
    by_position = context.refine(context.start(parts.astype(np.int64), state.tags), 12)
    is_filled = np.bincount(by_position.labels, minlength=state.tags).all()
    state = context.refine(state, 4)
    return by_position if is_filled and by_position.score > state.score else state


def _fault(context: Context, landings: Sequence[Landing], scatterer: Scatterer) -> str:
    """Says so if the texts have no fields, or none that the entropy criterion would not find better.

    A low gain alone does not show that: long texts with one vocabulary gain little, although their fields are plain.
    The entropy criterion must also tell a text's chunks apart better; and by more, the longer its tags persist, since
    those may be the text's subject.
    """
    if not landings:
        return "These texts show little sign of recurring fields"
    state = context.refine(landings[: _TESTED_TAGS - 1][-1].state, 4)
    gain = context.gain(state)
    if gain >= _PLAIN_GAIN:
        return ""
    order = max(context.order(landing.state) for landing in landings[:_TESTED_TAGS])
    if context.mean_length >= _LEAST_CHUNKS_IN_A_TEXT and order >= _LEAST_ORDER:
        if landings[0].join.overlap < _SHARP_OVERLAP:
            return ""
        by_words = context.start(scatterer.scatter(np.zeros_like(state.labels), 0, state.tags), state.tags)
        if context.contrast(by_words) - context.contrast(state) <= context.persistence(by_words) / 4:
            return ""
    return f"These texts show little sign of recurring fields (gain {max(gain, 0):.2f})"


def _mended(
    fitted: dict[int, FittedRung], top: int, sample: Context, chunks: Batch, scatterer: Scatterer
) -> Iterator[FittedRung]:
    """P2 … P`top`. A rung that is missing, or leaves a tag empty, is the one below with its largest tag cut in two."""
    labels: Ints = np.zeros(len(sample.weights), dtype=np.int64)
    for tags in range(2, top + 1):
        rung = fitted.get(tags)
        if rung is not None and _is_filled(rung):
            labels = rung.labels[: len(labels)]
        else:
            largest, labels = int(np.bincount(labels, sample.weights).argmax()), labels.copy()
            labels[labels == largest] = np.where(scatterer.scatter(labels, largest, 2), tags - 1, largest)
            start = sample.start(labels, tags)
            # Refining would empty the new tag again, so only the chain is estimated.
            once = sample.refine(start, 1)
            rung = _fitted(sample.tagger(State(start.posteriors, once.chain)), sample.gain(once), chunks)
            if not _is_filled(rung):
                return
        yield rung


def _subject_emphasis(vocabulary: Vocabulary, counts: Counts) -> Ints:
    """How many times each feature counts. With no fields to find, stop words would group chunks by their grammar."""
    words = vocabulary.words
    uses = np.bincount(counts.words, counts.counts, len(vocabulary)).astype(np.float64)
    stop_words = stop_words_of(words, uses[: len(words)])
    emphasis = np.full(len(vocabulary), 2, dtype=np.int32)
    emphasis[: len(words)] -= np.array([word in stop_words for word in words], dtype=np.int32)
    return emphasis


def _fitted(tagger: Tagger, score: float, chunks: Batch) -> FittedRung:
    posteriors = tagger.posteriors(chunks)
    labels, clusters = posteriors.argmax(axis=1), tagger.cluster_count
    sums = np.bincount(labels, posteriors[np.arange(len(labels)), labels], clusters)
    return FittedRung(tagger, score, labels, sums / np.maximum(np.bincount(labels, minlength=clusters), 1))


def _is_filled(rung: FittedRung) -> bool:
    return bool(np.bincount(rung.labels, minlength=rung.tagger.cluster_count).all())
