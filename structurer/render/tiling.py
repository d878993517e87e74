"""The treemap's layout: which rectangles share a row.

Only the page knows its size and what is zoomed, and a report has no service to ask. So `squarify` lays out each group
of siblings in a square, and the page stretches those rows over the space that the group gets (static/layout.js).
"""

import math
from functools import cache
from typing import Any

import numpy as np
import squarify

from structurer.arrays import Floats, Ints
from structurer.tags.tree import Tag, Tree

_MOST_TILES = 64
"""squarify slows down faster than its input grows."""


def treemap_rows(tree: Tree, owners: Ints, leaves: Ints, measures: dict[str, Ints]) -> dict[str, Any]:
    """The lengths of the rows of every group that a view can show. Each chunk has a document, a leaf and measures.

    For each measure, and then by a tag's id or "all": `documents`, for the documents that have chunks in that tag,
    and `tags`, for its children, both largest first. `even`, by their number, is for the few parts of one document.
    """
    shape = int(owners.max(initial=0)) + 1, len(tree.leaves)

    def summed(sizes: Ints | None) -> Floats:
        """(documents, leaves)"""
        return np.bincount(owners * shape[1] + leaves, sizes, math.prod(shape)).reshape(shape).astype(np.float64)

    counts = {*range(1, shape[1] + 1), *np.unique(summed(None)).astype(np.int64).tolist()}
    even = {count: _even_rows(count) for count in counts}
    return {"even": even} | {name: _rows_by_tag(tree, summed(sizes)) for name, sizes in measures.items()}


def _rows_by_tag(tree: Tree, sizes: Floats) -> dict[str, dict[int | str, list[int]]]:
    def inside(tag: Tag) -> Floats:
        leaves = tree.leaf_numbers(tag)
        return np.asarray(sizes[:, leaves.start : leaves.stop].sum(axis=1))

    def rows_of_tags(tags: tuple[Tag, ...]) -> list[int]:
        return rows(np.array([inside(tag).sum() for tag in tags]))

    return {
        "documents": {"all": rows(sizes.sum(axis=1)), **{tag.id: rows(inside(tag)) for tag in tree.tags}},
        "tags": {"all": rows_of_tags(tree.roots), **{t.id: rows_of_tags(t.children) for t in tree.tags if t.children}},
    }


@cache
def _even_rows(count: int) -> list[int]:
    return rows(np.ones(count))


def rows(sizes: Floats) -> list[int]:
    """How many rectangles each row holds, when those that have a size are laid out largest first."""
    sizes = np.sort(sizes[sizes > 0])[::-1]
    if not len(sizes):
        return []
    # Where there are many, a tile stands for a square of neighbours, and a row of tiles for `side` rows.
    side = math.ceil(math.sqrt(len(sizes) / _MOST_TILES))
    tiles = np.add.reduceat(sizes, np.arange(0, len(sizes), side**2)) / sizes.sum()
    placed = squarify.squarify(tiles.tolist(), 0, 0, 1, 1)
    # A row ends at a far edge of the square.
    reaches = [max(tile["x"] + tile["dx"], tile["y"] + tile["dy"]) for tile in placed[:-1]]
    ends = [*(np.flatnonzero(np.isclose(reaches, 1)) + 1) * side**2, len(sizes)]
    lengths = ((count + np.arange(side)) // side for count in np.diff(ends, prepend=0))
    return [int(length) for own in lengths for length in own if length]
