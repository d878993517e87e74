"""An open corpus folder."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b
from html import escape
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from structurer.arrays import Floats, Ints
from structurer.corpus.chunk_table import Chunk as Chunk
from structurer.corpus.chunk_table import ChunkTable, load_mapped, tagged_documents
from structurer.corpus.chunk_table import TaggedDocument as TaggedDocument
from structurer.corpus.columns import Columns
from structurer.corpus.folder import FIRST_COPIES, Folder, damage_reported
from structurer.corpus.index import Index
from structurer.corpus.model_card import ModelCard
from structurer.corpus.rows import Tabular, chunk_rows, wide_rows
from structurer.corpus.store import Store
from structurer.errors import StructurerError
from structurer.tags.history import HISTORY, RecordedSplit, TagHistory
from structurer.tags.partitions import LeafFinder
from structurer.tags.state import TagState
from structurer.tags.tag_file import TAGS, decode_tags, parse_tags
from structurer.tags.tree import Tag, Tree

_Read = TypeVar("_Read")
_PAGE = 1000


@dataclass(frozen=True, eq=False)
class Corpus(Tabular):
    """One generation and one tree. It stays whole and unchanged whatever writers do afterwards."""

    folder: Folder
    generation: Path
    card: ModelCard
    store: Store
    chunks: ChunkTable
    index: Index
    columns: Columns
    first_copies: Ints
    """For each document, the number of the first that has exactly the same text."""
    tree: Tree
    _tag_file: bytes = field(repr=False)
    _history_file: bytes = field(repr=False)

    @classmethod
    def open(cls, path: "Corpus | str | Path") -> "Corpus":
        """The folder as it is now."""
        return cls.open_with(path, lambda corpus: None)[0]

    @classmethod
    def open_with(cls, path: "Corpus | str | Path", read: Callable[["Corpus"], _Read]) -> tuple["Corpus", _Read]:
        """The corpus, and what `read` takes from the same generation before a writer can delete it."""
        folder = folder_of(path)
        while True:
            generation = readable_generation(folder)
            # A writer may swap the generation while it is being opened.
            try:
                corpus = cls.of_generation(folder, generation)
                more = read(corpus)
            except StructurerError:
                if folder.generation().name == generation.name:
                    raise
            else:
                if folder.generation().name == generation.name:
                    return corpus, more

    @classmethod
    def of_generation(cls, folder: Folder, generation: Path) -> "Corpus":
        """For a worker: the generation that its parent has open, with the folder's tags as they are now."""
        with damage_reported(generation):
            card, store, chunks = ModelCard.load(generation), Store(generation), ChunkTable.open(generation)
            index, columns = Index.open(generation), Columns.open(generation)
            first_copies = load_mapped(generation / FIRST_COPIES)
        return cls(folder, generation, card, store, chunks, index, columns, first_copies, *_read_tags(folder, card))

    @cached_property
    def version(self) -> str:
        """Changes whenever the documents or the tags do."""
        return blake2b(self.generation.name.encode() + self._tag_file, digest_size=8).hexdigest()

    def is_current(self) -> bool:
        """Whether the folder is still as this snapshot has it. Reads two small files."""
        current = self.folder.current()
        return self._is_of(current) and self.folder.read(TAGS, current) == self._tag_file

    def latest(self) -> "Corpus":
        """This snapshot while it is current, or else a new one. After a mere tag edit, it shares the open files."""
        if self.is_current():
            return self
        with suppress(StructurerError):
            tree, tags, history = _read_tags(self.folder, self.card)
            if self._is_of(readable_generation(self.folder)):
                return replace(self, tree=tree, _tag_file=tags, _history_file=history)
        return Corpus.open(self.folder.path)

    def _is_of(self, generation: Path | None) -> bool:
        """By name, since the upgrade of a read-only folder stands elsewhere."""
        return generation is not None and generation.name == self.generation.name

    def tag_state(self) -> TagState:
        """A copy to edit."""
        history = TagHistory.read(self._history_file, self.folder.path / HISTORY)
        return TagState.read(self.card, decode_tags(self._tag_file, self.folder.path / TAGS), history, self.folder.path)

    def __len__(self) -> int:
        return len(self.chunks.chunk_counts)

    def __repr__(self) -> str:
        return f"<Corpus {self.folder.path}: {len(self):,} documents, {len(self.tree.leaves)} leaf tags>"

    def _repr_html_(self) -> str:
        sizes = f"{len(self):,} documents, {len(self.chunks):,} chunks"
        columns = f"<p>Columns: {escape(', '.join(self.store.columns))}</p>" if self.store.columns else ""
        return f"<div><p><b>{escape(str(self.folder.path))}</b>: {sizes}</p>{self.tree._repr_html_()}{columns}</div>"

    def find_tag(self, name: str) -> Tag:
        """The tag that has this name or path, or else that last had it."""
        try:
            return self.tree.find(name)
        except StructurerError:
            if tag := self._history.find(name, self.tree):
                return tag
            raise

    def tag_by_id(self, tag_id: int) -> Tag | None:
        """The tag with this id, or the one that it was merged into; None if no one tag stands for it now."""
        return self.tree.by_id.get(tag_id) or self._history.follow(tag_id, self.tree)

    def ladder(self) -> list[Ints]:
        """For P2 … PK, each chunk's cluster, from 0."""
        return [self.chunks.clusters[:, column] - 1 for column in range(len(self.card.summary.rungs))]

    def assignments(self, chunks: Ints | slice) -> tuple[Ints, Ints]:
        """The leaf number of each of these chunks, and its confidence in percent."""
        return self._finder.assign(self.chunks.clusters, self.chunks.confidence, chunks)

    @cached_property
    def leaves(self) -> Ints:
        """The leaf number of every chunk."""
        return self.assignments(slice(None))[0]

    def leaf_probabilities(self, chunks: Ints) -> Floats:
        """(chunks, leaves), each row adding up to 1."""
        return self.chunks.leaf_probabilities(chunks, self.tree, self.card.partitions)

    def tagged(self, numbers: Ints | None = None) -> Iterator[TaggedDocument]:
        """The chosen documents in the order given, or all in input order."""
        numbers = np.arange(len(self)) if numbers is None else numbers
        for start in range(0, len(numbers), _PAGE):
            page = numbers[start : start + _PAGE]
            yield from tagged_documents(self.store.documents(page), page, self.chunks, self.tree, self.card.partitions)

    def rows(self, wide: bool = False) -> Iterator[list[Any]]:
        columns = self.store.columns
        return wide_rows(self.tagged(), columns, self.tree) if wide else chunk_rows(self.tagged(), columns)

    @cached_property
    def _finder(self) -> LeafFinder:
        return LeafFinder(self.tree, self.card.partitions)

    @cached_property
    def _history(self) -> TagHistory:
        return self.tag_state().history


