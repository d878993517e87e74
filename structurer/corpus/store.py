"""A generation's SQLite file, which holds the documents. They are numbered from 0 in input order."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from enum import IntEnum
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import msgspec
import numpy as np

from structurer.arrays import Ints
from structurer.errors import StructurerError
from structurer.text.document import Block, Body, Document, Inline, Source, Span, content_hash

STORE_FILE = "store.sqlite"
_SCHEMA = """
CREATE TABLE documents (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, hash INTEGER NOT NULL, numbered INTEGER, arrival INTEGER
);
CREATE TABLE contents (
    number INTEGER PRIMARY KEY, columns TEXT, true_fields TEXT, blocks TEXT, inlines TEXT, text BLOB NOT NULL
);
CREATE TABLE sources (number INTEGER PRIMARY KEY, frame_hash INTEGER, position INTEGER, record TEXT);
CREATE TABLE frames (hash INTEGER PRIMARY KEY, frame TEXT);
CREATE TABLE names (kind TEXT, name BLOB, UNIQUE (kind, name));
"""
_CHOSEN = "FROM json_each(?) CROSS JOIN {} ON number = value"
_PAGE = 500
_CACHED_KILOBYTES = 16_000
_VALUES_A_STATEMENT = 6000
_Row = tuple[Any, ...]
_Name = tuple[str, str]
"""A kind ("column", "element" or "attribute"), and a name."""


class Arrival(IntEnum):
    """How a document came into its folder, which decides what may take it out unasked."""

    BUILT = 0
    APPLIED = 1
    ADDED = 2


def encode_text(text: str) -> bytes:
    """JSON input can hold half a surrogate pair, which SQLite's own text type refuses."""
    return text.encode("utf-8", "surrogatepass")


def decode_text(stored: bytes) -> str:
    return stored.decode("utf-8", "surrogatepass")


def sqlite_address(path: PurePath) -> str:
    """SQLite refuses a host in an address, so the server of a Windows share goes into the path."""
    address = path.as_uri()
    return address if address.startswith("file:///") else address.replace("file://", "file:////", 1)


def reading_address(generation: Path) -> str:
    return f"{sqlite_address((generation / STORE_FILE).absolute())}?mode=ro&immutable=1"


