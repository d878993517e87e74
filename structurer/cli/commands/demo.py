"""`structurer demo`"""

from pathlib import Path
from shlex import quote
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

import structurer
from structurer.api.demo import story
from structurer.api.demo.leaflets import LEAFLET_COUNT
from structurer.cli.output import TerminalReporter, note
from structurer.render.description import tag_tree
from structurer.render.evaluation import search_report, tags_report
from structurer.render.hits import hit_lines
from structurer.render.terminal import console

app = typer.Typer()


@app.command()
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
