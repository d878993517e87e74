"""Tagged documents as flat records, for JSON Lines and CSV."""

from collections.abc import Iterable, Iterator
from typing import Any

from structurer.corpus.columns import export_names
from structurer.corpus.tagged import TaggedDocument
from structurer.induction.tree import Tree

_CHUNK_COLUMNS = ("id", "chunk", "start", "end", "tag", "path", "p", "text")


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
    """A header, then a row for each document, with the text of each leaf in a column of its own."""
    leaves = [leaf.name for leaf in tree.leaves]
    own = ["id", *export_names(leaves, ["id"]).values()]
    yield [*own, *export_names(columns, own).values()]
    for document, chunks in documents:
        texts: dict[str, list[str]] = {leaf: [] for leaf in leaves}
        for chunk in chunks:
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
