"""Tagged documents as flat rows: for JSON Lines, CSV and data frames."""

import csv
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from structurer.corpus.chunk_table import TaggedDocument
from structurer.errors import StructurerError
from structurer.tags.tree import Tree
from structurer.text.xml_names import unused_name

if TYPE_CHECKING:
    import pandas
    import polars

_CHUNK_COLUMNS = ("id", "chunk", "start", "end", "tag", "path", "p", "text")
_FORMULA = re.compile(r"[\t\r]|\s*(?![-+]?\d+(?:[.,]\d+)?\Z)[-=+@]")


def column_text(value: Any) -> str:
    """A column's JSON value as text. Null is empty."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def export_names(columns: list[str], reserved: Iterable[str], valid: Callable[[str], str] = str) -> dict[str, str]:
    """A distinct name for each column. A column whose own name will do keeps it."""
    taken = set(reserved)
    names = {column: column for column in columns if valid(column) == column and column not in taken}
    taken.update(names)
    for column in columns:
        if column not in names:
            names[column] = unused_name(valid(column), taken, "_")
            taken.add(names[column])
    return {column: names[column] for column in columns}


def document_records(documents: Iterable[TaggedDocument], columns: list[str]) -> Iterator[dict[str, Any]]:
    """The input format, with a span for each chunk. `labels` keeps it from passing for true fields."""
    names = export_names(columns, ["id", "text", "spans", "labels"])
    for document, chunks in documents:
        spans = [[chunk.start, chunk.end, "/".join(chunk.path)] for chunk in chunks]
        others = {names[column]: value for column, value in document.columns.items()}
        yield {"id": document.id, "text": document.text, "spans": spans, "labels": "induced", **others}


def as_dicts(rows: Iterator[list[Any]]) -> Iterator[dict[str, Any]]:
    """The first row is the header."""
    header = next(rows)
    return (dict(zip(header, row, strict=True)) for row in rows)


def wide_rows(documents: Iterable[TaggedDocument], columns: list[str], tree: Tree) -> Iterator[list[Any]]:
    """A header, then a row for each document, with the text of each leaf in a column, less its headings."""
    leaves = [leaf.name for leaf in tree.leaves]
    own = ["id", *export_names(leaves, ["id"]).values()]
    yield [*own, *export_names(columns, own).values()]
    for document, chunks in documents:
        texts: dict[str, list[str]] = {leaf: [] for leaf in leaves}
        for chunk in chunks:
            if not chunk.is_heading:
                texts[chunk.path[-1]].append(document.text[chunk.start : chunk.end])
        yield [document.id, *map(" ".join, texts.values()), *map(document.columns.get, columns)]


def chunk_rows(documents: Iterable[TaggedDocument], columns: list[str]) -> Iterator[list[Any]]:
    """A header, then a row for each chunk. An empty document keeps one row, with no chunk."""
    yield [*_CHUNK_COLUMNS, *export_names(columns, _CHUNK_COLUMNS).values()]
    for document, chunks in documents:
        others = [document.columns.get(column) for column in columns]
        if not chunks:
            yield [document.id, *[None] * (len(_CHUNK_COLUMNS) - 1), *others]
        for number, (start, end, path, confidence, *_) in enumerate(chunks, start=1):
            yield [
                document.id,
                number,
                start,
                end,
                path[-1],
                "/".join(path),
                confidence,
                document.text[start:end],
                *others,
            ]


def csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """A cell that would run as a formula gets a leading apostrophe."""
    # Without a byte order mark, Excel takes UTF-8 for the local code page.
    yield "\ufeff"
    # `writerow` returns what its file's `write` does.
    line_of = csv.writer(SimpleNamespace(write=str)).writerow
    for row in rows:
        yield line_of(
            [
                f"'{cell}" if isinstance(cell, str) and not cell[:1].isalnum() and _FORMULA.match(cell) else cell
                for cell in row
            ]
        )


class Tabular(ABC):
    """A row for each chunk or, with `wide`, a row for each document and a column for each leaf."""

    @abstractmethod
    def rows(self, wide: bool = False) -> Iterator[list[Any]]:
        """The header, then the rows."""

    def to_dicts(self, wide: bool = False) -> list[dict[str, Any]]:
        return list(as_dicts(self.rows(wide)))

    def to_pandas(self, wide: bool = False) -> "pandas.DataFrame":
        frame: pandas.DataFrame = frame_library("pandas").DataFrame(self._columns(wide))
        return frame

    def to_polars(self, wide: bool = False) -> "polars.DataFrame":
        frame: polars.DataFrame = frame_library("polars").DataFrame(self._columns(wide), strict=False)
        return frame

    def _columns(self, wide: bool) -> dict[str, list[Any]]:
        return {name: values for name, *values in zip(*self.rows(wide), strict=True)}


def frame_library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise StructurerError(f"This needs {name}. Run: pip install {name}") from None
