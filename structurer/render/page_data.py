"""The JSON that the scripts in static/ draw from, and where those scripts are."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from xstatic.pkg import d3

from structurer.corpus.columns import column_text
from structurer.corpus.corpus import Corpus, TaggedDocument
from structurer.render.palette import PALETTE, colour_of

SHARED_FILES = Path(__file__).with_name("static")
D3_FILE = Path(d3.BASE_DIR) / "d3.js"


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
class TaggedChunk:
    start: int
    end: int
    path: str
    p: float


@dataclass(frozen=True)
class Reading:
    id: str
    text: str
    columns: dict[str, str]
    chunks: list[TaggedChunk]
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
    chunks = [TaggedChunk(chunk.start, chunk.end, "/".join(chunk.path), chunk.confidence) for chunk in tagged.chunks]
    return Reading(document.id, document.text, columns, chunks, [])
