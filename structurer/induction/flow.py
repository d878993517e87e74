"""The flow of chunks from rung to rung: its stability, where to cut the ladder, and the tree that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, pairwise

import numpy as np

from structurer.arrays import Floats, Ints, count_pairs
from structurer.tags.tree import Cluster, Tag, Tree

STABLE_SHARE = 0.85
SOURCE_SHARE = 1 / 3


@dataclass(frozen=True)
class Rung:
    clusters: int
    score: float
    """The gain over one tag for `context`; the mutual information of word and cluster for `paper`."""
    stability: float
    """That of its least stable cluster."""

    @property
    def is_stable(self) -> bool:
        return self.stability >= STABLE_SHARE


def flow_graph(ladder: Sequence[Ints]) -> list[Floats]:
    """For the labels of P2 … PK, the (k − 1, k) counts of chunks that go from P(k − 1) to Pk."""
    steps = enumerate(pairwise([np.zeros_like(ladder[0]), *ladder]), start=2)
    return [count_pairs(before, after, (clusters - 1, clusters)) for clusters, (before, after) in steps]


def cluster_stabilities(edges: Floats) -> Floats:
    """For each cluster of a rung, the share of its chunks that its largest incoming edge carries."""
    shares: Floats = edges.max(axis=0) / np.maximum(edges.sum(axis=0), 1)
    return shares


def measure_rungs(ladder: Sequence[Ints], scores: Sequence[float]) -> list[Rung]:
    """For the labels and the scores of P2 … PK."""
    return [
        Rung(edges.shape[1], score, float(cluster_stabilities(edges).min()))
        for edges, score in zip(flow_graph(ladder), scores, strict=True)
    ]


def stable_cut(rungs: Sequence[Rung]) -> Rung:
    """The deepest stable rung, or else the most stable. P2 is stable by construction and does not compete."""
    contenders = rungs[1:] or rungs
    stable = [rung for rung in contenders if rung.is_stable]
    return stable[-1] if stable else max(contenders, key=lambda rung: rung.stability)


def grow_tree(ladder: Sequence[Ints], weights: Floats, positions: Floats) -> Tree:
    """The unnamed tree over the last of the labellings P2 … Pk.

    Siblings come in the order in which their chunks, placed from 0 to 1 by `positions`, stand in the texts.
    """
    cut, leaf_count = ladder[-1], len(ladder) + 1
    leaf_weights = np.bincount(cut, weights, leaf_count)
    leaf_positions = np.bincount(cut, weights * positions, leaf_count)
    new_ids = count(leaf_count + 1)

    def under(node: Tag) -> list[int]:
        return [leaf.id - 1 for leaf in node.leaves]

    def in_text_order(nodes: list[Tag]) -> tuple[Tag, ...]:
        return tuple(sorted(nodes, key=lambda n: leaf_positions[under(n)].sum() / (leaf_weights[under(n)].sum() or 1)))

    clusters = [Cluster(f"P{leaf_count}", number) for number in range(1, leaf_count + 1)]
    nodes = [Tag(cluster.number, "", clusters=(cluster,), origin=(cluster,)) for cluster in clusters]
    for rung in range(leaf_count - 1, 1, -1):
        held = count_pairs(cut, ladder[rung - 2], (leaf_count, rung), weights)
        families = _families(nodes, [_sources(held[under(node)].sum(axis=0)) for node in nodes])
        if len(families) == 1:
            break
        nodes = []
        for sources, members in families:
            origin = tuple(Cluster(f"P{rung}", source + 1) for source in sorted(sources))
            node = members[0] if len(members) == 1 else Tag(next(new_ids), "", in_text_order(members))
            nodes.append(replace(node, origin=origin))
    return Tree(in_text_order(nodes))


def _sources(held: Floats) -> set[int]:
    return {int(held.argmax()), *np.flatnonzero((held > 0) & (held >= SOURCE_SHARE * held.sum())).tolist()}


def _families(nodes: list[Tag], sources: list[set[int]]) -> list[tuple[set[int], list[Tag]]]:
    """Group the nodes that share a source, directly or through others."""
    families: list[tuple[set[int], list[Tag]]] = []
    for node, own in zip(nodes, sources, strict=True):
        related = [family for family in families if family[0] & own]
        families = [family for family in families if not family[0] & own]
        members = [member for _, relatives in related for member in relatives]
        families.append((own.union(*(shared for shared, _ in related)), [*members, node]))
    return families
