"""The ladder P2, P3 … of the entropy criterion."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from structurer.arrays import Ints
from structurer.induction.entropy import Counts, Partition, best_of_starts, refine, split_cluster
from structurer.induction.threads import in_parallel

_FIRST_STARTS = 10
_BRIEF_PASSES = 2


def entropy_ladder(counts: Counts, seed: int) -> Iterator[Partition]:
    """Each rung is the best way found to split one cluster of the rung before, refined."""
    random = np.random.default_rng(seed)
    partition = best_of_starts(counts, 2, _FIRST_STARTS, seed)
    yield partition
    for clusters in range(3, counts.row_count + 1):
        divisible = np.flatnonzero(np.bincount(partition.labels) > 1).tolist()
        tasks = zip(divisible, random.spawn(len(divisible)), strict=True)
        candidates = in_parallel(partial(_try_split, counts, partition.labels, clusters), tasks)
        best = max(candidates, key=lambda candidate: candidate.information)
        partition = refine(counts, best.labels, clusters, random)
        yield partition


def _try_split(counts: Counts, labels: Ints, clusters: int, task: tuple[int, np.random.Generator]) -> Partition:
    cluster, random = task
    split = split_cluster(counts, labels, cluster, clusters - 1, random)
    return refine(counts, split, clusters, random, _BRIEF_PASSES)
