"""A corpus as XML, JSON Lines or CSV, the schema of its XML, and its XML sources with the tags added."""

import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from io import TextIOBase
from pathlib import Path
from typing import BinaryIO

import numpy as np

from structurer.arrays import Ints, in_batches
from structurer.corpus.chunk_table import TaggedDocument
from structurer.corpus.corpus import Corpus, Pinned, as_corpus
from structurer.corpus.rows import as_dicts, chunk_rows, column_text, csv_lines, document_records, wide_rows
from structurer.corpus.xml import XmlWriter, schema_lines
from structurer.errors import StructurerError, option
from structurer.files import output_file
from structurer.processes import in_processes
from structurer.reporting import SILENT, Reporter

_UNWRITTEN_SUFFIXES = ("json", "tsv", "xlsx", "xls", "parquet", "html", "pdf", "docx", "gz", "zip")
_PAGE_CHARACTERS, _DOCUMENT_CHARACTERS = 1_000_000, 100
"""Each document counts for that much more than its text."""
_PAGES_WORTH_WORKERS = 25


class ExportFormat(StrEnum):
    XML = "xml"
    JSONL = "jsonl"
    CSV = "csv"
    XSD = "xsd"
    SOURCE = "source"


def export(
    corpus: Corpus | str | Path,
    out: str | Path | BinaryIO,
    format: str | None = None,
    *,
    repeat_tags: bool = False,
    wide: bool = False,
    reporter: Reporter = SILENT,
) -> None:
    """Stream the corpus, in input order and as UTF-8, to a path or an open binary file.

    `format` is by default the suffix of `out`, or else "xml". For "source", `out` is a folder.
    In XML, consecutive chunks share their common elements unless `repeat_tags`.
    With `wide`, CSV and JSON Lines have a row for each document and a column for each leaf.
    """
    if isinstance(out, TextIOBase):
        raise StructurerError(f"{option('out')} must be a path, or a file that is open in binary mode.")
    format = format or _format_by_suffix(out)
    if format not in list(ExportFormat):
        raise StructurerError(f"{option('format')} must be one of {', '.join(ExportFormat)}, not '{format}'.")
    if repeat_tags and format != ExportFormat.XML:
        raise StructurerError(f"{option('repeat_tags')} applies to {option('format')} xml only.")
    if wide and format not in (ExportFormat.CSV, ExportFormat.JSONL):
        raise StructurerError(f"{option('wide')} applies to {option('format')} csv and jsonl only.")
    corpus = as_corpus(corpus)
    if format == ExportFormat.SOURCE:
        _export_sources(corpus, out, reporter)
        return
    if format == ExportFormat.XSD:
        with output_file(out) as file:
            file.writelines(map(_encoded, schema_lines(corpus)))
        return
    # An empty corpus has one page, for the header.
    pages = in_batches(corpus.chunks.text_lengths + _DOCUMENT_CHARACTERS, _PAGE_CHARACTERS) or [slice(0, 0)]
    form, replaced = _Form(Pinned.of(corpus), format, repeat_tags, wide), 0
    with (
        output_file(out) as file,
        reporter.stage("Exporting", len(corpus)) as advance,
        closing(in_processes(_Form.in_worker, form, pages, _PAGES_WORTH_WORKERS)) as written,
    ):
        for page, from_worker in zip(pages, written, strict=True):
            content, count = from_worker or form.written(corpus, page)
            file.write(content)
            replaced += count
            advance(page.stop - page.start)
    if replaced:
        reporter.note(f"Characters that XML cannot hold, each replaced by a space: {replaced:,}.")


@dataclass(frozen=True)
class _Form:
    pinned: Pinned
    format: str
    repeat_tags: bool
    wide: bool

    def in_worker(self, page: slice) -> tuple[bytes, int] | None:
        """None leaves the page to the process that has the corpus open."""
        corpus = self.pinned.corpus
        return None if corpus is None else self.written(corpus, page)

    def written(self, corpus: Corpus, page: slice) -> tuple[bytes, int]:
        """A page's part of the file, and how many characters XML could not hold."""
        documents, columns = corpus.tagged(np.arange(page.start, page.stop)), corpus.store.columns
        xml, is_first = XmlWriter.of(corpus, self.repeat_tags), page.start == 0
        rows = wide_rows(documents, columns, corpus.tree) if self.wide else chunk_rows(documents, columns)
        if self.format == ExportFormat.XML:
            start, *lines, end = xml.corpus(documents)
            lines = [start if is_first else "", *lines, end if page.stop == len(corpus) else ""]
        elif self.format == ExportFormat.CSV:
            cells = ([cell if type(cell) in (str, int, float) else column_text(cell) for cell in row] for row in rows)
            order_mark, header, *lines = csv_lines(cells)
            lines = [order_mark, header, *lines] if is_first else lines
        else:
            records = as_dicts(rows) if self.wide else document_records(documents, columns)
            lines = [json.dumps(record, ensure_ascii=False) + "\n" for record in records]
        return b"".join(map(_encoded, lines)), xml.replaced


def _format_by_suffix(out: str | Path | BinaryIO) -> str:
    suffix = Path(out).suffix.lower()[1:] if isinstance(out, str | Path) else ""
    if suffix in _UNWRITTEN_SUFFIXES:
        raise StructurerError(
            f"Exports are not written as .{suffix}. Name the file .xml, .jsonl or .csv, or give {option('format')}."
        )
    if suffix == "ndjson":
        return ExportFormat.JSONL
    return suffix if suffix in (ExportFormat.JSONL, ExportFormat.CSV, ExportFormat.XSD) else ExportFormat.XML


def _export_sources(corpus: Corpus, out: str | Path | BinaryIO, reporter: Reporter) -> None:
    from structurer.corpus.source import SourceWriter, source_paths

    if not isinstance(out, str | Path):
        raise StructurerError(f"{option('format')} source writes files, so {option('out')} must name a folder.")
    paths = source_paths(Path(out), (frame for frame, _ in corpus.store.source_files()))
    if not paths:
        raise StructurerError(f"{option('format')} source needs XML input, and no document here came from any.")
    writer, count = SourceWriter(), 0
    with reporter.stage("Exporting", len(corpus)) as advance:
        for path, (frame, numbers) in zip(paths, corpus.store.source_files(), strict=True):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise StructurerError(f"Cannot make the folder {path.parent}: {error.strerror}.") from error
            with output_file(path) as file:
                file.writelines(map(_encoded, writer.file(frame, _with_sources(corpus, numbers))))
            count += len(numbers)
            advance(len(numbers))
    if count < len(corpus):
        reporter.note(f"{len(corpus) - count:,} document(s) did not come from XML, and are left out.")
    if writer.untagged:
        reporter.note(f"In {writer.untagged:,} record(s), text in attributes or in escaped markup could not be tagged.")


def _with_sources(corpus: Corpus, numbers: Ints) -> Iterator[TaggedDocument]:
    for document, (_, chunks) in zip(
        corpus.store.documents(numbers, sources=True), corpus.tagged(numbers), strict=True
    ):
        yield TaggedDocument(document, chunks)


def _encoded(line: str) -> bytes:
    # Half a surrogate pair comes out as the JSON escape that it came in as.
    return line.encode("utf-8", "backslashreplace")
