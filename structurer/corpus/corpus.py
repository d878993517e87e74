"""An open corpus folder."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from structurer.arrays import Bools, Floats, Ints
from structurer.corpus.chunk_table import Chunk as Chunk
from structurer.corpus.chunk_table import ChunkTable, tagged_documents
from structurer.corpus.chunk_table import TaggedDocument as TaggedDocument
from structurer.corpus.folder import Folder, damage_reported
from structurer.corpus.model_card import ModelCard
from structurer.corpus.rows import Tabular, chunk_rows, wide_rows
from structurer.corpus.store import Store
from structurer.errors import StructurerError
from structurer.tags.history import HISTORY, TagHistory
from structurer.tags.partitions import LeafFinder
from structurer.tags.state import TagState
from structurer.tags.tag_file import TAGS, decode_tags, parse_tags
from structurer.tags.tree import Tag, Tree

_Read = TypeVar("_Read")
_PAGE = 1000


@dataclass(frozen=True)
class Corpus(Tabular):
    """One generation and one tree. It stays whole and unchanged whatever writers do afterwards."""

    folder: Folder
    generation: Path
    card: ModelCard
    store: Store
    chunks: ChunkTable
    tree: Tree
    _tag_file: bytes = field(repr=False)
    _history_file: bytes = field(repr=False)

    @classmethod
    def open(cls, path: str | Path) -> "Corpus":
        return cls.open_with(path, lambda corpus: None)[0]

    @classmethod
    def open_with(cls, path: str | Path, read: Callable[["Corpus"], _Read]) -> tuple["Corpus", _Read]:
        """The corpus, and what `read` takes from the same generation before a writer can delete it."""
        folder = Folder(Path(path))
        while True:
            generation = folder.generation()
            # A writer may swap the generation while it is being opened.
            try:
                corpus = cls._open(folder, generation)
                more = read(corpus)
            except StructurerError:
                if folder.generation() == generation:
                    raise
            else:
                if folder.generation() == generation:
                    return corpus, more

    @classmethod
    def _open(cls, folder: Folder, generation: Path) -> "Corpus":
        with damage_reported(generation):
            card, store, chunks = ModelCard.load(generation), Store(generation), ChunkTable.open(generation)
        tags, history, source = folder.read(TAGS, generation), folder.read(HISTORY, generation), folder.path / TAGS
        try:
            tree, _ = parse_tags(decode_tags(tags, source), card, str(source))
        except StructurerError as error:
            has_versions = TagHistory.read(history, folder.path / HISTORY).versions
            way_out = f"go back with: structurer tags undo {folder.path}" if has_versions else "build the corpus again."
            raise StructurerError(f"{error}\nCorrect the file, or {way_out}") from None
        return cls(folder, generation, card, store, chunks, tree, tags, history)

    @cached_property
    def version(self) -> str:
        """Changes whenever the documents or the tags do."""
        return blake2b(self.generation.name.encode() + self._tag_file, digest_size=8).hexdigest()

    def is_current(self) -> bool:
        """Whether the folder is still as this snapshot has it. Reads two small files."""
        return self.folder.current() == self.generation and self.folder.read(TAGS, self.generation) == self._tag_file

    def latest(self) -> "Corpus":
        """This snapshot while it is current, or else a new one."""
        return self if self.is_current() else Corpus.open(self.folder.path)

    def tag_state(self) -> TagState:
        """A copy to edit."""
        history = TagHistory.read(self._history_file, self.folder.path / HISTORY)
        return TagState.read(self.card, decode_tags(self._tag_file, self.folder.path / TAGS), history, self.folder.path)

    def __len__(self) -> int:
        return len(self.chunks.chunk_counts)

    def __repr__(self) -> str:
        return f"<Corpus {self.folder.path}: {len(self):,} documents, {len(self.tree.leaves)} leaf tags>"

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
        """(chunks, leaves)"""
        leaves, confidence = self.assignments(chunks)
        rest = (1 - confidence / 100) / max(len(self.tree.leaves) - 1, 1)
        return np.where(leaves[:, None] == np.arange(len(self.tree.leaves)), confidence[:, None] / 100, rest[:, None])

    def inside(self, tag: Tag, chunks: Ints | slice) -> Bools:
        leaves, wanted = self.assignments(chunks)[0], self.tree.leaf_numbers(tag)
        return (leaves >= wanted.start) & (leaves < wanted.stop)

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


def as_corpus(corpus: Corpus | str | Path) -> Corpus:
    return corpus if isinstance(corpus, Corpus) else Corpus.open(corpus)


def folder_of(corpus: Corpus | str | Path) -> Folder:
    return corpus.folder if isinstance(corpus, Corpus) else Folder(Path(corpus))


open_corpus = Corpus.open