@dataclass(frozen=True)
class Pinned:
    """A snapshot, in a form that can be sent to a worker."""

    folder: Folder
    generation: Path
    tree: Tree

    @classmethod
    def of(cls, corpus: Corpus) -> "Pinned":
        """Work that stays in this process uses the corpus that is open already."""
        pinned = cls(corpus.folder, corpus.generation, corpus.tree)
        vars(pinned)["corpus"] = corpus
        return pinned

    def __reduce__(self) -> tuple[Any, ...]:
        return Pinned, (self.folder, self.generation, self.tree)

    @cached_property
    def corpus(self) -> Corpus | None:
        """None if a writer has deleted the generation since, or the tag file is no longer sound."""
        try:
            return replace(Corpus.of_generation(self.folder, self.generation), tree=self.tree)
        except StructurerError:
            return None


def readable_generation(folder: Folder) -> Path:
    """The folder's generation, once it has today's format and the splits that its tag history records."""
    # Both imports need numba.
    if folder.is_outdated:
        from structurer.corpus.migrate import upgraded

        if (generation := upgraded(folder)) != folder.generation():
            return generation
    # If the splits cannot be made, the tag file's parser says which is missing.
    with suppress(StructurerError):
        generation = folder.generation()
        shared, missing = _compare_splits(folder, generation)
        if missing:
            from structurer.corpus.splits import adopt_splits

            adopt_splits(folder, generation, shared, missing)
    return folder.generation()


def _compare_splits(folder: Folder, generation: Path) -> tuple[int, list[RecordedSplit]]:
    """How many of the history's splits the model has, and the others: the history may be someone else's."""
    history = TagHistory.read(folder.read(HISTORY, generation), folder.path / HISTORY)
    if not history.splits:
        return 0, []
    with damage_reported(generation), np.load(generation / "model.npz") as arrays:
        card, shared = ModelCard.load(generation), 0
        for (name, within), recorded in zip(card.partitions.splits.items(), history.splits, strict=False):
            own = arrays[f"{name}.log_frequencies"]
            weights = recorded.weights(len(own))
            if (within, own.shape[1]) != recorded[:2] or not (weights is None or np.array_equal(weights, own)):
                break
            shared += 1
    return shared, history.splits[shared:] if history.model_id == card.id else []


def _read_tags(folder: Folder, card: ModelCard) -> tuple[Tree, bytes, bytes]:
    """The tree, the tag file and the history file."""
    generation, source = folder.current(), folder.path / TAGS
    tags, history = folder.read(TAGS, generation), folder.read(HISTORY, generation)
    try:
        tree, _ = parse_tags(decode_tags(tags, source), card, str(source))
    except StructurerError as error:
        has_versions = TagHistory.read(history, folder.path / HISTORY).versions
        way_out = f"go back with: structurer tags undo {folder.path}" if has_versions else "build the corpus again."
        raise StructurerError(f"{error}\nCorrect the file, or {way_out}") from None
    return tree, tags, history


def as_corpus(corpus: Corpus | str | Path) -> Corpus:
    return corpus if isinstance(corpus, Corpus) else Corpus.open(corpus)


def folder_of(corpus: Corpus | str | Path) -> Folder:
    return corpus.folder if isinstance(corpus, Corpus) else Folder(Path(corpus))


open_corpus = Corpus.open
