"""`structurer evaluate` and `judge`"""

import os
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from shlex import join, quote
from string import ascii_letters
from typing import Annotated

import typer
from typer import Argument, Option, Typer, echo

import structurer
from structurer.api.evaluate import evaluate_search, evaluate_tags
from structurer.api.judge import MAX_NAME_CHARACTERS, SearchJudging, TagJudging
from structurer.cli.output import TerminalReporter, note, print_json, standard_output
from structurer.cli.parameters import AsJson, CorpusFolder
from structurer.corpus.folder import POINTER
from structurer.errors import StructurerError
from structurer.evaluation.tag_test import PAPER_SAMPLE
from structurer.query.engine import EngineName
from structurer.render.evaluation import menu, search_question, search_report, tag_question, tags_report
from structurer.render.sheets import Report, TableFormat
from structurer.render.terminal import printable

Topics = Annotated[
    str | None, Option(metavar="FILE", help="A topics file, or a shipped set's name; DIR/topics.ini by default.")
]
Runs = Annotated[
    list[Path] | None, Option("--run", metavar="FILE", help="A TREC run from another system. Repeat it for more.")
]
EngineOption = Annotated[EngineName, Option(help="Both give the same result; XQuery topics need BaseX.")]
OneJudge = Annotated[str | None, Option(metavar="NAME", help="Use this judge's answers alone.")]
UseTrueFields = Annotated[bool, Option("--true-fields", help="Score against true fields, whatever people judged.")]
Format = Annotated[TableFormat, Option("--format", help="How to print the tables.")]
_TOPICS_SHOWN = 20
evaluate_app = Typer(help="Measure the tags (Test 1), and what searching inside them gains (Test 2).")
Judge = Annotated[str | None, Option(metavar="NAME", help="Who judges; your login name by default.")]
_UNDO, _QUIT = "u", "q"
_ALWAYS = {_UNDO: "undo", _QUIT: "quit"}
_CHOICE_KEYS = [key for key in "123456789" + ascii_letters if key.lower() not in _ALWAYS]
judge_app = Typer(help="Judge tags or search hits with one key each. Every answer is saved at once.")
# An arrow or function key sends several characters, whose last one must not pass for an answer.
_KEY = re.compile(r"\x1b(?:\[+[0-?]*[@-~]|O?.)?|.", re.DOTALL)
_ESCAPE, _END_OF_INPUT = "\x1b", "\x04"
_ERASE = ("\x7f", "\b")


