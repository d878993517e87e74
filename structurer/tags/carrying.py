"""Carrying ids, names and moves over to a tree that was grown anew, by the chunks that old and new tags share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import numpy as np

from structurer.arrays import Bools, Floats, Ints, count_pairs
from structurer.tags.edits import TOP, moved, parent_ids, rewritten
from structurer.tags.partitions import HEADINGS
from structurer.tags.tree import Tag, Tree
from structurer.text.xml_names import unused_name

Leaves = Callable[[Tree], Ints]
"""Gives the leaf number, in a tree, of each chunk of a sample."""


class Draft(NamedTuple):
    """A tag as it was induced. What differs from it is a person's work."""

    name: str
    """Empty if a guide gave the name."""
    parent: int
    headings: tuple[int, ...] = ()
    """The numbers of a leaf's headings."""


def drafts_of(tree: Tree) -> dict[int, Draft]:
    parents = parent_ids(tree)
    drafts = {}
    for tag in tree.tags:
        headings = tuple(number for partition, number in tag.clusters if partition == HEADINGS)
        drafts[tag.id] = Draft("" if tag.guided else tag.name, parents[tag.id], headings)
    return drafts


def is_named(tag: Tag, drafts: Mapping[int, Draft]) -> bool:
    """Whether a person chose its name."""
    return tag.id not in drafts or drafts[tag.id].name != tag.name


def leaves_within(members: Bools, tree: Tree, leaves: Ints) -> list[Tag]:
    """The leaves that lie mostly among the member chunks, if between them they hold most of those."""
    inside, sizes = (np.bincount(of, minlength=len(tree.leaves)) for of in (leaves[members], leaves))
    chosen = np.flatnonzero(2 * inside > sizes)
    return [tree.leaves[leaf] for leaf in chosen] if 2 * inside[chosen].sum() > members.sum() else []


class Overlap:
    """How many chunks of a sample each old tag shares with each new one."""

    def __init__(self, old: Tree, old_leaves: Ints, new: Tree, new_leaves: Ints) -> None:
        self.old, self.new = old, new
        by_leaf = count_pairs(old_leaves, new_leaves, (len(old.leaves), len(new.leaves)))
        rows, columns = _leaves_of_tags(old), _leaves_of_tags(new)
        self._shared = rows @ by_leaf @ columns.T
        self._old_sizes, self._new_sizes = rows @ by_leaf.sum(axis=1), columns @ by_leaf.sum(axis=0)

    def matches(self) -> list[tuple[Tag, Tag]]:
        """The pairs where most of each lies in the other, closest first."""
        scored = []
        for row, column in np.argwhere(2 * self._shared > np.maximum.outer(self._old_sizes, self._new_sizes)):
            old, new = self.old.tags[row], self.new.tags[column]
            closeness = self._shared[row, column] / (self._old_sizes[row] + self._new_sizes[column])
            # A parent ties with its only child, which goes first.
            scored.append(((-closeness, bool(old.children) != bool(new.children), -row, -column), old, new))
        return [(old, new) for _, old, new in sorted(scored, key=lambda match: match[0])]

    def heirs(self) -> dict[int, int]:
        """For the old tags whose id is gone, the new leaf that holds most of their chunks, where one does."""
        return {
            self.old.tags[row].id: self.new.tags[column].id
            for row, column in np.argwhere(2 * self._shared > self._old_sizes[:, None])
            if self.old.tags[row].id not in self.new.paths and not self.new.tags[column].children
        }


def _leaves_of_tags(tree: Tree) -> Floats:
    table = np.zeros((len(tree.tags), len(tree.leaves)))
    for row, tag in enumerate(tree.tags):
        table[row, tree.leaf_numbers(tag)] = 1
    return table


