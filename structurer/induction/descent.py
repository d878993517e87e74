"""The rungs of the `context` method, found from above: scatter the chunks into many small tags, then join them.

Growing the tags one by one would spend them on halves of the large fields before it came to any small one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from structurer.arrays import Floats, Ints, count_pairs, count_steps, owners_of
from structurer.induction.chain import Decoding, estimate_chain
from structurer.induction.context import Context, State
from structurer.induction.entropy import Counts, refine, x_log_x
from structurer.induction.evidence import FeatureUses
from structurer.induction.kernels.lanes import padded
from structurer.induction.taggers import POSITION_BANDS

MOST_FIELDS = 16
"""The highest automatic cut."""
_SCATTERED_TAGS = 32
_CHUNKS_FOR_A_TAG = 60
_PARTS_OF_A_TEXT = 5
_FIRST_ROUNDS = 14
_SCATTERED_BALANCE = 0.3
_BALANCE = 0.1
_COMPARED_FEATURES = 3000
_LEAST_COST = 0.3
"""Of the dearer of the last two joins."""
_MOST_OVERLAP = 0.12
_LEAST_COVERAGE = 0.5
_LARGEST_FIELD = 0.4
"""A tag with a larger share of the words often holds several fields."""
_MOST_TO_DIVIDE_IT = 8


class Join(NamedTuple):
    """Of the two tags of a rung that are one tag in the rung below."""

    cost: float
    overlap: float
    """The share of the smaller tag that could as well be the other."""
    coverage: float
    """The share of the documents that hold the rarer tag."""
    largest: float
    """The share of the words that the rung's largest tag holds."""


class Landing(NamedTuple):
    """A rung on the way down."""

    state: State
    join: Join


@dataclass(frozen=True)
class Scatterer:
    """Cuts tags into parts by the entropy criterion, which sees each distinct chunk once."""

    counts: Counts
    row_of_chunk: Ints
    random: np.random.Generator

    def scatter(self, labels: Ints, tag: int, parts: int) -> Ints:
        """The part of each chunk of the tag. `labels` may cover the first chunks only."""
        rows = self.row_of_chunk[: len(labels)][labels == tag]
        members, start = np.unique(rows), np.full(self.counts.row_count, -1)
        start[members] = self.random.permutation(len(members)) % parts
        part_of_chunk: Ints = refine(self.counts, start, parts, self.random).labels[rows]
        return part_of_chunk


