"""From a table of clusters, with a row for each chunk and a column for each partition, to a tree's leaves."""

from collections.abc import Iterable, Mapping

import numpy as np

from structurer.arrays import Bools, Ints
from structurer.induction.tree import Cluster, Tree


class LeafFinder:
    def __init__(self, tree: Tree, partitions: Mapping[str, int]) -> None:
        """`partitions` gives the number of clusters of each column."""
        tables: dict[str, Ints] = {}
        for number, leaf in enumerate(tree.leaves):
            for partition, cluster in leaf.clusters:
                unused = np.full(partitions[partition] + 1, -1, dtype=np.int16)
                tables.setdefault(partition, unused)[cluster] = number
        self._tables = [(column, tables[name]) for column, name in enumerate(partitions) if name in tables]

    def assign(self, clusters: Ints, confidence: Ints, chunks: Ints | slice = slice(None)) -> tuple[Ints, Ints]:
        """The leaf number of each of these chunks, and its confidence. A split overrides the columns before it."""
        (column, leaf_of_cluster), *later = self._tables
        leaves, sure = leaf_of_cluster[clusters[chunks, column]], np.array(confidence[chunks, column])
        for column, leaf_of_cluster in later:
            found = leaf_of_cluster[clusters[chunks, column]]
            np.copyto(leaves, found, where=found >= 0)
            np.copyto(sure, confidence[chunks, column], where=found >= 0)
        return leaves, sure

    def leaves(self, clusters: Ints) -> Ints:
        return self.assign(clusters, clusters)[0]


def members_of(wanted: Iterable[Cluster], clusters: Ints, partitions: Iterable[str]) -> Bools:
    """Which chunks stand in any of the wanted clusters."""
    columns = list(partitions)
    members = np.zeros(len(clusters), dtype=np.bool_)
    for partition, number in wanted:
        members |= clusters[:, columns.index(partition)] == number
    return members
