"""The ladder P2, P3 … of the `context` method."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from structurer.arrays import Ints, positions_of
from structurer.induction.context import Context, State
from structurer.induction.entropy import Counts, split_cluster
from structurer.induction.taggers import ContextTagger
from structurer.induction.threads import in_parallel

SCREENED_CHUNKS = 12_000
BRIEF_ROUNDS = 5
FULL_ROUNDS = 10
POSITION_ROUNDS = 5
STARVED_SHARE = 0.01


@dataclass(frozen=True)
class ContextRung:
    tagger: ContextTagger
    gain: float


def context_ladder(context: Context, first_copies: Ints, word_count: int, seed: int) -> Iterator[ContextRung]:
    """Documents must come in random order: candidates are screened on the first ones."""
    random = np.random.default_rng(seed)
    bags = context.chunks.bags
    distinct, row_of_chunk = np.unique(first_copies, return_inverse=True)
    splitter = _Splitter(bags.word_counts(distinct, word_count), distinct, row_of_chunk)
    sample = context.head(min(int(np.searchsorted(bags.documents, SCREENED_CHUNKS)), len(bags.documents) - 1))
    labels: Ints = np.zeros(bags.chunk_count, dtype=np.int64)
    starved = False
    for tags in count(2):
        if not starved:
            state = _climb(context, sample, splitter, labels, tags, random)
            shares = np.bincount(state.labels, context.weights, tags) / context.weights.sum()
            starved = shares.min() < STARVED_SHARE
        if starved:
            largest = int(np.bincount(labels, context.weights).argmax())
            start = context.start(splitter.split(labels, largest, tags - 1, random), tags)
            once = context.refine(start, 1)
            state = final = State(start.posteriors, once.chain, once.score)
        else:
            final = context.refine(state, POSITION_ROUNDS, with_position=True)
        labels = state.labels
        yield ContextRung(context.tagger(final), context.gain(state))


@dataclass(frozen=True)
class _Splitter:
    """Cuts a tag in two by the entropy criterion, which sees each distinct chunk once."""

    counts: Counts
    distinct: Ints
    row_of_chunk: Ints

    def split(self, labels: Ints, tag: int, new: int, random: np.random.Generator) -> Ints:
        """`labels` may cover the first chunks only."""
        rows = self.row_of_chunk[: len(labels)]
        members = np.full(self.counts.row_count, -1)
        members[rows[labels == tag]] = tag
        moved = split_cluster(self.counts, members, tag, new, random)[rows] == new
        return np.where(moved & (labels == tag), new, labels)


def _climb(
    context: Context,
    sample: Context,
    splitter: _Splitter,
    labels: Ints,
    tags: int,
    random: np.random.Generator,
) -> State:
    sampled = labels[: len(sample.weights)]
    positions = positions_of(sample.chunks.bags.documents, np.ones_like(sampled))
    starts: list[Callable[[], Ints]] = [
        partial(splitter.split, sampled, tag, tags - 1, stream) for tag, stream in enumerate(random.spawn(tags - 1))
    ]
    starts.append(lambda: (positions * tags).astype(np.int64))
    candidates = in_parallel(lambda start: sample.refine(sample.start(start(), tags), BRIEF_ROUNDS), starts)
    best = max(candidates, key=lambda candidate: candidate.score)
    return context.refine(State(sample.tagger(best).decode(context.chunks).posteriors, best.chain), FULL_ROUNDS)
