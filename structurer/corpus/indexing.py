"""Filling a generation: documents into the store, then through a model into the chunk table and the index.

Each text is cut and tokenised once, in a worker. Adding and removing only merge generations, and tag nothing again.
"""

import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from structurer.arrays import Bools, Ints, in_batches, offsets_of, ranges
from structurer.corpus.chunk_table import ChunkTable, writing_chunks
from structurer.corpus.columns import Columns, merge_columns, writing_columns
from structurer.corpus.drift import Tally
from structurer.corpus.fitted import count_holders
from structurer.corpus.folder import FIRST_COPIES
from structurer.corpus.index import Index, Segment
from structurer.corpus.index_merge import KeptSegment, merge_indexes, writing_index
from structurer.corpus.store import STORE_FILE, Arrival, Store, writing_store
from structurer.errors import StructurerError
from structurer.induction.kernels.pieces import compiled_pieces
from structurer.induction.model import Model
from structurer.induction.options import FitOptions
from structurer.processes import Workers, in_processes, started_workers
from structurer.reporting import Reporter
from structurer.text.document import Body, Document
from structurer.text.tokens import Tokens, tokenise, tokenise_chunks

_Text = TypeVar("_Text", Body, Document)
_BATCH_CHARACTERS = 4_000_000
_BATCH_DOCUMENTS = 20_000
_BATCHES_WORTH_WORKERS = 5
"""Starting a worker takes about as long as tagging two batches."""
_UNKNOWN_WORDS_A_BATCH = 200


def batches(texts: Iterable[_Text]) -> Iterator[list[_Text]]:
    """At least one, which gives an empty corpus its arrays."""
    batch: list[_Text] = []
    characters = 0
    for each in texts:
        if characters >= _BATCH_CHARACTERS or len(batch) >= _BATCH_DOCUMENTS:
            yield batch
            batch, characters = [], 0
        batch.append(each)
        characters += len(each.text)
    yield batch


def write_documents(documents: Iterable[Document], generation: Path, arrival: Arrival, reporter: Reporter) -> Store:
    count = empty = 0

    def noted(batch: list[Document]) -> list[Document]:
        nonlocal count, empty
        columns.add([document.columns for document in batch])
        count += len(batch)
        empty += sum(not document.text or document.text.isspace() for document in batch)
        step(len(batch))
        return batch

    with writing_store(generation) as store, writing_columns(generation) as columns, reporter.stage("Reading") as step:
        store.add(map(noted, batches(documents)), arrival)
    if empty:
        reporter.note(f"{empty:,} of {count:,} documents have no text. They are kept, empty.")
    return Store(generation)


def write_input(documents: Iterable[Document], generation: Path, arrival: Arrival, reporter: Reporter) -> Store:
    """Write what a user gave."""
    store = write_documents(documents, generation, arrival, reporter)
    if not store.count:
        store.close()
        raise StructurerError("The input holds no documents.")
    return store


@dataclass(frozen=True)
class _Stored:
    """A batch that a worker reads for itself, which is quicker than sending it."""

    generation: Path
    numbers: range

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Body]:
        with closing(Store(self.generation)) as store:
            yield from store.bodies(np.array(self.numbers, np.int64))


_Batch = list[Body] | _Stored


