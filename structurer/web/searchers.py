"""Where searches run: in one thread or, while many wait, in a process for each core.

More threads would spend their time handing over Python's lock.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from structurer.corpus.corpus import Corpus
from structurer.corpus.folder import Folder
from structurer.processes import Workers, started_workers

_Value = TypeVar("_Value")
Work = Callable[[Corpus], bytes]
"""It must be picklable."""
CROWD = 4
"""So many searches at once start the workers. One person's seldom do."""
_MOST_WORKERS = 4
"""The service's own process could not keep more of them busy."""
_BATCH = 8
"""Handing searches over singly costs too much, and the answers to many more would overflow the pipe."""


class _Waiting(NamedTuple):
    corpus: Corpus
    work: Work
    body: "asyncio.Future[bytes | None]"


class Searchers:
    """For one event loop."""

    def __init__(self) -> None:
        self._thread, self._stack = ThreadPoolExecutor(1), ExitStack()
        self._workers: Workers | None = None
        """Once they are ready."""
        self._starting: asyncio.Task[None] | None = None
        self._waiting: deque[_Waiting] = deque()
        self._batches: set[asyncio.Task[None]] = set()
        self._unanswered = 0

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        self._stack.close()

    async def in_turn(self, work: Callable[[], _Value]) -> _Value:
        """In the thread."""
        return await asyncio.wrap_future(self._thread.submit(work))

    async def answer(self, corpus: Corpus, work: Work) -> bytes:
        """On this very snapshot. What a worker cannot answer is left to the thread, which raises the right error."""
        self._unanswered += 1
        try:
            # Each worker would load the embedding model for itself.
            if self._unanswered >= CROWD and not corpus.card.summary.options.embeddings:
                self._starting = self._starting or asyncio.create_task(self._start(corpus, work))
                if self._workers:
                    body: asyncio.Future[bytes | None] = asyncio.Future()
                    self._waiting.append(_Waiting(corpus, work, body))
                    self._hand_over()
                    if found := await body:
                        return found
            return await self.in_turn(lambda: work(corpus))
        finally:
            self._unanswered -= 1

    async def _start(self, corpus: Corpus, work: Work) -> None:
        with suppress(OSError, RuntimeError):
            workers = self._stack.enter_context(started_workers(_MOST_WORKERS, __name__))
            await asyncio.gather(*(_answered(workers, corpus, [work]) for _ in range(workers.count)))
            self._workers = workers if workers.count else None

    def _hand_over(self) -> None:
        """Each worker has a batch in hand, and the next one waiting."""
        while self._waiting and len(self._batches) < 2 * (self._workers.count if self._workers else 1):
            batch = [self._waiting.popleft()]
            while self._waiting and len(batch) < _BATCH and self._waiting[0].corpus is batch[0].corpus:
                batch.append(self._waiting.popleft())
            self._batches.add(task := asyncio.create_task(self._run(batch)))
            task.add_done_callback(self._finished)

    def _finished(self, task: "asyncio.Task[None]") -> None:
        self._batches.remove(task)
        if not task.cancelled():
            self._hand_over()

    async def _run(self, batch: list[_Waiting]) -> None:
        bodies: list[bytes | None] = [None] * len(batch)
        try:
            if self._workers:
                bodies = await _answered(self._workers, batch[0].corpus, [waiting.work for waiting in batch])
        except RuntimeError:
            self._workers = None  # One has died, perhaps for lack of memory, so no others are started.
        finally:
            for waiting, body in zip(batch, bodies, strict=True):
                if not waiting.body.done():
                    waiting.body.set_result(body)


async def _answered(workers: Workers, corpus: Corpus, works: list[Work]) -> list[bytes | None]:
    return await asyncio.wrap_future(workers.submit(_answers, corpus.folder, corpus.generation, corpus.version, works))


@lru_cache(1)
def _opened(folder: Folder, generation: Path, version: str) -> Corpus:
    corpus = Corpus.of_generation(folder, generation)
    if corpus.version != version:
        raise LookupError("The tags have changed since.")
    return corpus


def _answers(folder: Folder, generation: Path, version: str, works: list[Work]) -> list[bytes | None]:
    """In a worker."""
    bodies: list[bytes | None] = [None] * len(works)
    for place, work in enumerate(works):
        with suppress(Exception):
            bodies[place] = work(_opened(folder, generation, version))
    return bodies
