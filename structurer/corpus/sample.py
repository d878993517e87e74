"""Part of a corpus, tokenised again: enough to say what its tags hold, or to split one."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from structurer.arrays import Bools, Ints, take_groups
from structurer.corpus.chunk_table import ChunkTable
from structurer.corpus.store import Store
from structurer.text.tokens import Tokens, tokenise_chunks

FITTED_CHUNKS = 80_000


class Sample(NamedTuple):
    numbers: Ints
    rows: Ints
    """Of its chunks, in the chunk table."""
    tokens: Tokens


def first_documents(store: Store, table: ChunkTable, numbers: Ints, chunk_count: int) -> Sample:
    """The first of these documents that hold so many chunks between them."""
    numbers = numbers[: np.searchsorted(np.cumsum(table.chunk_counts[numbers]), chunk_count) + 1]
    offsets, rows = take_groups(table.chunk_offsets, numbers)
    bounds = table.bounds[rows].tolist()
    by_document = [bounds[first:last] for first, last in pairwise(offsets.tolist())]
    return Sample(numbers, rows, tokenise_chunks(list(store.texts(numbers)), by_document))


def holders_of(store: Store, table: ChunkTable, members: Bools) -> Ints:
    """The documents that hold any of the member chunks, by hash."""
    by_hash = store.numbers_by_hash()
    return by_hash[np.isin(by_hash, table.document_of_chunk[members])]
