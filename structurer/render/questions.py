"""The questions of `structurer judge`, for a terminal."""

import typer

from structurer.api.judging import SearchQuestion, TagQuestion
from structurer.render.terminal import printable

_AROUND = 200
_SHORT_TEXT = 800


def tag_question(question: TagQuestion) -> str:
    passage = _marked(question.text, [(question.start, question.end)], whole=False)
    return f"\n{_heading(question, question.id)}\n{passage}"


def search_question(question: SearchQuestion, whole: bool = False) -> str:
    """Unless `whole`, a long text is cut to what stands around its keywords."""
    whole = whole or len(question.text) <= _SHORT_TEXT or not question.highlights
    heading = _heading(question, f"{question.topic}, {question.id}")
    need = typer.style(f"Need: {printable(question.need)}", bold=True)
    return f"\n{heading}\n{_marked(question.text, question.highlights, whole)}\n{need}"


def menu(actions: dict[str, str]) -> str:
    return "   ".join(f"{typer.style(key, fg='cyan', bold=True)} {printable(what)}" for key, what in actions.items())


def _heading(question: TagQuestion | SearchQuestion, about: str) -> str:
    return typer.style(f"{question.done + 1:,} of {question.total:,}: {printable(about)}", dim=True)


def _marked(text: str, spans: list[tuple[int, int]], whole: bool) -> str:
    """Marks as well as colour show the spans, for terminals that have none."""
    text, reach = printable(text), len(text) if whole else _AROUND
    parts: list[str] = []
    position = 0
    for start, end in spans:
        kept_after = reach if parts else 0
        gap = text[position:start]
        parts.append(gap if len(gap) <= kept_after + reach else f"{gap[:kept_after]}…{gap[-reach:]}")
        parts.append(typer.style(f"»{text[start:end]}«", fg="yellow", bold=True))
        position = end
    return "".join([*parts, text[position : position + reach], "…" * (position + reach < len(text))])
