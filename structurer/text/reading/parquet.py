"""Parquet."""

from collections.abc import Iterator
from typing import IO, Any

from structurer.text.reading.columns import column_names
from structurer.text.reading.limits import check_expansion
from structurer.text.reading.source import Record, failures_named
from structurer.text.reading.values import json_value

BATCH_ROWS = 256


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
