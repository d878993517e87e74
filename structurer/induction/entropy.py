"""The paper's criterion: the partition of rows that minimises H(word | cluster).

With f(x) = x log x, that is the one that maximises Σ_k [ Σ_w f(n_wk) − f(n_k) ].
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from structurer.arrays import Floats, Ints, count_pairs, offsets_of, owners_of, take_groups
from structurer.induction.kernels.compiling import in_parallel
from structurer.induction.kernels.entropy import move_rows
from structurer.induction.kernels.lanes import (
    aligned_zeros,
    padded,
    padded_width,
)

MAX_PASSES = 15
SETTLED_SHARE = 0.02
"""Refining stops after a pass that moves less than this share of the rows."""
_BLOCKS = 500
_FIRST_STARTS = 10
_BRIEF_PASSES = 2
# A small matrix has more poor optima, and trying again costs little.
_CELLS_FOR_ONE_TRY = 200_000
_MOST_TRIES = 8
_MOST_HALVED = 20
_FEW_HALVED = 2
"""Above P20, only this many of the largest clusters are tried, or the cost would grow as the cube of the top."""


@dataclass(frozen=True)
class Counts:
    """A sparse row × word matrix. Row r has the cells `rows[r]:rows[r + 1]`."""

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

    def head(self, row_count: int) -> "Counts":
        used = self.rows[row_count]
        return Counts(self.rows[: row_count + 1], self.words[:used], self.counts[:used], self.word_count)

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
    move_rows(*matrix, order, *state, padded(np.eye(clusters)), scratch, passes, SETTLED_SHARE * len(order))
    return Partition(labels, mutual_information(table[:, :clusters].astype(np.float64)))


def visiting_order(rows: Ints, random: np.random.Generator) -> Ints:
    """Random, but in short blocks of neighbours, which memory serves twice as fast as scattered rows."""
    blocks = np.append(np.arange(0, len(rows), max(len(rows) // _BLOCKS, 1)), len(rows))
    return rows[take_groups(blocks, random.permutation(len(blocks) - 1))[1]]


def halve_cluster(counts: Counts, labels: Ints, cluster: int, new: int, random: np.random.Generator) -> Ints:
    """The labels after the criterion has cut `cluster` in two; one part takes the label `new`."""
    members = np.flatnonzero(labels == cluster)
    halves = np.full(len(labels), -1)
    halves[members] = random.permutation(len(members)) % 2
    return np.where(refine(counts, halves, 2, random).labels == 1, new, labels)


def mutual_information(table: Ints | Floats) -> float:
    """Of the rows and the columns of a contingency table, in nats."""
    size = table.sum()
    margins = x_log_x(table.sum(axis=0)).sum() + x_log_x(table.sum(axis=1)).sum()
    return float((x_log_x(table).sum() - margins + x_log_x(size)) / size) if size else 0.0


def x_log_x(values: Ints | Floats) -> Floats:
    return np.asarray(values * np.log(np.where(values > 0, values, 1)), dtype=np.float64)


def entropy_ladder(counts: Counts, seed: int, most_tries: int = _MOST_TRIES) -> Iterator[Partition]:
    """Each rung is the best way found to split one cluster of the rung before, refined."""
    if counts.row_count < 2:
        return
    random = np.random.default_rng(seed)
    tries = min(max(_CELLS_FOR_ONE_TRY // max(len(counts.words), 1), 1), most_tries)
    partition = best_of_starts(counts, 2, _FIRST_STARTS * tries, seed)
    yield partition
    for clusters in range(3, counts.row_count + 1):
        sizes = np.bincount(partition.labels)
        largest = np.sort(
            np.argsort(-sizes, kind="stable")[: _MOST_HALVED if clusters <= _MOST_HALVED else _FEW_HALVED]
        )
        divisible = largest[sizes[largest] > 1].tolist()
        tries = tries if clusters <= _MOST_HALVED else 1
        tasks = zip(divisible * tries, random.spawn(len(divisible) * tries), strict=True)
        candidates = in_parallel(partial(_try_split, counts, partition.labels, clusters), tasks)
        candidates.sort(key=lambda candidate: -candidate.information)
        finalists = zip(candidates, random.spawn(2 * tries), strict=False)
        refined = in_parallel(partial(_refine_fully, counts, clusters), finalists)
        partition = max(refined, key=lambda candidate: candidate.information)
        yield partition


def _try_split(counts: Counts, labels: Ints, clusters: int, task: tuple[int, np.random.Generator]) -> Partition:
    cluster, random = task
    split = halve_cluster(counts, labels, cluster, clusters - 1, random)
    return refine(counts, split, clusters, random, _BRIEF_PASSES)


def _refine_fully(counts: Counts, clusters: int, task: tuple[Partition, np.random.Generator]) -> Partition:
    candidate, random = task
    return refine(counts, candidate.labels, clusters, random)