class Store:
    """Safe to share between threads. Methods that take numbers answer in their order."""

    def __init__(self, generation: Path) -> None:
        self.generation = generation
        self._connection = sqlite3.connect(reading_address(generation), uri=True, check_same_thread=False)
        self._lock = threading.Lock()
        self._rows(f"PRAGMA cache_size = -{_CACHED_KILOBYTES}")
        self.names = [(kind, decode_text(name)) for kind, name in self._rows("SELECT * FROM names ORDER BY rowid")]
        self.columns = [name for kind, name in self.names if kind == "column"]
        self.inline_names = [name for kind, name in self.names if kind == "element"]
        self.inline_attributes = [name for kind, name in self.names if kind == "attribute"]

    def close(self) -> None:
        self._connection.close()

    def __del__(self) -> None:
        if hasattr(self, "_connection"):
            self.close()

    @cached_property
    def count(self) -> int:
        return int(self._rows("SELECT coalesce(max(number) + 1, 0) FROM documents")[0][0])

    @property
    def documents_ever(self) -> int:
        """Counting those that have been removed, so that a row number is never given twice."""
        return max(self.count, int(self._rows("PRAGMA user_version")[0][0]))

    def hashes(self) -> Ints:
        """Of each document's text."""
        return self._integers("hash")

    def text_bytes(self) -> Ints:
        return self._integers("length(text)", "contents")

    def arrivals(self) -> Ints:
        return self._integers("arrival")

    def numbers_by_hash(self) -> Ints:
        """Every document, in an order that is as good as random but depends on the texts alone."""
        return np.argsort(self.hashes(), kind="stable")

    @property
    def has_true_fields(self) -> bool:
        return bool(self._rows("SELECT 1 FROM contents WHERE true_fields IS NOT NULL LIMIT 1"))

    def ids(self, numbers: Ints) -> list[str]:
        query = f"SELECT json_group_array(documents.id) {_CHOSEN.format('documents')}"
        ids: list[str] = msgspec.json.decode(self._rows(query, _listing(numbers))[0][0])
        return ids

    def numbers(self, ids: Iterable[str]) -> dict[str, int]:
        """By id, the numbers of those that exist."""
        query = "SELECT documents.id, number FROM json_each(?) CROSS JOIN documents ON documents.id = value"
        return dict(self._rows(query, json.dumps(list(ids))))

    def documents(self, numbers: Ints | None = None, sources: bool = False) -> Iterator[Document]:
        """The chosen documents, or all. Their XML sources are read only on request."""
        query = (
            "SELECT documents.id, text, columns, true_fields, numbered, blocks, inlines, {} FROM json_each(?) "
            "CROSS JOIN documents ON documents.number = value CROSS JOIN contents USING (number) {}"
        )
        more = ("frame_hash, position, record", "LEFT JOIN sources USING (number)") if sources else ("NULL", "")
        frame_hash, frame = None, ""
        for id_, text, columns, fields, numbered, blocks, inlines, *source in self._paged(query.format(*more), numbers):
            if source[0] not in (None, frame_hash):
                frame_hash, frame = source[0], self._frame(source[0])
            yield Document(
                id_,
                decode_text(text),
                json.loads(columns) if columns else {},
                tuple(map(Span._make, json.loads(fields))) if fields else (),
                bool(numbered),
                _blocks(blocks),
                tuple(map(Inline._make, json.loads(inlines))) if inlines else (),
                None if source[0] is None else Source(frame, *source[1:]),
            )

    def bodies(self, numbers: Ints | None = None) -> Iterator[Body]:
        for text, blocks in self._paged(f"SELECT text, blocks {_CHOSEN.format('contents')}", numbers):
            yield Body(decode_text(text), _blocks(blocks))

    def texts(self, numbers: Ints) -> list[str]:
        return list(map(decode_text, self.encoded_texts(numbers)))

    def encoded_texts(self, numbers: Ints) -> list[bytes]:
        """As UTF-8."""
        return [text for (text,) in self._rows(f"SELECT text {_CHOSEN.format('contents')}", _listing(numbers))]

    def column(self, name: str, numbers: Ints | None = None) -> list[Any]:
        """One column's JSON values, with None where a document has none."""
        rows = self._paged(f"SELECT columns {_CHOSEN.format('contents')}", numbers)
        return [json.loads(columns).get(name) if columns else None for (columns,) in rows]

    def source_files(self) -> Iterator[tuple[str, Ints]]:
        """The frame of each XML source, with the numbers of its documents in the order of their positions."""
        numbers: dict[int, list[tuple[int, int]]] = {}
        for frame_hash, position, number in self._rows("SELECT frame_hash, position, number FROM sources"):
            numbers.setdefault(frame_hash, []).append((position, number))
        for frame_hash, places in numbers.items():
            yield self._frame(frame_hash), np.array([number for _, number in sorted(places)])

    def _frame(self, frame_hash: int) -> str:
        return str(self._rows("SELECT frame FROM frames WHERE hash = ?", frame_hash)[0][0])

    def _paged(self, query: str, numbers: Ints | None) -> Iterator[Any]:
        numbers = np.arange(self.count) if numbers is None else numbers
        for start in range(0, len(numbers), _PAGE):
            yield from self._rows(query, _listing(numbers[start : start + _PAGE]))

    def _integers(self, column: str, table: str = "documents") -> Ints:
        """One comma-separated string crosses from SQLite many times faster than a row for each number."""
        listing = self._rows(f"SELECT group_concat({column}) FROM {table}")[0][0]
        return np.fromstring(listing or "", dtype=np.int64, sep=",")

    def _rows(self, query: str, *parameters: str | int) -> list[Any]:
        try:
            with self._lock:
                return self._connection.execute(query, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            path = self.generation / STORE_FILE
            raise StructurerError(f"{path} cannot be read ({error}). Build the corpus again.") from error


def _listing(numbers: Ints) -> str:
    return msgspec.json.encode(numbers.tolist()).decode()


def _blocks(stored: str | None) -> tuple[Block, ...]:
    return tuple(map(Block._make, json.loads(stored))) if stored else ()


def _names_in(columns: Iterable[str], inlines: Iterable[Inline]) -> Iterator[_Name]:
    yield from (("column", column) for column in columns)
    for inline in inlines:
        yield "element", inline.name
        yield from (("attribute", attribute) for attribute in inline.attributes)


class _Rows(NamedTuple):
    """What a batch of documents adds to each table."""

    documents: list[_Row]
    contents: list[_Row]
    sources: list[_Row]
    frames: list[_Row]
    names: list[_Name]

    @classmethod
    def of(cls, documents: Sequence[Document], first_number: int, arrival: Arrival) -> "_Rows":
        numbered, code = list(enumerate(documents, first_number)), arrival.value
        sources = [(number, d.source) for number, d in numbered if d.source]
        hashes = {frame: content_hash(frame) for frame in dict.fromkeys(source.frame for _, source in sources)}
        columns = {column: None for document in documents for column in document.columns}
        return cls(
            documents=[(number, d.id, content_hash(d.text), int(d.numbered), code) for number, d in numbered],
            contents=[
                (number, _json(d.columns), _json(d.true_fields), _json(d.blocks), _json(d.inlines), encode_text(d.text))
                for number, d in numbered
            ],
            sources=[(number, hashes[frame], position, record) for number, (frame, position, record) in sources],
            frames=[(frame_hash, frame) for frame, frame_hash in hashes.items()],
            names=[*_names_in(columns, (inline for document in documents for inline in document.inlines))],
        )


class StoreWriter:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def add(self, batches: Iterable[Sequence[Document]], arrival: Arrival) -> None:
        """To an empty store. SQLite writes one batch, without the GIL, while the next is read."""
        count, writing = 0, None
        with ThreadPoolExecutor(1) as thread:
            for documents in batches:
                rows = _Rows.of(documents, count, arrival)
                count += len(documents)
                if writing:
                    writing.result()
                writing = thread.submit(self._write, rows)
        if writing:
            writing.result()

    def _write(self, rows: _Rows) -> None:
        if self._insert("OR IGNORE INTO documents", rows.documents) < len(rows.documents):
            numbers = dict(self._connection.execute("SELECT id, number FROM documents"))
            repeated = next(id_ for number, id_, *_ in rows.documents if numbers[id_] != number)
            raise StructurerError(f"Two documents have the id '{repeated}'.")
        self._insert("INTO contents", rows.contents)
        self._insert("INTO sources", rows.sources)
        self._insert("OR IGNORE INTO frames", rows.frames)
        self.add_names(rows.names)

    def _insert(self, where: str, rows: list[_Row]) -> int:
        """Returns how many went in. `executemany` would wait for the GIL at each row."""
        width, before = len(rows[0]) if rows else 1, self._connection.total_changes
        most = min(_VALUES_A_STATEMENT, self._connection.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER)) // width
        for start in range(0, len(rows), most):
            some = rows[start : start + most]
            places = ",".join([f"({','.join('?' * width)})"] * len(some))
            self._connection.execute(f"INSERT {where} VALUES {places}", [*chain(*some)])
        return self._connection.total_changes - before

    def copy(self, store: Store, new_numbers: Ints) -> None:
        """Take over another store's documents under these numbers, but for those whose number is -1."""
        moves = "FROM json_each(?) CROSS JOIN other.{} ON number = key WHERE value >= 0"
        tables = {
            "documents": "documents.id, hash, numbered, arrival",
            "contents": "columns, true_fields, blocks, inlines, text",
            "sources": "frame_hash, position, record",
        }
        execute, listing = self._connection.execute, _listing(new_numbers)
        execute("ATTACH ? AS other", (reading_address(store.generation),))
        for table, columns in tables.items():
            execute(f"INSERT INTO main.{table} SELECT value, {columns} {moves.format(table)}", (listing,))
        in_use = "hash IN (SELECT frame_hash FROM main.sources)"
        execute(f"INSERT OR IGNORE INTO main.frames SELECT * FROM other.frames WHERE {in_use}")
        self._connection.commit()
        execute("DETACH other")

    def add_names(self, names: Iterable[_Name]) -> None:
        rows = ((kind, encode_text(name)) for kind, name in dict.fromkeys(names))
        self._connection.executemany("INSERT OR IGNORE INTO names VALUES (?, ?)", rows)

    def add_names_in_use(self, candidates: set[_Name]) -> None:
        """Those of the names that some document still has."""
        found: dict[_Name, None] = {}
        for columns, inlines in self._connection.execute("SELECT columns, inlines FROM contents"):
            if len(found) == len(candidates):
                break
            names = _names_in(json.loads(columns or "{}"), map(Inline._make, json.loads(inlines or "[]")))
            found.update(dict.fromkeys(names))
        self.add_names(found)

    def set_arrivals(self, numbers: Ints, arrival: Arrival) -> None:
        query = "UPDATE documents SET arrival = ? WHERE number IN (SELECT value FROM json_each(?))"
        self._connection.execute(query, (arrival.value, _listing(numbers)))

    def set_documents_ever(self, count: int) -> None:
        self._connection.execute(f"PRAGMA user_version = {count:d}")


def _json(value: object) -> str | None:
    try:
        return msgspec.json.encode(value).decode() if value else None
    except UnicodeEncodeError:
        return json.dumps(value)  # Ten times slower, but it can write half a surrogate pair.


@contextmanager
def writing_store(generation: Path) -> Iterator[StoreWriter]:
    """Create or extend the store of a generation that is not yet the current one."""
    path = (generation / STORE_FILE).absolute()
    is_new = not path.exists()
    try:
        with closing(sqlite3.connect(sqlite_address(path), uri=True, check_same_thread=False)) as connection:
            # An unfinished generation is thrown away whole, so it needs no journal.
            connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -65536")
            if is_new:
                connection.executescript("PRAGMA page_size = 16384;" + _SCHEMA)
            yield StoreWriter(connection)
            connection.commit()
    except sqlite3.OperationalError as error:
        raise StructurerError(f"Cannot write in {generation.parent.parent}: {error}.") from error
