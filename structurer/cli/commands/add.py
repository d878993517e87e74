"""`structurer add`"""

from typing import Annotated

from typer import Option, Typer

import structurer
from structurer.api.applying import add_corpora
from structurer.api.shards import holds_corpora
from structurer.cli.applied import print_applied
from structurer.cli.output import TerminalReporter, note
from structurer.cli.parameters import AsJson, CorpusFolder, Encoding, IdColumn, Inputs, TextColumns
from structurer.errors import StructurerError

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
    """Tag more documents into a folder, all or none, and report drift. Takes shards and corpus folders too."""
    corpora = [given for given in inputs if given and holds_corpora(given)]
    if not corpora:
        documents = structurer.read_documents(
            inputs, text_columns=text or (), id_column=id_column, encoding=encoding, note=note
        )
        applied = structurer.add(folder, documents, replace=replace, reporter=TerminalReporter())
    elif others := [given for given in inputs if given not in corpora]:
        raise StructurerError(f"{corpora[0]} holds a corpus and {others[0]} does not. Add the two kinds in two calls.")
    elif text or id_column or encoding:
        raise StructurerError(f"{corpora[0]} holds a corpus, so --text, --id and --encoding do not apply.")
    else:
        applied = add_corpora(folder, corpora, replace=replace, reporter=TerminalReporter())
    print_applied(applied, as_json)
