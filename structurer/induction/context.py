"""Refining tags by the `context` method, which finds the fields of documents and not their subjects."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count
from typing import NamedTuple

import numpy as np

from structurer.arrays import Floats, Ints, owners_of, positions_of, run_starts
from structurer.induction.chain import (
    Decoding,
    decode,
    estimate_chain,
    estimate_returns,
    sticky_chain,
)
from structurer.induction.entropy import Counts, halve_cluster
from structurer.induction.evidence import FeatureUses, estimate_entries
from structurer.induction.flow import gain_cut
from structurer.induction.kernels.compiling import in_parallel
from structurer.induction.kernels.lanes import padded
from structurer.induction.taggers import POSITION_BANDS, Batch, ContextTagger, with_fixed_tags

POSITION_STRENGTH = 0.3
# A model that learnt from its own tags is far too sure of them.
_SOFTENING = np.array(0.25, dtype=np.float32)
STARVED_SHARE = 0.01


@dataclass(frozen=True)
class State:
    posteriors: Floats
    """(chunks, padded tags)"""
    chain: Floats
    score: float = -np.inf

    @classmethod
    def after(cls, decoding: Decoding) -> "State":
        return cls(decoding.posteriors, estimate_chain(decoding.steps), decoding.score)

    @property
    def tags(self) -> int:
        return len(self.chain) - 1

    @cached_property
    def labels(self) -> Ints:
        labels: Ints = self.posteriors.argmax(axis=1)
        return labels


@dataclass(frozen=True)
class Context:
    """The chunks that are being fitted, with their weights."""

    chunks: Batch
    weights: Floats
    fixed: Ints | None = None
    """For each chunk its tag, where that is known, and -1 elsewhere."""

    def head(self, chunk_count: int) -> "Context":
        """The first documents, up to the one that holds this many chunks."""
        chunk_offsets = self.chunks.bags.chunk_offsets
        chunks = self.chunks.head(min(int(np.searchsorted(chunk_offsets, chunk_count)), len(chunk_offsets) - 1))
        kept = slice(chunks.bags.chunk_count)
        return Context(chunks, self.weights[kept], None if self.fixed is None else self.fixed[kept])

    def start(self, labels: Ints, tags: int) -> State:
        mean_length = len(labels) / (len(self.chunks.bags.chunk_offsets) - 1)
        return State(padded(np.eye(tags))[labels], sticky_chain(tags, mean_length))

    def refine(self, state: State, rounds: int) -> State:
        for _ in range(rounds):
            evidence = with_fixed_tags(self._uses(state).held_out_evidence(self.chunks.scales), self.fixed)
            state = State.after(decode(evidence, self.chunks.bags.chunk_offsets, self.weights, state.chain))
        return state

    def tagger(self, state: State, finishing_rounds: int = 0) -> ContextTagger:
        """Finishing rounds add position, entries and returns. Used any earlier, those would make tags of their own."""
        chunk_offsets, openings = self.chunks.bags.chunk_offsets, self.chunks.bags.openings
        uses = self._uses(state)
        tagger = ContextTagger(
            feature_weights=np.empty((0, state.tags), dtype=np.float32),
            position_weights=self._position_weights(state),
            chain=state.chain,
            return_weights=np.zeros(2, dtype=np.float32),
            entry_weights=np.zeros((openings.feature_count, state.tags), dtype=np.float32),
            softening=_SOFTENING,
        )
        for _ in range(finishing_rounds):
            evidence = uses.held_out_evidence(self.chunks.scales)
            decoding = tagger.decode_evidence(evidence, self.chunks, self.weights, self.fixed)
            state = State.after(decoding)
            uses = self._uses(state)
            tagger = replace(
                tagger,
                position_weights=self._position_weights(state),
                chain=state.chain,
                return_weights=estimate_returns(decoding, chunk_offsets, self.weights, tagger.chain),
                entry_weights=estimate_entries(decoding, openings, self.weights, state.tags),
            )
        return replace(tagger, feature_weights=uses.feature_weights())

    def gain(self, state: State) -> float:
        """How far the score is above that of one tag, for each unit of chunk weight."""
        return float((state.score - self._one_tag_score) / self.weights.sum())

    def order(self, state: State) -> float:
        """The share of the variance of the chunks' positions that their tags explain."""
        bands, labels = self.chunks.bands, state.labels
        means = np.bincount(labels, bands) / np.maximum(np.bincount(labels), 1)
        return float(means[labels].var() / (bands.var() or 1))

    @cached_property
    def _one_tag_score(self) -> float:
        return replace(self, fixed=None).refine(self.start(np.zeros(len(self.weights), dtype=np.int64), 1), 2).score

    def _uses(self, state: State) -> FeatureUses:
        return FeatureUses(self.chunks.bags, self.weights, state.posteriors, state.tags)

    def _position_weights(self, state: State) -> Floats:
        columns = state.posteriors.T[: state.tags]
        table = np.stack([np.bincount(self.chunks.bands, self.weights * c, POSITION_BANDS) for c in columns], 1) + 1
        independent = table.sum(axis=1, keepdims=True) * table.sum(axis=0) / table.sum()
        weights: Floats = (POSITION_STRENGTH * np.log(table / independent)).astype(np.float32)
        return weights


