"""Writing a generation's SQLite file."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from structurer.corpus.store import SCHEMA, STORE_FILE, encode_text
from structurer.errors import StructurerError
from structurer.induction.sampling import content_hash
from structurer.text.document import Document
from structurer.text.tokens import Tokens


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
