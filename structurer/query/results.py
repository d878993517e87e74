"""What an XPath or an XQuery returns, on either engine."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from structurer.arrays import Ints
from structurer.corpus.corpus import Corpus

NO_DOCUMENT = -1


@dataclass(frozen=True)
class Item:
    kind: str
    """A node of the corpus ("element", "attribute", "text", "document"), a "value", or "xml" made by the query."""
    value: Any
    """A node's text, made XML as a string, or a JSON value. Empty for a node that holds the whole corpus."""
    id: str | None = None
    """The document that it comes from."""
    path: str | None = None
    """An XPath that selects this node alone."""
    chunks: range = range(0)
    """The rows of the chunk table that the node covers. An attribute covers what its element does."""


@dataclass(frozen=True)
class QueryResult:
    """Every item, in the query's order. Texts and paths are worked out only for those that are asked for."""

    corpus: Corpus
    dialect: str
    documents: Ints
    """For each item, the number of its document, or NO_DOCUMENT."""
    item: Callable[[int], Item]

    def __len__(self) -> int:
        return len(self.documents)

    def __iter__(self) -> Iterator[Item]:
        return map(self.item, range(len(self)))

    def __repr__(self) -> str:
        return f"<QueryResult: {len(self):,} items, {self.dialect}>"

    def items(self, limit: int | None = None, offset: int = 0) -> list[Item]:
        return [self.item(place) for place in range(len(self))[offset:][:limit]]

    @cached_property
    def document_ids(self) -> list[str]:
        """The documents that the nodes stand in, each once, in the query's order."""
        return list(dict.fromkeys(self.corpus.store.ids(self.documents[self.documents != NO_DOCUMENT])))
