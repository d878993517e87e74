"""CSV that a spreadsheet opens as it was meant."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

_FORMULA = re.compile(r"[\t\r]|\s*(?![-+]?\d+(?:[.,]\d+)?\Z)[-=+@]")


def csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """A cell that would run as a formula gets a leading apostrophe."""
    # Without a byte order mark, Excel takes UTF-8 for the local code page.
    yield "\ufeff"
    line = io.StringIO()
    writer = csv.writer(line)
    for row in rows:
        writer.writerow([f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row])
        yield line.getvalue()
        line.seek(0)
        line.truncate()
