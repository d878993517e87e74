"""The paper's criterion: the partition of rows that minimises H(word | cluster).

With f(x) = x log x, that is the one that maximises Σ_k [ Σ_w f(n_wk) − f(n_k) ].
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from structurer.arrays import Floats, Ints, count_pairs, offsets_of, owners_of
from structurer.induction.lanes import LANES, inlined, kernel, load, padded_width, splat, store, unsigned
from structurer.induction.threads import in_parallel

MAX_PASSES = 15
SETTLED_SHARE = 0.02
"""Refining stops after a pass that moves less than this share of the rows."""
_LARGEST_TABLE = 1 << 22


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

    @cached_property
    def x_log_x(self) -> Floats:
        values = np.arange(min(int(self.counts.sum()) + 2, _LARGEST_TABLE), dtype=np.float64)
        return _x_log_x(values)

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
    order = random.permutation(np.flatnonzero(labels >= 0))
    table = np.zeros((counts.word_count, clusters), dtype=np.int64)
    joins = np.zeros((counts.word_count, padded_width(clusters)), dtype=np.float32)
    totals = np.zeros(clusters, dtype=np.int64)
    members = np.bincount(labels[order], minlength=clusters)
    matrix = counts.rows, counts.words, counts.counts, counts.lengths, counts.x_log_x
    gains = np.zeros((1, padded_width(clusters)), dtype=np.float32)
    _refine(*matrix, order, labels, table, totals, members, joins, gains, passes, SETTLED_SHARE * len(order))
    return Partition(labels, mutual_information(table))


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
def _rise(x_log_x: Floats, count: int, more: int) -> float:
    """f(count + more) − f(count)"""
    if count + more < len(x_log_x):
        return x_log_x[unsigned(count + more)] - x_log_x[unsigned(count)]  # type: ignore[no-any-return]
    return (count + more) * np.log(count + more) - count * np.log(max(count, 1))  # type: ignore[no-any-return]


@kernel
def _refine(
    rows: Ints,
    words: Ints,
    counts: Ints,
    lengths: Ints,
    x_log_x: Floats,
    order: Ints,
    labels: Ints,
    table: Ints,
    totals: Ints,
    members: Ints,
    joins: Floats,
    gains: Floats,
    passes: int,
    settled: float,
) -> None:
    """`joins` keeps f(n_wk + 1) − f(n_wk), so that a word seen once in a row costs one vector addition."""
    clusters = len(totals)
    for row in order:
        totals[labels[row]] += lengths[row]
        for entry in range(rows[row], rows[row + 1]):
            word, own = words[entry], labels[row]
            table[word, own] += counts[entry]
            joins[word, own] = _rise(x_log_x, table[word, own], 1)

    for _ in range(passes):
        moves = 0
        for row in order:
            own, length = unsigned(labels[row]), lengths[row]
            if members[own] == 1:
                continue
            first, last = unsigned(rows[row]), unsigned(rows[row + 1])
            for lane in range(0, clusters, LANES):
                gain = splat(0)
                for entry in range(first, last):
                    gain += load(joins, words[entry], lane) * (counts[entry] == 1)
                store(gains, 0, lane, gain)
            best, best_gain = own, -_rise(x_log_x, totals[own] - length, length)
            for entry in range(first, last):
                word, count = words[entry], counts[entry]
                best_gain += _rise(x_log_x, table[word, own] - count, count)
                if count > 1:
                    for cluster in range(unsigned(clusters)):
                        gains[0, cluster] += _rise(x_log_x, table[word, cluster], count)
            # A move must beat rounding error.
            best_gain += 1e-4
            for cluster in range(unsigned(clusters)):
                cluster_gain = gains[0, cluster] - _rise(x_log_x, totals[cluster], length)
                if cluster_gain > best_gain and cluster != own:
                    best, best_gain = cluster, cluster_gain
            if best == own:
                continue
            moves += 1
            labels[row] = best
            for cluster, sign in ((own, -1), (best, 1)):
                members[cluster] += sign
                totals[cluster] += sign * length
                for entry in range(first, last):
                    word = words[entry]
                    table[word, cluster] += sign * counts[entry]
                    joins[word, cluster] = _rise(x_log_x, table[word, cluster], 1)
        if moves <= settled:
            break
