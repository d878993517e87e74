"""The paper's criterion: the partition of rows that minimises H(word | cluster).

With f(x) = x log x, that is the one that maximises Σ_k [ Σ_w f(n_wk) − f(n_k) ].
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from structurer.arrays import Floats, Ints, count_pairs, offsets_of, owners_of, take_groups
from structurer.induction.kernels import inlined, kernel
from structurer.induction.lanes import (
    LANES,
    add_to,
    aligned_zeros,
    load,
    log,
    maximum,
    padded,
    padded_width,
    store,
    unsigned,
)
from structurer.induction.threads import in_parallel

MAX_PASSES = 15
SETTLED_SHARE = 0.02
"""Refining stops after a pass that moves less than this share of the rows."""
_BLOCKS = 500
_LEAST_GAIN = 2e-4
"""For each word of a row: what a move must gain to beat rounding error."""


@dataclass(frozen=True)
class Counts:
    """A sparse row × word matrix. Row r has the entries `rows[r]:rows[r + 1]`."""

    rows: Ints
    words: Ints
    counts: Ints
    word_count: int

    @property
    def row_count(self) -> int:
        return len(self.rows) - 1

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(offsets_of(self.counts)[self.rows])

    def by_cluster(self, labels: Ints, clusters: int) -> Floats:
        """(words, clusters): n_wk."""
        shape = self.word_count, clusters
        return count_pairs(self.words, labels[owners_of(self.rows)], shape, self.counts.astype(np.float64))


@dataclass(frozen=True)
class Partition:
    labels: Ints
    information: float
    """The mutual information of word and cluster, in nats."""


def best_of_starts(counts: Counts, clusters: int, starts: int, seed: int) -> Partition:
    """The best of several refinements of random partitions."""

    def run(random: np.random.Generator) -> Partition:
        return refine(counts, random.permutation(counts.row_count) % clusters, clusters, random)

    partitions = in_parallel(run, np.random.default_rng(seed).spawn(starts))
    return max(partitions, key=lambda partition: partition.information)


def refine(
    counts: Counts, labels: Ints, clusters: int, random: np.random.Generator, passes: int = MAX_PASSES
) -> Partition:
    """Move each row, in random order, to the cluster that gains most. Rows labelled -1 are left out."""
    labels = labels.astype(np.int64)
    order = visiting_order(np.flatnonzero(labels >= 0), random)
    members = np.bincount(labels[order], minlength=clusters)
    totals = np.bincount(labels[order], counts.lengths[order], clusters).astype(np.float64)
    table, scratch = (aligned_zeros(rows, padded_width(clusters)) for rows in (counts.word_count, 2))
    matrix = counts.rows, counts.words, counts.counts, counts.lengths
    state = labels, members, totals, table
    _refine(*matrix, order, *state, padded(np.eye(clusters)), scratch, passes, SETTLED_SHARE * len(order))
    return Partition(labels, mutual_information(table[:, :clusters].astype(np.float64)))


def visiting_order(rows: Ints, random: np.random.Generator) -> Ints:
    """Random, but in short blocks of neighbours, which memory serves twice as fast as scattered rows."""
    blocks = np.append(np.arange(0, len(rows), max(len(rows) // _BLOCKS, 1)), len(rows))
    return rows[take_groups(blocks, random.permutation(len(blocks) - 1))[1]]


def split_cluster(counts: Counts, labels: Ints, cluster: int, new: int, random: np.random.Generator) -> Ints:
    """The labels after the criterion has cut `cluster` in two; one part takes the label `new`."""
    members = np.flatnonzero(labels == cluster)
    halves = np.full(len(labels), -1)
    halves[members] = random.permutation(len(members)) % 2
    return np.where(refine(counts, halves, 2, random).labels == 1, new, labels)


def mutual_information(table: Ints | Floats) -> float:
    """Of the rows and the columns of a contingency table, in nats."""
    size = table.sum()
    margins = _x_log_x(table.sum(axis=0)).sum() + _x_log_x(table.sum(axis=1)).sum()
    return float((_x_log_x(table).sum() - margins + _x_log_x(size)) / size) if size else 0.0


def _x_log_x(values: Ints | Floats) -> Floats:
    return np.asarray(values * np.log(np.where(values > 0, values, 1)), dtype=np.float64)


@inlined
def _rise(counts: Any, more: Any) -> Any:
    """f(counts + more) − f(counts) − more, in each lane.

    As a series around the midpoint it takes one logarithm, and does not cancel in float32. The last term stands
    for the rest of the series, and makes it exact at a count of 0.
    """
    middle = maximum(counts, 0) + more * np.float32(0.5)
    ratio = more * np.float32(0.5) / middle
    square = ratio * ratio
    fourth = square * square
    eighth = fourth * fourth
    series = square * (1 / 6 + square * (1 / 20)) + fourth * square * (1 / 42) + eighth * (1 / 72 + eighth * 0.05249)
    return (log(middle) - series) * more


@kernel
def _refine(
    rows: Ints,
    words: Ints,
    counts: Ints,
    lengths: Ints,
    order: Ints,
    labels: Ints,
    members: Ints,
    totals: Floats,
    table: Floats,
    one_hot: Floats,
    scratch: Floats,
    passes: int,
    settled: float,
) -> None:
    """Fills `table` with n_wk. `totals` holds n_k, and `members` the rows of each cluster."""
    clusters = len(totals)
    gains, sizes = 0, 1  # rows of `scratch`
    for cluster in range(clusters):
        scratch[sizes, cluster] = totals[cluster]
    for row in range(len(labels)):
        if labels[row] >= 0:
            for entry in range(unsigned(rows[row]), unsigned(rows[row + 1])):
                table[words[entry], unsigned(labels[row])] += counts[entry]

    for _ in range(passes):
        moves = 0
        for row in order:
            own, length = labels[row], np.float32(lengths[row])
            if members[own] == 1 or length == 0:
                continue
            first, last = unsigned(rows[row]), unsigned(rows[row + 1])
            for lane in range(0, clusters, LANES):
                # The row is taken out of its own cluster first, so that staying is one more way to join.
                is_own = load(one_hot, own, lane)
                gain = 0 - _rise(load(scratch, sizes, lane) - is_own * length, length)
                for entry in range(first, last):
                    count = np.float32(counts[entry])
                    gain += _rise(load(table, words[entry], lane) - is_own * count, count)
                store(scratch, gains, lane, gain + is_own * (length * _LEAST_GAIN))
            best, best_gain = own, scratch[gains, own]
            for cluster in range(clusters):
                if scratch[gains, cluster] > best_gain:
                    best, best_gain = cluster, scratch[gains, cluster]
            if best == own:
                continue
            moves += 1
            labels[row] = best
            for cluster, sign in ((own, -1), (best, 1)):
                members[cluster] += sign
                totals[cluster] += sign * lengths[row]
                scratch[sizes, cluster] = totals[cluster]
            for lane in range(0, clusters, LANES):
                change = load(one_hot, best, lane) - load(one_hot, own, lane)
                for entry in range(first, last):
                    add_to(table, words[entry], lane, change * counts[entry])
        if moves <= settled:
            break
