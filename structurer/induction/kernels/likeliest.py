"""The few likeliest clusters of each chunk."""

import numpy as np

from structurer.arrays import Floats, Ints
from structurer.induction.kernels.compiling import kernel

RANKS = 3


def likeliest(posteriors: Floats) -> tuple[Ints, Ints]:
    """(chunks, RANKS) twice: clusters from 1, and their probabilities in percent. Both are 0 past the last cluster."""
    clusters, percents = (np.zeros((len(posteriors), RANKS), dtype=np.uint8) for _ in range(2))
    _rank(np.ascontiguousarray(posteriors, dtype=np.float32), clusters, percents)
    return clusters, percents


@kernel
def _rank(posteriors: Floats, clusters: Ints, percents: Ints) -> None:
    for chunk in range(len(posteriors)):
        first = second = third = np.float32(-1)
        a = b = c = 0
        for cluster in range(posteriors.shape[1]):
            value = posteriors[chunk, cluster]
            if value > first:
                first, second, third, a, b, c = value, first, second, cluster + 1, a, b
            elif value > second:
                second, third, b, c = value, second, cluster + 1, b
            elif value > third:
                third, c = value, cluster + 1
        clusters[chunk, 0], clusters[chunk, 1], clusters[chunk, 2] = max(a, 1), b, c
        percents[chunk, 0] = np.rint(np.float32(100) * max(first, np.float32(0)))
        percents[chunk, 1] = np.rint(np.float32(100) * max(second, np.float32(0)))
        percents[chunk, 2] = np.rint(np.float32(100) * max(third, np.float32(0)))
