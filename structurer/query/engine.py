"""What every query engine offers, and the engine that needs no server."""

from collections.abc import Mapping
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from structurer.corpus.corpus import Corpus
from structurer.errors import StructurerError, option
from structurer.query.results import QueryResult

if TYPE_CHECKING:
    from structurer.query.xpath.evaluate import XPaths


class EngineName(StrEnum):
    EMBEDDED = "embedded"
    BASEX = "basex"


class Engine(Protocol):
    """Serves any number of queries on one snapshot of a corpus. Threads may share it."""

    name: EngineName
    corpus: Corpus

    def xpath(self, expression: str) -> QueryResult: ...

    def xquery(self, source: str, variables: Mapping[str, Any]) -> QueryResult: ...


class EmbeddedEngine:
    name = EngineName.EMBEDDED

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus

    def xpath(self, expression: str) -> QueryResult:
        return self._xpaths.select(expression)

    @cached_property
    def _xpaths(self) -> "XPaths":
        # A keyword search should not wait for the planner to load.
        from structurer.query.xpath.evaluate import XPaths

        return XPaths(self.corpus)

    def xquery(self, source: str, variables: Mapping[str, Any]) -> QueryResult:
        raise StructurerError(f"XQuery runs on BaseX only. Set {option('engine')} to basex.")
