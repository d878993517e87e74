"""Building again into a folder: what people made of the old tags passes to the new ones."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from structurer.arrays import Ints, owners_of
from structurer.corpus.folder import Folder, damage_reported
from structurer.corpus.model_card import ModelCard
from structurer.corpus.model_file import card_of, load_model
from structurer.corpus.splits import recorded_splits, recorded_tagger
from structurer.corpus.store import Store
from structurer.errors import StructurerError
from structurer.files import NewerFormat
from structurer.induction.model import Model
from structurer.induction.splitting import name_new_tags, split_tagger, with_split
from structurer.reporting import Reporter
from structurer.tags import edits
from structurer.tags.carrying import leaves_within, spare_ids
from structurer.tags.history import HISTORY, TagHistory
from structurer.tags.partitions import FIELDS, LeafFinder, is_merger, members_of
from structurer.tags.state import TagState
from structurer.tags.tag_file import MODEL_LINE, TAGS, decode_tags
from structurer.tags.tree import Tree
from structurer.text.document import Body
from structurer.text.tokens import Tokens, tokenise

_RELATED_COVERAGE = 0.85
"""With few texts in common, the old model must know this share of the words that the new one knows."""


def inherit(
    folder: Folder, store: Store, sample: Sequence[Body], model: Model, tree: Tree, reporter: Reporter
) -> tuple[Model, TagState]:
    """The model and the tags that a fresh fit on `sample` has once the folder's names and edits are carried over."""
    generation, card = folder.current(), card_of(model)
    content = folder.read(TAGS, generation)
    history = TagHistory.read(folder.read(HISTORY, generation), folder.path / HISTORY)
    if not content and not history.paths:
        return model, TagState.first(card, tree)

    rebuild = _Rebuild(folder, content, history, sample, model, reporter)
    model, tags = rebuild.run(generation, store, model, tree, card)
    tags.history.splits = recorded_splits(model)
    latest = folder.read(TAGS, generation)
    if latest and latest != tags.text.encode() and not (rebuild.is_unchanged and latest == content):
        reporter.note(f"The old tag file is kept as {folder.keep_old_tags(latest)}.")
    return model, tags


