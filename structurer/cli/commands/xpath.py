"""`structurer xpath`"""

from typing import Annotated

from typer import Argument, Option, Typer

import structurer
from structurer.api import querying
from structurer.cli.output import TerminalReporter
from structurer.cli.parameters import AsJson, CorpusFolder
from structurer.cli.query_output import Count, Ids, Limit, print_items
from structurer.errors import StructurerError
from structurer.query.engine import EngineName

app = Typer()


@app.command()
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
        querying.xpath_per_document(corpus, expression)
        if per_document
        else querying.xpath(corpus, expression, engine=engine, reporter=TerminalReporter())
    )
    print_items(items.dialect, items, count, ids, limit, as_json)
