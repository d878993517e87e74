"""`structurer search`"""

import sys
from typing import Annotated

import typer
from typer import Argument, Option, Typer

import structurer
from structurer.cli.output import TerminalReporter, note, print_json
from structurer.cli.parameters import AsJson, CorpusFolder, named_values
from structurer.query.engine import EngineName
from structurer.render.hits import hit_lines
from structurer.render.terminal import printable

_HITS_SHOWN = 10
search_app = Typer()


@search_app.command()
def search(
    folder: CorpusFolder,
    words: Annotated[
        list[str],
        Argument(metavar="WORD...", help="""All must match. '"a phrase"' and 'prefix*' work too."""),
    ],
    tag: Annotated[str | None, Option("--in", metavar="TAG", help="All words in one element of this tag.")] = None,
    exact: Annotated[bool, Option("--exact", help="Tell accents apart: côte is not côté.")] = False,
    where: Annotated[list[str] | None, Option(metavar="COLUMN=VALUE", help="Only documents with this value.")] = None,
    limit: Annotated[
        int | None,
        Option(min=0, metavar="N", help=f"The most hits to print: {_HITS_SHOWN}, or all with --ids."),
    ] = None,
    ids: Annotated[bool, Option("--ids", help="Print every matching id, one a line.")] = False,
    engine: Annotated[EngineName, Option(help="Both give the same hits.")] = EngineName.EMBEDDED,
    as_json: AsJson = False,
) -> None:
    """Find the documents that hold some words, anywhere or inside a tag."""
    corpus, query = structurer.open_corpus(folder), " ".join(words)
    columns = named_values(where, "--where")
    result = structurer.search(
        corpus, query, tag=tag, exact=exact, where=columns, engine=engine, reporter=TerminalReporter()
    )
    if ids and as_json:
        print_json(result.ids[:limit])
    elif ids:
        sys.stdout.writelines(f"{printable(id_)}\n" for id_ in result.ids[:limit])
    else:
        hits = result.hits(_HITS_SHOWN if limit is None else limit)
        if as_json:
            print_json({"query": query, "tag": tag, "total": len(result), "hits": hits})
            return
        for line in hit_lines(hits):
            typer.echo(line)
        shown = f"; showing the best {len(hits)} (--limit changes that)" if len(hits) < len(result) else ""
        note(f"{len(result):,} of {len(corpus):,} documents match{shown}.")
