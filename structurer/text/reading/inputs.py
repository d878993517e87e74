"""The two ways in: paths, and rows that are already in memory."""

import io
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from structurer.errors import StructurerError
from structurer.text.document import Document
from structurer.text.reading.decoding import read_blocks, read_lines
from structurer.text.reading.folders import file_documents, folder_documents
from structurer.text.reading.formats import sources
from structurer.text.reading.ids import Ids
from structurer.text.reading.json_records import as_record
from structurer.text.reading.prose_files import PROSE_READERS
from structurer.text.reading.records import to_documents
from structurer.text.reading.source import Note, Options, Source, failures_named
from structurer.text.reading.tables import names_text
from structurer.text.reading.values import json_value, printable


def _ignore(remark: str) -> None:
    pass


def read_documents(
    inputs: Sequence[str | Path],
    *,
    text_columns: Sequence[str] = (),
    id_column: str | None = None,
    encoding: str | None = None,
    note: Note = _ignore,
) -> Iterator[Document]:
    """Stream the documents of files, folders and "-" (standard input), in order.

    `note` is given remarks for the user. Bad input raises StructurerError, naming file, line and cause.
    """
    options, ids = Options(text_columns, id_column, encoding, note), Ids()
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise StructurerError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from None
    # A mistyped last input is reported before the first is read.
    for given in inputs:
        with failures_named(printable(str(given)), "a file or folder"):
            if str(given) != "-" and not (str(given) and Path(given).exists()):
                raise StructurerError(f"{printable(str(given))}: no such file or folder.")
    for given in inputs:
        path = Path(given)
        stream: io.BufferedReader[Any]
        name = "standard input" if str(given) == "-" else printable(str(given))
        with failures_named(name, "input"), ExitStack() as stack:
            if str(given) == "-":
                stream = io.BufferedReader(cast(io.RawIOBase, sys.stdin.buffer))
                stack.callback(stream.detach)  # Standard input is not ours to close.
            elif path.is_dir():
                yield from folder_documents(path, options, ids)
                continue
            elif path.suffix.lower() in PROSE_READERS and not _is_spreadsheet_text(path, options):
                yield from file_documents([path], path.parent, options, ids)
                continue
            else:
                stream = stack.enter_context(path.open("rb"))
            for source in sources(name, stream, options):
                yield from to_documents(source, options, ids)


def _is_spreadsheet_text(path: Path, options: Options) -> bool:
    """Excel names its tab-separated files .txt."""
    if path.suffix.lower() != ".txt":
        return False
    name = printable(str(path))
    with path.open("rb") as stream:
        first = next(read_lines(name, read_blocks(name, stream), replace(options, note=_ignore)), "")
    return "\t" in first and names_text(first.replace('"', "").split("\t"), options)


def documents_from_rows(
    rows: Iterable[Mapping[Any, Any] | str | None],
    *,
    text_columns: Sequence[str] = (),
    id_column: str | None = None,
    note: Note = _ignore,
) -> Iterator[Document]:
    """Documents from strings or dicts, by the rules for files. None, NaN and pandas' NA are empty texts."""
    if isinstance(rows, str | Mapping) or hasattr(rows, "columns"):  # Iterating would give letters or names.
        raise StructurerError("Give a list of texts or of dicts; for a DataFrame, its .to_dict('records').")
    name = "the input"
    records = ((number, as_record(json_value(row), name, "row", number)) for number, row in enumerate(rows, 1))
    return to_documents(Source(name, "row", records), Options(text_columns, id_column, None, note), Ids())