class _Effort(NamedTuple):
    screened_chunks: int
    heats: tuple[tuple[int, int], ...]
    """Rounds on the sample, and how many candidates go on after them."""
    full_rounds: int
    finishing_rounds: int


_THOROUGH = _Effort(10_000, ((3, 4), (5, 2)), 8, 14)
_BRIEF = _Effort(6_000, ((3, 2),), 3, 3)
"""For the rungs well past the cut, which only show what finer tags would be."""


@dataclass(frozen=True)
class UnfinishedRung:
    gain: float
    order: float
    tagger: Callable[[], ContextTagger]
    """Costs some more rounds, which a fall-back saves."""


def context_ladder(
    context: Context, first_copies: Ints, word_count: int, seed: int, thorough_up_to: int
) -> Iterator[UnfinishedRung]:
    """Documents must come in random order: candidates are screened on the first ones."""
    random = np.random.default_rng(seed)
    bags = context.chunks.bags
    distinct, row_of_chunk = np.unique(first_copies, return_inverse=True)
    halver = _Halver(bags.word_counts(distinct, word_count), row_of_chunk)
    labels: Ints = np.zeros(bags.chunk_count, dtype=np.int64)
    gains: list[float] = []
    starved = False
    for tags in count(2):
        effort = _BRIEF if gain_cut(gains) and tags > thorough_up_to else _THOROUGH
        state = None if starved else _climb(context, halver, labels, tags, effort, random)
        if state is None:
            # Past the natural number of fields, refining would empty the new tag again.
            starved = True
            largest = int(np.bincount(labels, context.weights).argmax())
            start = context.start(halver.halve(labels, largest, tags - 1, random), tags)
            once = context.refine(start, 1)
            state = State(start.posteriors, once.chain, once.score)
        labels = state.labels
        gains.append(context.gain(state))
        finish = partial(context.tagger, state, 0 if starved else effort.finishing_rounds)
        yield UnfinishedRung(gains[-1], context.order(state), finish)


@dataclass(frozen=True)
class _Halver:
    """Cuts a tag in two by the entropy criterion, which sees each distinct chunk once."""

    counts: Counts
    row_of_chunk: Ints

    def halve(self, labels: Ints, tag: int, new: int, random: np.random.Generator) -> Ints:
        """`labels` may cover the first chunks only."""
        rows = self.row_of_chunk[: len(labels)]
        members = np.full(self.counts.row_count, -1)
        members[rows[labels == tag]] = tag
        moved = halve_cluster(self.counts, members, tag, new, random)[rows] == new
        return np.where(moved & (labels == tag), new, labels)


def _climb(
    context: Context, halver: _Halver, labels: Ints, tags: int, effort: _Effort, random: np.random.Generator
) -> State | None:
    """The best refinement found with one tag more than `labels` has, or None if each starves a tag."""
    sample = context.head(effort.screened_chunks)
    starts = _starts(sample, halver, labels[: len(sample.weights)], tags, random)
    candidates = in_parallel(lambda start: sample.start(start(), tags), starts)
    for rounds, survivors in effort.heats:
        candidates = _best(sample, in_parallel(partial(sample.refine, rounds=rounds), candidates), survivors)

    def refine_fully(candidate: State) -> State:
        posteriors = sample.tagger(candidate).decode(context.chunks).posteriors
        return context.refine(State(posteriors, candidate.chain), effort.full_rounds)

    return next(iter(_best(context, in_parallel(refine_fully, candidates), 1)), None)


def _starts(
    sample: Context, halver: _Halver, labels: Ints, tags: int, random: np.random.Generator
) -> Iterator[Callable[[], Ints]]:
    """Equal bands of each document; then each tag cut in two, by its words and in the middle of its runs."""
    chunk_offsets, sizes = sample.chunks.bags.chunk_offsets, np.ones_like(labels)
    yield lambda: (positions_of(chunk_offsets, sizes) * tags).astype(np.int64)
    runs = np.append(np.flatnonzero(run_starts(owners_of(chunk_offsets) * tags + labels)), len(labels))
    late_in_run = positions_of(runs, sizes) > 0.5
    for tag, stream in enumerate(random.spawn(tags - 1)):
        yield partial(halver.halve, labels, tag, tags - 1, stream)
        yield np.where(late_in_run & (labels == tag), tags - 1, labels).copy


def _best(context: Context, states: list[State], how_many: int) -> list[State]:
    def feeds_every_tag(state: State) -> bool:
        shares = np.bincount(state.labels, context.weights, state.tags) / context.weights.sum()
        return bool(shares.min() >= min(STARVED_SHARE, 0.2 / state.tags))

    return sorted(filter(feeds_every_tag, states), key=lambda state: -state.score)[:how_many]
