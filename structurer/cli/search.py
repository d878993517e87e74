"""`structurer search`"""

import sys
from collections.abc import Iterable
from enum import StrEnum
from itertools import islice
from typing import Annotated, Any

import typer
from typer import Argument, Option, Typer

import structurer
from structurer.api.hits import Table
from structurer.api.search import SearchResult
from structurer.cli.output import TerminalReporter, note, print_json, standard_output
from structurer.cli.parameters import AsJson, CorpusFolder
from structurer.errors import StructurerError
from structurer.query.engine import EngineName
from structurer.render.hits import concordance_lines, count_lines, hit_lines, summary_lines
from structurer.render.terminal import printable

_HITS_SHOWN = 10
_WIDTH = 40
search_app = Typer()


class Format(StrEnum):
    CSV = "csv"
    CONCORDANCE = "concordance"


class Side(StrEnum):
    LEFT = "left"
    RIGHT = "right"


Several = list[str] | None


@search_app.command()
def search(
    folder: CorpusFolder,
    words: Annotated[
        Several,
        Argument(
            metavar="QUERY...",
            help="""Words that must all match. Also '"a phrase"', 'prefix*', OR, NOT, brackets and TAG:word.""",
            show_default=False,
        ),
    ] = None,
    tags: Annotated[
        Several, Option("--in", metavar="TAG", help="In one element of this tag, or of any of several.")
    ] = None,
    not_in: Annotated[Several, Option(metavar="TAG", help="Anywhere but in this tag.")] = None,
    where: Annotated[
        Several, Option(metavar="CONDITION", help="Such as city=Nice or 'price<=120'. All must hold.")
    ] = None,
    exact: Annotated[bool, Option("--exact", help="Tell accents and hyphens apart: côte is not côté.")] = False,
    stem: Annotated[bool, Option("--stem", help="Find the other forms of each word too: pool finds pools.")] = False,
    need: Annotated[str | None, Option(metavar="TEXT", help="Order the hits by this sentence.")] = None,
    relevant: Annotated[Several, Option(metavar="ID", help="Put hits like this document first.")] = None,
    irrelevant: Annotated[Several, Option(metavar="ID", help="Put hits like this document last.")] = None,
    why: Annotated[bool, Option("--why", help="Say what the need and the marks made of each hit.")] = False,
    show: Annotated[Several, Option(metavar="COLUMN", help="Add this column to each hit.")] = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="Count the hits by a column, or by 'tag'.")] = None,
    formats: Annotated[list[Format] | None, Option("--format", help="Give both for a concordance as CSV.")] = None,
    sort: Annotated[Side | None, Option(help="Sort a concordance by the words on this side.")] = None,
    width: Annotated[
        int | None, Option(min=0, metavar="N", help=f"Characters on each side in a concordance: {_WIDTH}.")
    ] = None,
    duplicates: Annotated[bool, Option("--duplicates", help="List documents with the same text one by one.")] = False,
    limit: Annotated[
        int | None, Option(min=0, metavar="N", help=f"The most to print: {_HITS_SHOWN} hits, or all ids and rows.")
    ] = None,
    ids: Annotated[bool, Option("--ids", help="Print every matching id, one a line.")] = False,
    engine: Annotated[EngineName, Option(help="Both give the same hits.")] = EngineName.EMBEDDED,
    as_json: AsJson = False,
) -> None:
    """Find the documents that match a query, anywhere or inside tags."""
    as_csv, as_concordance = Format.CSV in (formats or ()), Format.CONCORDANCE in (formats or ())
    _refuse_together({"--ids": ids, "--by": by, "--format concordance": as_concordance, "--show": show})
    _refuse_together({"--format csv": as_csv, "--json": as_json})
    _refuse_together({"--format csv": as_csv, "--ids": ids})
    if (sort or width is not None) and not as_concordance:
        raise StructurerError("--sort and --width need --format concordance.")
    if why and not (need or relevant or irrelevant):
        raise StructurerError("--why needs --need, --relevant or --irrelevant. Without them the order is BM25's.")
    query = " ".join(words or ())
    if not (words or tags or not_in or where or need or relevant or irrelevant):
        raise StructurerError("Give words to search for, or a condition with --where.")
    result = structurer.search(
        folder,
        query,
        tag=tags,
        not_in=not_in,
        where=where,
        exact=exact,
        stem=stem,
        need=need,
        relevant=relevant,
        irrelevant=irrelevant,
        engine=engine,
        reporter=TerminalReporter(),
    )
    shown, width = result.columns_named(show or ()), _WIDTH if width is None else width
    about = {"query": query, "tag": tags[0] if tags and len(tags) == 1 else tags}
    hits_shown = None
    if ids and as_json:
        print_json(result.ids[:limit])
    elif ids:
        sys.stdout.writelines(f"{printable(id_)}\n" for id_ in result.ids[:limit])
    elif by is not None or as_concordance or as_csv:
        table = _first_rows(_table(result, by, as_concordance, shown, width, sort), limit)
        if as_json:
            print_json(about | _summary(result) | {"rows": table.to_dicts()})
        elif as_csv:
            out = standard_output()
            for line in table.csv_lines():
                out.write(line.encode("utf-8", "replace"))
        else:
            _echo(concordance_lines(table, width) if by is None else count_lines(table, by))
    else:
        hits = result.hits(_HITS_SHOWN if limit is None else limit, duplicates=duplicates)
        if as_json:
            print_json(about | _summary(result) | {"hits": [hit.to_dict(shown) for hit in hits]})
        else:
            _echo(hit_lines(hits, shown, why))
        hits_shown = len(hits) if len(hits) < (len(result) if duplicates else result.distinct) else None
    if not as_json:
        sys.stdout.flush()
        note("\n".join(summary_lines(result, hits_shown)))


def _refuse_together(flags: dict[str, object]) -> None:
    if len(given := [flag for flag, value in flags.items() if value]) > 1:
        raise StructurerError(f"{given[0]} and {given[1]} ask for different outputs. Choose one.")


def _table(
    result: SearchResult, by: str | None, as_concordance: bool, shown: list[str], width: int, sort: Side | None
) -> Table:
    if by is not None:
        return result.by(by)
    return result.concordance(width, sort or "rank") if as_concordance else result.table(shown)


def _first_rows(table: Table, limit: int | None) -> Table:
    return Table(table.header, lambda: islice(table, limit))


def _summary(result: SearchResult) -> dict[str, Any]:
    return {
        "reading": result.reading,
        "total": len(result),
        "distinct": result.distinct,
        "anywhere": result.anywhere,
        "spread": result.spread,
        "favoured": result.favoured,
        "notes": result.notes,
    }


def _echo(lines: Iterable[str]) -> None:
    lines = iter(lines)
    while block := list(islice(lines, 1000)):
        typer.echo("\n".join(block))
