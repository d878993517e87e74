"""Rows of cells to records, for CSV files and sheets alike: header, titles, empty and ragged rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from structurer.errors import StructurerError
from structurer.text.reading.columns import column_names, find_column, folded
from structurer.text.reading.source import Options, Record, Source, listed

Row = tuple[int, list[Any]]
HEAD_ROWS = 30
# What pandas, R, databases and Excel write in place of a text that is missing.
MISSING = frozenset({"NaN", "nan", "NULL", "null", "NA", "<NA>", "#N/A", "\\N"})


def filled(cells: Sequence[Any]) -> list[str]:
    return [text for cell in cells if cell is not None and (text := str(cell).strip())]


def names_text(cells: Sequence[Any], options: Options) -> bool:
    return any(find_column(wanted, filled(cells)) for wanted in options.text_columns or ["text"])


def find_header(head: Sequence[Sequence[Any]], options: Options) -> int:
    """The first row that is not a title: a title names no text column, and is narrower than the table."""
    widths = [len(filled(cells)) for cells in head]
    usual = Counter(width for width in reversed(widths) if width).most_common(1)[0][0]
    for index, cells in enumerate(head):
        if names_text(cells, options) and (widths[index] > 1 or usual == 1):
            # Not so a cell that happens to say "text", under a header that is as wide.
            if max(widths[:index], default=0) < max(widths[index], 2):
                return index
            break
    for index, (cells, width) in enumerate(zip(head, widths, strict=True)):
        if names_text(cells, options) or width >= min(usual, max(2, usual // 2 + 1)):
            return index
    return 0


def table_source(name: str, unit: str, rows: Iterator[Row], options: Options, ragged: bool = False) -> Source:
    """`ragged` allows rows of any length, where each cell is known to be in its column."""
    source = Source(name, unit, iter(()))
    return Source(name, unit, _records(source, rows, options, ragged), has_header=True)


def _records(
    source: Source, rows: Iterator[Row], options: Options, ragged: bool
) -> Iterator[tuple[int, Record]]:
    first = next((row for row in rows if filled(row[1])), None)
    if first is None:
        return
    head = [first, *islice(rows, HEAD_ROWS)]
    index = find_header([cells for _, cells in head], options)
    header_number, header = head[index]
    if titles := [" ".join(filled(cells)) for _, cells in head[:index] if filled(cells)]:
        options.note(f"{source.place(header_number)}: taken as the header; skipped {listed(titles)} above.")
    typed = ["" if cell is None else str(cell).strip() for cell in header]
    names = column_names(typed)
    named_width = max(position for position, cell in enumerate(typed, 1) if cell)
    wanted = {folded(column) for column in options.text_columns or ["text"]}
    text_names = [name for name in names if folded(name) in wanted]
    for number, cells in chain(head[index + 1 :], rows):
        # In a table of one column, a lone pair of quotes is an empty text, not an empty row.
        if not filled(cells) and not (cells == [""] and len(header) == 1):
            continue
        if cells == header:
            options.note(f"{source.place(number)}: skipped a repeat of the header.")
            continue
        if not ragged and (len(cells) < named_width or filled(cells[len(header) :])):
            raise StructurerError(
                f"{source.place(number)}: {len(cells)} cell(s), but the header ({source.unit} "
                f"{header_number}) has {len(header)}. A text that holds the separator or a line break "
                "must be in double quotes, and each row needs all its separators."
            )
        if len(cells) > len(names):
            names = column_names(typed + [""] * (len(cells) - len(typed)))
        record = {
            name: cell
            for position, (name, cell) in enumerate(zip(names, cells + [""] * named_width, strict=False))
            if cell != "" or (position < len(typed) and typed[position])
        }
        record.update((name, "") for name in text_names if record[name] in MISSING)
        yield number, record or {names[0]: ""}
