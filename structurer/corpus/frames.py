"""Tagged documents as data frames. Neither pandas nor polars is needed until its frame is asked for."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Any

from structurer.corpus.records import as_dicts
from structurer.errors import StructurerError

if TYPE_CHECKING:
    import pandas
    import polars


class Tabular(ABC):
    """A row for each chunk or, with `wide`, a row for each document and a column for each leaf."""

    @abstractmethod
    def rows(self, wide: bool = False) -> Iterator[list[Any]]:
        """The header, then the rows."""

    def to_dicts(self, wide: bool = False) -> list[dict[str, Any]]:
        return list(as_dicts(self.rows(wide)))

    def to_pandas(self, wide: bool = False) -> "pandas.DataFrame":
        frame: pandas.DataFrame = _library("pandas").DataFrame(self._columns(wide))
        return frame

    def to_polars(self, wide: bool = False) -> "polars.DataFrame":
        frame: polars.DataFrame = _library("polars").DataFrame(self._columns(wide), strict=False)
        return frame

    def _columns(self, wide: bool) -> dict[str, list[Any]]:
        return {name: values for name, *values in zip(*self.rows(wide), strict=True)}


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise StructurerError(f"This needs {name}. Run: pip install {name}") from None