class _Rebuild:
    def __init__(
        self,
        folder: Folder,
        content: bytes,
        history: TagHistory,
        sample: Sequence[Body],
        model: Model,
        reporter: Reporter,
    ) -> None:
        self._folder, self._content, self._history = folder, content, history
        self._sample, self._chunker, self._note = sample, model.summary.chunker, reporter.note
        self._is_mended = False
        self.is_unchanged = False

    @cached_property
    def _tokens(self) -> Tokens:
        return tokenise(self._sample, self._chunker)

    def run(
        self, generation: Path | None, store: Store, model: Model, tree: Tree, card: ModelCard
    ) -> tuple[Model, TagState]:
        old_model, old_card, shares_texts = self._old_generation(generation, store)
        if (not old_card or old_card.id != card.id) and self._is_for(card):
            # The generation is lost, but this is the very fit that the tag file was made for.
            old_model = self._remake_splits(model)
            old_card = card_of(old_model, card.id)
        tags = self._old_tags(old_card) if old_card else None
        if not old_model or not tags:
            return model, self._start_again(card, tree, "the old tags cannot be read")

        if tags.card.id == card.id:
            model = replace(model, taggers=old_model.taggers, splits=old_model.splits)
            if (old_model.summary.cut, old_model.summary.guided) == (card.summary.cut, card.summary.guided):
                self.is_unchanged = not self._is_mended
                return model, tags
        elif not shares_texts and self._coverage(old_model) < _RELATED_COVERAGE * self._coverage(model):
            for tag in filter(tags.is_named, tags.tree.tags):
                self._note(f"'{tag.name}' matches no new tag.")
            return model, self._start_again(card, tree, "the new texts are too unlike the old")
        return self._carry(old_model, tags, model, tree, card.id)

    def _old_generation(self, generation: Path | None, store: Store) -> tuple[Model | None, ModelCard | None, bool]:
        """Its model and card, as far as they can be read, and whether most of its texts are in the new input."""
        model, card, shares_texts = None, None, False
        try:
            if generation:
                with damage_reported(generation):
                    model, card = load_model(generation), ModelCard.load(generation)
                    kept = np.isin(Store(generation).hashes(), store.hashes())
                shares_texts = bool(2 * kept.sum() > len(kept))
                if not kept.all():
                    lost = f"{(~kept).sum():,} of the old corpus's {len(kept):,} texts"
                    self._note(f"{lost} are not in the new input, or are read differently now.")
        except NewerFormat:
            raise
        except StructurerError:
            pass
        return model, card, shares_texts

    def _is_for(self, card: ModelCard) -> bool:
        with suppress(StructurerError):
            if line := MODEL_LINE.search(decode_tags(self._content, self._folder.path / TAGS)):
                return line[1] == card.id
        return self._history.model_id == card.id

    def _old_tags(self, card: ModelCard) -> TagState | None:
        """From the tag file or, where that has a mistake, from its last sound version."""
        try:
            text = decode_tags(self._content, self._folder.path / TAGS)
            return TagState.read(card, text, self._history, self._folder.path)
        except StructurerError as error:
            self._note(str(error))
        for version in self._history.versions[-1:]:
            with suppress(StructurerError):
                tags = TagState.read(card, version.text, self._history, self._folder.path)
                self._note("Names and edits are taken from the last sound version of that file.")
                self._is_mended = True
                return tags
        return None

    def _remake_splits(self, model: Model) -> Model:
        for split in self._history.splits[len(model.splits) :]:
            if not all(map(model.partitions.has, split.within)):
                break
            if not (tagger := recorded_tagger(model, split)):
                members = members_of(split.within, model.assign(self._tokens)[0], model.partitions)
                if not (tagger := split_tagger(model, self._tokens, members, split.parts)):
                    break
                self._note("A split was lost, and has been clustered again. Check that its parts' names still fit.")
            model, _ = with_split(model, split.within, tagger)
        return model

    def _coverage(self, model: Model) -> float:
        return float(np.mean(model.vocabulary.word_numbers(self._tokens) >= 0))

    def _start_again(self, card: ModelCard, tree: Tree, reason: str) -> TagState:
        self._note(f"No names or edits are carried over: {reason}.")
        self._history.versions, self._history.clusters = [], {}
        # With no history, the old file is the only record of the ids that judgements may use.
        self._history.see_ids(self._content)
        ids = self._history.new_ids()
        tree = edits.rewritten(tree, lambda tag: [replace(tag, id=next(ids))])
        return TagState.first(card, tree, self._history)

    def _carry(self, old: Model, tags: TagState, model: Model, tree: Tree, model_id: str) -> tuple[Model, TagState]:
        heading_moves = tags.take_back_heading_moves()
        old_clusters = self._old_clusters(old)
        old_leaves = LeafFinder(tags.tree, old.partitions).leaves(old_clusters)
        used = old.partitions.used_by(tags.tree)
        for split in [split for split in _splits_by_people(old) if split in used]:
            parts = old_clusters[:, list(old.taggers).index(split)].astype(np.int64) - 1
            model, tree = self._repeat_split(
                model, tree, parts, old.partitions.sizes[split], is_merger(old.splits[split])
            )
        clusters = model.assign(self._tokens)[0]

        def leaves_in(tree: Tree) -> Ints:
            return LeafFinder(tree, model.partitions).leaves(clusters)

        for number, leaf in enumerate(tags.tree.leaves):
            inside = leaves_within(old_leaves == number, tree, leaves_in(tree)) if is_merger(leaf.clusters) else []
            if len(inside) > 1 and not any(tag.guided for tag in inside):
                tree = edits.merged(tree, inside)
        tree = name_new_tags(tree, self._tokens, leaves_in(tree), model.summary.options)

        is_same_model, tags.card = tags.card.id == model_id, card_of(model, model_id)
        remarks = tags.carry("build", tree, old_leaves, leaves_in, keep_proposed=False)
        for remark in remarks + tags.repeat_heading_moves(heading_moves):
            self._note(remark)
        if not is_same_model:
            del tags.history.versions[:-1]
        return model, tags

    def _old_clusters(self, old: Model) -> Ints:
        """For each new chunk, those of the old chunk at its middle: the old model may cut the texts elsewhere."""
        if old.summary.chunker == self._chunker:
            return old.assign(self._tokens)[0]
        old_tokens, new = tokenise(self._sample, old.summary.chunker), self._tokens
        starts = owners_of(old_tokens.chunk_offsets) << 32 | old_tokens.bounds[:, 0]
        middles = owners_of(new.chunk_offsets) << 32 | new.bounds.sum(axis=1) // 2
        clusters: Ints = old.assign(old_tokens)[0][np.maximum(np.searchsorted(starts, middles, side="right") - 1, 0)]
        return clusters

    def _repeat_split(self, model: Model, tree: Tree, parts: Ints, count: int, was_merged: bool) -> tuple[Model, Tree]:
        """`parts` gives each chunk's part in an old split, or -1."""
        leaves = LeafFinder(tree, model.partitions).leaves(model.assign(self._tokens)[0])
        inside = leaves_within(parts >= 0, tree, leaves)
        if not inside or (len(inside) > 1 and (not was_merged or any(tag.guided for tag in inside))):
            return model, tree
        members = np.isin(leaves, [tree.leaves.index(leaf) for leaf in inside]) & (parts >= 0)
        if not (tagger := split_tagger(model, self._tokens, members, count, like=parts)):
            return model, tree
        tree = edits.merged(tree, inside) if len(inside) > 1 else tree
        leaf = tree.by_id[inside[0].id]
        model, clusters = with_split(model, leaf.clusters, tagger)
        return model, edits.split(tree, leaf, clusters, spare_ids(tree))


def _splits_by_people(model: Model) -> list[str]:
    """A fit that follows headings makes the first splits itself, where it is asked for more tags than they give."""
    sizes, splits = model.partitions.sizes, list(model.splits)
    leaves = sizes.get(FIELDS, model.summary.cut)
    while splits and leaves < (model.summary.options.tags or 0):
        leaves += sizes[splits.pop(0)] - 1
    return splits
