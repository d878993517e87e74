"""The two ways in, paths and rows that are already in memory, and the reader that each input needs."""

import io
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path, PurePath
from typing import IO, Any, cast

from structurer.errors import StructurerError
from structurer.readers.decoding import gunzip_blocks, read_blocks, read_lines
from structurer.readers.json_records import as_record, json_array_source, json_lines_source
from structurer.readers.prose import PROSE_READERS, file_documents, folder_documents
from structurer.readers.records import Ids, json_value, storable, to_documents
from structurer.readers.source import Note, Options, Source, failures_named
from structurer.readers.tables import delimited_source, names_text
from structurer.readers.typed_tables import parquet_records, workbook_sources
from structurer.text.document import Document

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TAB_SUFFIXES = (".tsv", ".tab", ".txt")
SUFFIXES = (".csv", *TAB_SUFFIXES, *JSON_SUFFIXES, ".xlsx", ".xlsm", ".parquet", ".pq")
UNREAD = {
    (b"\xd0\xcf\x11\xe0",): "an old or password-protected Office file. Save it as plain .xlsx or .docx",
    (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"): "not compressed with gzip. Unpack it first",
    (b"%PDF-",): "a PDF. Give it as a file named .pdf",
}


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
        with failures_named(storable(str(given)), "a file or folder"):
            if str(given) != "-" and not (str(given) and Path(given).exists()):
                raise StructurerError(f"{storable(str(given))}: no such file or folder.")
    for given in inputs:
        path = Path(given)
        stream: io.BufferedReader[Any]
        name = "standard input" if str(given) == "-" else storable(str(given))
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
    name = storable(str(path))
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


def _seekable(stream: IO[bytes]) -> IO[bytes]:
    return stream if stream.seekable() else io.BytesIO(stream.read())


def _text_source(name: str, suffix: str, lines: Iterator[str], options: Options) -> Source:
    blanks, first = 0, ""
    for line in lines:
        if first := line if line.strip() else "":
            break
        blanks += 1
    lines = chain(("\n" for _ in range(blanks)), [first], lines)
    opening = first.lstrip()[:1]
    if suffix in JSON_SUFFIXES or (opening in ("[", "{") and suffix not in (".csv", *TAB_SUFFIXES)):
        return json_array_source(name, lines) if opening == "[" else json_lines_source(name, lines)
    return delimited_source(name, lines, options, "\t" if suffix in TAB_SUFFIXES else ",")


def sources(name: str, stream: io.BufferedReader, options: Options) -> Iterator[Source]:
    magic = stream.peek(8)
    for marks, advice in UNREAD.items():
        if magic.startswith(marks):
            raise StructurerError(f"{name}: this is {advice}.")
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    if suffix and suffix not in SUFFIXES:
        raise StructurerError(
            f"{name}: {suffix} files are not read. Give a folder of texts, or one of {', '.join(SUFFIXES)}."
        )
    if magic.startswith(b"PK\x03\x04"):
        yield from workbook_sources(name, _seekable(stream), options)
    elif magic.startswith(b"PAR1"):
        yield Source(name, "row", enumerate(parquet_records(name, _seekable(stream)), 1))
    else:
        blocks = gunzip_blocks(name, stream) if magic.startswith(b"\x1f\x8b") else read_blocks(name, stream)
        yield _text_source(name, suffix, read_lines(name, blocks, options), options)
