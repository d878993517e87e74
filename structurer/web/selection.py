"""What a query selects, in chunks and documents: to count by tag, to draw, and to compare with another query."""

from dataclasses import dataclass

import numpy as np

from structurer.api.search import SearchResult
from structurer.arrays import Ints, distinct, take_groups
from structurer.corpus.corpus import Corpus
from structurer.query.results import NO_DOCUMENT
from structurer.query.xpath.nodes import SLOT_BITS, NodeTable


@dataclass(frozen=True)
class Selection:
    documents: Ints
    """Their numbers, ascending, as are the rows of `chunks`."""
    chunks: Ints

    @classmethod
    def of_search(cls, result: SearchResult) -> "Selection":
        return cls(np.sort(result.matches.numbers), distinct(np.sort(result.matches.chunks)))

    @classmethod
    def of_nodes(cls, table: NodeTable, keys: Ints) -> "Selection":
        """A node stands for the chunks that it covers or stands in, and an attribute for its element."""
        count, numbers = len(table.corpus.chunks), table.documents(keys)
        opened, closed = (np.bincount(edges, minlength=count + 1) for edges in table.chunks(keys >> SLOT_BITS))
        chunks = np.flatnonzero(np.cumsum(opened - closed))
        owners = distinct(table.corpus.chunks.document_of_chunk[chunks])
        return cls(np.union1d(owners, numbers[numbers != NO_DOCUMENT]), chunks)

    def within(self, corpus: Corpus, numbers: Ints) -> "Selection":
        """Numbered by their places among these documents and their chunks."""
        rows = take_groups(corpus.chunks.chunk_offsets, numbers)[1]
        return Selection(_places(numbers, self.documents), _places(rows, self.chunks))


def _places(ascending: Ints, wanted: Ints) -> Ints:
    """Where the wanted values stand, for those that do."""
    return np.flatnonzero(np.isin(ascending, wanted, kind="table"))
