"""An input's other columns, as exports and filters see them."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from structurer.text.xml_names import unused_name


def column_text(value: Any) -> str:
    """A column's JSON value as text. Null is empty."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def export_names(columns: list[str], reserved: Iterable[str], valid: Callable[[str], str] = str) -> dict[str, str]:
    """A distinct name for each column. A column whose own name will do keeps it."""
    taken = set(reserved)
    names = {column: column for column in columns if valid(column) == column and column not in taken}
    taken.update(names)
    for column in columns:
        if column not in names:
            names[column] = unused_name(valid(column), taken, "_")
            taken.add(names[column])
    return {column: names[column] for column in columns}
