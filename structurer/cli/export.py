"""`structurer export`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import structurer
from structurer.api.export import ExportFormat
from structurer.cli.output import TerminalReporter, standard_output
from structurer.cli.parameters import CorpusFolder

export_app = Typer()


@export_app.command()
def export(
    folder: CorpusFolder,
    format: Annotated[ExportFormat | None, Option(help="By default the suffix of --out, or else xml.")] = None,
    out: Annotated[
        Path | None,
        Option(metavar="PATH", help="The file to write, or the folder for source files; standard output by default."),
    ] = None,
    repeat_tags: Annotated[
        bool, Option("--repeat-tags", help="Give each chunk its own elements, shared with no neighbour.")
    ] = False,
    wide: Annotated[
        bool, Option("--wide", help="In CSV or JSON Lines, a row for each document and a column for each leaf tag.")
    ] = False,
) -> None:
    """Write the tagged texts as XML, JSON Lines or CSV, the XML's schema, or the XML input with the tags added."""
    # A bar would be drawn across results that go to the same terminal.
    reporter = TerminalReporter(bars=bool(out) or not sys.stdout.isatty())
    structurer.export(folder, out or standard_output(), format, repeat_tags=repeat_tags, wide=wide, reporter=reporter)
