"""Rows of cells to records, for CSV files and sheets alike: header, titles, empty and ragged rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from structurer.errors import StructurerError
from structurer.text.reading.columns import column_names, find_column
from structurer.text.reading.source import Options, Record, Source, listed

Row = tuple[int, list[Any]]
HEAD_ROWS = 30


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


def table_source(name: str, unit: str, rows: Iterator[Row], options: Options, ragged: bool = False) -> Source:
    """`ragged` allows rows of any length, where each cell is known to be in its column."""
    source = Source(name, unit, iter(()), has_header=True)
    return replace(source, records=_records(source, rows, options, ragged))


def _records(source: Source, rows: Iterator[Row], options: Options, ragged: bool) -> Iterator[tuple[int, Record]]:
    first = next((row for row in rows if filled(row[1])), None)
    if first is None:
        return
    head = [first, *islice(rows, HEAD_ROWS)]
    index = find_header([cells for _, cells in head], options)
    header_number, header = head[index]
    if titles := [" ".join(filled(cells)) for _, cells in head[:index] if filled(cells)]:
        options.note(f"{source.place(header_number)}: taken as the header; skipped {listed(titles)} above.")
    typed = [str(cell).strip() for cell in header]
    names = column_names(typed)
    named = {name: "" for name, cell in zip(names, typed, strict=True) if cell}
    least_cells = max(position for position, cell in enumerate(typed, 1) if cell)
    for number, cells in chain(head[index + 1 :], rows):
        # In a table of one column, a lone pair of quotes is an empty text, not an empty row.
        if not filled(cells) and not (cells == [""] and len(header) == 1):
            continue
        if cells == header:
            options.note(f"{source.place(number)}: skipped a repeat of the header.")
            continue
        if not ragged and (len(cells) < least_cells or filled(cells[len(header) :])):
            raise StructurerError(
                f"{source.place(number)}: {len(cells)} cell(s), but the header ({source.unit} "
                f"{header_number}) has {len(header)}. A text that holds the separator or a line break "
                "must be in double quotes, and each row needs all its separators."
            )
        if len(cells) > len(names):
            names = column_names(typed + [""] * (len(cells) - len(typed)))
        # Unnamed columns count only where they hold something: most are padding.
        yield number, named | {name: cell for name, cell in zip(names, cells, strict=False) if cell != ""}
