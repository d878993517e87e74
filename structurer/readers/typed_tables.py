"""Tables whose cells have types: Excel workbooks and Parquet."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import IO, Any

from structurer.errors import listed
from structurer.readers.records import column_names, json_value
from structurer.readers.source import Options, Record, Table, check_expansion, check_zip, failures_named
from structurer.readers.tables import HEAD_ROWS, Row, filled, names_text, with_header

KIND = "an Excel workbook"
BATCH_ROWS = 256


def _numbered(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # Some programs declare too small a range, which would hide rows.
    yield from enumerate(sheet.iter_rows(), 1)


def _computed(cell: Any, result: Any) -> Any:
    """A formula with no saved result stays as typed: scripts save a text like "=) lovely" that way."""
    return cell if result.value is None and result.data_type == "n" else result


def _rows(name: str, sheet: Any, with_results: Callable[[], Any]) -> Iterator[Row]:
    """The rows that hold something. A second reading gives the results of formulas, if there are any."""
    from openpyxl.utils.escape import unescape

    def shown(cell: Any) -> Any:
        if cell.value is None:
            return ""
        if isinstance(cell.value, str):
            return unescape(cell.value)  # A carriage return is stored as _x000D_.
        with suppress(IndexError):  # Some programs name a style that the workbook lacks.
            if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
                return str(cell.value).zfill(len(cell.number_format))  # 7, shown as 007
        return json_value(cell.value)

    results = None
    with failures_named(name, KIND):
        for number, row in _numbered(sheet):
            if any(cell.data_type == "f" for cell in row):
                results = results or _numbered(with_results()[sheet.title])
                row = map(_computed, row, next(cells for at, cells in results if at == number))
            if filled(cells := [shown(cell) for cell in row]):
                yield number, cells


def workbook_tables(name: str, stream: IO[bytes], options: Options) -> Iterator[Table]:
    """The visible sheets that name the text column or, if none does, every visible sheet."""
    from openpyxl import load_workbook

    warnings.filterwarnings("ignore", module="openpyxl")  # About styles and features that hold no text.
    with failures_named(name, KIND):
        check_zip(name, stream)
        sheets = load_workbook(stream, read_only=True).worksheets
    with_results = cache(lambda: load_workbook(stream, read_only=True, data_only=True))
    heads = {sheet: list(islice(_rows(name, sheet, with_results), HEAD_ROWS)) for sheet in sheets}
    visible = [sheet for sheet in sheets if heads[sheet] and sheet.sheet_state == "visible"]
    named = [sheet for sheet in visible if any(names_text(cells, options) for _, cells in heads[sheet])]
    chosen = named or visible
    if skipped := [sheet.title for sheet in sheets if heads[sheet] and sheet not in chosen]:
        options.note(f"{name}: skipped the sheet(s) {listed(skipped)}: hidden, or without the text column.")
    if len(chosen) > 1:
        options.note(f"{name}: reading the sheets {listed(sheet.title for sheet in chosen)}.")
    elif not chosen:
        options.note(f"{name}: holds no records.")
    for sheet in chosen:
        rows = _rows(name, sheet, with_results)
        yield with_header(f"{name}, sheet {sheet.title!r}", "row", rows, options, ragged=True)


def _values(column: Any) -> list[Any]:
    import pyarrow

    if pyarrow.types.is_timestamp(column.type):  # Python has no nanoseconds, and pyarrow will not round.
        column = column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
    return [json_value(value) for value in column.to_pylist()]


def parquet_records(name: str, stream: IO[bytes]) -> Iterator[Record]:
    with failures_named(name, "Parquet", extra="parquet"):
        from pyarrow.parquet import ParquetFile

        file = ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_expansion(name, stream.seek(0, 2), sum(group.total_byte_size for group in groups))
        names = column_names(file.schema_arrow.names)
        for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
            for cells in zip(*map(_values, batch.columns), strict=True):
                yield dict(zip(names, cells, strict=True))
