"""A few costly things that requests take turns with."""

import queue
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Generic, TypeVar

from structurer.web.answers import Refused

_Thing = TypeVar("_Thing")
_MOST_WAITING = 8


class Lender(Generic[_Thing]):
    """The queue is short, so that slow queries cannot tie up the threads that other requests need."""

    def __init__(self, things: Sequence[_Thing], what: str) -> None:
        self.things, self._what = things, what
        self._places = threading.Semaphore(len(things) + _MOST_WAITING)
        # The one last used is the one that is warm.
        self._free: queue.LifoQueue[_Thing] = queue.LifoQueue()
        for thing in things:
            self._free.put(thing)

    @contextmanager
    def borrowed(self) -> Iterator[_Thing]:
        if not self._places.acquire(blocking=False):
            raise Refused(503, f"Too many {self._what} are waiting. Try again shortly.")
        thing = self._free.get()
        try:
            yield thing
        finally:
            self._free.put(thing)
            self._places.release()
