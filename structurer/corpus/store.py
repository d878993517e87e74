"""A generation's SQLite file: the documents, and the full-text index of their chunks.

Documents are numbered from 0 in input order, and so are chunks. A row of the index is a chunk.
"""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from structurer.arrays import Ints
from structurer.errors import StructurerError
from structurer.text.document import Document, Span, content_hash
from structurer.text.tokens import Tokens

STORE_FILE = "store.sqlite"
SCHEMA = """
CREATE TABLE documents (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, hash INTEGER NOT NULL, numbered INTEGER);
CREATE TABLE contents (number INTEGER PRIMARY KEY, columns TEXT, true_fields TEXT, text BLOB NOT NULL);
CREATE TABLE columns (name BLOB NOT NULL UNIQUE);
CREATE TABLE spellings (word TEXT, spelling TEXT, PRIMARY KEY (word, spelling)) WITHOUT ROWID;
CREATE VIRTUAL TABLE chunks USING fts5 (words, content='', columnsize=0, tokenize='ascii');
CREATE VIRTUAL TABLE occurrences USING fts5vocab (chunks, instance);
"""
_LAST_CHARACTER = chr(0x10FFFF)
_PAGE = 500


def encode_text(text: str) -> bytes:
    """JSON input can hold half a surrogate pair, which SQLite's own text type refuses."""
    return text.encode("utf-8", "surrogatepass")


def decode_text(stored: bytes) -> str:
    return stored.decode("utf-8", "surrogatepass")


