"""JSON Lines and JSON arrays."""

import json
from collections.abc import Iterator
from typing import Any

from structurer.errors import StructurerError
from structurer.readers.decoding import join_lines
from structurer.readers.source import MAX_ARRAY_CHARACTERS, Record, Source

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


def json_lines_source(name: str, lines: Iterator[str]) -> Source:
    def records() -> Iterator[tuple[int, Record]]:
        for number, line in enumerate(lines, 1):
            line = line.removeprefix("\ufeff")  # Files joined end to end keep their byte-order marks.
            if line.strip():
                value = _parse(line, name, number, " Give one whole record a line, or one array of records.")
                yield number, as_record(value, name, "line", number)

    return Source(name, "line", records())


def json_array_source(name: str, lines: Iterator[str]) -> Source:
    text = join_lines(name, lines, "a JSON array (unlike JSON Lines)", MAX_ARRAY_CHARACTERS)
    items = enumerate(_parse(text, name, 1), 1)
    return Source(name, "item", ((number, as_record(item, name, "item", number)) for number, item in items))