@dataclass(frozen=True)
class Descent:
    context: Context
    scatterer: Scatterer
    top: int
    wanted: int
    """A number of tags to reach even if the chunks are few."""

    def landings(self) -> list[Landing]:
        """Those of P2, P3 … up to the top, or as far as the texts allow."""
        landings = []
        state = self.context.refine(self._scattered(), _FIRST_ROUNDS, _SCATTERED_BALANCE)
        while state.tags > 1:
            balance = _SCATTERED_BALANCE
            if state.tags <= MOST_FIELDS:
                balance = _BALANCE
                state = self.context.refine(state, 1, balance)
            pairs = _Pairs(self.context, *self.context.round(state, balance))
            # Above the top, several pairs are joined at once.
            cheapest = pairs.cheapest(max(min(state.tags // 8, state.tags - self.top), 1))
            if state.tags <= self.top:
                landings.append(Landing(pairs.state, pairs.join(*cheapest[0])))
            state = pairs.joined(cheapest)
        return landings[::-1]

    def _scattered(self) -> State:
        """Each fifth of the texts, cut into parts by its words."""
        fifths = self.context.chunks.bands * _PARTS_OF_A_TEXT // POSITION_BANDS
        count = min(max(len(fifths) // _CHUNKS_FOR_A_TAG, _PARTS_OF_A_TEXT, self.wanted), _SCATTERED_TAGS)
        labels = np.zeros_like(fifths)
        for fifth, tags in enumerate(np.array_split(np.arange(count), _PARTS_OF_A_TEXT)):
            labels[fifths == fifth] = tags[self.scatterer.scatter(fifths, fifth, len(tags))]
        used, labels = np.unique(labels, return_inverse=True)
        return self.context.start(labels, len(used))


def field_cut(joins: Sequence[Join]) -> int:
    """For the joins of P2, P3 …, the highest rung whose join would lose a field.

    A main field is dear to join. A small one is cheap, but it is seldom taken for its partner, and most texts have it.
    The cut then goes on a little, while one tag holds too much.
    """
    dear = _LEAST_COST * max((join.cost for join in joins[:2]), default=0)
    losing = [
        rung
        for rung, join in enumerate(joins[: MOST_FIELDS - 1], start=2)
        if join.cost >= dear or (join.overlap < _MOST_OVERLAP and join.coverage > _LEAST_COVERAGE)
    ]
    cut = max(losing, default=2)
    while cut < min(_MOST_TO_DIVIDE_IT, len(joins) + 1) and joins[cut - 2].largest > _LARGEST_FIELD:
        cut += 1
    return cut


@dataclass(frozen=True)
class _Pairs:
    """What joining any two tags would lose. Each measure is a (tags, tags) matrix."""

    context: Context
    uses: FeatureUses
    decoding: Decoding

    @cached_property
    def state(self) -> State:
        return State.after(self.decoding)

    def cheapest(self, count: int) -> list[tuple[int, int]]:
        """That many pairs, with no tag in two of them."""
        costs, pairs = self._costs + np.diag(np.full(self.state.tags, np.inf)), []
        for _ in range(count):
            one, other = divmod(int(costs.argmin()), self.state.tags)
            costs[[one, other]] = costs[:, [one, other]] = np.inf
            pairs.append((one, other))
        return pairs

    def join(self, one: int, other: int) -> Join:
        cost, overlap, coverage = (float(each[one, other]) for each in (self._costs, self._overlaps, self._coverages))
        words = np.bincount(self.state.labels, np.diff(self.context.chunks.word_offsets))
        return Join(cost, overlap, coverage, float(words.max() / max(words.sum(), 1)))

    def joined(self, pairs: list[tuple[int, int]]) -> State:
        tags = self.state.tags
        # The last row and column, as in the chain, stand for the start and the end of a document.
        groups = np.arange(tags + 1)
        for one, other in pairs:
            groups[other] = one
        pooling = (groups[:, None] == np.unique(groups)).astype(np.float32)
        # Unlike a matrix product, einsum gives the same sums on any number of threads.
        posteriors = np.einsum("ct,tg->cg", self.state.posteriors[:, :tags], pooling[:-1, :-1])
        return State(padded(posteriors), estimate_chain(pooling.T @ self.decoding.steps @ pooling))

    @cached_property
    def _costs(self) -> Floats:
        """The information lost, on words and on order, for each √nat that it took to tell the two tags apart.

        Per nat would keep any clean speck, and the whole loss would join the small fields first. The cost rises where
        the joined tag would stand in two places of a text, and falls where one is rare or is taken for the other.
        """
        sizes = self._sizes[:, None]
        choice = np.maximum(_pooling_gain(sizes, sizes.T), 1e-9)
        lost = self._word_information + self._order_information(choice)
        per_root_nat = lost / np.sqrt(choice * self._sizes.sum())
        costs: Floats = per_root_nat * (1 + 2 * self._apart) * self._coverages**0.25 / np.sqrt(self._overlaps + 0.02)
        return costs

    @cached_property
    def _sizes(self) -> Floats:
        sizes: Floats = self.decoding.steps[:-1].sum(axis=1) + 1e-6
        return sizes

    @property
    def _word_information(self) -> Floats:
        observed, expected = self.uses.of_commonest(_COMPARED_FEATURES)
        alone = _information(observed, expected)
        lost = np.zeros((len(alone), len(alone)))
        for tag in range(len(alone)):
            later = slice(tag + 1, None)
            together = _information(observed[tag] + observed[later], expected[tag] + expected[later])
            lost[tag, later] = lost[later, tag] = alone[tag] + alone[later] - together
        lengths = np.diff(self.context.chunks.bags.rows) + 1e-6
        return lost * float(np.average(self.context.scales, weights=self.context.weights * lengths))

    def _order_information(self, choice: Floats) -> Floats:
        """The fall in the mutual information of each tag and the next."""
        steps, tags = self.decoding.steps, np.arange(self.state.tags)
        # Pooling two rows, and two columns, but for the four cells where they cross.
        gain = np.zeros_like(choice)
        for lines in (steps[:-1], steps.T[:-1]):
            by_cell = _pooling_gain(lines[:, None], lines)
            gain += (
                by_cell.sum(axis=2) - by_cell[tags[:, None], tags, tags[:, None]] - by_cell[tags[:, None], tags, tags]
            )
        between = steps[:-1, :-1]
        crossing = between, between.T, between.diagonal(), between.diagonal()[:, None]
        gain += x_log_x(sum(crossing, np.zeros_like(between))) - sum(map(x_log_x, crossing))
        return 2 * choice - gain

    @cached_property
    def _overlaps(self) -> Floats:
        posteriors = self.state.posteriors[:, : self.state.tags]
        shared = np.einsum("ca,cb->ab", posteriors * self.context.weights[:, None], posteriors)
        overlaps: Floats = shared / np.minimum.outer(self._sizes, self._sizes)
        return overlaps

    @cached_property
    def _meetings(self) -> Floats:
        """The number of documents that hold both tags."""
        offsets = self.context.chunks.bags.chunk_offsets
        holds = np.sign(count_pairs(owners_of(offsets), self.state.labels, (len(offsets) - 1, self.state.tags)))
        return holds.T @ holds

    @cached_property
    def _holders(self) -> Floats:
        """The number of documents that hold the rarer tag, and one more."""
        return np.minimum.outer(self._meetings.diagonal(), self._meetings.diagonal()) + 1

    @cached_property
    def _coverages(self) -> Floats:
        return self._holders / len(self.context.chunks.bags.chunk_offsets)

    @property
    def _apart(self) -> Floats:
        """Of the documents that hold the rarer tag, the share where the other stands too, but not beside it."""
        beside = count_steps(self.context.chunks.bags.chunk_offsets, self.state.labels, self.state.tags)
        apart: Floats = np.maximum(self._meetings - beside - beside.T, 0) / self._holders
        return apart


def _pooling_gain(one: Floats, other: Floats) -> Floats:
    """The nats that it takes to say, of these counts pooled, which came from which."""
    return x_log_x(one + other) - x_log_x(one) - x_log_x(other)


def _information(observed: Floats, expected: Floats) -> Floats:
    """What features say of each tag, given (tags, features) uses. The discounts stand for leaving each use out."""
    ratios = (np.maximum(observed - 0.5, 0) + 0.3) / (np.maximum(expected - 0.15, 0) + 0.3)
    all_observed, all_expected = observed.sum(axis=1), expected.sum(axis=1)
    by_feature = (observed * np.log(ratios)).sum(axis=1)
    information: Floats = by_feature - all_observed * np.log((all_observed + 1) / (all_expected + 1))
    return information
