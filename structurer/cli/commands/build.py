"""`structurer build`"""

from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Option, Typer

import structurer
from structurer.cli.output import TerminalReporter, note, print_json
from structurer.cli.parameters import AsJson, Encoding, IdColumn, Inputs, TextColumns
from structurer.induction.options import FitOptions, Method

app = Typer()


@app.command()
def build(
    inputs: Inputs,
    out: Annotated[Path, Option(metavar="DIR", help="The corpus folder to make or to build again.")],
    text: TextColumns = None,
    id_column: IdColumn = None,
    encoding: Encoding = None,
    method: Annotated[
        Method | None, Option(help="By default context, or paper where the texts show no fields.")
    ] = None,
    tags: Annotated[int | None, Option(metavar="N", help="The number of leaf tags; chosen if left out.")] = None,
    rungs: Annotated[int, Option(metavar="K", help="The top of the ladder P2 … PK.")] = FitOptions.rungs,
    split: Annotated[
        str, Option(help="sentences, flattest, or the marks to cut after, such as '.;'.")
    ] = FitOptions.split,
    seed: Annotated[int, Option(metavar="N", help="The same input and seed give the same tags.")] = FitOptions.seed,
    guide: Annotated[
        Path | None, Option(metavar="FILE", help="The tags that you want, with seed words or example chunks.")
    ] = None,
    embeddings: Annotated[
        str | None, Option(metavar="MODEL", help="A sentence-embedding model, by hub name or folder.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find the fields of raw texts, then tag and index them."""
    documents = structurer.read_documents(
        inputs, text_columns=text or (), id_column=id_column, encoding=encoding, note=note
    )
    corpus = structurer.build(
        documents,
        out,
        method=method,
        tags=tags,
        rungs=rungs,
        split=split,
        seed=seed,
        guide=guide,
        embeddings=embeddings,
        reporter=TerminalReporter(),
    )
    paths = [corpus.tree.path(leaf) for leaf in corpus.tree.leaves]
    if as_json:
        sizes = {"documents": len(corpus), "chunks": len(corpus.chunks)}
        print_json({"folder": str(out), **sizes, "method": corpus.card.summary.method, "tags": paths})
        return
    print(f"{len(corpus):,} documents, {len(corpus.chunks):,} chunks, {len(paths)} tags:", *paths, sep="\n  ")
    note(f"See what they hold with: structurer show {quote(str(out))}")