def _stored_batches(store: Store) -> list[_Stored]:
    """As `batches` gives them, but for counting bytes."""
    sizes = np.maximum(store.text_bytes(), _BATCH_CHARACTERS // _BATCH_DOCUMENTS)
    parts = in_batches(sizes, _BATCH_CHARACTERS) or [slice(0)]
    return [_Stored(store.generation, range(store.count)[part]) for part in parts]


@dataclass
class Task:
    """A worker's task."""

    bodies: Iterable[Body]
    counted: Bools
    """The texts that count as holders of the model's words."""
    scratch: Path | None
    """Where to keep their segment of the index, if one is wanted."""
    table: ChunkTable | None
    """Their chunks and tags, where this very model has worked them out already."""

    def cut_and_tag(self, model: Model) -> tuple[Tokens, ChunkTable]:
        if self.table is not None:
            texts = [body.text for body in self.bodies]
            return tokenise_chunks(texts, self.table.bounds_by_document(), compiled_pieces), self.table
        tokens = tokenise(list(self.bodies), model.summary.chunker, compiled_pieces)
        return tokens, ChunkTable.of(tokens, *model.rank(tokens))


class _Outcome(NamedTuple):
    table: ChunkTable
    segment: KeptSegment | None
    tally: Tally
    unknown: Counter[str]
    holders: Ints


def _work(model: Model, task: Task) -> _Outcome:
    tokens, table = task.cut_and_tag(model)
    numbers = model.vocabulary.word_numbers(tokens)
    uses = np.bincount(tokens.word_ids[numbers < 0])
    commonest = np.argsort(-uses, kind="stable")[: min(_UNKNOWN_WORDS_A_BATCH, np.count_nonzero(uses))]
    tally = Tally(len(tokens.texts), len(numbers), int(uses.sum()))
    for column, partition in enumerate(model.partitions.sizes):
        tally.count(partition, table.clusters[:, column], table.confidence[:, column])
    return _Outcome(
        table,
        KeptSegment.of(Segment.of(tokens), task.scratch) if task.scratch else None,
        tally,
        Counter({tokens.words[word]: int(uses[word]) for word in commonest}),
        count_holders(tokens, numbers, task.counted, len(model.vocabulary.words)),
    )


class Tagging:
    """Tags texts with a model, and keeps the sums."""

    task_kind = Task

    def __init__(self, model: Model, counted: Bools | None = None, workers: Workers | None = None) -> None:
        """With no `workers`, it starts its own where the texts are many."""
        self.model, self.tally = model, Tally()
        self.unknown: Counter[str] = Counter()
        """The commonest words that the model lacks."""
        self.holders = np.zeros(len(model.vocabulary.words), dtype=np.int64)
        """For each of the model's words, how many of the `counted` texts hold it."""
        self.known: Callable[[Ints], ChunkTable] | None = None
        """Gives the table of some texts by their numbers, where they need no tagging."""
        self._counted = counted
        # An embedding model uses all cores by itself, and is too large to load in each worker.
        self._workers = Workers() if model.summary.options.embeddings else workers

    def table(self, bodies: Iterable[Body]) -> ChunkTable:
        return ChunkTable.joined([outcome.table for outcome in self._outcomes(batches(bodies), None)])

    def index(self, store: Store, reporter: Reporter) -> None:
        """Tag and index a store's documents, beside it."""
        with (
            writing_chunks(store.generation) as append,
            writing_index(store.generation) as (scratch, segments),
            reporter.stage("Tagging and indexing", store.count) as advance,
        ):
            for outcome in self._outcomes(_stored_batches(store), scratch):
                assert outcome.segment is not None
                append(outcome.table)
                segments.append(outcome.segment)
                advance(outcome.tally.documents)
        _write_first_copies(store)

    def _outcomes(self, bodies: Iterable[_Batch], scratch: Path | None) -> Iterator[_Outcome]:
        tasks = self._tasks(bodies, scratch)
        if self._workers:
            outcomes = self._workers.map(_work, self.model, tasks)
        else:
            outcomes = in_processes(_work, self.model, tasks, _BATCHES_WORTH_WORKERS)
        for outcome in outcomes:
            self.tally.include(outcome.tally)
            self.unknown.update(outcome.unknown)
            self.holders += outcome.holders
            yield outcome

    def _tasks(self, bodies: Iterable[_Batch], scratch: Path | None) -> Iterator[Task]:
        first = 0
        for batch in bodies:
            numbers = np.arange(first, first + len(batch))
            counted = np.zeros(len(batch), dtype=np.bool_) if self._counted is None else self._counted[numbers]
            yield self.task_kind(batch, counted, scratch, self.known(numbers) if self.known else None)
            first += len(batch)


def workers_for(store: Store, options: FitOptions) -> AbstractContextManager[Workers]:
    """Workers to tag a store's documents with, if those are many. They get ready while the model is fitted."""
    batch_count = (store.generation / STORE_FILE).stat().st_size // _BATCH_CHARACTERS
    is_worth_it = batch_count >= _BATCHES_WORTH_WORKERS and not options.embeddings
    return started_workers(batch_count if is_worth_it else 0, __name__)


def _write_first_copies(store: Store) -> None:
    _, firsts, places = np.unique(store.hashes(), return_index=True, return_inverse=True)
    np.save(store.generation / FIRST_COPIES, firsts[places].astype(np.int32))


def merge_generations(parts: Sequence[tuple[Path, Ints]], generation: Path, documents_ever: int) -> None:
    """Write the documents of several generations under new numbers. Nothing is left of those whose number is -1."""
    tables, numbers = [ChunkTable.open(path) for path, _ in parts], [new_numbers for _, new_numbers in parts]
    new_numbers = np.concatenate(numbers)
    order = np.argsort(new_numbers)[np.count_nonzero(new_numbers < 0) :]
    chunk_offsets = offsets_of(np.concatenate([table.chunk_counts for table in tables])[order])
    # SQLite and NumPy copy without the GIL.
    with ThreadPoolExecutor(2) as threads:
        stores = threads.submit(_merge_stores, parts, generation, documents_ever)
        chunks = threads.submit(_merge_tables, tables, order, generation)
        merge_columns([(Columns.open(path), new) for path, new in parts], generation)
        indexes = []
        for (path, new), table in zip(parts, tables, strict=True):
            is_kept = np.repeat(new >= 0, table.chunk_counts)
            indexes.append((Index.open(path), np.where(is_kept, ranges(chunk_offsets[new], table.chunk_counts), -1)))
        merge_indexes(indexes, generation)
        stores.result()
        chunks.result()


def _merge_stores(parts: Sequence[tuple[Path, Ints]], generation: Path, documents_ever: int) -> None:
    first, first_numbers = parts[0]
    if np.array_equal(first_numbers, np.arange(len(first_numbers))):
        shutil.copyfile(first / STORE_FILE, generation / STORE_FILE)
        parts = parts[1:]
    with writing_store(generation) as writer:
        names = []
        for path, new_numbers in parts:
            with closing(Store(path)) as store:
                writer.copy(store, new_numbers)
                names += store.names
        if any((new_numbers < 0).any() for _, new_numbers in parts):
            writer.add_names_in_use(set(names))
        else:
            writer.add_names(names)
        writer.set_documents_ever(documents_ever)
    with closing(Store(generation)) as store:
        _write_first_copies(store)


def _merge_tables(tables: Sequence[ChunkTable], order: Ints, generation: Path) -> None:
    """`order` lists the documents to keep, by their places in the tables laid end to end."""
    starts = offsets_of([len(table.chunk_counts) for table in tables])
    with writing_chunks(generation) as append:
        for places in np.array_split(order, len(order) // _BATCH_DOCUMENTS + 1):
            owners = np.searchsorted(starts, places, side="right") - 1
            pieces = [table.of_documents(places[owners == part] - starts[part]) for part, table in enumerate(tables)]
            joined = ChunkTable.joined(pieces)
            if (np.diff(owners) < 0).any():
                joined = joined.of_documents(np.argsort(np.argsort(owners, kind="stable")))
            append(joined)
