"""CSV, TSV and any other rows of cells to records: separator, header, titles, empty and ragged rows."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from structurer.errors import StructurerError, listed
from structurer.readers.records import column_names, find_column
from structurer.readers.source import MAX_RECORD_CHARACTERS, Note, Options, Record, Table, ignore, too_long

Row = tuple[int, list[Any]]
HEAD_ROWS = 30
SEPARATORS = ",;\t|"
HEAD_CHARACTERS = 200_000
_HOW_TO_QUOTE = 'Put the whole cell in quotes, and double those inside it: "a ""b"" c".'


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
    if further := _survey_header_rows([cells for _, cells in head[index + 1 : index + 3]]):
        options.note(f"{table.place(head[index + 1][0])}: skipped the survey tool's {further} further header row(s).")
    for number, cells in chain(head[index + 1 + further :], rows):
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


def _survey_header_rows(below_header: Sequence[Sequence[Any]]) -> int:
    """Qualtrics adds the questions' wording and, in CSV, import ids. SurveyMonkey adds the kinds of answer."""
    rows = [filled(cells) for cells in below_header]
    if len(rows) == 2 and rows[1] and all(cell.startswith('{"ImportId":') for cell in rows[1]):
        return 2
    return int(bool(rows) and not {"Response ID", "ResponseID", "Open-Ended Response"}.isdisjoint(rows[0]))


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


def _look_like_rows(lines: Sequence[str], width: int, separator: str) -> bool:
    """Two stray quotes make one valid row of the lines between them. Prose puts a space after its commas."""
    lines = [line for line in lines if line.strip()]
    if width < 2 or len(lines) < 2:
        return False
    if separator == "\t":
        is_indented = any(line.startswith("\t") > lines[0].startswith("\t") for line in lines)
        return not is_indented and all(line.count("\t") == width - 1 for line in lines)
    return all(line.count(separator) - line.count(separator + " ") >= width - 1 for line in lines)


def _start_alike(lines: Sequence[str], separator: str) -> bool:
    """Whether the lines' first cells differ only in their digits, as ids and dates do."""
    shapes = {re.sub(r"\d+", "0", line.partition(separator)[0]) for line in lines if line.strip()}
    return len(shapes) == 1


class _Splitter:
    """Lines to rows. Many programs write tab-separated files with no quoting, so there a stray quote is text."""

    def __init__(self, name: str, separator: str, spaced: bool, note: Note) -> None:
        self._name, self._separator, self._spaced, self._note = name, separator, spaced, note
        self.quotes_are_text = False

    def rows(self, lines: Iterator[str]) -> Iterator[Row]:
        taken: list[str] = []
        returned: deque[str] = deque()
        number = 1

        def feed() -> Iterator[str]:
            while line := returned.popleft() if returned else next(lines, ""):
                taken.append(line)
                yield line

        while True:
            try:
                for cells in csv.reader(feed(), delimiter=self._separator, skipinitialspace=self._spaced, strict=True):
                    if len(taken) > 1 and self._has_stray_quotes(taken, len(cells), number):
                        break
                    is_literal = self.quotes_are_text and len(taken) == 1 and '""' not in taken[0]
                    yield number, _between_tabs(taken[0]) if is_literal else cells
                    number += len(taken)
                    taken.clear()
                else:
                    return
            except csv.Error as error:
                if "field limit" in str(error):
                    raise too_long(f"{self._name}, line {number}", "a cell", MAX_RECORD_CHARACTERS) from None
                if self._separator != "\t":
                    raise StructurerError(
                        f"{self._name}, line {number}: a double quote that opens a cell does not close it (read as "
                        f"far as line {number + len(taken) - 1}). {_HOW_TO_QUOTE}"
                    ) from None
            self.quotes_are_text = True
            yield number, _between_tabs(taken[0])
            number += 1
            returned.extendleft(reversed(taken[1:]))
            taken.clear()

    def _has_stray_quotes(self, lines: Sequence[str], width: int, number: int) -> bool:
        if not _look_like_rows(lines, width, self._separator):
            return False
        if self._separator == "\t":
            return True
        doubt = (
            f"{self._name}, lines {number} to {number + len(lines) - 1}: quotes make these one row, "
            "yet each looks like a row of its own."
        )
        if _start_alike(lines, self._separator):
            raise StructurerError(f"{doubt} {_HOW_TO_QUOTE} If they are one text, give it as JSON Lines or Excel.")
        self._note(f"{doubt} Check for stray double quotes.")
        self._note = ignore
        return False


def _between_tabs(line: str) -> list[str]:
    return line.rstrip("\r\n").split("\t") if line.strip("\r\n") else []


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
    splitter = _Splitter(name, separator, spaced, options.note)
    if separator == "\t":
        # One stray quote shows that the quotes of the rows above it are text too.
        is_whole = size <= HEAD_CHARACTERS
        trial = _Splitter(name, separator, spaced, ignore)
        numbers = (number for number, _ in trial.rows(iter(head)) if trial.quotes_are_text)
        splitter.quotes_are_text = next(numbers, len(head) + 1) <= (len(head) if is_whole else len(head) // 2)
    return with_header(name, "line", splitter.rows(chain(head, lines)), options)
