"""`structurer judge`"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from shlex import quote
from string import ascii_letters
from typing import Annotated

from typer import Argument, Option, Typer, echo

import structurer
from structurer.api.judging import MAX_NAME_CHARACTERS, SearchJudging, TagJudging
from structurer.cli.commands.evaluate import EngineOption, Topics
from structurer.cli.keys import key_presses, typed_line
from structurer.cli.output import TerminalReporter, note
from structurer.cli.parameters import CorpusFolder
from structurer.errors import StructurerError
from structurer.evaluation.sampling import PAPER_SAMPLE
from structurer.query.engine import EngineName
from structurer.render.questions import menu, search_question, tag_question

Judge = Annotated[str | None, Option(metavar="NAME", help="Who judges; your login name by default.")]
_UNDO, _QUIT = "u", "q"
_ALWAYS = {_UNDO: "undo", _QUIT: "quit"}
_CHOICE_KEYS = [key for key in "123456789" + ascii_letters if key.lower() not in _ALWAYS]

app = Typer(help="Judge tags or search hits with one key each. Every answer is saved at once.")


@app.command()
def tags(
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


@app.command()
def search(
    folder: CorpusFolder,
    only: Annotated[list[str] | None, Argument(metavar="[TOPIC]...", help="Topic ids; all by default.")] = None,
    topics: Topics = None,
    unjudged: Annotated[bool, Option("--unjudged", help="Skip what the qrels or other judges cover.")] = False,
    judge: Judge = None,
    engine: EngineOption = EngineName.EMBEDDED,
) -> None:
    """Say whether each pooled hit of a topic meets its need, for Test 2."""
    corpus, reporter = structurer.open_corpus(folder), TerminalReporter()
    judging = SearchJudging(corpus, topics, judge, only=only or (), unjudged=unjudged, engine=engine, reporter=reporter)
    key = ""
    with _sitting(judging, f"search {quote(str(folder))}" + (f" --topics {quote(topics)}" if topics else "")) as keys:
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
    echo("Your last answer is taken back." if judging.undo() else "There is nothing to undo.")
