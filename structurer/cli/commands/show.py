"""`structurer show`"""

from typing import Annotated

from typer import Option, Typer

import structurer
from structurer.cli.output import note, print_json
from structurer.cli.parameters import AsJson, CorpusFolder
from structurer.render.description import rung_table, tag_tree
from structurer.render.terminal import console

app = Typer()


@app.command()
def show(
    folder: CorpusFolder,
    words: Annotated[int, Option(min=0, metavar="N", help="Discriminant words for each tag.")] = 8,
    examples: Annotated[int, Option(min=0, metavar="N", help="Typical chunks for each tag.")] = 2,
    as_json: AsJson = False,
) -> None:
    """Print the tree of tags, with sizes, words and typical chunks, and the ladder's rungs."""
    description = structurer.describe(structurer.open_corpus(folder), words=words, examples=examples)
    if as_json:
        print_json(description)
        return
    console().print(tag_tree(description), "", rung_table(description))
    for remark in description.notes:
        note(remark)
