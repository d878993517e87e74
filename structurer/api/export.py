"""A corpus as XML, JSON Lines or CSV, and the schema of its XML."""

import json
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import BinaryIO

from structurer.corpus.corpus import Corpus, TaggedDocument
from structurer.corpus.rows import as_dicts, chunk_rows, column_text, csv_lines, document_records, wide_rows
from structurer.corpus.xml import XmlWriter, schema_lines
from structurer.errors import StructurerError
from structurer.files import output_file
from structurer.reporting import SILENT, Reporter


class ExportFormat(StrEnum):
    XML = "xml"
    JSONL = "jsonl"
    CSV = "csv"
    XSD = "xsd"


def export(
    corpus: Corpus,
    out: str | Path | BinaryIO,
    format: str = ExportFormat.XML,
    *,
    repeat_tags: bool = False,
    wide: bool = False,
    reporter: Reporter = SILENT,
) -> None:
    """Stream the corpus, in input order and as UTF-8, to a path or an open binary file.

    In XML, consecutive chunks share their common elements unless `repeat_tags`.
    With `wide`, CSV and JSON Lines have a row for each document and a column for each leaf.
    """
    if format not in list(ExportFormat):
        raise StructurerError(f"--format must be one of {', '.join(ExportFormat)}, not '{format}'.")
    if repeat_tags and format != ExportFormat.XML:
        raise StructurerError("--repeat-tags applies to --format xml only.")
    if wide and format not in (ExportFormat.CSV, ExportFormat.JSONL):
        raise StructurerError("--wide applies to --format csv and jsonl only.")
    columns = corpus.store.columns
    xml = XmlWriter.of(corpus, repeat_tags)
    with output_file(out) as file, reporter.stage("Exporting", len(corpus)) as advance:
        documents = _counted(corpus.tagged(), advance)
        rows = wide_rows(documents, columns, corpus.tree) if wide else chunk_rows(documents, columns)
        if format == ExportFormat.XML:
            lines = xml.corpus(documents)
        elif format == ExportFormat.XSD:
            lines = schema_lines(corpus.tree, columns)
        elif format == ExportFormat.CSV:
            lines = csv_lines(
                [cell if type(cell) in (str, int, float) else column_text(cell) for cell in row] for row in rows
            )
        else:
            records = as_dicts(rows) if wide else document_records(documents, columns)
            lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        # Half a surrogate pair comes out as the JSON escape that it came in as.
        file.writelines(line.encode("utf-8", "backslashreplace") for line in lines)
    if xml.replaced:
        reporter.note(f"Characters that XML cannot hold, each replaced by a space: {xml.replaced:,}.")


def _counted(documents: Iterator[TaggedDocument], advance: Callable[[int], None]) -> Iterator[TaggedDocument]:
    for count, document in enumerate(documents, start=1):
        yield document
        if count % 500 == 0:
            advance(500)
