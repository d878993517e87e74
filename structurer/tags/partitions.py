"""The ways in which a model divides chunks into clusters, and the way from those clusters to a tree's leaves.

A table of clusters has a row for each chunk and a column for each partition.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from structurer.arrays import Bools, Ints
from structurer.tags.tree import Cluster, Tag, Tree
from structurer.text.words import words_of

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

    def has(self, cluster: Cluster) -> bool:
        return 1 <= cluster.number <= self.sizes.get(cluster.partition, 0)

    def used_by(self, tree: Tree) -> list[str]:
        """The partitions that a tree's leaves draw on, directly or through splits, in the order of the columns."""
        used = {cluster.partition for leaf in tree.leaves for cluster in leaf.clusters}
        for split, within in reversed(self.splits.items()):
            used.update(cluster.partition for cluster in within if split in used)
        return [partition for partition in self.sizes if partition in used]

    def headings_of(self, tag: Tag) -> list[Cluster]:
        """The headings whose sections go to a tag. Those of a leaf that was split are its parts' parent's."""
        clusters = set(tag.all_clusters)
        for split, within in reversed(self.splits.items()):
            if sum(cluster.partition == split for cluster in clusters) == self.sizes[split]:
                clusters.update(within)
        return sorted(cluster for cluster in clusters if cluster.partition == HEADINGS)

    def find_heading(self, heading: str) -> Cluster | None:
        """Blind to case, accents and marks."""
        wanted = words_of(heading)
        numbers = (number for number, known in enumerate(self.headings, start=1) if known and words_of(known) == wanted)
        return next((Cluster(HEADINGS, number) for number in numbers), None)

    def cut_of(self, tree: Tree) -> int | None:
        """The rung that a tree is cut at, or None if it follows a guide or headings."""
        partition = self.used_by(tree)[0]
        return self.sizes[partition] if partition in self.rungs else None


def is_merger(clusters: Iterable[Cluster]) -> bool:
    """Whether a leaf with these clusters was made by a merge. Any leaf may have several headings."""
    return sum(cluster.partition != HEADINGS for cluster in clusters) > 1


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
