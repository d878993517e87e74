"""Cells of any library's types as JSON values, texts, ids and spans."""

import json
import math
from collections.abc import Mapping
from datetime import date, datetime, time
from typing import Any

from structurer.text.document import Span


class BadValue(Exception):
    """The cause alone; whoever catches it knows the place."""


def json_value(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas, without importing it
        return None
    if isinstance(value, Mapping):
        return {str(key): json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(item) for item in value]
    if isinstance(value, datetime) and value.time() == time() and not value.tzinfo:
        return value.date().isoformat()  # Spreadsheets and pandas hold a date as its midnight.
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return json_value(value.tolist()) if hasattr(value, "tolist") else str(value)


def as_text(value: Any, column: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        raise BadValue(f"column {column!r} holds a list or an object, not a text.")
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # One gap in a column of integers turns them all into floats.
    return "" if value is None else str(value)


def as_id(value: Any, column: str) -> str:
    id_ = as_text(value, column).strip()
    if not id_:
        raise BadValue(f"the id is empty. Fill in column {column!r}, or name another with --id.")
    if not id_.isprintable() and id_ != printable(id_):
        raise BadValue(f"the id {id_[:60]!r} holds a line break, a NUL or half a surrogate pair.")
    return id_


def printable(name: str) -> str:
    """The name on one line, with what cannot be stored escaped."""
    return " ".join(name.encode(errors="backslashreplace").decode().replace("\0", " ").splitlines())


def as_spans(value: Any, length: int) -> tuple[Span, ...]:
    rule = "spans must be [[start, end, label], …]"
    if isinstance(value, str):
        try:
            value = json.loads(value.strip() or "[]")
        except (ValueError, RecursionError):
            raise BadValue(f"{rule} in JSON, not {value[:60]!r}.") from None
    if not isinstance(value, list | None):
        raise BadValue(f"{rule}, not {value!r:.60}.")
    spans = []
    for item in value or ():
        match item:
            case [int(start), int(end), str(label)] | {
                "start": int(start),
                "end": int(end),
                "label": str(label),
            } if label:
                if not 0 <= start <= end <= length:
                    raise BadValue(f"the span {item!r:.80} does not lie in the text's {length:,} characters.")
                spans.append(Span(start, end, label))
            case _:
                raise BadValue(f"{rule}, but one is {item!r:.60}.")
    return tuple(sorted(spans))
