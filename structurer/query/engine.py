"""What every query engine offers."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, Protocol

from structurer.corpus.corpus import Corpus
from structurer.induction.tree import Tag
from structurer.query.embedded import Matches
from structurer.query.keywords import Keywords
from structurer.query.results import QueryResult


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
