"""A generation's chunks: as arrays of offsets and cluster numbers, and as objects with their tags' names."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields, replace
from functools import cached_property, reduce
from itertools import pairwise
from operator import add
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from structurer.arrays import Bools, Floats, Ints, offsets_of, owners_of, take_groups
from structurer.tags.partitions import HEADINGS, LeafFinder, Partitions
from structurer.tags.tree import Tree
from structurer.text.document import Document
from structurer.text.tokens import Tokens

_BY_DOCUMENT = ("chunk_counts", "text_lengths")


@dataclass(frozen=True)
class ChunkTable:
    chunk_counts: Ints
    """For each document."""
    text_lengths: Ints
    """For each document, in characters. The other arrays have a row for each chunk."""
    word_counts: Ints
    bounds: Ints
    """(chunks, 2): start and end in the document's text."""
    entropies: Floats
    is_heading: Bools
    clusters: Ints
    """(chunks, partitions), numbered from 1."""
    confidence: Ints
    """(chunks, partitions), in percent."""
    runners_up: Ints
    """(chunks, partitions, 2): the next likeliest clusters, or 0. All of them would outweigh the text."""
    runner_confidence: Ints
    """(chunks, partitions, 2), in percent."""

    @classmethod
    def of(cls, tokens: Tokens, clusters: Ints, confidence: Ints) -> "ChunkTable":
        """`clusters` and `confidence` are as `Model.rank` gives them."""
        return cls(
            chunk_counts=np.diff(tokens.chunk_offsets).astype(np.int32),
            text_lengths=np.fromiter(map(len, tokens.texts), np.int32),
            word_counts=np.diff(tokens.token_offsets).astype(np.int16),
            bounds=tokens.bounds.astype(np.int32),
            entropies=tokens.entropies(),
            is_heading=tokens.is_heading,
            clusters=clusters[:, :, 0],
            confidence=confidence[:, :, 0],
            runners_up=clusters[:, :, 1:],
            runner_confidence=confidence[:, :, 1:],
        )

    @classmethod
    def open(cls, generation: Path) -> "ChunkTable":
        return cls(*(load_mapped(generation / f"{field.name}.npy") for field in fields(cls)))

    @classmethod
    def joined(cls, parts: Sequence["ChunkTable"]) -> "ChunkTable":
        """A copy in memory, which holds no file open."""
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def save(self, generation: Path) -> None:
        with writing_chunks(generation) as append:
            append(self)

    def of_documents(self, numbers: Ints) -> "ChunkTable":
        """A copy in memory of these documents' rows, in this order."""
        rows = take_groups(self.chunk_offsets, numbers)[1]
        chosen = {name: numbers if name in _BY_DOCUMENT else rows for name in self.arrays()}
        return ChunkTable(**{name: array.take(chosen[name], axis=0) for name, array in self.arrays().items()})

    def with_partition(self, clusters: Ints, confidence: Ints) -> "ChunkTable":
        """With one more column, given as that column of `Model.rank`: (chunks, 3) twice."""
        return replace(
            self,
            clusters=np.hstack([self.clusters, clusters[:, :1]]),
            confidence=np.hstack([self.confidence, confidence[:, :1]]),
            runners_up=np.hstack([self.runners_up, clusters[:, None, 1:]]),
            runner_confidence=np.hstack([self.runner_confidence, confidence[:, None, 1:]]),
        )

    def bounds_by_document(self) -> list[list[list[int]]]:
        bounds = self.bounds.tolist()
        return [bounds[first:last] for first, last in pairwise(self.chunk_offsets.tolist())]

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

    def leaf_probabilities(self, rows: Ints, tree: Tree, partitions: Partitions) -> Floats:
        """(rows, leaves), each row adding up to 1."""
        base, *later = partitions.used_by(tree)
        columns = list(partitions.sizes)
        # These are (clusters, rows), since sums along a short last axis are slow.
        by_cluster = {base: _with_rest(self._listed(rows, columns.index(base), partitions.sizes[base]))}
        for partition in later:
            shares = self._listed(rows, columns.index(partition), partitions.sizes[partition])
            if partition == HEADINGS:
                # A known heading leaves nothing to the model's guess.
                for earlier in by_cluster.values():
                    earlier[:, shares.any(axis=0)] = 0
                by_cluster[partition] = np.sign(shares)
            else:
                divided = sum(by_cluster[outer][number - 1] for outer, number in partitions.splits[partition])
                # A chunk outside the divided tag has no listed part, and so gets equal ones.
                by_cluster[partition] = divided * _normalised(shares + 1e-4)
        by_leaf = [
            reduce(add, [by_cluster[name][number - 1] for name, number in leaf.clusters]) for leaf in tree.leaves
        ]
        return _normalised(np.array(by_leaf) + 1e-9).T

    def _listed(self, rows: Ints, column: int, size: int) -> Floats:
        """(clusters, rows): the stored probabilities of one partition, and 0 for the others."""
        shares, places = np.zeros((size + 1, len(rows)), dtype=np.float32), np.arange(len(rows))
        runners_up, percents = (ranks.take(rows, 0)[:, column].T for ranks in (self.runners_up, self.runner_confidence))
        shares[runners_up, places] = percents / 100
        # Rounding must not make a chunk's own cluster tie with another.
        shares[self.clusters[:, column][rows], places] = self.confidence[:, column][rows] / 100 + 1e-4
        return shares[1:]


