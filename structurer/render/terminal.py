"""Putting users' text on a terminal as text."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

# Control codes, direction overrides and halves of surrogate pairs.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line of the same length, which can give the terminal no orders."""
    return _UNSAFE.sub(" ", text)


def printable_json(json_text: str) -> str:
    """The same JSON, with escapes for what `printable` would take out."""
    return _UNSAFE.sub(lambda found: found[0] if found[0] == "\n" else f"\\u{ord(found[0]):04x}", json_text)


def console(stderr: bool = False) -> "Console":
    """It reads no markup or emoji codes in what it prints. Off a terminal it does not wrap at 80 columns."""
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 160
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[str] = ()) -> "Table":
    """The columns named in `numeric` are aligned to the right."""
    from rich import box
    from rich.table import Table

    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        result.add_column(printable(name), justify="right" if name in numeric else "left", overflow="fold")
    for row in rows:
        result.add_row(*map(printable, row))
    return result
