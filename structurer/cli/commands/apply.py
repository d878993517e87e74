"""`structurer apply`"""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

import structurer
from structurer.api.cluster import apply_on_cluster
from structurer.cli.applied import print_applied, print_sharded
from structurer.cli.output import TerminalReporter, note
from structurer.cli.parameters import AsJson, CorpusFolder, Encoding, IdColumn, Inputs, TextColumns

app = Typer()


@app.command()
def apply(
    folder: CorpusFolder,
    inputs: Inputs,
    out: Annotated[Path, Option(metavar="OTHER_DIR", help="The corpus folder to make for the new texts.")],
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Tag on this Dask cluster, and write a shard for each input under --out."),
    ] = None,
    text: TextColumns = None,
    id_column: IdColumn = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Tag new texts with a folder's model and names, and report drift."""
    reading: dict[str, Any] = {"text_columns": text or (), "id_column": id_column, "encoding": encoding}
    if scheduler is None:
        documents = structurer.read_documents(inputs, **reading, note=note)
        print_applied(structurer.apply(folder, documents, out, reporter=TerminalReporter()), as_json)
    else:
        logging.disable()  # Dask logs tracebacks for failures that end in a message of ours.
        print_sharded(apply_on_cluster(folder, inputs, out, scheduler, **reading, reporter=TerminalReporter()), as_json)