@evaluate_app.command("tags")
def score_tags(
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


@evaluate_app.command("search")
def score_search(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="A corpus folder, or several builds of its texts.")],
    topics: Topics = None,
    runs: Runs = None,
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
    """Test 2: keywords anywhere, inside a tag and ranked by the need, on topics or else on true fields."""
    result = evaluate_search(
        folders,
        topics,
        runs=runs or (),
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


@judge_app.command("tags")
def judge_tags(
    folder: CorpusFolder,
    size: Annotated[int, Option(metavar="N", help="How many chunks to judge in all.")] = PAPER_SAMPLE,
    seed: Annotated[int, Option(metavar="N", help="Chooses the sample.")] = 0,
    judge: Judge = None,
) -> None:
    """Say which tag each chunk of a random sample should have, for Test 1."""
    judging = TagJudging(structurer.open_corpus(folder), judge, size=size, seed=seed)
    with _sitting(judging, f"tags {quote(str(folder))}") as keys:
        while question := judging.next():
            choices = dict(zip(_CHOICE_KEYS, question.choices, strict=False))
            echo("\n".join([tag_question(question), *(f"  {menu({key: name})}" for key, name in choices.items())]))
            key = _ask({"0": "none of them", "+": "type a label"}, keys, choices)
            if key == _UNDO:
                _undo(judging)
            elif key != "+":
                judging.record(question.id, question.start, question.end, choices.get(key))
            elif label := typed_line("Label: ", keys, MAX_NAME_CHARACTERS):
                try:
                    judging.record(question.id, question.start, question.end, label)
                except StructurerError as error:
                    note(f"Not saved: {error}")


@judge_app.command("search")
def judge_search(
    folder: CorpusFolder,
    more: Annotated[
        list[str] | None,
        Argument(metavar="[DIR]... [TOPIC]...", help="More builds to pool; topic ids, all by default."),
    ] = None,
    topics: Topics = None,
    runs: Runs = None,
    depth: Annotated[int | None, Option(metavar="N", help="Pool only the first N hits of each run.")] = None,
    unjudged: Annotated[bool, Option("--unjudged", help="Skip what the qrels or other judges cover.")] = False,
    judge: Judge = None,
    engine: EngineOption = EngineName.EMBEDDED,
) -> None:
    """Say whether each pooled hit of a topic meets its need, for Test 2."""
    builds = [name for name in more or () if (Path(name) / POINTER).is_file() and Path(name) != folder]
    judging = SearchJudging(
        [folder, *builds],
        topics,
        judge,
        only=[name for name in more or () if name not in builds],
        runs=runs or (),
        depth=depth,
        unjudged=unjudged,
        engine=engine,
        reporter=TerminalReporter(),
    )
    arguments = ["search", str(folder), *builds, *(["--topics", topics] if topics else [])]
    arguments += [word for file in runs or () for word in ("--run", str(file))]
    key = ""
    with _sitting(judging, join(arguments)) as keys:
        while question := judging.next():
            echo(search_question(question, whole=key == "w"))
            key = _ask({"y": "meets it", "n": "does not", "w": "whole text"}, keys)
            if key == _UNDO:
                _undo(judging)
            elif key != "w":
                judging.record(question.topic, question.id, key == "y")


@contextmanager
def _sitting(judging: TagJudging | SearchJudging, arguments: str) -> Iterator[Iterator[str]]:
    with suppress(KeyboardInterrupt, EOFError), key_presses() as keys:
        yield keys
    left = judging.next()
    state = f"{left.done:,} of {left.total:,} judged; the same command resumes" if left else "Nothing is left to judge"
    note(f"\n{state}. {judging.judge}'s answers are in {judging.file.path}.")
    note(f"See the table with: structurer evaluate {arguments}")


def _ask(actions: dict[str, str], keys: Iterator[str], choices: Collection[str] = ()) -> str:
    """The first key that means something."""
    actions = actions | _ALWAYS
    echo(menu(actions))
    meant = (key if key in choices else key.lower() for key in keys if key in choices or key.lower() in actions)
    if (key := next(meant, _QUIT)) == _QUIT:
        raise EOFError
    return key


def _undo(judging: TagJudging | SearchJudging) -> None:
    answer = judging.undo()
    echo(f"Your last answer is taken back: {printable(answer.summary)}." if answer else "There is nothing to undo.")


@contextmanager
def key_presses() -> Iterator[Iterator[str]]:
    """The keys until Ctrl-D or the end of the input. The terminal stays unbuffered in between, so none is lost."""
    if not sys.stdin.isatty():
        yield iter(lambda: sys.stdin.read(1), "")
    elif sys.platform == "win32":
        yield iter(typer.getchar, _END_OF_INPUT)
    else:
        import termios
        import tty

        descriptor = sys.stdin.fileno()
        before = termios.tcgetattr(descriptor)
        tty.setcbreak(descriptor)
        try:
            bursts = iter(lambda: os.read(descriptor, 1024), b"")
            keys = (key for burst in bursts for key in _KEY.findall(burst.decode(errors="ignore")))
            yield takewhile(_END_OF_INPUT.__ne__, keys)
        finally:
            termios.tcsetattr(descriptor, termios.TCSAFLUSH, before)


def typed_line(prompt: str, keys: Iterator[str], limit: int) -> str:
    """What is typed before Enter. Escape gives nothing."""
    typer.echo(prompt, nl=False)
    line = ""
    for key in keys:
        if key in ("\r", "\n", _ESCAPE):
            typer.echo()
            return "" if key == _ESCAPE else line.strip()
        if key in _ERASE and line:
            line = line[:-1]
            typer.echo("\b \b", nl=False)
        elif key.isprintable() and len(line) < limit:
            line += key
            typer.echo(key, nl=False)
    return ""
