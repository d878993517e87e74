"""How long work tells of its progress, and passes on remarks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Reporter:
    """Says nothing. Subclass it to show progress."""

    def note(self, message: str) -> None:
        """A remark for the user."""

    def compiling(self) -> None:
        """The kernels are about to be compiled, as happens once after installing."""

    @contextmanager
    def stage(self, title: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """Yields a function to call with the number of steps just done."""
        yield lambda steps: None


SILENT = Reporter()
