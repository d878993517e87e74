"""Search hits in their context, for a terminal."""

from collections.abc import Iterator

import typer

from structurer.api.search import Hit, Passage
from structurer.render.terminal import printable

_PASSAGES_SHOWN = 3
_BEFORE = 70
_WINDOW = 180


def hit_lines(hits: list[Hit]) -> Iterator[str]:
    """Styled for `typer.echo`, which drops the styles off a terminal. Importing rich would slow every search."""
    for hit in hits:
        yield typer.style(printable(hit.id), bold=True) + typer.style(f"  {hit.score:.2f}", dim=True)
        for passage in hit.passages[:_PASSAGES_SHOWN]:
            yield f"  {typer.style(passage.path.rpartition('/')[2], fg='cyan')}  {_in_context(passage)}"
        if len(hit.passages) > _PASSAGES_SHOWN:
            yield typer.style(f"  and {len(hit.passages) - _PASSAGES_SHOWN} more", dim=True)


def _in_context(passage: Passage) -> str:
    text = printable(passage.text)
    first_start, first_end = passage.highlights[0]
    start = max(0, min(first_start - _BEFORE, len(text) - _WINDOW))
    end = max(start + _WINDOW, first_end)
    parts, position = ["…" if start else ""], start
    for match_start, match_end in passage.highlights:
        if match_end <= end:
            parts += [
                text[position:match_start],
                typer.style(text[match_start:match_end], fg="red", bold=True),
            ]
            position = match_end
    return "".join([*parts, text[position:end], "…" if end < len(text) else ""])
