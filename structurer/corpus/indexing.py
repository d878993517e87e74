"""Filling a generation: documents into the store, then through a model into the index and the chunk table."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from structurer.arrays import Ints
from structurer.corpus.chunk_table import ChunkTable
from structurer.corpus.drift import Tally
from structurer.corpus.store import Store, writing_store
from structurer.errors import StructurerError
from structurer.induction.model import Model
from structurer.readers.inputs import documents_from_rows
from structurer.readers.records import json_value, storable
from structurer.reporting import Reporter
from structurer.text.document import Document
from structurer.text.tokens import Tokens, tokenise

Texts = Iterable[Document] | Iterable[Mapping[str, Any] | str | None]
"""Documents, strings or dicts; a pandas or polars column or data frame will do."""
_BATCH_CHARACTERS = 8_000_000
_BATCH_DOCUMENTS = 20_000
_UNKNOWN_WORDS_A_BATCH = 200


class Tagging:
    """Tags batches of documents with a model, and keeps the sums."""

    def __init__(self, model: Model) -> None:
        self.model, self.tally = model, Tally()
        self.unknown: Counter[str] = Counter()
        """The commonest words that the model lacks."""
        self.used = np.zeros(len(model.vocabulary.words), dtype=np.bool_)
        """Which of the model's words have been met."""
        self._ready: ChunkTable | None = None
        self._taken = 0

    def tokenise(self, batch: list[Document]) -> Tokens:
        return tokenise([document.body for document in batch], self.model.summary.chunker)

    def reuse(self, table: ChunkTable) -> None:
        """Take the tags of the next chunks from a table that this very model made."""
        self._ready, self._taken = table, 0

    def _assign(self, tokens: Tokens) -> tuple[Ints, Ints]:
        if self._ready is not None:
            rows = slice(self._taken, self._taken + len(tokens.bounds))
            self._taken = rows.stop
            if np.array_equal(self._ready.bounds[rows], tokens.bounds):
                return self._ready.clusters[rows], self._ready.confidence[rows]
            self._ready = None  # Another release cut these texts differently.
        return self.model.assign(tokens)

    def tag(self, tokens: Tokens) -> ChunkTable:
        table = ChunkTable.of(tokens, *self._assign(tokens))
        for column, partition in enumerate(self.model.taggers):
            self.tally.count(partition, table.clusters[:, column], table.confidence[:, column])
        numbers = self.model.vocabulary.word_numbers(tokens)
        self.used[numbers[numbers >= 0]] = True
        unknown = np.bincount(tokens.word_ids[numbers < 0])
        commonest = np.argsort(-unknown, kind="stable")[: min(_UNKNOWN_WORDS_A_BATCH, np.count_nonzero(unknown))]
        self.unknown.update({tokens.words[word]: int(unknown[word]) for word in commonest})
        self.tally.documents += len(table.chunk_counts)
        self.tally.words += len(numbers)
        self.tally.unknown_words += int(unknown.sum())
        return table

    def index(self, store: Store, generation: Path, reporter: Reporter, earlier: ChunkTable | None = None) -> None:
        """Tag the documents of `store`, and index them in the generation after the `earlier` chunks."""
        parts = [] if earlier is None else [earlier]
        with writing_store(generation) as writer, reporter.stage("Tagging and indexing", store.count) as advance:
            # An empty batch gives an empty corpus its arrays.
            for batch in batches(store.documents()) if store.count else [[]]:
                tokens = self.tokenise(batch)
                writer.index_chunks(sum(map(len, parts)), tokens)
                parts.append(self.tag(tokens))
                advance(len(batch))
        ChunkTable.save(parts, generation)

    def skim(self, documents: Iterable[Document]) -> "Tagging":
        """Only keep the sums."""
        for batch in batches(documents):
            self.tag(self.tokenise(batch))
        return self


def as_documents(texts: Texts, reporter: Reporter) -> Iterator[Document]:
    rows: Any = texts
    if hasattr(rows, "columns"):
        rows = rows.iter_rows(named=True) if hasattr(rows, "iter_rows") else rows.to_dict("records")
    if isinstance(rows, str | bytes | Path | Mapping):
        raise StructurerError("Give a list of texts, dicts or Documents. To read a file, give read_documents([path]).")
    rows = iter(rows)
    first = list(islice(rows, 1))
    if not first or isinstance(first[0], Document):
        return map(_checked, chain(first, rows))
    return documents_from_rows(chain(first, rows), note=reporter.note)


def _checked(document: Any) -> Document:
    if not isinstance(document, Document) or not isinstance(document.text, str):
        raise StructurerError(f"Expected a Document whose text is a string, not {document!r:.80}.")
    id_ = str(document.id)
    if not id_.isprintable() and id_ != storable(id_):
        raise StructurerError(f"The id {id_!r:.80} holds a line break, a NUL or half a surrogate pair.")
    return replace(document, id=id_, columns=json_value(document.columns))


def store_input(documents: Iterable[Document], directory: Path, reporter: Reporter) -> Store:
    """Write what a user gave to a new store."""
    count = empty = 0
    with writing_store(directory) as writer, reporter.stage("Reading") as advance:
        for batch in batches(documents):
            writer.add_documents(count, batch)
            count += len(batch)
            empty += sum(not document.text.strip() for document in batch)
            advance(len(batch))
    if not count:
        raise StructurerError("The input holds no documents.")
    if empty:
        reporter.note(f"{empty:,} of {count:,} documents have no text. They are kept, empty.")
    return Store(directory)


def batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch, characters = [], 0
    for document in documents:
        batch.append(document)
        characters += len(document.text)
        if characters >= _BATCH_CHARACTERS or len(batch) >= _BATCH_DOCUMENTS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
