"""`structurer add`"""

from typing import Annotated

from typer import Option, Typer

import structurer
from structurer.cli.applied import print_applied
from structurer.cli.output import TerminalReporter, note
from structurer.cli.parameters import AsJson, CorpusFolder, Encoding, IdColumn, Inputs, TextColumns

app = Typer()


@app.command()
def add(
    folder: CorpusFolder,
    inputs: Inputs,
    replace: Annotated[bool, Option("--replace", help="Let a document replace the one that has its id.")] = False,
    text: TextColumns = None,
    id_column: IdColumn = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Tag more documents into a folder, all or none, and report drift."""
    documents = structurer.read_documents(
        inputs, text_columns=text or (), id_column=id_column, encoding=encoding, note=note
    )
    print_applied(structurer.add(folder, documents, replace=replace, reporter=TerminalReporter()), as_json)
