"""What `xpath` and `xquery` share."""

import sys
from collections.abc import Iterable
from itertools import islice
from typing import Annotated

from typer import Option

from structurer.cli.output import note, print_json
from structurer.query.results import Item, QueryResult
from structurer.render.items import item_lines, json_lines
from structurer.render.terminal import printable

Count = Annotated[bool, Option("--count", help="Print only the number of items.")]
Ids = Annotated[bool, Option("--ids", help="Print only the ids of the items' documents, each once.")]
Limit = Annotated[int | None, Option(min=0, metavar="N", help="The most items or ids to print; all by default.")]


def print_items(dialect: str, items: Iterable[Item], count: bool, ids: bool, limit: int | None, as_json: bool) -> None:
    """`items` may be a stream of unknown length."""
    result = items if isinstance(items, QueryResult) else None
    total = None if result is None else len(result)
    lines: Iterable[str] = ()
    if count:
        total = sum(1 for _ in items) if total is None else total
        print_json({"dialect": dialect, "total": total} if as_json else total)
    elif ids:
        every = dict.fromkeys(item.id for item in items) if result is None else result.document_ids
        chosen = [id_ for id_ in every if id_ is not None][:limit]
        if as_json:
            print_json(chosen)
        else:
            lines = map(printable, chosen)
    else:
        shown = islice(items, limit)
        lines = json_lines(dialect, shown, total) if as_json else item_lines(shown)
    sys.stdout.writelines(f"{line}\n" for line in lines)
    if not as_json:
        sys.stdout.flush()
        note(f"Ran as {dialect}" + ("." if total is None else f": {total:,} item{'s' * (total != 1)}."))
