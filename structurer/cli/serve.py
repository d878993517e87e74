"""`structurer serve` and `report`"""

import os
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import structurer
from structurer.cli.evaluate import Topics
from structurer.cli.output import TerminalReporter, note
from structurer.cli.parameters import CorpusFolder
from structurer.errors import StructurerError
from structurer.files import output_file
from structurer.render.pictures import PAPER_SHARE
from structurer.render.report import flow_svg, tree_svg, write_report
from structurer.web.settings import DEFAULT_PORT, TOKEN_VARIABLE, XPATH_SECONDS, Settings

serve_app = Typer()
report_app = Typer()


@serve_app.command()
def serve(
    folder: CorpusFolder,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = DEFAULT_PORT,
    host: Annotated[
        str, Option(metavar="ADDRESS", help=f"Where to listen. Any but loopback needs {TOKEN_VARIABLE}.")
    ] = "127.0.0.1",
    read_only: Annotated[bool, Option("--read-only", help="Refuse tag edits and judgements.")] = False,
    topics: Topics = None,
    xpath_seconds: Annotated[int, Option(min=1, max=3600, metavar="N", help="An XPath's time limit.")] = XPATH_SECONDS,
) -> None:
    """Start the query service and its workbench: treemap, flow graph, search, tag edits and judging."""
    from structurer.web import server

    settings = Settings(os.environ.get(TOKEN_VARIABLE, "").strip() or None, read_only, topics, xpath_seconds)
    server.serve(folder, settings, host=host, port=port, reporter=TerminalReporter())


@report_app.command()
def report(
    folder: CorpusFolder,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the report, as one HTML file.")] = None,
    flow: Annotated[Path | None, Option(metavar="FILE", help="Write the flow graph, as SVG.")] = None,
    tree: Annotated[Path | None, Option(metavar="FILE", help="Write the tree, as SVG.")] = None,
    share: Annotated[
        float, Option(metavar="0..1", help="The share of each rung's chunks that the flow graph's edges carry.")
    ] = PAPER_SHARE,
    topics: Topics = None,
) -> None:
    """Write a standalone report with tree, flow graph, treemap and tables, or the pictures for a paper."""
    files = [path.resolve() for path in (out, flow, tree) if path]
    if not files or len(set(files)) < len(files):
        raise StructurerError("Give --out report.html, --flow flow.svg or --tree tree.svg, each with its own file.")
    if out and out.suffix.lower() in (".svg", ".pdf", ".png"):
        raise StructurerError(f"--out writes HTML, not {out.suffix}. For SVG pictures, use --flow and --tree.")
    corpus = structurer.open_corpus(folder)
    if out:
        write_report(corpus, out, topics=topics, share=share)
        note(f"Wrote {out}. It holds the texts that its treemap shows.")
    if flow:
        _save(flow, flow_svg(corpus, share))
    if tree:
        _save(tree, tree_svg(corpus))


def _save(path: Path, svg: str) -> None:
    with output_file(path) as file:
        file.write(f"{svg}\n".encode())
    note(f"Wrote {path}.")
