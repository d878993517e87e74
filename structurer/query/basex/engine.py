"""Keyword search, XPath and XQuery on a BaseX server."""

import json
import os
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from structurer.arrays import Ints
from structurer.corpus.corpus import Corpus
from structurer.errors import StructurerError
from structurer.query.basex.candidates import candidates
from structurer.query.basex.connection import Address, Connection, Refusal
from structurer.query.basex.database import digest, open_database, read_glued_words
from structurer.query.basex.server import find_jar, private_server
from structurer.query.engine import EngineName
from structurer.query.keywords import Keywords
from structurer.query.results import NO_DOCUMENT, Item, QueryResult
from structurer.query.search import Matches, find
from structurer.query.stored import SPELLINGS, linked, stored_query
from structurer.query.xpath.expression import TOKEN, check_names, check_text, error_at, is_xpath_1
from structurer.query.xpath.nodes import DocumentNodes, outer_item
from structurer.reporting import Reporter
from structurer.tags.tree import Tag

_RUNNER = Path(__file__).with_name("runner.xq")
_IMPORT = 'import module namespace words = "urn:structurer:words";\n'
_OUTER_KINDS = ("document", "element", "attribute", "text")
"""The nodes before the first `doc`."""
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

    def find(self, keywords: Keywords, tag: Tag | None) -> Matches:
        """BaseX decides which documents match. Their scores and passages come from the embedded index."""
        variables = {"words": keywords.query, "exact": keywords.exact, **({"tag": tag.name} if tag else {})}
        found = self.xquery(stored_query("keyword-in-tag" if tag else "keyword-anywhere").source, variables).documents
        ranked = find(self.corpus, keywords, tag)
        scores = np.zeros(len(self.corpus))
        scores[ranked.documents] = ranked.scores
        found = found[np.argsort(-scores[found], kind="stable")]
        return Matches(found, scores[found], ranked.chunks)

    def xpath(self, expression: str) -> QueryResult:
        check_text(expression)
        if not is_xpath_1(expression):
            from structurer.query.xpath.xpath3 import parsed

            parsed(expression)
        check_names(self.corpus, expression)

        def as_xquery(token: re.Match[str]) -> str:
            if token[0] == "has-words" and expression[token.end() :].lstrip().startswith(("(", "#")):
                return "words:has-words"
            # In XQuery's strings, & starts an entity.
            return token[0].replace("&", "&amp;").replace("\r", "&#13;")

        return self._run(f"{_IMPORT}/corpus ! (\n{TOKEN.sub(as_xquery, expression)}\n)", {}, "XPath 3.1 on BaseX")

    def xquery(self, source: str, variables: Mapping[str, Any]) -> QueryResult:
        return self._run(source, self.completed(source, variables), "XQuery on BaseX")

    def completed(self, source: str, variables: Mapping[str, Any]) -> dict[str, Any]:
        """With the variables that lead a keyword query to the full-text index."""
        if not isinstance(variables.get("words"), str) or f"${SPELLINGS[0]}" not in source:
            return dict(variables)
        found = candidates(self.corpus, Keywords.parse(variables["words"]), self._glued)
        return {**dict(zip(SPELLINGS, found, strict=True)), **variables}

    def _run(self, source: str, variables: Mapping[str, Any], dialect: str) -> QueryResult:
        request = json.dumps({"source": linked(source), "variables": variables})
        try:
            answer = json.loads(self.connection.query(_RUNNER.read_text("utf-8"), request=request))
        except Refusal as refusal:
            raise _explained(source, str(refusal)) from None
        corpus = self.corpus
        positions = np.fromiter((found if isinstance(found, int) else -1 for found in answer), np.int64, len(answer))
        starts = self._starts if (positions >= 0).any() else np.zeros(1, np.int64)
        numbers = np.searchsorted(starts, positions, side="right") - 1
        # A line break follows each `doc`.
        is_break = (numbers >= 0) & (starts[np.minimum(numbers + 1, len(starts) - 1)] - 1 == positions)
        nodes_of = lru_cache(1)(lambda number: DocumentNodes.read(corpus, number))

        def item(place: int) -> Item:
            found, number = answer[place], int(numbers[place])
            if not isinstance(found, int):
                return Item(*found)
            if number == NO_DOCUMENT:
                return outer_item(corpus, _OUTER_KINDS[found])
            return nodes_of(number).item_at(found - int(starts[number]))

        return QueryResult(corpus, dialect, np.where(is_break, NO_DOCUMENT, numbers), item)

    @cached_property
    def _starts(self) -> Ints:
        """Where each `doc` stands among the database's nodes, and where one more would. Ids can be altered by XML."""
        query = "string-join((/corpus/doc ! db:node-pre(.), db:node-pre(/corpus/text()[last()]) + 1), ' ')"
        return np.fromstring(self.connection.query(query), dtype=np.int64, sep=" ")


def _explained(source: str, message: str) -> StructurerError:
    place = _PLACE.fullmatch(message)
    if not place:
        return StructurerError(f"The query failed: {message}")
    lines, line = source.split("\n"), int(place[1])
    if line > len(lines) or "urn:structurer:words" in lines[line - 1] or source.startswith(_IMPORT + "/corpus"):
        return StructurerError(f"The query failed: {place[3]}")
    position = sum(len(text) + 1 for text in lines[: line - 1]) + min(int(place[2]) - 1, len(lines[line - 1]))
    return error_at(source, position, f"The query failed at line {line}: {place[3]}")
