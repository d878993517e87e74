"""A search's hits, counts and concordance, for a terminal.

Lines are styled for `typer.echo`, which drops the styles off a terminal. Importing rich would slow every search.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice

import typer

from structurer.api.hits import Hit, Passage, Table
from structurer.api.search import SearchResult
from structurer.corpus.rows import column_text
from structurer.render.terminal import printable

_PASSAGES_SHOWN = 3
_COPIES_NAMED = 3
_BEFORE = 70
_WINDOW = 180
_LINES_ALIGNED = 1000


def hit_lines(hits: list[Hit], show: Sequence[str] = (), why: bool = False) -> Iterator[str]:
    for hit in hits:
        details = [f"{hit.score:.2f}", *(f"{name}={column_text(hit.columns.get(name))}" for name in show)]
        if hit.copies:
            named = ", ".join(hit.copies[:_COPIES_NAMED]) + (", …" if len(hit.copies) > _COPIES_NAMED else "")
            details.append(f"×{len(hit.copies) + 1:,} (same text: {named})")
        yield typer.style(printable(hit.id), bold=True) + typer.style(printable("  " + "  ".join(details)), dim=True)
        for passage in hit.passages[:_PASSAGES_SHOWN]:
            yield f"  {typer.style(passage.path.rpartition('/')[2], fg='cyan')}  {_in_context(passage)}"
        if len(hit.passages) > _PASSAGES_SHOWN:
            yield typer.style(f"  and {len(hit.passages) - _PASSAGES_SHOWN} more", dim=True)
        for reason in hit.why if why else ():
            detail = f": {reason.detail}" if reason.detail else ""
            yield typer.style(printable(f"  {reason.weight:+.2f} {reason.evidence}{detail}"), dim=True)


def _in_context(passage: Passage) -> str:
    text = printable(passage.text)
    first_start, first_end = passage.highlights[0] if passage.highlights else (0, 0)
    start = max(0, min(first_start - _BEFORE, len(text) - _WINDOW))
    end = max(start + _WINDOW, first_end)
    parts, position = ["…" if start else ""], start
    for match_start, match_end in passage.highlights:
        if match_end <= end:
            parts += [text[position:match_start], _marked(text[match_start:match_end])]
            position = match_end
    return "".join([*parts, text[position:end], "…" if end < len(text) else ""])


def _marked(text: str) -> str:
    return typer.style(text, fg="red", bold=True)


def summary_lines(result: SearchResult, hits_shown: int | None = None) -> Iterator[str]:
    """How the query was read, and what it found. `hits_shown` is given where some were left out."""
    yield from result.notes
    yield f"Read as: {result.reading}"
    texts = f" ({result.distinct:,} different texts)" if result.distinct < len(result) else ""
    shown = "" if hits_shown is None else f"; showing the best {hits_shown} (--limit changes that)"
    yield f"{len(result):,} of {len(result.corpus):,} documents match{texts}{shown}."
    tree = result.corpus.tree
    counts = sorted(((result.spread[tree.path(leaf)], leaf.name) for leaf in tree.leaves), key=lambda pair: -pair[0])
    spread = [f"{name} {count:,}" for count, name in counts if count]
    if result.anywhere != len(result):
        spread.append(f"anywhere {result.anywhere:,}")
    if spread:
        yield f"Inside each tag: {', '.join(spread)}."
    if result.favoured:
        yield f"Favoured tags: {', '.join(f'{one.tag} {one.share:.0%}' for one in result.favoured)}."


def count_lines(counts: Table, by: str) -> Iterator[str]:
    rows = [[printable(by), *counts.header[1:]]]
    rows += [
        [printable(value) or "(none)", f"{hits:,}", f"{total:,}", f"{rate:.1%}"] for value, hits, total, rate in counts
    ]
    widths = [max(map(_width, cells)) for cells in zip(*rows, strict=True)]
    for value, *numbers in rows:
        yield "  ".join([value + " " * (widths[0] - _width(value)), *map(str.rjust, numbers, widths[1:])])


def concordance_lines(concordance: Table, width: int) -> Iterator[str]:
    """The matches stand under each other. Each line starts with the id and the offset to cite."""
    rows, widths = iter(concordance), [0, 0]
    while block := list(islice(rows, _LINES_ALIGNED)):
        labels = [(printable(f"{id_}:{offset}"), tag) for id_, offset, tag, *_ in block]
        widths = [max(least, *map(_width, cells)) for least, *cells in zip(widths, *labels, strict=True)]
        for (place, tag), (*_, left, match, right) in zip(labels, block, strict=True):
            left = printable(left)
            while _width(left) > width:
                left = left[1:]
            yield (
                f"{place}{' ' * (widths[0] - _width(place))}  {tag}{' ' * (widths[1] - _width(tag))}  "
                f"{' ' * (width - _width(left))}{left}{_marked(printable(match))}{printable(right)}"
            )


def _width(text: str) -> int:
    """In the cells of a terminal."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
