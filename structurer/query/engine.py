"""What every query engine offers, and the engine that needs no server."""

import threading
from collections.abc import Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Protocol

from structurer.corpus.corpus import Corpus
from structurer.errors import StructurerError
from structurer.query.keywords import Keywords
from structurer.query.results import QueryResult
from structurer.query.search import Matches, find
from structurer.tags.tree import Tag

if TYPE_CHECKING:
    from structurer.query.xpath.evaluate import WholeTree


class EngineName(StrEnum):
    EMBEDDED = "embedded"
    BASEX = "basex"


class Engine(Protocol):
    """Serves any number of queries on one snapshot of a corpus. Threads may share it."""

    name: EngineName
    corpus: Corpus

    def find(self, keywords: Keywords, tag: Tag | None) -> Matches: ...

    def xpath(self, expression: str) -> QueryResult: ...

    def xquery(self, source: str, variables: Mapping[str, Any]) -> QueryResult: ...


class EmbeddedEngine:
    name = EngineName.EMBEDDED

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self._tree: WholeTree | None = None
        self._lock = threading.Lock()

    def find(self, keywords: Keywords, tag: Tag | None) -> Matches:
        return find(self.corpus, keywords, tag)

    def xpath(self, expression: str) -> QueryResult:
        # A keyword search should not wait for lxml to load.
        from structurer.query.xpath.evaluate import WholeTree

        with self._lock:
            self._tree = self._tree or WholeTree(self.corpus)
            return self._tree.select(expression)

    def xquery(self, source: str, variables: Mapping[str, Any]) -> QueryResult:
        raise StructurerError("XQuery runs on BaseX only. Use --engine basex.")