def _with_rest(shares: Floats) -> Floats:
    """What the listed clusters leave is shared evenly among the others, which stay below them."""
    is_unlisted = (shares == 0).astype(np.float32)
    each = np.maximum(1 - shares.sum(axis=0), 0) / np.maximum(is_unlisted.sum(axis=0), 1)
    whole: Floats = shares + is_unlisted * np.minimum(each, 0.99 * (shares + is_unlisted).min(axis=0))
    return whole


def _normalised(weights: Floats) -> Floats:
    shares: Floats = weights / weights.sum(axis=0)
    return shares


def load_mapped(path: Path) -> NDArray[Any]:
    """An array that is mapped into memory, so opening costs the same at any size."""
    return np.asarray(np.load(path, mmap_mode="r"))


@contextmanager
def writing_chunks(generation: Path) -> Iterator[Callable[[ChunkTable], None]]:
    """Yields a function that appends a table to the generation's files. Call it at least once."""
    headers: dict[str, dict[str, Any]] = {}

    def append(table: ChunkTable) -> None:
        for name, array in table.arrays().items():
            if name not in headers:
                shape = (0, *array.shape[1:])
                headers[name] = {"descr": npy.dtype_to_descr(array.dtype), "fortran_order": False, "shape": shape}
                npy.write_array_header_1_0(files[name], headers[name])
            headers[name]["shape"] = (headers[name]["shape"][0] + len(array), *array.shape[1:])
            files[name].write(array.tobytes())

    with ExitStack() as stack:
        files: dict[str, BinaryIO] = {
            field.name: stack.enter_context((generation / f"{field.name}.npy").open("wb"))
            for field in fields(ChunkTable)
        }
        yield append
        # The format leaves room in the header for the first axis to grow.
        for name, file in files.items():
            file.seek(0)
            npy.write_array_header_1_0(file, headers[name])


class Chunk(NamedTuple):
    start: int
    end: int
    path: tuple[str, ...]
    """Tag names, from a root down to the leaf."""
    confidence: float
    entropy: float
    clusters: list[int]
    """At P2 … PK."""
    is_heading: bool = False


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
        table.is_heading[rows].tolist(),
    )
    chunks = list(map(Chunk._make, zip(*columns, strict=True)))
    for place, document in enumerate(documents):
        yield TaggedDocument(document, chunks[offsets[place] : offsets[place + 1]])
