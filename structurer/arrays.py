"""Array types, and the arithmetic of ragged arrays: group g holds the items `offsets[g]:offsets[g + 1]`."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]
_CACHED_ITEMS = 1 << 19
"""Longer scratch arrays fall out of the processor's cache, and each item then costs more."""


def offsets_of(sizes: ArrayLike) -> Ints:
    sizes = np.asarray(sizes)
    offsets = np.zeros(len(sizes) + 1, np.int64)
    # A cumulative sum that must also widen its input is several times slower.
    offsets[1:] = sizes
    return np.add.accumulate(offsets, out=offsets)


def owners_of(offsets: Ints, dtype: type[np.integer[Any]] = np.int64) -> Ints:
    """The group of each item."""
    return np.arange(len(offsets) - 1, dtype=dtype).repeat(offsets[1:] - offsets[:-1])


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """`range(start, start + size)` for each pair, end to end."""
    offsets = offsets_of(sizes)
    items: Ints = np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(sizes)
    return items


def take_groups(offsets: Ints, groups: Ints) -> tuple[Ints, Ints]:
    """The offsets of the chosen groups once packed together, and the items that they hold."""
    sizes = offsets[groups + 1] - offsets[groups]
    return offsets_of(sizes), ranges(offsets[groups], sizes)


def run_starts(values: Ints) -> Bools:
    """Where a value differs from the one before it."""
    starts = np.empty(len(values), dtype=np.bool_)
    starts[:1] = True
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def in_batches(sizes: Ints, about: int) -> list[slice]:
    """Runs of items whose sizes add up to about so much."""
    starts = run_starts(offsets_of(sizes)[:-1] // about).nonzero()[0].tolist()
    return [slice(start, end) for start, end in pairwise([*starts, len(sizes)])]


def distinct(ascending: Ints) -> Ints:
    return ascending.compress(run_starts(ascending))


def highest(scores: Floats, count: int | None) -> Ints:
    """The places of the highest scores, highest first. Ties keep their order."""
    if count is None or len(scores) < 4 * count + 256:
        return (-scores).argsort(kind="stable")[:count]
    # The best of a sample give a bar that few others clear.
    sample = scores[:: max(1, int((len(scores) / (count + 1)) ** 0.5))]
    places = (scores >= np.partition(sample, -count)[-count]).nonzero()[0]
    if len(places) > 512:
        passed = scores.take(places)
        places = places[passed >= np.partition(passed, -count)[-count]]
    best: Ints = places.take((-scores.take(places)).argsort(kind="stable")[:count])
    return best


def count_pairs(rows: Ints, columns: Ints, shape: tuple[int, int], weights: Floats | None = None) -> Floats:
    """The contingency table of two labellings."""
    if weights is None and len(rows) > _CACHED_ITEMS:
        parts = (slice(start, start + _CACHED_ITEMS) for start in range(0, len(rows), _CACHED_ITEMS))
        return sum((count_pairs(rows[part], columns[part], shape) for part in parts), np.zeros(shape))
    cells = rows.astype(np.int64) * shape[1] + columns
    return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape).astype(np.float64)


def count_steps(offsets: Ints, labels: Ints, size: int) -> Floats:
    """(size, size): how often an item of each label is followed, in its group, by one of each label."""
    owners = owners_of(offsets)
    has_next = np.flatnonzero(owners[:-1] == owners[1:])
    return count_pairs(labels[has_next], labels[has_next + 1], (size, size))


def positions_of(offsets: Ints, sizes: Ints) -> Floats:
    """Where the middle of each item lies in its group, between 0 and 1, given the items' sizes."""
    # No size may be 0, or an item at the end would lie at 1.
    sizes = np.maximum(sizes, 1)
    ends, owners = offsets_of(sizes), owners_of(offsets)
    positions: Floats = (ends[:-1] + sizes / 2 - ends[offsets[owners]]) / np.diff(ends[offsets])[owners]
    return positions
