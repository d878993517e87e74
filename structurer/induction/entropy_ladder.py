"""The ladder P2, P3 … of the entropy criterion."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from structurer.arrays import Ints
from structurer.induction.entropy import Counts, Partition, best_of_starts, refine, split_cluster
from structurer.induction.threads import in_parallel

_FIRST_STARTS = 10
_BRIEF_PASSES = 2
# A small matrix has more poor optima, and trying again costs little.
_ENTRIES_FOR_ONE_TRY = 200_000
_MOST_TRIES = 8


def entropy_ladder(counts: Counts, seed: int) -> Iterator[Partition]:
    """Each rung is the best way found to split one cluster of the rung before, refined."""
    random = np.random.default_rng(seed)
    tries = min(max(_ENTRIES_FOR_ONE_TRY // max(len(counts.words), 1), 1), _MOST_TRIES)
    partition = best_of_starts(counts, 2, _FIRST_STARTS * tries, seed)
    yield partition
    for clusters in range(3, counts.row_count + 1):
        divisible = np.flatnonzero(np.bincount(partition.labels) > 1).tolist()
        tasks = zip(divisible * tries, random.spawn(len(divisible) * tries), strict=True)
        candidates = in_parallel(partial(_try_split, counts, partition.labels, clusters), tasks)
        candidates.sort(key=lambda candidate: -candidate.information)
        finalists = zip(candidates, random.spawn(2 * tries), strict=False)
        refined = in_parallel(partial(_refine_fully, counts, clusters), finalists)
        partition = max(refined, key=lambda candidate: candidate.information)
        yield partition


def _try_split(counts: Counts, labels: Ints, clusters: int, task: tuple[int, np.random.Generator]) -> Partition:
    cluster, random = task
    split = split_cluster(counts, labels, cluster, clusters - 1, random)
    return refine(counts, split, clusters, random, _BRIEF_PASSES)


def _refine_fully(counts: Counts, clusters: int, task: tuple[Partition, np.random.Generator]) -> Partition:
    candidate, random = task
    return refine(counts, candidate.labels, clusters, random)
