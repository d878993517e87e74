"""An open corpus folder."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from structurer.arrays import Bools, Ints, take_groups
from structurer.corpus.chunk_table import ChunkTable
from structurer.corpus.folder import TAGS, Folder
from structurer.corpus.model_card import ModelCard
from structurer.corpus.store import Store
from structurer.corpus.tag_file import parse_tags
from structurer.errors import StructurerError
from structurer.induction.tree import Tag, Tree
from structurer.text.document import Document

_PAGE = 1000


class Chunk(NamedTuple):
    start: int
    end: int
    path: tuple[str, ...]
    """Tag names, from a root down to the leaf."""
    confidence: float
    entropy: float
    clusters: list[int]
    """At P2 … PK."""


class TaggedDocument(NamedTuple):
    document: Document
    chunks: list[Chunk]


@dataclass(frozen=True)
class Corpus:
    """One generation and one tree. It stays whole and unchanged whatever writers do afterwards."""

    folder: Folder
    generation: Path
    card: ModelCard
    store: Store
    chunks: ChunkTable
    tree: Tree

    @classmethod
    def open(cls, path: str | Path) -> "Corpus":
        folder = Folder(Path(path))
        while True:
            generation = folder.generation()
            try:
                return cls._open(folder, generation)
            except StructurerError:
                # A writer may have swapped the generation while it was being opened.
                if folder.generation() == generation:
                    raise

    @classmethod
    def _open(cls, folder: Folder, generation: Path) -> "Corpus":
        try:
            card, store, chunks = ModelCard.load(generation), Store(generation), ChunkTable.open(generation)
            tags = folder.read_tags(generation).decode("utf-8-sig", "replace")
        except (OSError, ValueError, LookupError, TypeError, EOFError, sqlite3.Error) as error:
            raise StructurerError(f"{folder.path} cannot be opened ({error}). Build it again.") from error
        return cls(folder, generation, card, store, chunks, parse_tags(tags, card, str(folder.path / TAGS)))

    def __len__(self) -> int:
        return len(self.chunks.chunk_counts)

    def __repr__(self) -> str:
        return f"<Corpus {self.folder.path}: {len(self):,} documents, {len(self.tree.leaves)} leaf tags>"

    def find_tag(self, name: str) -> Tag:
        """The tag with this name or path."""
        return self.tree.find(name)

    def tag_by_id(self, tag_id: int) -> Tag | None:
        return next((tag for tag in self.tree.tags if tag.id == tag_id), None)

    def ladder(self) -> list[Ints]:
        """For P2 … PK, each chunk's cluster, from 0."""
        return [self.chunks.clusters[:, column] - 1 for column in range(len(self.card.summary.rungs))]

    def assignments(self, chunks: Ints | slice) -> tuple[Ints, Ints]:
        """The leaf number of each of these chunks, and its confidence in percent."""
        leaves = np.zeros(len(self.chunks.word_counts[chunks]), dtype=np.int16)
        confidence = np.zeros(len(leaves), dtype=np.uint8)
        for column, leaf_of_cluster in self._leaf_tables:
            found = leaf_of_cluster[self.chunks.clusters[chunks, column]]
            np.copyto(leaves, found, where=found >= 0)
            np.copyto(confidence, self.chunks.confidence[chunks, column], where=found >= 0)
        return leaves, confidence

    @cached_property
    def leaves(self) -> Ints:
        """The leaf number of every chunk."""
        return self.assignments(slice(None))[0]

    def inside(self, tag: Tag, chunks: Ints | slice) -> Bools:
        leaves, wanted = self.assignments(chunks)[0], self.tree.leaf_numbers(tag)
        return (leaves >= wanted.start) & (leaves < wanted.stop)

    def tagged(self, numbers: Ints | None = None) -> Iterator[TaggedDocument]:
        """The chosen documents in the order given, or all in input order."""
        numbers = np.arange(len(self)) if numbers is None else numbers
        paths = [self.tree.paths[leaf.id] for leaf in self.tree.leaves]
        for start in range(0, len(numbers), _PAGE):
            page = numbers[start : start + _PAGE]
            offsets, rows = take_groups(self.chunks.documents, page)
            leaves, confidence = self.assignments(rows)
            columns = (
                *self.chunks.bounds[rows].T.tolist(),
                [paths[leaf] for leaf in leaves.tolist()],
                (confidence / 100).tolist(),
                self.chunks.entropies[rows].astype(np.float64).round(2).tolist(),
                self.chunks.clusters[rows, : len(self.card.summary.rungs)].tolist(),
            )
            chunks = list(map(Chunk._make, zip(*columns, strict=True)))
            for place, document in enumerate(self.store.documents(page)):
                yield TaggedDocument(document, chunks[offsets[place] : offsets[place + 1]])

    @cached_property
    def _leaf_tables(self) -> list[tuple[int, Ints]]:
        """For each column of clusters that the tree uses, the leaf of each cluster, or -1."""
        tables: dict[str, Ints] = {}
        for number, leaf in enumerate(self.tree.leaves):
            for partition, cluster in leaf.clusters:
                unused = np.full(self.card.partitions[partition] + 1, -1, dtype=np.int16)
                tables.setdefault(partition, unused)[cluster] = number
        return [(column, tables[name]) for column, name in enumerate(self.card.partitions) if name in tables]


open_corpus = Corpus.open
