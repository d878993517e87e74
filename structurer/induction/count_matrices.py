"""The paper's method on any matrix of counts: its rows need not be chunks, nor its columns words."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse

from structurer.arrays import Ints
from structurer.errors import StructurerError
from structurer.induction.entropy import Counts, Partition, best_of_starts, entropy_ladder
from structurer.induction.flow import Rung, measure_rungs, stable_cut
from structurer.induction.trees import tree_of_sources
from structurer.tags.tree import Tree

_LARGEST_COUNT = 2**31 - 1


@dataclass(frozen=True)
class Hierarchy:
    labels: dict[int, Ints]
    """For each number of clusters from 2 up, the cluster of each row, from 0. An empty row has -1."""
    rungs: list[Rung]
    cut: int
    """The deepest stable rung, or else the most stable."""

    def tree(self, clusters: int | None = None) -> Tree:
        """The tree over one rung, by default the cut. The leaf named "cluster-3" holds the rows labelled 3."""
        top = self.cut if clusters is None else clusters
        if top not in self.labels:
            raise StructurerError(f"This ladder has from 2 to {max(self.labels)} clusters, not {top}.")
        ladder = [self.labels[rung][self.labels[rung] >= 0] for rung in range(2, top + 1)]
        tree = tree_of_sources(ladder, np.ones(len(ladder[0])), ladder[-1] / top)
        names = {t.id: f"group-{t.id - top}" if t.children else f"cluster-{t.id - 1}" for t in tree.tags}
        return tree.renamed(names)


def entropy_clusters(matrix: Any, clusters: int, *, starts: int = 10, seed: int = 0) -> Partition:
    """The partition of the rows that minimises H(column | cluster), as the best of several random starts.

    `matrix` is a scipy sparse matrix or a dense array of whole counts. An empty row gets the label -1.
    """
    if starts < 1:
        raise StructurerError(f"starts must be 1 or more, not {starts}.")
    counts, row_of = _counts(matrix, clusters)
    best = best_of_starts(counts, clusters, starts, seed)
    return Partition(np.append(best.labels, -1)[row_of], best.information)


def entropy_hierarchy(matrix: Any, rungs: int = 10, *, seed: int = 0) -> Hierarchy:
    """The ladder of partitions P2 … P`rungs` of the rows, with each rung's stability and the paper's cut."""
    counts, row_of = _counts(matrix, rungs)
    partitions = list(islice(entropy_ladder(counts, seed), rungs - 1))
    steps = measure_rungs([each.labels for each in partitions], [each.information for each in partitions])
    labels = {rung: np.append(partition.labels, -1)[row_of] for rung, partition in enumerate(partitions, start=2)}
    return Hierarchy(labels, steps, stable_cut(steps).clusters)


def _counts(matrix: Any, clusters: int) -> tuple[Counts, Ints]:
    """The rows that are not empty, and for each row of the matrix its place among those, or -1."""
    rule = "The matrix must have two dimensions and hold counts: whole numbers, none negative (so not tf-idf)."
    try:
        rows = sparse.csr_matrix(matrix if sparse.issparse(matrix) else np.asarray(matrix), dtype=float, copy=True)
    except (TypeError, ValueError) as error:
        raise StructurerError(rule) from error
    rows.sum_duplicates()
    rows.eliminate_zeros()
    if not ((rows.data > 0) & (rows.data <= _LARGEST_COUNT) & (rows.data == np.rint(rows.data))).all():
        raise StructurerError(rule)
    filled = np.diff(rows.indptr) > 0
    if not 2 <= clusters <= filled.sum():
        raise StructurerError(
            f"The number of clusters must be between 2 and the {filled.sum()} rows that hold counts, not {clusters}."
        )
    rows = rows[filled]
    arrays = rows.indptr.astype(np.int64), rows.indices.astype(np.uint32), rows.data.astype(np.int32)
    return Counts(*arrays, rows.shape[1]), np.where(filled, np.cumsum(filled) - 1, -1)
