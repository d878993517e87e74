"""Results go to standard output; progress and notes to standard error."""

import io
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, BinaryIO, cast

from structurer.render.terminal import console, printable, printable_json
from structurer.reporting import Reporter


def note(message: str) -> None:
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


def print_json(result: Any) -> None:
    """Dataclasses become objects."""
    print(printable_json(json.dumps(result, ensure_ascii=False, indent=2, default=asdict)))


def standard_output() -> BinaryIO:
    """Exact for a file or a pipe. On a terminal, control codes in the texts become spaces."""
    return cast(BinaryIO, _TerminalOutput()) if sys.stdout.isatty() else sys.stdout.buffer


class _TerminalOutput(io.RawIOBase):
    def write(self, whole_lines: Any) -> int:
        sys.stdout.write("\n".join(map(printable, whole_lines.decode().split("\n"))))
        return len(whole_lines)


class TerminalReporter(Reporter):
    def __init__(self, bars: bool = True) -> None:
        self._bars = bars and sys.stderr.isatty()

    def note(self, message: str) -> None:
        note(message)

    def compiling(self) -> None:
        note("Compiling the kernels. This takes some seconds, once after installing.")

    @contextmanager
    def stage(self, title: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        from rich import progress

        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
        )
        with progress.Progress(
            *columns,
            console=console(stderr=True),
            transient=True,
            redirect_stdout=False,
            disable=not self._bars,
        ) as bar:
            task = bar.add_task(title, total=total)
            yield lambda steps: bar.advance(task, steps)
