"""Excel workbooks."""

import re
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from structurer.text.reading.limits import check_zip
from structurer.text.reading.source import Options, Source, failures_named, listed
from structurer.text.reading.tables import HEAD_ROWS, Row, filled, names_text, table_source
from structurer.text.reading.values import json_value

KIND = "an Excel workbook"


def _rows(name: str, sheet: Any) -> Iterator[Row]:
    """The rows that hold something."""
    from openpyxl.utils.escape import unescape

    def shown(cell: Any) -> Any:
        if cell.value is None:
            return ""
        if isinstance(cell.value, str):
            return unescape(cell.value)  # A carriage return is stored as _x000D_.
        if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
            return str(cell.value).zfill(len(cell.number_format))  # 7, shown as 007
        return json_value(cell.value)

    with failures_named(name, KIND):
        sheet.reset_dimensions()  # Some programs declare too small a range, which would hide rows.
        for number, row in enumerate(sheet.iter_rows(), 1):
            if filled(cells := [shown(cell) for cell in row]):
                yield number, cells


def workbook_sources(name: str, stream: IO[bytes], options: Options) -> Iterator[Source]:
    """The visible sheets that name the text column or, if none does, every visible sheet."""
    with failures_named(name, KIND), warnings.catch_warnings(action="ignore"):
        import openpyxl

        check_zip(name, stream)
        sheets = openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets
    heads = {sheet: head for sheet in sheets if (head := list(islice(_rows(name, sheet), HEAD_ROWS)))}
    visible = [sheet for sheet in heads if sheet.sheet_state == "visible"]
    named = [sheet for sheet in visible if any(names_text(cells, options) for _, cells in heads[sheet])]
    chosen = named or visible
    if skipped := [sheet.title for sheet in heads if sheet not in chosen]:
        options.note(f"{name}: skipped the sheet(s) {listed(skipped)}: hidden, or without the text column.")
    if len(chosen) != 1:
        options.note(
            f"{name}: reading {len(chosen)} sheets. {listed(sheet.title for sheet in chosen)}".strip()
        )
    for sheet in chosen:
        yield table_source(f"{name}, sheet {sheet.title!r}", "row", _rows(name, sheet), options, ragged=True)
