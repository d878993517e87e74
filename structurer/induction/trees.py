"""The unnamed tree over the clusters of a cut, by the rule of either method.

A ladder is the labellings P2 … Pk. Siblings come in the order in which their chunks stand in the texts.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import TypeVar

import numpy as np

from structurer.arrays import Floats, Ints, count_pairs, count_steps, positions_of
from structurer.induction.options import Method
from structurer.tags.tree import Cluster, Tag, Tree
from structurer.text.tokens import Tokens

_Node = TypeVar("_Node")
SOURCE_SHARE = 1 / 3
_KINSHIP, _SMALLNESS = 0.75, 0.5
"""What these count for in a pair's closeness, beside how often the two follow each other."""


def grow_tree(ladder: Sequence[Ints], tokens: Tokens, method: Method) -> Tree:
    weights, positions = tokens.chunk_weights, positions_of(tokens.chunk_offsets, np.diff(tokens.token_offsets))
    if method == Method.PAPER:
        return tree_of_sources(ladder, weights, positions)
    cut = _Cut(ladder, weights, positions)
    neighbours = Neighbours(ladder[-1], len(cut.leaves), ladder[:-1], tokens)
    roots = neighbours.paired(dict(enumerate(cut.leaves)), cut.parent_of)
    return Tree(cut.in_text_order([*map(cut.with_origins, roots)]))


def tree_of_sources(ladder: Sequence[Ints], weights: Floats, positions: Floats) -> Tree:
    """The paper's rule: nodes that come from one cluster of the rung below get a parent. `positions` go from 0 to 1."""
    cut = _Cut(ladder, weights, positions)
    nodes = cut.leaves
    for rung in range(len(ladder), 1, -1):
        families = _families(nodes, [_sources(cut.held[rung][_under(node)].sum(axis=0)) for node in nodes])
        if len(families) == 1:
            break
        nodes = []
        for sources, members in families:
            node = members[0] if len(members) == 1 else cut.parent_of(members)
            nodes.append(replace(node, origin=_clusters(rung, sources)))
    return Tree(cut.in_text_order(nodes))


class Neighbours:
    """The rule of `context`: the parts of one field follow each other in the texts.

    The ladder alone would pair the parts that two fields word alike, such as the degree that a job requires and the
    degree that it prefers.
    """

    def __init__(self, leaves: Ints, leaf_count: int, rungs: Sequence[Ints], tokens: Tokens) -> None:
        """`leaves` gives each chunk's leaf, and `rungs` are the labellings from P2 on."""
        steps, weights = count_steps(tokens.chunk_offsets, leaves, leaf_count), tokens.chunk_weights
        self._steps = steps + steps.T
        self._chunks = np.bincount(leaves, minlength=leaf_count) + 1
        self._words = np.bincount(leaves, np.diff(tokens.token_offsets), leaf_count) + 1
        held = (count_pairs(leaves, own, (leaf_count, size), weights) for size, own in enumerate(rungs, start=2))
        self._held = np.hstack([np.zeros((leaf_count, 0)), *held])

    def paired(self, leaves: dict[int, _Node], parent_of: Callable[[list[_Node]], _Node]) -> list[_Node]:
        """Of these leaves, by number, the closest two get a parent, again and again, until two nodes are left."""
        nodes, members = list(leaves.values()), np.eye(len(self._chunks))[list(leaves)]
        while len(nodes) > 2:
            closeness = self._closeness(members)
            np.fill_diagonal(closeness, -np.inf)
            pair = list(divmod(int(closeness.argmax()), len(nodes)))
            parent = parent_of([nodes[place] for place in pair])
            nodes = [*(node for place, node in enumerate(nodes) if place not in pair), parent]
            members = np.vstack([np.delete(members, pair, axis=0), members[pair].sum(axis=0)])
        return nodes

    def _closeness(self, members: Floats) -> Floats:
        """(nodes, nodes), given which leaves each node holds."""
        chunks, words, held = members @ self._chunks, members @ self._words, members @ self._held
        following = members @ self._steps @ members.T / np.sqrt(np.outer(chunks, chunks))
        amplitudes = np.sqrt(held / np.maximum(held.sum(axis=1, keepdims=True), 1e-9))
        kinship = -np.log(1.1 - np.einsum("ac,bc->ab", amplitudes, amplitudes))
        closeness: Floats = np.log(following + 0.02) + _KINSHIP * kinship - _SMALLNESS * np.log(words[:, None] + words)
        return closeness


class _Cut:
    """The last rung, as the leaves of a tree. A leaf's id is the number of its cluster."""

    def __init__(self, ladder: Sequence[Ints], weights: Floats, positions: Floats) -> None:
        labels, size = ladder[-1], len(ladder) + 1
        clusters = _clusters(size, set(range(size)))
        self.leaves = [Tag(cluster.number, "", clusters=(cluster,), origin=(cluster,)) for cluster in clusters]
        self.held = {rung: count_pairs(labels, own, (size, rung), weights) for rung, own in enumerate(ladder, start=2)}
        """By rung, (leaves, clusters): the weight that they share."""
        self._weights, self._positions = (np.bincount(labels, each, size) for each in (weights, weights * positions))
        self._new_ids = count(size + 1)

    def in_text_order(self, nodes: list[Tag]) -> tuple[Tag, ...]:
        def position(node: Tag) -> float:
            return float(self._positions[_under(node)].sum() / (self._weights[_under(node)].sum() or 1))

        return tuple(sorted(nodes, key=position))

    def parent_of(self, nodes: list[Tag]) -> Tag:
        return Tag(next(self._new_ids), "", self.in_text_order(nodes))

    def with_origins(self, node: Tag) -> Tag:
        """A node's origin is its leaves' main sources, at the lowest rung where no other leaf shares them."""
        node, inside = replace(node, children=tuple(map(self.with_origins, node.children))), _under(node)
        for rung, held in self.held.items():
            sources = held.argmax(axis=1)
            own = set(sources[inside].tolist())
            if own.isdisjoint(np.delete(sources, inside).tolist()):
                return replace(node, origin=_clusters(rung, own))
        return node


def _under(node: Tag) -> list[int]:
    return [leaf.id - 1 for leaf in node.leaves]


def _clusters(rung: int, labels: set[int]) -> tuple[Cluster, ...]:
    return tuple(Cluster(f"P{rung}", label + 1) for label in sorted(labels))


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