class Store:
    """Safe to share between threads."""

    def __init__(self, generation: Path) -> None:
        self._path = generation / STORE_FILE
        address = f"{self._path.absolute().as_uri()}?mode=ro&immutable=1"
        self._connection = sqlite3.connect(address, uri=True, check_same_thread=False)
        self._lock = threading.Lock()
        names = self._rows("SELECT CAST(name AS BLOB) FROM columns ORDER BY rowid")
        self.columns: list[str] = [decode_text(name) for (name,) in names]

    def __del__(self) -> None:
        if hasattr(self, "_connection"):
            self._connection.close()

    @cached_property
    def count(self) -> int:
        return int(self._rows("SELECT coalesce(max(number) + 1, 0) FROM documents")[0][0])

    @property
    def documents_ever(self) -> int:
        """Counting those that have been removed, so that a row number is never given twice."""
        return max(self.count, int(self._rows("PRAGMA user_version")[0][0]))

    def hashes(self) -> Ints:
        return self._integers("SELECT group_concat(hash) FROM documents")

    @property
    def has_true_fields(self) -> bool:
        return bool(self._rows("SELECT 1 FROM contents WHERE true_fields IS NOT NULL LIMIT 1"))

    def ids(self, numbers: Ints) -> list[str]:
        query = "SELECT json_group_array(documents.id) FROM json_each(?) CROSS JOIN documents ON number = value"
        ids: list[str] = json.loads(self._rows(query, _listing(numbers))[0][0])
        return ids

    def numbers(self, ids: Iterable[str]) -> dict[str, int]:
        """By id, the numbers of those that exist."""
        query = "SELECT documents.id, number FROM json_each(?) CROSS JOIN documents ON documents.id = value"
        return dict(self._rows(query, json.dumps(list(ids))))

    def numbers_by_hash(self) -> Ints:
        """Every document, in an order that is as good as random but depends on the texts alone."""
        return self._integers("SELECT group_concat(number) FROM (SELECT number FROM documents ORDER BY hash)")

    def documents(self, numbers: Ints | None = None) -> Iterator[Document]:
        """The chosen documents in the order given, or all in input order."""
        query = (
            "SELECT documents.id, text, columns, true_fields, numbered FROM json_each(?) "
            "CROSS JOIN documents ON documents.number = value CROSS JOIN contents USING (number)"
        )
        numbers = np.arange(self.count) if numbers is None else numbers
        for start in range(0, len(numbers), _PAGE):
            for id_, text, columns, fields, numbered in self._rows(query, _listing(numbers[start : start + _PAGE])):
                spans = tuple(Span(*span) for span in json.loads(fields)) if fields else ()
                yield Document(id_, decode_text(text), json.loads(columns) if columns else {}, spans, bool(numbered))

    def occurrences(self, words: Sequence[str], prefix: bool = False) -> Ints:
        """The sorted chunks that hold these folded words in a row, the last one perhaps as a prefix.

        A chunk comes once for each use of a single word, and once only for a phrase.
        """
        if len(words) > 1:
            phrase = f'"{" ".join(words)}"{"*" if prefix else ""}'
            return self._integers("SELECT group_concat(rowid) FROM chunks WHERE chunks MATCH ?", phrase)
        query = "SELECT group_concat(doc) FROM occurrences WHERE "
        if prefix:
            return np.sort(self._integers(query + "term BETWEEN ? AND ?", words[0], words[0] + _LAST_CHARACTER))
        return self._integers(query + "term = ?", words[0])

    def spellings(self, word: str, prefix: bool = False) -> list[str]:
        """How a folded word, or the words that start with it, are written in the texts."""
        query = "SELECT spelling FROM spellings WHERE word BETWEEN ? AND ?"
        return [spelling for (spelling,) in self._rows(query, word, word + _LAST_CHARACTER * prefix)]

    def _integers(self, query: str, *parameters: str) -> Ints:
        """One comma-separated string crosses from SQLite many times faster than a row for each number."""
        return np.fromstring(self._rows(query, *parameters)[0][0] or "", dtype=np.int64, sep=",")

    def _rows(self, query: str, *parameters: str) -> list[Any]:
        try:
            with self._lock:
                return self._connection.execute(query, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise StructurerError(f"{self._path} cannot be read ({error}). Build the corpus again.") from error


def _listing(numbers: Ints) -> str:
    return json.dumps(numbers.tolist())


class StoreWriter:
    def __init__(self, connection: sqlite3.Connection, background: ThreadPoolExecutor) -> None:
        self._connection, self._background = connection, background
        self._pending: Future[None] | None = None
        self._columns: dict[str, None] = {}
        self._known_spellings: set[str] = set()

    def add_documents(self, first_number: int, documents: Iterable[Document]) -> None:
        self.wait()
        for number, document in enumerate(documents, first_number):
            columns = json.dumps(document.columns) if document.columns else None
            true_fields = json.dumps(document.true_fields) if document.true_fields else None
            try:
                row = number, document.id, content_hash(document.text), document.numbered
                self._connection.execute("INSERT INTO documents VALUES (?, ?, ?, ?)", row)
            except sqlite3.IntegrityError:
                raise StructurerError(f"Two documents have the id '{document.id}'.") from None
            contents = number, columns, true_fields, encode_text(document.text)
            self._connection.execute("INSERT INTO contents VALUES (?, ?, ?, ?)", contents)
            self._columns.update(dict.fromkeys(document.columns))
        self._connection.executemany("INSERT OR IGNORE INTO columns VALUES (?)", zip(map(encode_text, self._columns)))

    def set_documents_ever(self, count: int) -> None:
        self._connection.execute(f"PRAGMA user_version = {count:d}")

    def index_chunks(self, first_number: int, tokens: Tokens) -> None:
        """SQLite does this work without the GIL, while the caller prepares the next batch."""
        chunks = json.dumps(tokens.folded_chunks(), ensure_ascii=False)
        written = zip(tokens.word_of_spelling.tolist(), tokens.spellings, strict=True)
        new = [(tokens.words[word], spelling) for word, spelling in written if spelling not in self._known_spellings]
        self._known_spellings.update(spelling for _, spelling in new)
        self.wait()
        self._pending = self._background.submit(self._index, first_number, chunks, json.dumps(new))

    def wait(self) -> None:
        if self._pending:
            self._pending.result()

    def _index(self, first_number: int, chunks: str, spellings: str) -> None:
        execute = self._connection.execute
        execute(
            "INSERT INTO chunks (rowid, words) SELECT ? + key, value FROM json_each(?)",
            (first_number, chunks),
        )
        execute(
            "INSERT OR IGNORE INTO spellings "
            "SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(?)",
            (spellings,),
        )


@contextmanager
def writing_store(generation: Path) -> Iterator[StoreWriter]:
    """Create or extend the store of a generation that is not yet the current one."""
    path = generation / STORE_FILE
    is_new = not path.exists()
    try:
        with (
            closing(sqlite3.connect(path, check_same_thread=False)) as connection,
            ThreadPoolExecutor(1) as thread,
        ):
            # An unfinished generation is thrown away whole, so it needs no journal.
            connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -65536")
            if is_new:
                connection.executescript(SCHEMA)
                connection.execute("INSERT INTO chunks (chunks, rank) VALUES ('hashsize', 32000000)")
            writer = StoreWriter(connection, thread)
            yield writer
            writer.wait()
            connection.commit()
    except sqlite3.OperationalError as error:
        raise StructurerError(f"Cannot write in {generation.parent.parent}: {error}.") from error
