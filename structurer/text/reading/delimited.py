"""CSV and TSV."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from structurer.errors import StructurerError
from structurer.text.reading.limits import MAX_RECORD_CHARACTERS, too_long
from structurer.text.reading.source import Note, Options, Source
from structurer.text.reading.tables import HEAD_ROWS, Row, filled, find_header, names_text, table_source

SEPARATORS = ",;\t|"
HEAD_CHARACTERS = 200_000


def _head_rows(head: Sequence[str], separator: str) -> list[list[str]]:
    with suppress(csv.Error):
        rows = csv.reader(head, delimiter=separator, skipinitialspace=True)
        return list(islice(filter(filled, rows), HEAD_ROWS))
    return []


def _choose_separator(head: Sequence[str], preferred: str, options: Options) -> str:
    """The one that gives the best header. csv.Sniffer is misled by titles and by the commas of prose."""

    def merit(separator: str) -> tuple[float, ...]:
        rows = _head_rows(head, separator)
        if not rows:
            return ()
        header, *body = rows[find_header(rows, options) :]
        fitting = sum(len(row) == len(header) for row in body) / len(body) if body else 1
        regular = len(header) > 1 and fitting > 0.6
        # A split first row counts before fit, or a ragged table would pass for a single column.
        return names_text(header, options), regular, len(rows[0]) > 1, fitting, len(header)

    return max(preferred + SEPARATORS, key=merit)


def _looks_like_rows(cells: Sequence[str], separator: str) -> bool:
    """Two stray quotes make valid CSV of the rows between them. Prose puts a space after its commas."""
    lines = separator.join(cells).splitlines()
    return len(cells) > 1 and all(
        line.count(separator) - line.count(separator + " ") >= len(cells) - 1 for line in lines if line
    )


def _rows(name: str, lines: Iterable[str], separator: str, spaced: bool, note: Note) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=True)
    start, warned = 1, False
    try:
        for cells in reader:
            if not warned and reader.line_num > start and _looks_like_rows(cells, separator):
                warned = True
                note(
                    f"{name}, lines {start} to {reader.line_num}: quotes make these one row, yet each "
                    "looks like a row of its own. Check for stray double quotes."
                )
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise too_long(f"{name}, line {start}", "a cell", MAX_RECORD_CHARACTERS) from None
        raise StructurerError(
            f"{name}, line {start}: a double quote that opens a cell does not close it (read as far as line "
            f'{reader.line_num}). Put the whole cell in quotes, and double those inside it: "a ""b"" c".'
        ) from None


def delimited_source(name: str, lines: Iterator[str], options: Options, preferred: str = ",") -> Source:
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    head, size = [], 0
    for line in lines:
        head.append(line)
        if (size := size + len(line)) > HEAD_CHARACTERS:
            break
    separator = _choose_separator(head, preferred, options)
    # Spaces after separators are layout if the first lines all have them, and otherwise part of the text.
    split = [line for line in head if separator in line][:2]
    spaced = bool(split) and all(separator + " " in line for line in split)
    rows = _rows(name, chain(head, lines), separator, spaced, options.note)
    return table_source(name, "line", rows, options)
