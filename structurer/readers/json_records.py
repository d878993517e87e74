"""JSON Lines, JSON arrays, and the objects that services and pandas wrap records in."""

import json
from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any

from structurer.errors import StructurerError, listed
from structurer.readers.decoding import join_lines
from structurer.readers.records import find_column, is_prose
from structurer.readers.source import MAX_ARRAY_CHARACTERS, Options, Record, Table

_decode = json.JSONDecoder(parse_constant=lambda _: None).decode  # NaN and Infinity are missing values.


def as_record(value: Any, name: str, unit: str, number: int) -> Record:
    if isinstance(value, dict):
        return value
    if value is None:
        return {}
    if isinstance(value, str):
        return {"text": value}
    raise StructurerError(f"{name}, {unit} {number}: expected named columns or a text, not {value!r:.60}.")


def _parse(text: str, name: str, line: int, hint: str = "") -> Any:
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        line += text.rstrip().count("\n", 0, error.pos)
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    except RecursionError:
        cause = "nested too deeply"
    except ValueError:
        cause = "a number has too many digits"
    raise StructurerError(f"{name}, line {line}: not valid JSON ({cause}).{hint}")


def _lines_table(name: str, lines: Iterator[str]) -> Table:
    def records() -> Iterator[tuple[int, Record]]:
        for number, line in enumerate(lines, 1):
            line = line.removeprefix("\ufeff")  # Files joined end to end keep their byte-order marks.
            if line.strip():
                value = _parse(line, name, number, " Give one whole record a line, or one array of records.")
                yield number, as_record(value, name, "line", number)

    return Table(name, "line", records())


def json_table(name: str, first: str, lines: Iterator[str], options: Options, one_a_line: bool) -> Table:
    """`first` is the first of `lines` that is not blank, and `one_a_line` is what the file's name promises."""
    opening = first.strip()
    if not opening.startswith("[") and opening != "{":
        if one_a_line or not opening.startswith("{"):
            return _lines_table(name, lines)
        head, filled = [], 0
        for line in lines:
            head.append(line)
            if (filled := filled + bool(line.strip())) == 2:
                break
        lines = chain(head, lines)
        if filled == 2 and opening.endswith("}") and not head[-1].lstrip().startswith((",", "]", "}")):
            return _lines_table(name, lines)
    text = join_lines(name, lines, "a JSON file (unlike JSON Lines)", MAX_ARRAY_CHARACTERS)
    value = _parse(text, name, 1, " Give one whole record a line, or one array of records.")
    items = enumerate(value if isinstance(value, list) else _unwrap(name, value, options), 1)
    return Table(name, "item", ((number, as_record(item, name, "item", number)) for number, item in items))


def _unwrap(name: str, whole: dict[str, Any], options: Options) -> list[Any]:
    """The records in a file that is one object."""

    def names_text(names: Collection[str]) -> bool:
        return any(find_column(wanted, names) for wanted in options.text_columns or ["text"])

    plain = {key: value for key, value in whole.items() if not isinstance(value, list | dict)}
    if not whole or names_text(plain):
        return [whole]
    if (rows := _frame_rows(whole, names_text(whole))) is not None:
        return rows
    lists = dict(_lists_of_records(whole, depth=3))
    named = {path: items for path, items in lists.items() if isinstance(items[0], dict) and names_text(items[0])}
    if not named and (not lists or any(is_prose([value]) for value in plain.values())):
        return [whole]
    if len(chosen := named or lists) > 1:
        way_out = f"Save the one that you want as an array, or name its text with {options.text_option}."
        raise StructurerError(f"{name}: holds several lists of records: {listed(chosen)}. {way_out}")
    [(path, items)] = chosen.items()
    options.note(f"{name}: reading the {len(items):,} record(s) in {path!r}.")
    return items


def _frame_rows(whole: dict[str, Any], keys_name_text: bool) -> list[Any] | None:
    """The rows of a data frame that was saved column by column, row by row under keys, or as names and data."""
    values = list(whole.values())
    match whole:
        case {"columns": list(names), "data": list(rows)} if all(
            isinstance(row, list) and len(row) == len(names) for row in rows
        ):
            return [dict(zip(map(str, names), row, strict=True)) for row in rows]
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        if keys_name_text or not any(isinstance(item, dict) for item in values[0]):
            return [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)]
        return None
    if not all(isinstance(value, dict) for value in values):
        return None
    keys = dict.fromkeys(key for value in values for key in value)
    if keys_name_text or all(key.isdigit() for key in keys):
        return [{name: column.get(key) for name, column in whole.items()} for key in keys]
    if len(whole) == 1 and any(_lists_of_records(whole, depth=3)):
        return None
    return [row if find_column("id", row) else {"id": key, **row} for key, row in whole.items()]


def _lists_of_records(whole: dict[str, Any], depth: int) -> Iterator[tuple[str, list[Any]]]:
    for key, value in whole.items():
        if isinstance(value, list) and value and (isinstance(value[0], dict) or is_prose(value[:20])):
            yield key, value
        elif isinstance(value, dict) and depth > 1:
            yield from ((f"{key}.{path}", items) for path, items in _lists_of_records(value, depth - 1))
