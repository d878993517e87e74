"""A tree with its comments and its history: what an edit reads, changes and writes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from structurer.arrays import Ints
from structurer.errors import StructurerError, did_you_mean, listed
from structurer.files import write_together
from structurer.tags import edits
from structurer.tags.carrying import Carrier, Draft, Leaves, Overlap, drafts_of, is_named
from structurer.tags.history import HISTORY, RecordedSplit, TagHistory, Version
from structurer.tags.partitions import HEADINGS, Card
from structurer.tags.tag_file import TAGS, Comments, format_tags, parse_tags
from structurer.tags.tree import Tag, Tree
from structurer.text.xml_names import unused_name


@dataclass
class TagState:
    card: Card
    tree: Tree
    comments: Comments
    history: TagHistory

    @classmethod
    def first(cls, card: Card, tree: Tree, history: TagHistory | None = None) -> "TagState":
        state = cls(card, tree, Comments(), history or TagHistory())
        state.change("build", tree, drafts_of(tree))
        return state

    @classmethod
    def read(cls, card: Card, text: str, history: TagHistory, folder: Path) -> "TagState":
        tree, comments = parse_tags(text, card, str(folder / TAGS))
        history.catch_up(text)
        history.see(tree)
        return cls(card, tree, comments, history)

    @property
    def text(self) -> str:
        return self.history.versions[-1].text

    @property
    def drafts(self) -> dict[int, Draft]:
        return self.history.versions[-1].drafts

    def is_named(self, tag: Tag) -> bool:
        return is_named(tag, self.drafts)

    def rename(self, tag: str, name: str) -> None:
        found = self.tree.find(tag)
        self.change(f"rename {found.name} to {name}", edits.renamed(self.tree, found, name))

    def merge(self, tags: Sequence[str], name: str | None) -> None:
        found = self._find_all(tags)
        self.change(f"merge {_names(found)}", edits.merged(self.tree, found, name))

    def move(self, tags: Sequence[str], parent: str) -> None:
        """The end of the path `parent` that does not exist is made."""
        found, steps = self._find_all(tags), [step for step in parent.split("/") if step]
        known = next((n for n in range(len(steps), 0, -1) if self.tree.has("/".join(steps[:n]))), 0)
        existing = self.tree.find("/".join(steps[:known])) if known else None
        made = [Tag(id_, name) for name, id_ in zip(steps[known:], self.history.new_ids(), strict=False)]
        self.change(f"move {_names(found)} to {parent}", edits.moved(self.tree, found, existing, made))

    def move_heading(self, heading: str, tag: str) -> None:
        """A tag that does not exist is made."""
        partitions = self.card.partitions
        if HEADINGS not in partitions.used_by(self.tree):
            raise StructurerError("These tags follow no headings, so there is none to move.")
        if not (cluster := partitions.find_heading(heading)):
            known = [*filter(None, partitions.headings)]
            raise StructurerError(
                f"There is no heading '{heading}'.{did_you_mean(heading, known)} Headings: {listed(known, 40)}."
            )
        if not any(cluster in leaf.clusters for leaf in self.tree.leaves):
            raise StructurerError(f"The parts of a split share what stands under '{heading}'. Undo that split first.")
        if self.tree.has(tag):
            leaf = self.tree.find(tag)
        else:
            edits.check_name(self.tree, tag)
            leaf = Tag(next(self.history.new_ids()), tag)
        if leaf.children:
            raise StructurerError(f"'{leaf.name}' is a parent. Move the heading to a leaf, or to a new name.")
        action = f"move the heading {partitions.headings[cluster.number - 1]} to {leaf.name}"
        self.change(action, edits.with_cluster(self.tree, cluster, leaf))

    def take_back_heading_moves(self) -> dict[str, Tag]:
        """Put the headings where they were induced, for this tree to be matched with a new one. Returns the moves."""
        induced = {number: id_ for id_, draft in self.drafts.items() for number in draft.headings}
        edited, moves = self.tree, {}
        for leaf in edited.leaves:
            for cluster in leaf.clusters:
                if cluster.partition != HEADINGS or cluster.number not in induced:
                    continue
                home = self.history.follow(induced[cluster.number], edited)
                heading = self.card.partitions.headings[cluster.number - 1]
                if heading and home and home.id != leaf.id:
                    moves[heading] = leaf
                    self.tree = edits.with_cluster(self.tree, cluster, self.tree.by_id[home.id].leaves[0])
        return moves

    def repeat_heading_moves(self, moves: Mapping[str, Tag]) -> list[str]:
        """As part of the last change. Returns what the user should know of the moves that cannot be made again."""
        tree, remarks = self.tree, []
        for heading, old in moves.items():
            cluster, leaf = self.card.partitions.find_heading(heading), tree.by_id.get(old.id)
            if not leaf and old.id not in self.drafts:
                leaf = Tag(old.id, unused_name(old.name, {tag.name for tag in tree.tags}))
            if cluster and leaf and not leaf.children and any(cluster in each.clusters for each in tree.leaves):
                tree = edits.with_cluster(tree, cluster, leaf)
            else:
                remarks.append(f"The heading '{heading}' cannot be moved to '{old.name}' again.")
        last = self.history.versions.pop()
        self.change(last.action, tree, last.drafts)
        return remarks

    def _find_all(self, tags: Sequence[str]) -> list[Tag]:
        if not tags:
            raise StructurerError("Name at least one tag.")
        return [self.tree.find(tag) for tag in ([tags] if isinstance(tags, str) else tags)]

    def change(
        self, action: str, tree: Tree, drafts: dict[int, Draft] | None = None, heirs: Mapping[int, int] | None = None
    ) -> None:
        """`heirs` are needed where the old tags' clusters say nothing of the new tree."""
        if heirs is not None:
            self.history.clusters = {}
            self.history.heirs.update(heirs)
        self.history.see(tree)
        # A history that was lost no longer knows the model's splits.
        for split, within in list(self.card.partitions.splits.items())[len(self.history.splits) :]:
            self.history.splits.append(RecordedSplit(within, self.card.partitions.sizes[split]))
        text = format_tags(tree, self.card, self.comments, self.history.heirs)
        # Reading it back shows that what is about to be written will open.
        self.tree, self.comments = parse_tags(text, self.card, TAGS)
        version = Version(action, text, self.drafts if drafts is None else drafts)
        if self.history.versions and text == self.text:
            version = replace(self.history.versions.pop(), drafts=version.drafts)
        self.history.push(version)

    def carry(self, action: str, tree: Tree, old_leaves: Ints, new_leaves: Leaves, keep_proposed: bool) -> list[str]:
        """Change to a tree that was grown anew. Returns what the user should know of the old tags that it lacks."""
        before = replace(self, history=replace(self.history, versions=self.history.versions[-1:]))
        ids, owners = self.history.new_ids(), self.history.owners(self.tree)
        carrier = Carrier(self.tree, self.drafts, old_leaves, new_leaves, ids, owners, self._earlier_trees())
        tree, drafts = carrier.carry(tree, keep_proposed)
        self.change(action, tree, drafts, Overlap(before.tree, old_leaves, tree, new_leaves(tree)).heirs())
        remarks = []
        for old in before.tree.tags:
            heir = self.history.follow(old.id, tree)
            if heir and heir.id == old.id:
                if before.is_named(old) and heir.name != old.name:
                    remarks.append(f"'{old.name}' is now '{heir.name}'.")
            elif before.is_named(old) or not old.children:
                fate = f"is now part of '{heir.name}'" if heir else "matches no new tag"
                remarks.append(f"'{old.name}' {fate}.")
        return remarks

    def _earlier_trees(self) -> list[tuple[Tree, dict[int, Draft]]]:
        """The earlier versions that are for this model, the latest first."""
        earlier = []
        for version in reversed(self.history.versions[:-1]):
            with suppress(StructurerError):
                earlier.append((parse_tags(version.text, self.card, TAGS)[0], version.drafts))
        return earlier

    def write(self, directory: Path) -> None:
        """The history goes first: it knows what to make of a tag file that is one version behind."""
        write_together({directory / HISTORY: self.history.text(), directory / TAGS: self.text})


def _names(tags: Sequence[Tag]) -> str:
    return ", ".join(tag.name for tag in tags)
