"""Keyword search, XPath and XQuery on a BaseX server."""

import json
import os
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from structurer.arrays import Bools, Ints
from structurer.corpus.corpus import Corpus
from structurer.errors import StructurerError
from structurer.query.basex.candidates import with_keywords
from structurer.query.basex.connection import Address, Connection, Dropped, Refusal
from structurer.query.basex.database import digest, open_database, read_glued_words
from structurer.query.basex.server import find_jar, private_server
from structurer.query.engine import EngineName
from structurer.query.results import NO_DOCUMENT, Item, QueryResult, json_value
from structurer.query.stored import linked, output_options
from structurer.query.xpath.evaluate import XPaths, compiled
from structurer.query.xpath.expression import advice, check_text
from structurer.query.xpath.nodes import CORPUS_KEY, SLOT_BITS, Detail, NodeTable
from structurer.query.xpath.syntax import error_at, tokens
from structurer.query.xpath.tables import ParsedTable, keys_at
from structurer.reporting import Reporter

_RUNNER = Path(__file__).with_name("runner.xq")
_IMPORT = 'import module namespace words = "urn:structurer:words";\n'
_OUTER_KEYS = np.array([0, CORPUS_KEY, CORPUS_KEY + 1, 2 << SLOT_BITS])
"""The nodes before the first `doc`."""
_XPATH = "XPath 3.1 on BaseX"
_IS_UPDATING = "declare variable $query external; xquery:parse($query)/@updating = 'true'"
_FEW_ITEMS = 500
_FULL_TEXT = re.compile(r"\bcontains\s+text\b")
_STOPPED = re.compile(r"(?:\[.*\] )?(?:Interrupted|Timeout exceeded|The timeout was exceeded)\.?")
_PLACE = re.compile(r"(?s)Stopped at [^\n]*?(\d+)/(\d+):\s*(.*?)(?:\s*Stack Trace:.*)?")


@contextmanager
def open_basex(corpus: Corpus, reporter: Reporter) -> Iterator["BaseXEngine"]:
    """On the server that STRUCTURER_BASEX names, or else on a private one."""
    with ExitStack() as stack:
        with ExitStack() as starting:
            if url := os.environ.get("STRUCTURER_BASEX"):
                address, family, build = (
                    Address.parse(url),
                    f"structurer_{digest(str(corpus.folder.path.resolve()))}",
                    0,
                )
            else:
                jar = find_jar()
                data = starting.enter_context(_locked_data(corpus, reporter))
                # Versions of BaseX cannot all read each other's files.
                address, family, build = stack.enter_context(private_server(jar, data)), "corpus", jar.stat().st_size
            connection = Connection(address)
            stack.callback(connection.close)
            engine = BaseXEngine(corpus, connection, open_database(connection, corpus, family, reporter, build))
        stack.callback(engine.close)
        yield engine


@contextmanager
def _locked_data(corpus: Corpus, reporter: Reporter) -> Iterator[Path | None]:
    """Servers share DIR/basex/, and take turns to start and to load."""
    data = corpus.folder.path / "basex"
    lock = FileLock(data / ".lock")
    try:
        data.mkdir(exist_ok=True)
        (data / ".gitignore").write_text("*\n")
        try:
            lock.acquire(timeout=5)
        except Timeout:
            reporter.note("Waiting for another command that is loading BaseX.")
            lock.acquire()
    except OSError as error:
        reporter.note(f"{data} cannot be written ({error.strerror}), so BaseX gets a temporary copy.")
    try:
        yield data if lock.is_locked else None
    finally:
        lock.release()


