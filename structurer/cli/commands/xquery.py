"""`structurer xquery`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import structurer
from structurer.api import querying
from structurer.cli.output import TerminalReporter, print_json
from structurer.cli.parameters import AsJson, CorpusFolder, named_values
from structurer.cli.query_output import Count, Ids, Limit, print_items
from structurer.corpus.saved_text import saved_text
from structurer.errors import StructurerError
from structurer.query.stored import stored_queries
from structurer.render.items import stored_query_lines

app = Typer()


@app.command()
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
        result = querying.xquery(corpus, query, values, reporter=TerminalReporter())
        print_items(result.dialect, result, count, ids, limit, as_json)
    elif as_json:
        print_json([{"name": q.name, "summary": q.summary, "variables": q.variables} for q in stored_queries()])
    else:
        print(*stored_query_lines(stored_queries()), sep="\n")
