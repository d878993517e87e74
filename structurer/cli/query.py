"""`structurer xpath` and `xquery`"""

import sys
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import structurer
from structurer.cli.output import TerminalReporter, note, print_json
from structurer.cli.parameters import AsJson, CorpusFolder, named_values
from structurer.errors import StructurerError
from structurer.query.engine import EngineName
from structurer.query.results import ItemSource, QueryResult
from structurer.render.items import item_lines, json_lines, printable_lines, stored_query_lines
from structurer.render.terminal import printable

Count = Annotated[bool, Option("--count", help="Print only the number of items.")]
Ids = Annotated[bool, Option("--ids", help="Print only the ids of the items' documents, each once.")]
Limit = Annotated[int | None, Option(min=0, metavar="N", help="The most items or ids to print; all by default.")]
xpath_app = Typer()
xquery_app = Typer()


@xpath_app.command()
def xpath(
    folder: CorpusFolder,
    expression: Annotated[str, Argument(metavar="EXPRESSION", help="""Such as "//doc[has-words(., 'pool')]/@id".""")],
    engine: Annotated[EngineName, Option(help="Both give the same answers.")] = EngineName.EMBEDDED,
    per_document: Annotated[
        bool, Option("--per-document", help="Run it on each document in turn, and give each value its id.")
    ] = False,
    count: Count = False,
    ids: Ids = False,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Run an XPath 3.1 on the corpus's XML."""
    if per_document and engine == EngineName.BASEX:
        raise StructurerError("--per-document is for the embedded engine. On BaseX, write //doc ! (EXPRESSION).")
    items = (
        structurer.xpath_per_document(folder, expression)
        if per_document
        else structurer.xpath(folder, expression, engine=engine, reporter=TerminalReporter())
    )
    _print_items(items, count, ids, limit, as_json, keeps_lines=False)


@xquery_app.command()
def xquery(
    folder: CorpusFolder,
    query: Annotated[
        str | None,
        Argument(metavar="[QUERY]", help="A stored query's name, a file, or the query itself. With none, list them."),
    ] = None,
    variables: Annotated[
        list[str] | None, Option("--var", metavar="NAME=VALUE", help="The value of an external variable.")
    ] = None,
    files: Annotated[
        list[str] | None, Option("--var-file", metavar="NAME=FILE", help="A variable whose value is a file's text.")
    ] = None,
    count: Count = False,
    ids: Ids = False,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Run a stored XQuery, or your own, on BaseX."""
    from structurer.readers.decoding import saved_text

    if query is not None:
        values = named_values(variables, "--var")
        for name, file in named_values(files, "--var-file").items():
            if name in values:
                raise StructurerError(f"--var and --var-file both give '{name}'; it takes one value.")
            values[name] = saved_text(Path(file))
        result = structurer.xquery(folder, query, values, reporter=TerminalReporter())
        _print_items(result, count, ids, limit, as_json, keeps_lines=True)
    elif as_json:
        stored = structurer.stored_queries()
        print_json([{"name": own.name, "summary": own.summary, "variables": own.variables} for own in stored])
    else:
        print(*stored_query_lines(structurer.stored_queries()), sep="\n")


def _print_items(
    items: ItemSource, count: bool, ids: bool, limit: int | None, as_json: bool, keeps_lines: bool
) -> None:
    """`items` may be a stream of unknown length."""
    total, serialised = (len(items), items.serialised) if isinstance(items, QueryResult) else (None, None)
    lines: Iterable[str] = ()
    if count:
        total = sum(1 for _ in items) if total is None else total
        print_json({"dialect": items.dialect, "total": total} if as_json else total)
    elif ids and as_json:
        print_json(items.ids[:limit])
    elif ids:
        lines = map(printable, items.ids[:limit])
    elif as_json:
        lines = json_lines(items.dialect, islice(items, limit), total, serialised)
    elif serialised is None:
        lines = item_lines(islice(items, limit), keeps_lines)
    elif limit is None:
        lines = [printable_lines(serialised).removesuffix("\n")]
    else:
        raise StructurerError("--limit cannot cut what a query's output: options write. Use subsequence() in it.")
    sys.stdout.writelines(f"{line}\n" for line in lines)
    if not as_json:
        sys.stdout.flush()
        note(f"Ran as {items.dialect}" + ("." if total is None else f": {total:,} item{'s' * (total != 1)}."))