class BaseXEngine:
    name = EngineName.BASEX

    def __init__(self, corpus: Corpus, connection: Connection, database: str) -> None:
        self.corpus, self.database = corpus, database
        self._connection, self._is_closed, self._lock = connection, False, threading.Lock()
        self._xpaths = XPaths(corpus)
        self._glued = read_glued_words(connection)

    def close(self) -> None:
        self._is_closed = True
        self._connection.close()

    @property
    def connection(self) -> Connection:
        """A new one, if a time-out or an interruption closed the last."""
        with self._lock:
            if not self._connection.is_open and not self._is_closed:
                connection = Connection(self._connection.address)
                connection.command(f"OPEN {self.database}")
                self._connection = connection
            return self._connection

    def xpath(self, expression: str) -> QueryResult:
        check_text(expression)
        found = list(tokens(expression))
        # `contains text` is no part of XPath, so only BaseX can check an expression that has it.
        if not _FULL_TEXT.search(" ".join(token[0] for token in found if token.lastgroup != "string")):
            compiled(self.corpus, expression)
        parts, end = [], 0
        for token, following in zip_longest(found, found[1:]):
            is_call = token[0] == "has-words" and following and following[0] in ("(", "#")
            # In XQuery's strings, & starts an entity.
            text = "words:has-words" if is_call else token[0].replace("&", "&amp;").replace("\r", "&#13;")
            parts += [" " * (token.start() > end), text]
            end = token.end()
        prolog = _IMPORT if "words:has-words" in parts else ""
        return self._run(f"{prolog}/corpus ! (\n{''.join(parts)}\n)", {}, _XPATH)

    def xquery(self, source: str, variables: Mapping[str, Any]) -> QueryResult:
        return self._run(source, variables, "XQuery on BaseX")

    def _run(self, source: str, variables: Mapping[str, Any], dialect: str) -> QueryResult:
        return with_keywords(self.corpus, self._glued, source, variables, partial(self._run_once, source, dialect))

    def _run_once(self, source: str, dialect: str, variables: Mapping[str, Any]) -> QueryResult:
        request = json.dumps({"source": linked(source), "variables": variables, "output": output_options(source)})
        try:
            answer = self._query(_RUNNER.read_text("utf-8"), request=request)
        except Refusal as refusal:
            # From 11 on, BaseX crashes as it refuses an update.
            if "NullPointerException" in str(refusal) and self._query(_IS_UPDATING, query=linked(source)) == "true":
                raise StructurerError("The query failed: no updating expression is allowed.") from None
            raise _explained(source if dialect != _XPATH else "", str(refusal), self._connection.address) from None
        found, serialised = json.loads(answer, parse_float=lambda text: json_value(float(text)))
        positions = np.fromiter((item if isinstance(item, int) else -1 for item in found), np.int64, len(found))
        starts = self._starts if (positions >= 0).any() else np.zeros(1, np.int64)
        numbers = np.searchsorted(starts, positions, side="right") - 1
        # A line break follows each `doc`.
        is_break = (numbers >= 0) & (starts[np.minimum(numbers + 1, len(starts) - 1)] - 1 == positions)
        documents = np.where(is_break, NO_DOCUMENT, numbers)

        def page(part: slice) -> list[Item]:
            places = part.start + np.flatnonzero(positions[part] >= 0)
            offsets = np.where(numbers[places] < 0, 0, starts[numbers[places]])
            nodes = iter(self._node_items(numbers[places], positions[places] - offsets, is_break[places]))
            return [next(nodes) if isinstance(item, int) else Item(*item) for item in found[part]]

        return QueryResult(self.corpus, dialect, len(found), lambda: documents, page, serialised)

    def _node_items(self, numbers: Ints, offsets: Ints, is_break: Bools) -> list[Item]:
        """Of the nodes so far into these documents, or into the database for those before the first."""
        if not len(numbers):
            return []
        is_inner, keys = (numbers >= 0) & ~is_break, _OUTER_KEYS[np.where(numbers < 0, offsets, 0)]
        if is_inner.all() and len(numbers) <= _FEW_ITEMS:
            table: NodeTable = ParsedTable(self.corpus, np.unique(numbers))
        else:
            table = self._xpaths.table(Detail.INLINES)
            keys[is_break] = table.ends[table.document_rows[numbers[is_break]]].astype(np.int64) << SLOT_BITS
        keys[is_inner] = keys_at(table, numbers[is_inner], offsets[is_inner])
        return table.items(keys)

    def _query(self, source: str, **variables: str) -> str:
        """A server drops a session that has been idle, and that shows only when it is next used."""
        try:
            return self.connection.query(source, **variables)
        except Dropped:
            return self.connection.query(source, **variables)

    @cached_property
    def _starts(self) -> Ints:
        """Where each `doc` stands among the database's nodes, and where one more would. Ids can be altered by XML."""
        query = "string-join((/corpus/doc ! db:node-pre(.), db:node-pre(/corpus/text()[last()]) + 1), ' ')"
        return np.fromstring(self._query(query), dtype=np.int64, sep=" ")


def _explained(source: str, message: str, address: Address) -> StructurerError:
    place = _PLACE.fullmatch(message)
    if _STOPPED.fullmatch(place[3] if place else message):
        return StructurerError(
            f"{address} stopped the query by its own time limit. Raise TIMEOUT in its .basex file, or use an admin."
        )
    if "basex:permission" in message:
        return StructurerError(
            f"{address} refused the user '{address.user}': {place[3] if place else message} "
            "Queries need the ADMIN permission on BaseX 9, and CREATE from 10 on."
        )
    if not place:
        return StructurerError(f"The query failed: {message}")
    lines, line = source.split("\n"), int(place[1])
    if not source or line > len(lines) or "urn:structurer:words" in lines[line - 1]:
        return StructurerError(f"The query failed: {place[3]}{advice(place[3])}")
    position = sum(len(text) + 1 for text in lines[: line - 1]) + min(int(place[2]) - 1, len(lines[line - 1]))
    return error_at(source, position, f"The query failed at line {line}: {place[3]}")
