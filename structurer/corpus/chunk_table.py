"""A generation's chunks as arrays: offsets and cluster numbers, and no tag names."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np

from structurer.arrays import Floats, Ints, offsets_of, owners_of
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
        sizes = np.diff(tokens.documents).astype(np.int32), np.diff(tokens.chunks).astype(np.int16)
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
    def documents(self) -> Ints:
        """Document d has the chunks `documents[d]:documents[d + 1]`."""
        return offsets_of(self.chunk_counts)

    @cached_property
    def document_of_chunk(self) -> Ints:
        return owners_of(self.documents, np.int32)

    @cached_property
    def relative_lengths(self) -> Floats:
        """Each document's number of words, over the mean."""
        lengths = np.zeros(len(self.chunk_counts), dtype=np.int64)
        filled = self.chunk_counts > 0
        lengths[filled] = np.add.reduceat(self.word_counts, self.documents[:-1][filled], dtype=np.int64)
        return lengths / (lengths.mean() if lengths.any() else 1)
