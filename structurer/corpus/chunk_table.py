"""A generation's chunks: as arrays of offsets and cluster numbers, and as objects with their tags' names."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from structurer.arrays import Floats, Ints, offsets_of, owners_of, take_groups
from structurer.tags.partitions import LeafFinder, Partitions
from structurer.tags.tree import Tree
from structurer.text.document import Document
from structurer.text.tokens import Tokens


@dataclass(frozen=True)
class ChunkTable:
    chunk_counts: Ints
    """For each document. The other arrays have a row for each chunk."""
    word_counts: Ints
    bounds: Ints
    """(chunks, 2): start and end in the document's text."""
    entropies: Floats
    clusters: Ints
    """(chunks, partitions), numbered from 1."""
    confidence: Ints
    """(chunks, partitions), in percent."""

    @classmethod
    def of(cls, tokens: Tokens, clusters: Ints, confidence: Ints) -> "ChunkTable":
        sizes = np.diff(tokens.chunk_offsets).astype(np.int32), np.diff(tokens.token_offsets).astype(np.int16)
        return cls(*sizes, tokens.bounds.astype(np.int32), tokens.entropies(), clusters, confidence)

    @classmethod
    def open(cls, generation: Path) -> "ChunkTable":
        """Mapped into memory, so opening costs the same at any size."""
        return cls(*(np.asarray(np.load(generation / f"{f.name}.npy", mmap_mode="r")) for f in fields(cls)))

    @classmethod
    def save(cls, parts: Sequence["ChunkTable"], generation: Path) -> None:
        for field in fields(cls):
            np.save(
                generation / f"{field.name}.npy",
                np.concatenate([getattr(part, field.name) for part in parts]),
            )

    @classmethod
    def joined(cls, parts: Sequence["ChunkTable"]) -> "ChunkTable":
        """A copy in memory, which holds no file open."""
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.word_counts)

    @cached_property
    def chunk_offsets(self) -> Ints:
        """Document d has the chunks `chunk_offsets[d]:chunk_offsets[d + 1]`."""
        return offsets_of(self.chunk_counts)

    @cached_property
    def document_of_chunk(self) -> Ints:
        return owners_of(self.chunk_offsets, np.int32)

    @cached_property
    def relative_lengths(self) -> Floats:
        """Each document's number of words, over the mean."""
        lengths = np.zeros(len(self.chunk_counts), dtype=np.int64)
        filled = self.chunk_counts > 0
        lengths[filled] = np.add.reduceat(self.word_counts, self.chunk_offsets[:-1][filled], dtype=np.int64)
        return lengths / (lengths.mean() if lengths.any() else 1)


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


def tagged_documents(
    documents: Iterable[Document], numbers: Ints, table: ChunkTable, tree: Tree, partitions: Partitions
) -> Iterator[TaggedDocument]:
    """The documents, which have these numbers in the table, with their chunks."""
    paths = [tree.paths[leaf.id] for leaf in tree.leaves]
    offsets, rows = take_groups(table.chunk_offsets, numbers)
    leaves, confidence = LeafFinder(tree, partitions).assign(table.clusters, table.confidence, rows)
    columns = (
        *table.bounds[rows].T.tolist(),
        [paths[leaf] for leaf in leaves.tolist()],
        (confidence / 100).tolist(),
        table.entropies[rows].astype(np.float64).round(2).tolist(),
        table.clusters[rows, : len(partitions.rungs)].tolist(),
    )
    chunks = list(map(Chunk._make, zip(*columns, strict=True)))
    for place, document in enumerate(documents):
        yield TaggedDocument(document, chunks[offsets[place] : offsets[place + 1]])
