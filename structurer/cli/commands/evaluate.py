"""`structurer evaluate`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import structurer
from structurer.api.evaluating import evaluate_search, evaluate_tags
from structurer.cli.output import TerminalReporter, print_json, standard_output
from structurer.cli.parameters import AsJson, CorpusFolder
from structurer.query.engine import EngineName
from structurer.render.evaluation import search_report, tags_report
from structurer.render.sheets import Report, TableFormat

Topics = Annotated[
    str | None, Option(metavar="FILE", help="A topics file, or a shipped set's name; DIR/topics.ini by default.")
]
EngineOption = Annotated[EngineName, Option(help="Both give the same result; XQuery topics need BaseX.")]
OneJudge = Annotated[str | None, Option(metavar="NAME", help="Use this judge's answers alone.")]
UseTrueFields = Annotated[bool, Option("--true-fields", help="Score against true fields, whatever people judged.")]
Format = Annotated[TableFormat, Option("--format", help="How to print the tables.")]
_TOPICS_SHOWN = 20

app = Typer(help="Measure the tags (Test 1), and what searching inside them gains (Test 2).")


@app.command()
def tags(
    folder: CorpusFolder,
    judge: OneJudge = None,
    true_fields: UseTrueFields = False,
    engine: EngineOption = EngineName.EMBEDDED,
    style: Format = TableFormat.TERMINAL,
    as_json: AsJson = False,
) -> None:
    """Test 1: precision and recall of every tag, against people's judgements or else true fields."""
    corpus = structurer.open_corpus(folder)
    result = evaluate_tags(corpus, judge=judge, true_fields=true_fields, engine=engine, reporter=TerminalReporter())
    if as_json or style == TableFormat.JSON:
        print_json(result)
    else:
        _print(tags_report(result, indent=style == TableFormat.TERMINAL), style)


@app.command()
def search(
    folder: CorpusFolder,
    topics: Topics = None,
    qrels: Annotated[Path | None, Option(metavar="FILE", help="Use this TREC relevance file alone.")] = None,
    judge: OneJudge = None,
    true_fields: UseTrueFields = False,
    export: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also write TREC runs, qrels and the topics in this new folder.")
    ] = None,
    limit: Annotated[
        int | None,
        Option(min=0, metavar="N", help=f"The most topics to list: {_TOPICS_SHOWN}, or all with --format."),
    ] = None,
    engine: EngineOption = EngineName.EMBEDDED,
    style: Format = TableFormat.TERMINAL,
    as_json: AsJson = False,
) -> None:
    """Test 2: keywords anywhere against keywords inside a tag, on topics or else on true fields."""
    result = evaluate_search(
        structurer.open_corpus(folder),
        topics,
        qrels=qrels,
        judge=judge,
        true_fields=true_fields,
        export=export,
        engine=engine,
        reporter=TerminalReporter(),
    )
    if as_json or style == TableFormat.JSON:
        print_json(replace(result, topics=result.topics[:limit]))
    else:
        _print(
            search_report(result, _TOPICS_SHOWN if limit is None and style == TableFormat.TERMINAL else limit), style
        )


def _print(report: Report, style: TableFormat) -> None:
    if style == TableFormat.TERMINAL:
        report.show()
    else:
        standard_output().write(report.text(style).encode(errors="replace"))
