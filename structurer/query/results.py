"""What an XPath or an XQuery returns, on either engine."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from structurer.arrays import Ints
from structurer.corpus.corpus import Corpus
from structurer.corpus.rows import frame_library

if TYPE_CHECKING:
    import pandas
    import polars

NO_DOCUMENT = -1
_FIRST_PAGE, _LARGEST_PAGE = 64, 16384


@dataclass(frozen=True, slots=True)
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

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "id": self.id, "path": self.path, "value": self.value}


class ItemSource(ABC):
    """Items, also as a table: a row for each or, if all are maps, a column for each key."""

    dialect: str

    @abstractmethod
    def __iter__(self) -> Iterator[Item]: ...

    @property
    def ids(self) -> list[str]:
        """The documents that the items come from, each once, in the query's order."""
        return list(dict.fromkeys(item.id for item in self if item.id is not None))

    def to_dicts(self) -> list[dict[str, Any]]:
        items = list(self)
        if not all(isinstance(item.value, dict) for item in items):
            return [item.to_dict() for item in items]
        return [item.value if item.id is None else {"id": item.id} | item.value for item in items]

    def to_pandas(self) -> "pandas.DataFrame":
        frame: pandas.DataFrame = frame_library("pandas").DataFrame(self._columns())
        return frame

    def to_polars(self) -> "polars.DataFrame":
        frame: polars.DataFrame = frame_library("polars").DataFrame(self._columns(), strict=False)
        return frame

    def _columns(self) -> dict[str, list[Any]]:
        rows = self.to_dicts()
        names = dict.fromkeys(name for row in rows for name in row) if rows else Item("", None).to_dict()
        return {name: [row.get(name) for row in rows] for name in names}


@dataclass(frozen=True)
class QueryResult(ItemSource):
    """Every item, in the query's order. Texts and paths are worked out only for those that are asked for."""

    corpus: Corpus
    dialect: str
    _count: int
    _numbers: Callable[[], Ints]
    _page: Callable[[slice], list[Item]]
    serialised: str | None = None
    """The whole result as text, where an XQuery declares `output:` options."""

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Item]:
        start, size = 0, _FIRST_PAGE
        while start < len(self):
            yield from self.items(size, start)
            start, size = start + size, min(4 * size, _LARGEST_PAGE)

    def __repr__(self) -> str:
        return f"<QueryResult: {len(self):,} items, {self.dialect}>"

    def items(self, limit: int | None = None, offset: int = 0) -> list[Item]:
        places = range(len(self))[offset:][:limit]
        return self._page(slice(places.start, places.stop)) if places else []

    @cached_property
    def documents(self) -> Ints:
        """For each item, the number of its document, or NO_DOCUMENT."""
        return self._numbers()

    @cached_property
    def document_ids(self) -> list[str]:
        numbers = self.documents[self.documents != NO_DOCUMENT]
        return self.corpus.store.ids(numbers[np.sort(np.unique(numbers, return_index=True)[1])])

    @property
    def ids(self) -> list[str]:
        return self.document_ids


def json_value(value: Any) -> Any:
    """JSON has one kind of number, and no NaN."""
    if not isinstance(value, float | Decimal):
        return value
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "INF" if value > 0 else "-INF"
    whole = int(value)
    return whole if value == whole and abs(whole) < 2**53 else float(value)
