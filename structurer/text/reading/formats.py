"""Which reader a file of records needs. Pipes have no suffix, so the first bytes count too."""

import io
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePath
from typing import IO

from structurer.errors import StructurerError
from structurer.text.reading.decoding import gunzip_blocks, read_blocks, read_lines
from structurer.text.reading.delimited import delimited_source
from structurer.text.reading.json_records import json_array_source, json_lines_source
from structurer.text.reading.parquet import parquet_records
from structurer.text.reading.source import Options, Source
from structurer.text.reading.workbooks import workbook_sources

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TAB_SUFFIXES = (".tsv", ".tab", ".txt")
SUFFIXES = (".csv", *TAB_SUFFIXES, *JSON_SUFFIXES, ".xlsx", ".xlsm", ".parquet", ".pq")
UNREAD = {
    (b"\xd0\xcf\x11\xe0",): "an old or password-protected Office file. Save it as plain .xlsx or .docx",
    (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"): "not compressed with gzip. Unpack it first",
    (b"%PDF-",): "a PDF. Give it as a file named .pdf",
}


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
