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
from structurer.query.results import Item, QueryResult
from structurer.query.stored import stored_queries
from structurer.readers.decoding import saved_text
from structurer.render.items import item_lines, json_lines, stored_query_lines
from structurer.render.terminal import printable

Count = Annotated[bool, Option("--count", help="Print only the number of items.")]
Ids = Annotated[bool, Option("--ids", help="Print only the ids of the items' documents, each once.")]
Limit = Annotated[int | None, Option(min=0, metavar="N", help="The most items or ids to print; all by default.")]
xpath_app = Typer()
xquery_app = Typer()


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


@xpath_app.command()
def xpath(
    folder: CorpusFolder,
    expression: Annotated[str, Argument(metavar="EXPRESSION", help="""Such as "//doc[has-words(., 'pool')]/@id".""")],
    engine: Annotated[EngineName, Option(help="BaseX needs no tree in memory.")] = EngineName.EMBEDDED,
    per_document: Annotated[
        bool, Option("--per-document", help="Run it on each document in turn, in little memory.")
    ] = False,
    count: Count = False,
    ids: Ids = False,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Run an XPath on the corpus's XML."""
    corpus = structurer.open_corpus(folder)
    if per_document and engine == EngineName.BASEX:
        raise StructurerError("--per-document is for the embedded engine. On BaseX, write //doc ! (EXPRESSION).")
    items = (
        structurer.xpath_per_document(corpus, expression)
        if per_document
        else structurer.xpath(corpus, expression, engine=engine, reporter=TerminalReporter())
    )
    print_items(items.dialect, items, count, ids, limit, as_json)


@xquery_app.command()
def xquery(
    folder: CorpusFolder,
    query: Annotated[
        str | None, Argument(metavar="[NAME_OR_FILE]", help="A stored query or a file. With neither, list them.")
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
    if query is not None:
        corpus, values = structurer.open_corpus(folder), named_values(variables, "--var")
        for name, file in named_values(files, "--var-file").items():
            if name in values:
                raise StructurerError(f"--var and --var-file both give '{name}'; it takes one value.")
            values[name] = saved_text(Path(file))
        result = structurer.xquery(corpus, query, values, reporter=TerminalReporter())
        print_items(result.dialect, result, count, ids, limit, as_json)
    elif as_json:
        print_json([{"name": q.name, "summary": q.summary, "variables": q.variables} for q in stored_queries()])
    else:
        print(*stored_query_lines(stored_queries()), sep="\n")
