"""The items of an XPath or an XQuery, and the list of stored queries, as lines of text."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from structurer.query.results import Item
from structurer.render.terminal import printable, printable_json

if TYPE_CHECKING:
    from structurer.query.stored import StoredQuery


def item_lines(items: Iterable[Item], keeps_lines: bool) -> Iterator[str]:
    """One line an item, with tabs between its id, path and value. Maps with the same keys make a table.

    With `keeps_lines`, text and XML that the query made keep their line breaks and tabs.
    """
    header: list[str] = []
    for item in items:
        cells = [cell for cell in (item.id, item.path) if cell is not None]
        if isinstance(item.value, dict) and not cells:
            if item.value.keys() != set(header):
                # A map has no order of its own, so labels go before figures.
                header = [key for _, key in sorted((not isinstance(v, str), k) for k, v in item.value.items())]
                yield _line(header)
            yield _line(item.value[key] for key in header)
        elif keeps_lines and isinstance(item.value, str) and not cells:
            yield printable_lines(item.value)
        else:
            yield _line([*cells, item.value])


def printable_lines(text: str) -> str:
    """With its line breaks and tabs, but no other orders for the terminal."""
    return re.sub(r"(?:[^\t\n\r]|\r(?!\n))+", lambda found: printable(found[0]), text)


def json_lines(dialect: str, items: Iterable[Item], total: int | None, serialised: str | None) -> Iterator[str]:
    """One JSON object, written as the items come."""
    yield f'{{"dialect": {json.dumps(dialect)}, "items": ['
    count, held = 0, ""
    for item in items:
        if held:
            yield held + ","
        count, held = count + 1, "  " + printable_json(json.dumps(item.to_dict(), ensure_ascii=False))
    if held:
        yield held
    more = "" if serialised is None else f', "serialised": {printable_json(json.dumps(serialised, ensure_ascii=False))}'
    yield f'], "total": {count if total is None else total}{more}}}'


def stored_query_lines(queries: Iterable["StoredQuery"]) -> Iterator[str]:
    for query in queries:
        yield f"{query.name}: {query.summary}"
        for variable in query.variables:
            default = "Required." if variable.default is None else f"Default: {variable.default}"
            yield f"    --var {variable.name}=…  {variable.description} {default}"


def _line(cells: Iterable[Any]) -> str:
    return "\t".join(printable(c if isinstance(c, str) else json.dumps(c, ensure_ascii=False)) for c in cells)
