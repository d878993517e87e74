"""`structurer build` and `demo`"""

from pathlib import Path
from shlex import quote
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer
from typer import Option, Typer

import structurer
from structurer.api import demo as story
from structurer.api.leaflets import LEAFLET_COUNT
from structurer.cli.output import TerminalReporter, note, print_json
from structurer.cli.parameters import AsJson, Inputs, Reading, reads_input
from structurer.cli.update import corpus_inputs, documents_count
from structurer.corpus.folder import Folder
from structurer.errors import StructurerError
from structurer.induction.options import FitOptions, Method
from structurer.render.description import doubt_lines, tag_tree
from structurer.render.evaluation import search_report, tags_report
from structurer.render.hits import hit_lines
from structurer.render.terminal import console

build_app = Typer()
demo_app = Typer()


@build_app.command()
@reads_input
def build(
    inputs: Inputs,
    out: Annotated[Path, Option(metavar="DIR", help="The corpus folder to make or to build again.")],
    reading: Reading,
    method: Annotated[
        Method | None, Option(help="By default context, or paper where the texts show no fields.")
    ] = None,
    tags: Annotated[int | None, Option(metavar="N", help="The number of leaf tags; chosen if left out.")] = None,
    rungs: Annotated[
        int | None, Option(metavar="K", help=f"The top of the ladder P2 … PK; {FitOptions.rungs} by default.")
    ] = None,
    split: Annotated[
        str | None, Option(help="sentences (the default), flattest, or the marks to cut after, such as '.;'.")
    ] = None,
    headings: Annotated[
        str | None, Option(metavar="auto|off", help="Whether the texts' own headings may make the tags, as by default.")
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="The same input and seed give the same tags; 0 by default.")
    ] = None,
    guide: Annotated[
        Path | None, Option(metavar="FILE", help="The tags that you want, with seed words or example chunks.")
    ] = None,
    embeddings: Annotated[
        str | None, Option(metavar="MODEL", help="A sentence-embedding model, by hub name or folder.")
    ] = None,
    drop_added: Annotated[
        bool, Option("--drop-added", help="Let texts that came by add go, if the input lacks them.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Find the fields of raw texts, then tag and index them. Given a corpus folder, fit again on its documents."""
    corpora = corpus_inputs(inputs, reading)
    if len(corpora) > 1 or (corpora and not Folder(Path(corpora[0])).is_built):
        raise StructurerError("build takes one corpus folder. Put the others, or the shards, into it with add.")
    corpus = structurer.build(
        corpora[0] if corpora else structurer.read_documents(inputs, **reading, note=note),
        out,
        method=method,
        tags=tags,
        rungs=rungs,
        split=split,
        headings=headings,
        seed=seed,
        guide=guide,
        embeddings=embeddings,
        drop_added=drop_added,
        reporter=TerminalReporter(),
    )
    paths = [corpus.tree.path(leaf) for leaf in corpus.tree.leaves]
    if as_json:
        sizes = {"documents": len(corpus), "chunks": len(corpus.chunks)}
        print_json({"folder": str(out), **sizes, "method": corpus.card.summary.method, "tags": paths})
    else:
        heading = f"{documents_count(len(corpus))}, {len(corpus.chunks):,} chunks, {len(paths)} tags:"
        print(heading, *paths, sep="\n  ")
    if copies := np.count_nonzero((corpus.first_copies != np.arange(len(corpus))) & (corpus.chunks.chunk_counts > 0)):
        note(f"Exact copies of an earlier text: {documents_count(int(copies))}.")
    for line in doubt_lines(corpus):
        note(line)
    if not as_json:
        note(f"See what they hold with: structurer show {quote(str(out))}")


@demo_app.command()
def demo(
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the corpus in this folder.")] = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Only write the leaflets as a table, to practise on.")
    ] = None,
    html: Annotated[bool, Option("--html", help="With --csv: each text in one cell of HTML, with headings.")] = False,
) -> None:
    """Tell the whole story on 1,100 synthetic travel leaflets."""
    if html and not csv:
        raise StructurerError("--html applies to --csv FILE.")
    if csv:
        write = story.write_html_table if html else story.write_table
        write(csv)
        note(f"Wrote {LEAFLET_COUNT:,} synthetic leaflets to {csv}.")
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        shown = story.demo(out or Path(scratch), TerminalReporter())
        _heading("The tags found in synthetic travel leaflets, from their raw text alone. Their names were then given")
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
