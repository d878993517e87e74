"""The ladder P2, P3 … of the `context` method."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from structurer.arrays import Ints, owners_of, positions_of, run_starts
from structurer.induction.context import Context, State
from structurer.induction.entropy import Counts, split_cluster
from structurer.induction.flow import gain_cut
from structurer.induction.taggers import ContextTagger
from structurer.induction.threads import in_parallel

STARVED_SHARE = 0.01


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
class ContextRung:
    gain: float
    order: float
    tagger: Callable[[], ContextTagger]
    """Costs some more rounds, which a fall-back saves."""


def context_ladder(
    context: Context, first_copies: Ints, word_count: int, seed: int, thorough_up_to: int
) -> Iterator[ContextRung]:
    """Documents must come in random order: candidates are screened on the first ones."""
    random = np.random.default_rng(seed)
    bags = context.chunks.bags
    distinct, row_of_chunk = np.unique(first_copies, return_inverse=True)
    splitter = _Splitter(bags.word_counts(distinct, word_count), row_of_chunk)
    labels: Ints = np.zeros(bags.chunk_count, dtype=np.int64)
    gains: list[float] = []
    starved = False
    for tags in count(2):
        effort = _BRIEF if gain_cut(gains) and tags > thorough_up_to else _THOROUGH
        state = None if starved else _climb(context, splitter, labels, tags, effort, random)
        if state is None:
            # Past the natural number of fields, refining would empty the new tag again.
            starved = True
            largest = int(np.bincount(labels, context.weights).argmax())
            start = context.start(splitter.split(labels, largest, tags - 1, random), tags)
            once = context.refine(start, 1)
            state = State(start.posteriors, once.chain, once.score)
        labels = state.labels
        gains.append(context.gain(state))
        finish = partial(context.tagger, state, 0 if starved else effort.finishing_rounds)
        yield ContextRung(gains[-1], context.order(state), finish)


@dataclass(frozen=True)
class _Splitter:
    """Cuts a tag in two by the entropy criterion, which sees each distinct chunk once."""

    counts: Counts
    row_of_chunk: Ints

    def split(self, labels: Ints, tag: int, new: int, random: np.random.Generator) -> Ints:
        """`labels` may cover the first chunks only."""
        rows = self.row_of_chunk[: len(labels)]
        members = np.full(self.counts.row_count, -1)
        members[rows[labels == tag]] = tag
        moved = split_cluster(self.counts, members, tag, new, random)[rows] == new
        return np.where(moved & (labels == tag), new, labels)


def _climb(
    context: Context, splitter: _Splitter, labels: Ints, tags: int, effort: _Effort, random: np.random.Generator
) -> State | None:
    """The best refinement found with one tag more than `labels` has, or None if each starves a tag."""
    sample = context.head(effort.screened_chunks)
    starts = _starts(sample, splitter, labels[: len(sample.weights)], tags, random)
    candidates = in_parallel(lambda start: sample.start(start(), tags), starts)
    for rounds, survivors in effort.heats:
        candidates = _best(sample, in_parallel(partial(sample.refine, rounds=rounds), candidates), survivors)

    def refine_fully(candidate: State) -> State:
        posteriors = sample.tagger(candidate).decode(context.chunks).posteriors
        return context.refine(State(posteriors, candidate.chain), effort.full_rounds)

    return next(iter(_best(context, in_parallel(refine_fully, candidates), 1)), None)


def _starts(
    sample: Context, splitter: _Splitter, labels: Ints, tags: int, random: np.random.Generator
) -> Iterator[Callable[[], Ints]]:
    """Equal bands of each document; then each tag cut in two, by its words and in the middle of its runs."""
    documents, sizes = sample.chunks.bags.documents, np.ones_like(labels)
    yield lambda: (positions_of(documents, sizes) * tags).astype(np.int64)
    runs = np.append(np.flatnonzero(run_starts(owners_of(documents) * tags + labels)), len(labels))
    late_in_run = positions_of(runs, sizes) > 0.5
    for tag, stream in enumerate(random.spawn(tags - 1)):
        yield partial(splitter.split, labels, tag, tags - 1, stream)
        yield np.where(late_in_run & (labels == tag), tags - 1, labels).copy


def _best(context: Context, states: list[State], how_many: int) -> list[State]:
    def feeds_every_tag(state: State) -> bool:
        shares = np.bincount(state.labels, context.weights, state.tags) / context.weights.sum()
        return bool(shares.min() >= min(STARVED_SHARE, 0.2 / state.tags))

    return sorted(filter(feeds_every_tag, states), key=lambda state: -state.score)[:how_many]
