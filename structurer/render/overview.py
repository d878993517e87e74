"""A corpus as its pictures need it: a sample that fits a treemap, and the flow of chunks along the ladder."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
from xstatic.pkg import d3

from structurer.arrays import Floats, Ints, count_pairs
from structurer.corpus.corpus import Corpus, TaggedDocument
from structurer.corpus.rows import column_text
from structurer.corpus.store import Store
from structurer.errors import StructurerError, did_you_mean
from structurer.induction.flow import cluster_stabilities, flow_graph
from structurer.render.markup import PALETTE, colour_of
from structurer.text.document import Document

MAPPED_CHUNKS = 60_000
"""Past this, a chunk would get too few pixels to see."""
_VALUE_CHARACTERS = 80
SHARED_FILES = Path(__file__).with_name("static")
D3_FILE = Path(d3.BASE_DIR) / "d3.js"


def mapped_documents(corpus: Corpus, chunks: int = MAPPED_CHUNKS) -> Ints:
    """All the documents if they fit, or else the first by hash that do, and at least one. In input order."""
    if len(corpus.chunks) <= chunks:
        return np.arange(len(corpus))
    numbers = corpus.store.numbers_by_hash()
    # One huge document must not crowd out the rest.
    sizes = corpus.chunks.chunk_counts[numbers]
    numbers = numbers[sizes <= max(chunks, sizes[sizes > 0].min())]
    fitting = np.searchsorted(np.cumsum(corpus.chunks.chunk_counts[numbers]), chunks, side="right")
    return np.sort(numbers[: max(fitting, 1)])


class _PartOfStore:
    """The documents of a store, numbered again. It has no index."""

    def __init__(self, store: Store, numbers: Ints) -> None:
        self._store, self._numbers, self.columns = store, numbers, store.columns

    def ids(self, numbers: Ints) -> list[str]:
        return self._store.ids(self._numbers[numbers])

    def documents(self, numbers: Ints | None = None) -> Iterator[Document]:
        return self._store.documents(self._numbers if numbers is None else self._numbers[numbers])


def part_of(corpus: Corpus, numbers: Ints) -> Corpus:
    """These documents, ascending, as a corpus that can be read and queried by XPath, but not by keyword."""
    if len(numbers) == len(corpus):
        return corpus
    table = corpus.chunks.of_documents(numbers)
    return replace(corpus, store=cast(Store, _PartOfStore(corpus.store, numbers)), chunks=table)


def chunk_map(part: Corpus) -> dict[str, Any]:
    """What can give a chunk its place, size and colour, as one list each. Entropy is in hundredths."""
    table = part.chunks
    leaves, confidence = part.assignments(slice(None))
    return {
        "ids": part.store.ids(np.arange(len(part))),
        "first_chunks": table.chunk_offsets.tolist(),
        "leaves": leaves.tolist(),
        "words": table.word_counts.tolist(),
        "entropy": np.rint(table.entropies.astype(np.float64) * 100).astype(np.int64).tolist(),
        "confidence": confidence.tolist(),
        "rungs": [rung.tolist() for rung in part.ladder()],
    }


def column_values(part: Corpus, column: str) -> list[str]:
    """For each document, cut short."""
    if column not in part.store.columns:
        raise StructurerError(f"There is no column '{column}'.{did_you_mean(column, part.store.columns)}")
    return [column_text(document.columns.get(column))[:_VALUE_CHARACTERS] for document in part.store.documents()]


@dataclass(frozen=True)
class FlowNode:
    number: int
    """From 1."""
    chunks: int
    stability: float
    """The share of its chunks that its largest incoming edge carries."""
    leaves: list[int]
    """How many of its chunks each leaf tag has."""


@dataclass(frozen=True)
class FlowEdge:
    source: int
    """A cluster of the rung before."""
    target: int
    chunks: int


@dataclass(frozen=True)
class FlowColumn:
    name: str
    nodes: list[FlowNode]
    edges: list[FlowEdge]
    """Those that come in, the largest first."""


@dataclass(frozen=True)
class Flow:
    rungs: list[FlowColumn]
    """P1 … PK"""
    cut: str | None
    """The rung that the tags come from, if they come from one."""
    leaves: list[str]


def flow(corpus: Corpus) -> Flow:
    """Counted over every chunk."""
    ladder, names = corpus.ladder(), [leaf.name for leaf in corpus.tree.leaves]

    def rung(edges: Floats, clusters: Ints) -> FlowColumn:
        size = edges.shape[1]
        held = count_pairs(clusters, corpus.leaves, (size, len(names))).astype(np.int64).tolist()
        stabilities = cluster_stabilities(edges).tolist()
        nodes = [FlowNode(n + 1, sum(held[n]), round(stabilities[n], 4), held[n]) for n in range(size)]
        found = [FlowEdge(a + 1, b + 1, int(edges[a, b])) for a, b in np.argwhere(edges).tolist()]
        return FlowColumn(f"P{size}", nodes, sorted(found, key=lambda edge: -edge.chunks))

    top = replace(rung(np.full((1, 1), float(len(corpus.chunks))), np.zeros_like(corpus.leaves)), edges=[])
    rungs = [top, *map(rung, flow_graph(ladder), ladder)]
    cut = corpus.card.partitions.cut_of(corpus.tree)
    return Flow(rungs, None if cut is None else f"P{cut}", names)


@dataclass(frozen=True)
class TagEntry:
    id: int
    name: str
    path: str
    depth: int
    leaves: list[int]
    """The places, among the tree's leaves, of those under it."""
    colour: str | None
    """None for a parent."""
    chunks: int


@dataclass(frozen=True)
class Outline:
    name: str
    version: str
    documents: int
    chunks: int
    columns: list[str]
    tags: list[TagEntry]
    """Parents first."""
    palette: list[str]


@dataclass(frozen=True)
class ShownChunk:
    start: int
    end: int
    path: str
    p: float


@dataclass(frozen=True)
class Reading:
    id: str
    text: str
    columns: dict[str, str]
    chunks: list[ShownChunk]
    highlights: list[tuple[int, int]]


def outline(corpus: Corpus) -> Outline:
    tree, tags = corpus.tree, []
    sizes = np.bincount(corpus.leaves, minlength=len(tree.leaves))
    for tag in tree.tags:
        leaves, depth = [*tree.leaf_numbers(tag)], len(tree.paths[tag.id]) - 1
        colour = None if tag.children else colour_of(leaves[0])
        tags.append(TagEntry(tag.id, tag.name, tree.path(tag), depth, leaves, colour, int(sizes[leaves].sum())))
    name = corpus.folder.path.resolve().name
    return Outline(name, corpus.version, len(corpus), len(corpus.chunks), corpus.store.columns, tags, PALETTE)


def reading(tagged: TaggedDocument) -> Reading:
    document = tagged.document
    columns = {name: column_text(value) for name, value in document.columns.items()}
    chunks = [ShownChunk(chunk.start, chunk.end, "/".join(chunk.path), chunk.confidence) for chunk in tagged.chunks]
    return Reading(document.id, document.text, columns, chunks, [])
