"""A corpus as its pictures need it: a sample that fits a treemap, and the flow of chunks along the ladder."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from structurer.arrays import Floats, Ints, count_pairs, take_groups
from structurer.corpus.corpus import Corpus, TaggedDocument
from structurer.corpus.rows import column_text
from structurer.errors import StructurerError, did_you_mean
from structurer.induction.flow import cluster_stabilities, flow_graph
from structurer.render.markup import PALETTE, RAMP, colour_of
from structurer.render.tiling import treemap_rows

MAPPED_CHUNKS = 60_000
"""Past this, a chunk would get too few pixels to see."""
_VALUE_CHARACTERS = 80
_LEAST_SIZES = {"words": 1, "entropy": 5, "equal": 1}
"""No chunk may vanish from the treemap."""
SHARED_FILES = Path(__file__).with_name("static")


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


def chunk_map(corpus: Corpus, numbers: Ints) -> dict[str, Any]:
    """What gives each chunk of these documents its place, size and colour. Entropy is in hundredths."""
    table, (offsets, rows) = corpus.chunks, take_groups(corpus.chunks.chunk_offsets, numbers)
    leaves, confidence = corpus.assignments(rows)
    words, entropy = table.word_counts[rows], np.rint(table.entropies[rows].astype(np.float64) * 100).astype(np.int64)
    sizes = {"words": words, "entropy": entropy, "equal": np.ones_like(words)}
    measures = {name: np.maximum(sizes[name], least) for name, least in _LEAST_SIZES.items()}
    owners = np.repeat(np.arange(len(numbers)), np.diff(offsets))
    return {
        "ids": corpus.store.ids(numbers),
        "first_chunks": offsets.tolist(),
        "leaves": leaves.tolist(),
        "words": words.tolist(),
        "entropy": entropy.tolist(),
        "confidence": confidence.tolist(),
        "rungs": [rung[rows].tolist() for rung in corpus.ladder()],
        "least": _LEAST_SIZES,
        "rows": treemap_rows(corpus.tree, owners, leaves, measures),
    }


def column_values(corpus: Corpus, numbers: Ints, column: str) -> list[str]:
    """For each of these documents, cut short."""
    if column not in corpus.store.columns:
        raise StructurerError(f"There is no column '{column}'.{did_you_mean(column, corpus.store.columns)}")
    return [column_text(value)[:_VALUE_CHARACTERS] for value in corpus.store.column(column, numbers)]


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
    ramp: list[str]


@dataclass(frozen=True)
class ShownChunk:
    start: int
    end: int
    path: str
    p: float
    heading: bool


@dataclass(frozen=True)
class ShownBlock:
    start: int
    end: int
    kind: str
    level: int


@dataclass(frozen=True)
class Reading:
    id: str
    text: str
    columns: dict[str, str]
    chunks: list[ShownChunk]
    highlights: list[tuple[int, int]]
    blocks: list[ShownBlock]


def outline(corpus: Corpus) -> Outline:
    tree, tags = corpus.tree, []
    sizes = np.bincount(corpus.leaves, minlength=len(tree.leaves))
    for tag in tree.tags:
        leaves, depth = [*tree.leaf_numbers(tag)], len(tree.paths[tag.id]) - 1
        colour = None if tag.children else colour_of(leaves[0])
        tags.append(TagEntry(tag.id, tag.name, tree.path(tag), depth, leaves, colour, int(sizes[leaves].sum())))
    name = corpus.folder.path.resolve().name
    return Outline(name, corpus.version, len(corpus), len(corpus.chunks), corpus.store.columns, tags, PALETTE, RAMP)


def reading(tagged: TaggedDocument) -> Reading:
    document = tagged.document
    columns = {name: column_text(value) for name, value in document.columns.items()}
    chunks = [ShownChunk(c.start, c.end, "/".join(c.path), c.confidence, c.is_heading) for c in tagged.chunks]
    return Reading(document.id, document.text, columns, chunks, [], [ShownBlock(*block) for block in document.blocks])