@dataclass(frozen=True)
class Carrier:
    old: Tree
    drafts: Mapping[int, Draft]
    old_leaves: Ints
    new_leaves: Leaves
    new_ids: Iterator[int]
    former: Mapping[str, int]
    """The old tag that each past or present name stands for. A proposed name must not steal one."""
    earlier: Sequence[tuple[Tree, Mapping[int, Draft]]]
    """Earlier trees of the new model, the latest first. A tag that an edit took away may come back from one."""

    def carry(self, new: Tree, keep_proposed: bool) -> tuple[Tree, dict[int, Draft]]:
        """The new tree, whose tags all have names, with the old tags' ids, names and places; and its drafts."""
        matched, named = self._match(new)
        ids = {tag.id: matched[tag.id].id if tag.id in matched else next(self.new_ids) for tag in new.tags}
        names = self._names(new, matched, ids, set(ids.values()) if keep_proposed else named)
        tree = rewritten(new, lambda tag: [replace(tag, id=ids[tag.id], name=names[tag.id])])
        drafts = drafts_of(tree)
        for old in matched.values():
            if old.id in named and drafts[old.id].name == old.name:
                drafts[old.id] = drafts[old.id]._replace(name="")
        return self._repeat_moves(tree, drafts), drafts

    def _match(self, new: Tree) -> tuple[dict[int, Tag], set[int]]:
        """By new id, the old tag; and the ids of the old tags that people named."""
        leaves, pairs = self.new_leaves(new), []
        named: set[int] = set()
        seen: set[int] = set()
        for tree, drafts in [(self.old, self.drafts), *self.earlier]:
            if unseen := tree.by_id.keys() - seen:
                overlap = Overlap(tree, self.old_leaves if tree is self.old else self.new_leaves(tree), new, leaves)
                # A parent that a person made is made again, around the same tags.
                made = {tag.id for tag in tree.tags if tag.children and tag.id not in drafts}
                pairs += [(o, n) for o, n in overlap.matches() if o.id in unseen and (n.guided or o.id not in made)]
                named.update(id_ for id_ in unseen if is_named(tree.by_id[id_], drafts))
                seen |= unseen
        by_name = [(old, tag) for tag in new.tags if tag.guided for old in self.old.tags if old.name == tag.name]
        matched: dict[int, Tag] = {}
        for old, tag in by_name + pairs:
            if tag.id not in matched and old.id not in {other.id for other in matched.values()}:
                matched[tag.id] = old
        return matched, named

    def _names(self, new: Tree, matched: dict[int, Tag], ids: dict[int, int], kept: set[int]) -> dict[int, str]:
        """By new id. `kept` are the old tags whose names beat a proposed one."""
        names = {tag.id: tag.name for tag in new.tags if tag.guided}
        # A name that comes from a heading means what it did, whichever tag has stood for it meanwhile.
        headed = {tag.id for tag in new.leaves if any(cluster.partition == HEADINGS for cluster in tag.clusters)}
        for new_id, old in matched.items():
            is_taken = new_id not in headed and self.former.get(new.by_id[new_id].name, old.id) != old.id
            if old.id in kept or is_taken:
                names.setdefault(new_id, unused_name(old.name, names.values()))
        for tag in new.tags:
            others = {name for name, owner in self.former.items() if owner != ids[tag.id] and tag.id not in headed}
            names.setdefault(tag.id, unused_name(tag.name, {*names.values(), *others}))
        return names

    def _repeat_moves(self, tree: Tree, drafts: Mapping[int, Draft]) -> Tree:
        old_parents, grown = parent_ids(self.old), tree
        is_guided = any(tag.guided for tag in tree.tags)

        def is_placed(tag: Tag) -> bool:
            """Whether a person put the tag where it is, or named a parent that the new tree lacks."""
            parent = self.old.by_id.get(old_parents[tag.id])
            if parent and parent.id not in grown.by_id and is_named(parent, self.drafts) and not is_guided:
                return True
            return tag.id not in self.drafts or self.drafts[tag.id].parent != old_parents[tag.id]

        for old in self.old.tags:
            if old.id not in tree.by_id or not is_placed(old):
                continue
            missing: list[Tag] = []
            above = old_parents[old.id]
            while above != TOP and above not in tree.by_id:
                if is_named(lost := self.old.by_id[above], self.drafts):
                    missing.insert(0, Tag(lost.id, unused_name(lost.name, {tag.name for tag in tree.tags})))
                above = old_parents[above]
            tag, parent = tree.by_id[old.id], tree.by_id.get(above)
            is_there = not missing and parent_ids(tree)[tag.id] == above
            if not is_there and (not parent or (parent.children and parent not in tag.walk())):
                tree = moved(tree, [tag], parent, missing)

        def is_left_over(tag: Tag) -> bool:
            is_new = tag.id not in self.old.by_id and not tag.guided
            return is_new and len(tag.children) == 1 and tag.id in drafts

        return rewritten(tree, lambda tag: tag.children if is_left_over(tag) else [tag])


def spare_ids(tree: Tree) -> Iterator[int]:
    """For the tags of a tree that has not been carried over yet."""
    return count(max(tree.by_id) + 1)
