"""`structurer remove`"""

from typing import Annotated

from typer import Argument, Typer

import structurer
from structurer.cli.output import TerminalReporter, print_json
from structurer.cli.parameters import AsJson, CorpusFolder

app = Typer()


@app.command()
def remove(
    folder: CorpusFolder,
    ids: Annotated[list[str], Argument(metavar="ID...", help="The ids of the documents.")],
    as_json: AsJson = False,
) -> None:
    """Take documents out of a folder, all or none."""
    corpus = structurer.remove(folder, ids, reporter=TerminalReporter())
    if as_json:
        print_json({"folder": str(folder), "documents": len(corpus), "removed": len(set(ids))})
    else:
        print(f"Removed {len(set(ids)):,} documents; {len(corpus):,} are left.")
