"""`structurer build` and `demo`"""

from pathlib import Path
from shlex import quote
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from typer import Option, Typer

import structurer
from structurer.api import demo as story
from structurer.api.leaflets import LEAFLET_COUNT
from structurer.cli.output import TerminalReporter, note, print_json
from structurer.cli.parameters import AsJson, Encoding, IdColumn, Inputs, TextColumns
from structurer.induction.options import FitOptions, Method
from structurer.render.description import tag_tree
from structurer.render.evaluation import search_report, tags_report
from structurer.render.hits import hit_lines
from structurer.render.terminal import console

build_app = Typer()
demo_app = typer.Typer()


@build_app.command()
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


@demo_app.command()
def demo(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the corpus in this folder.")] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Only write the leaflets as a table, to practise on.")
    ] = None,
) -> None:
    """Tell the whole story on 1,100 synthetic travel leaflets."""
    if csv:
        story.write_table(csv)
        note(f"Wrote {LEAFLET_COUNT:,} synthetic leaflets to {csv}.")
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        shown = story.demo(out or Path(scratch), TerminalReporter())
        _heading("The tags found in synthetic travel leaflets, from their raw text alone")
        console().print(tag_tree(structurer.describe(shown.corpus, examples=1)))
        for place, result in (("anywhere", shown.anywhere), (f"inside <{shown.tag}>", shown.inside)):
            right = len(shown.by_a_lagoon.intersection(result.ids))
            _heading(
                f'"lagoon" {place}: {len(result)} synthetic leaflets, '
                f"with {right} of the {len(shown.by_a_lagoon)} hotels that are by a lagoon"
            )
            for line in hit_lines(result.hits(4)):
                typer.echo(line)
        tags, searches = shown.tests()
        for report in (tags_report(tags, indent=True), search_report(searches)):
            typer.echo()
            report.show()
    if out:
        note(f"\nTry: structurer search {quote(str(out))} Paris --in {shown.tag}")
        note(f"Or, in a browser: structurer serve {quote(str(out))} --topics leaflets")
    else:
        note("\nTo keep this corpus and query it: structurer demo --out leaflets")


def _heading(text: str) -> None:
    typer.secho(f"\n{text}", bold=True)
