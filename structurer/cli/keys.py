"""Single key presses."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile

import typer

# An arrow or function key sends several characters, whose last one must not pass for an answer.
_KEY = re.compile(r"\x1b(?:\[+[0-?]*[@-~]|O?.)?|.", re.DOTALL)
_ESCAPE, _END_OF_INPUT = "\x1b", "\x04"
_ERASE = ("\x7f", "\b")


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
