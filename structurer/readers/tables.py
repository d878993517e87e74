"""CSV, TSV and any other rows of cells to records: separator, header, titles, empty and ragged rows."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from structurer.errors import StructurerError, listed
from structurer.readers.records import column_names, find_column
from structurer.readers.source import MAX_RECORD_CHARACTERS, Note, Options, Record, Table, too_long

Row = tuple[int, list[Any]]
HEAD_ROWS = 30
SEPARATORS = ",;\t|"
HEAD_CHARACTERS = 200_000


def filled(cells: Sequence[Any]) -> list[str]:
    return [text for cell in cells if (text := str(cell).strip())]


def names_text(cells: Sequence[Any], options: Options) -> bool:
    return any(find_column(wanted, filled(cells)) for wanted in options.text_columns or ["text"])


def _names_id(cells: Sequence[Any], options: Options) -> bool:
    return find_column(options.id_column or "id", filled(cells)) is not None


def find_header(head: Sequence[Sequence[Any]], options: Options) -> int:
    """The index of the first row that is not a title."""
    widths = [len(filled(cells)) for cells in head]
    usual = Counter(width for width in reversed(widths) if width).most_common(1)[0][0]
    for index, cells in enumerate(head):
        if names_text(cells, options) and (widths[index] > 1 or usual == 1):
            # Under a row that is as wide, this may be a mere cell that says "text".
            below_titles = max(widths[:index], default=0) < max(widths[index], 2)
            if below_titles or _names_id(cells, options):
                return index
            break
    for index, (cells, width) in enumerate(zip(head, widths, strict=True)):
        unnamed_index = len(cells) == usual == width + 1 and cells[0] == ""  # As pandas and R write it.
        if names_text(cells, options) or _names_id(cells, options) or unnamed_index or width > usual // 2:
            return index
    return 0


def with_header(name: str, unit: str, rows: Iterator[Row], options: Options, ragged: bool = False) -> Table:
    """`ragged` allows rows of any length, where each cell is known to be in its column."""
    table = Table(name, unit, iter(()), has_header=True)
    return replace(table, records=_records(table, rows, options, ragged))


def _records(table: Table, rows: Iterator[Row], options: Options, ragged: bool) -> Iterator[tuple[int, Record]]:
    first = next((row for row in rows if filled(row[1])), None)
    if first is None:
        return
    head = [first, *islice(rows, HEAD_ROWS)]
    index = find_header([cells for _, cells in head], options)
    header_number, header = head[index]
    if titles := [" ".join(filled(cells)) for _, cells in head[:index] if filled(cells)]:
        options.note(f"{table.place(header_number)}: taken as the header; skipped {listed(titles)} above.")
    typed = [str(cell).strip() for cell in header]
    names = column_names(typed)
    named = {name: "" for name, cell in zip(names, typed, strict=True) if cell}
    least_cells = max(position for position, cell in enumerate(typed, 1) if cell)
    for number, cells in chain(head[index + 1 :], rows):
        # In a table of one column, a lone pair of quotes is an empty text, not an empty row.
        if not filled(cells) and not (cells == [""] and len(header) == 1):
            continue
        if cells == header:
            options.note(f"{table.place(number)}: skipped a repeat of the header.")
            continue
        if not ragged and (len(cells) < least_cells or filled(cells[len(header) :])):
            raise StructurerError(
                f"{table.place(number)}: {len(cells)} cell(s), but the header ({table.unit} "
                f"{header_number}) has {len(header)}. A text that holds the separator or a line break "
                "must be in double quotes, and each row needs all its separators."
            )
        if len(cells) > len(names):
            names = column_names(typed + [""] * (len(cells) - len(typed)))
        # Unnamed columns count only where they hold something: most are padding.
        yield number, named | {name: cell for name, cell in zip(names, cells, strict=False) if cell != ""}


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


def delimited_table(name: str, lines: Iterator[str], options: Options, preferred: str = ",") -> Table:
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
    return with_header(name, "line", rows, options)
