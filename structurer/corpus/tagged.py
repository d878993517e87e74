"""Documents with their chunks and tags."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from structurer.arrays import Ints, take_groups
from structurer.corpus.chunk_table import ChunkTable
from structurer.corpus.model_card import ModelCard
from structurer.induction.leaves import LeafFinder
from structurer.induction.tree import Tree
from structurer.text.document import Document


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
    documents: Iterable[Document], numbers: Ints, table: ChunkTable, tree: Tree, card: ModelCard
) -> Iterator[TaggedDocument]:
    """The documents, which have these numbers in the table, with their chunks."""
    paths = [tree.paths[leaf.id] for leaf in tree.leaves]
    offsets, rows = take_groups(table.documents, numbers)
    leaves, confidence = LeafFinder(tree, card.partitions).assign(table.clusters, table.confidence, rows)
    columns = (
        *table.bounds[rows].T.tolist(),
        [paths[leaf] for leaf in leaves.tolist()],
        (confidence / 100).tolist(),
        table.entropies[rows].astype(np.float64).round(2).tolist(),
        table.clusters[rows, : len(card.summary.rungs)].tolist(),
    )
    chunks = list(map(Chunk._make, zip(*columns, strict=True)))
    for place, document in enumerate(documents):
        yield TaggedDocument(document, chunks[offsets[place] : offsets[place + 1]])
