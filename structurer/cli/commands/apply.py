"""`structurer apply`"""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import structurer
from structurer.cli.applied import print_applied
from structurer.cli.output import TerminalReporter, note
from structurer.cli.parameters import AsJson, CorpusFolder, Encoding, IdColumn, Inputs, TextColumns

app = Typer()


@app.command()
def apply(
    folder: CorpusFolder,
    inputs: Inputs,
    out: Annotated[Path, Option(metavar="OTHER_DIR", help="The corpus folder to make for the new texts.")],
    text: TextColumns = None,
    id_column: IdColumn = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Tag new texts with a folder's model and names, and report drift."""
    documents = structurer.read_documents(
        inputs, text_columns=text or (), id_column=id_column, encoding=encoding, note=note
    )
    print_applied(structurer.apply(folder, documents, out, reporter=TerminalReporter()), as_json)
