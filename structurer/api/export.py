"""A corpus as XML, JSON Lines or CSV, the schema of its XML, and its XML sources with the tags added."""

import json
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from io import TextIOBase
from pathlib import Path
from typing import BinaryIO

from structurer.arrays import Ints
from structurer.corpus.chunk_table import TaggedDocument
from structurer.corpus.corpus import Corpus, as_corpus
from structurer.corpus.rows import as_dicts, chunk_rows, column_text, csv_lines, document_records, wide_rows
from structurer.corpus.xml import XmlWriter, schema_lines
from structurer.errors import StructurerError, option
from structurer.files import output_file
from structurer.reporting import SILENT, Reporter

_UNWRITTEN_SUFFIXES = ("json", "tsv", "xlsx", "xls", "parquet", "html", "pdf", "docx", "gz", "zip")
_PROGRESS_STEP = 500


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
    columns = corpus.store.columns
    xml = XmlWriter.of(corpus, repeat_tags)
    with output_file(out) as file, reporter.stage("Exporting", len(corpus)) as advance:
        documents = _counted(corpus.tagged(), advance)
        rows = wide_rows(documents, columns, corpus.tree) if wide else chunk_rows(documents, columns)
        if format == ExportFormat.XML:
            lines = xml.corpus(documents)
        elif format == ExportFormat.XSD:
            lines = schema_lines(corpus)
        elif format == ExportFormat.CSV:
            lines = csv_lines(
                [cell if type(cell) in (str, int, float) else column_text(cell) for cell in row] for row in rows
            )
        else:
            records = as_dicts(rows) if wide else document_records(documents, columns)
            lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        _write(file, lines)
    if xml.replaced:
        reporter.note(f"Characters that XML cannot hold, each replaced by a space: {xml.replaced:,}.")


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
                _write(file, writer.file(frame, _with_sources(corpus, numbers)))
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


def _write(file: BinaryIO, lines: Iterable[str]) -> None:
    # Half a surrogate pair comes out as the JSON escape that it came in as.
    file.writelines(line.encode("utf-8", "backslashreplace") for line in lines)


def _counted(documents: Iterator[TaggedDocument], advance: Callable[[int], None]) -> Iterator[TaggedDocument]:
    for count, document in enumerate(documents, start=1):
        yield document
        if count % _PROGRESS_STEP == 0:
            advance(_PROGRESS_STEP)
