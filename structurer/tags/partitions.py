"""The ways in which a model divides chunks into clusters, and the way from those clusters to a tree's leaves.

A table of clusters has a row for each chunk and a column for each partition.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from structurer.arrays import Bools, Ints
from structurer.tags.tree import Cluster, Tree

GUIDED = "G"
FIELDS = "F"
HEADINGS = "H"


@dataclass(frozen=True)
class Partitions:
    sizes: dict[str, int]
    """The number of clusters of each partition, in the order of the columns."""
    splits: dict[str, tuple[Cluster, ...]] = field(default_factory=dict)
    """For the partitions that are splits, the clusters that they divide."""
    headings: tuple[str, ...] = ()
    """The heading of each cluster of HEADINGS."""

    @property
    def rungs(self) -> list[str]:
        return [partition for partition in self.sizes if partition.startswith("P")]

    def used_by(self, tree: Tree) -> list[str]:
        """The partition that a tree is cut at, then the splits that it uses, directly or through later ones."""
        used = {cluster.partition for leaf in tree.leaves for cluster in leaf.clusters}
        for split, within in reversed(self.splits.items()):
            used.update(cluster.partition for cluster in within if split in used)
        return [partition for partition in self.sizes if partition in used]

    def cut_of(self, tree: Tree) -> int | None:
        """The rung that a tree is cut at, or None if it follows a guide or headings."""
        partition = self.used_by(tree)[0]
        return self.sizes[partition] if partition in self.rungs else None


class Card(Protocol):
    """What tags need to know of their model."""

    @property
    def id(self) -> str: ...

    @property
    def partitions(self) -> Partitions: ...


class LeafFinder:
    def __init__(self, tree: Tree, partitions: Partitions) -> None:
        tables: dict[str, Ints] = {}
        for number, leaf in enumerate(tree.leaves):
            for partition, cluster in leaf.clusters:
                unused = np.full(partitions.sizes[partition] + 1, -1, dtype=np.int16)
                tables.setdefault(partition, unused)[cluster] = number
        self._tables = [(column, tables[name]) for column, name in enumerate(partitions.sizes) if name in tables]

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


def members_of(wanted: Iterable[Cluster], clusters: Ints, partitions: Partitions) -> Bools:
    """Which chunks stand in any of the wanted clusters."""
    columns = list(partitions.sizes)
    members = np.zeros(len(clusters), dtype=np.bool_)
    for partition, number in wanted:
        members |= clusters[:, columns.index(partition)] == number
    return members
