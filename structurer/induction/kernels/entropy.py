"""Moving rows between clusters by the entropy criterion."""

from typing import Any

import numpy as np

from structurer.arrays import Floats, Ints
from structurer.induction.kernels.compiling import inlined, kernel
from structurer.induction.kernels.lanes import LANES, add_to, load, log, maximum, store, unsigned

_LEAST_GAIN = 2e-4
"""For each word of a row: what a move must gain to beat rounding error."""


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
def move_rows(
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
            for cell in range(unsigned(rows[row]), unsigned(rows[row + 1])):
                table[words[cell], unsigned(labels[row])] += counts[cell]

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
                for cell in range(first, last):
                    count = np.float32(counts[cell])
                    gain += _rise(load(table, words[cell], lane) - is_own * count, count)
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
                for cell in range(first, last):
                    add_to(table, words[cell], lane, change * counts[cell])
        if moves <= settled:
            break
