"""`structurer serve`"""

import os
from typing import Annotated

from typer import Option, Typer

from structurer.cli.commands.evaluate import Topics
from structurer.cli.output import TerminalReporter
from structurer.cli.parameters import CorpusFolder
from structurer.web.settings import DEFAULT_PORT, TOKEN_VARIABLE, XPATH_SECONDS, Settings

app = Typer()


@app.command()
def serve(
    folder: CorpusFolder,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = DEFAULT_PORT,
    host: Annotated[
        str, Option(metavar="ADDRESS", help=f"Where to listen. Any but loopback needs {TOKEN_VARIABLE}.")
    ] = "127.0.0.1",
    read_only: Annotated[bool, Option("--read-only", help="Refuse tag edits and judgements.")] = False,
    topics: Topics = None,
    xpath_seconds: Annotated[int, Option(min=1, max=3600, metavar="N", help="An XPath's time limit.")] = XPATH_SECONDS,
) -> None:
    """Start the query service and its workbench: treemap, flow graph, search, tag edits and judging."""
    from structurer.web import server

    settings = Settings(os.environ.get(TOKEN_VARIABLE, "").strip() or None, read_only, topics, xpath_seconds)
    server.serve(folder, settings, host=host, port=port, reporter=TerminalReporter())
