"""The corpus as a BaseX database. Its name stands for its contents, so one that exists is whole and up to date."""

import hashlib
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from structurer.corpus.corpus import Corpus
from structurer.corpus.xml import XmlWriter
from structurer.errors import StructurerError
from structurer.query.basex.candidates import glued_words
from structurer.query.basex.connection import Connection, Refusal
from structurer.reporting import Reporter

_LAYOUT = 2
"""Raise it when the XML or the options change."""
_OPTIONS = (
    *("PARSER xml", "INTPARSE true", "DTD false", "XINCLUDE false", "STRIPNS false", "MAINMEM false", "MAXLEN 96"),
    *("TEXTINDEX false", "TOKENINDEX false", "ATTRINDEX true", "ATTRINCLUDE id", "FTINDEX true", "FTINCLUDE"),
    *("CASESENS false", "DIACRITICS false", "STEMMING false", "STOPWORDS", "LANGUAGE en"),
)
_GLUED = "glued-words.txt"
_DOCUMENTS_SENT = 500
_CHUNKS_INDEXED_A_SECOND = 2000
"""A slow machine's pace, for the time limit."""


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def open_database(connection: Connection, corpus: Corpus, family: str, reporter: Reporter, build: object = "") -> str:
    """Open the corpus's database, loading it if need be. No database outside the family of names is touched."""
    leaves = [(corpus.tree.paths[leaf.id], [*map(str, leaf.clusters)]) for leaf in corpus.tree.leaves]
    name = f"{family}_{digest(_LAYOUT, build, corpus.generation.name, leaves)}"
    try:
        with suppress(Refusal):
            connection.command(f"OPEN {name}")
            return name
        _drop(connection, rf"{family}_draft_\w+")
        _load(connection, corpus, f"{family}_draft_{secrets.token_hex(4)}", name, reporter)
        connection.command(f"OPEN {name}")
        _drop(connection, rf"(?!{name}){family}_\w+")
    except Refusal as refusal:
        raise StructurerError(f"{connection.address} could not load the corpus: {refusal}") from None
    return name


def read_glued_words(connection: Connection) -> list[str]:
    """Of the open database."""
    try:
        return connection.command(f"RETRIEVE {_GLUED}").split()
    except Refusal:
        return connection.command(f"BINARY GET {_GLUED}").split()  # BaseX 10 and later.


def _load(connection: Connection, corpus: Corpus, draft: str, name: str, reporter: Reporter) -> None:
    reporter.note(f"Loading {len(corpus):,} documents into BaseX.")
    for option in _OPTIONS:
        connection.command(f"SET {option}")
    for option in ("CHOP false", "STRIPWS false"):  # One name up to BaseX 9, and the other since.
        with suppress(Refusal):
            connection.command(f"SET {option}")
    glued: set[str] = set()
    with reporter.stage("Loading BaseX", len(corpus)) as advance:
        connection.create(draft, _blocks(corpus, glued, advance), len(corpus.chunks) / _CHUNKS_INDEXED_A_SECOND)
    connection.put_binary(_GLUED, " ".join(sorted(glued)))
    connection.command("CLOSE")
    try:
        connection.command(f"ALTER DB {draft} {name}")
    except Refusal:
        # On a shared server, someone else may have loaded the same corpus meanwhile.
        if name not in _names(connection):
            raise


def _blocks(corpus: Corpus, glued: set[str], advance: Callable[[int], None]) -> Iterator[bytes]:
    lines = XmlWriter.of(corpus).corpus(corpus.tagged())
    while block := list(islice(lines, _DOCUMENTS_SENT)):
        glued.update(*map(glued_words, block))
        yield "".join(block).encode()
        advance(len(block))


def _names(connection: Connection) -> list[str]:
    return connection.query("string-join(db:list(), ' ')").split()


def _drop(connection: Connection, pattern: str) -> None:
    """BaseX refuses to drop one that is in use. The next load tries again."""
    for name in filter(re.compile(pattern).fullmatch, _names(connection)):
        with suppress(Refusal):
            connection.command(f"DROP DB {name}")
