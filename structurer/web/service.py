"""What lasts from one request to the next: the latest snapshot, the XPath workers and BaseX."""

import asyncio
import queue
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar, cast

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from structurer.api.describe import Description, describe
from structurer.api.evaluate import topics_path
from structurer.api.query import open_engine
from structurer.arrays import Ints
from structurer.corpus.corpus import Corpus
from structurer.errors import StructurerError
from structurer.evaluation.topics import TOPICS_FILE, Topic, read_topics
from structurer.query.basex.connection import Unreachable
from structurer.query.engine import Engine, EngineName
from structurer.render.overview import Flow, Outline, flow, mapped_documents, outline
from structurer.web.guard import Refused
from structurer.web.searchers import Searchers, Work
from structurer.web.settings import Settings
from structurer.web.xpath_worker import XPathWorker

_Thing = TypeVar("_Thing")
_MOST_WAITING = 8
_Value = TypeVar("_Value")
_XPATH_WORKERS = 2
_WATCH_SECONDS = 0.1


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


class Memo:
    """Keeps the values last used. Each is made once, however many threads ask at a time."""

    def __init__(self, size: int = 32) -> None:
        self._size = size
        self._slots: dict[Hashable, tuple[threading.Lock, list[Any]]] = {}
        self._lock = threading.Lock()

    def __call__(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        with self._lock:
            lock, made = self._slots[key] = self._slots.pop(key, (threading.Lock(), []))
            if len(self._slots) > self._size:
                del self._slots[next(iter(self._slots))]
        with lock:
            if not made:
                made.append(make())
        return cast(_Value, made[0])

    def peek(self, key: Hashable) -> Any:
        """None, unless the value has been made."""
        _, made = self._slots.get(key, (None, []))
        return made[0] if made else None


class Snapshot:
    def __init__(self, corpus: Corpus, before: "Snapshot | None" = None) -> None:
        self.corpus, self.kept = corpus, Memo()
        self.searches = Memo()
        """Their answers. Apart from `kept`, which they would crowd out."""
        is_same_texts = before is not None and before.corpus.generation == corpus.generation
        self._kept_across_edits: Memo = before._kept_across_edits if before and is_same_texts else Memo()

    @property
    def mapped(self) -> Ints:
        return self._kept_across_edits("mapped", lambda: mapped_documents(self.corpus))

    @property
    def outline(self) -> Outline:
        return self.kept("outline", lambda: outline(self.corpus))

    @property
    def description(self) -> Description:
        return self.kept("description", lambda: describe(self.corpus, words=12, examples=3))

    @property
    def flow(self) -> Flow:
        return self.kept("flow", lambda: flow(self.corpus))


class _KeptBaseX(ExitStack):
    engine: Engine | None = None

    def on(self, corpus: Corpus) -> Engine:
        if not self.engine or self.engine.corpus.version != corpus.version:
            self.engine = None
            self.close()
            self.engine = self.enter_context(open_engine(corpus, EngineName.BASEX))
        return self.engine


class Service:
    def __init__(self, folder: str | Path, settings: Settings) -> None:
        self.folder, self.settings = Path(folder), settings
        self._snapshot, self._lock = Snapshot(Corpus.open(folder)), threading.Lock()
        self._workers = Lender([XPathWorker(settings.xpath_seconds) for _ in range(_XPATH_WORKERS)], "XPath queries")
        self._basex = Lender([_KeptBaseX()], "XQueries")
        self.compiled_code = Lender([None], "texts and splits")
        """numba's threads cannot serve two callers at once."""
        self.searchers = Searchers()
        self._next_look: asyncio.Task[Snapshot] | None = None
        if settings.topics:
            self.topics()

    def close(self) -> None:
        self.searchers.close()
        for worker in self._workers.things:
            worker.close()
        self._basex.things[0].close()

    def snapshot(self) -> Snapshot:
        """The folder as it is now, whoever changed it."""
        held = self._snapshot
        if held.corpus.is_current():
            return held
        with self._lock:
            try:
                corpus = self._snapshot.corpus.latest()
            except StructurerError as error:
                raise Refused(503, str(error)) from None
            if corpus is not self._snapshot.corpus:
                self._snapshot = Snapshot(corpus, self._snapshot)
            return self._snapshot

    def topics(self) -> list[Topic]:
        corpus, chosen = self._snapshot.corpus, self.settings.topics
        has_topics = chosen or (corpus.folder.path / TOPICS_FILE).exists()
        return read_topics(topics_path(corpus, chosen)) if has_topics else []

    async def searched(self, key: str, work: Work) -> bytes:
        """The answer of a quick search, which is kept under `key`."""
        self._next_look = self._next_look or asyncio.create_task(self._look())
        snapshot = await asyncio.shield(self._next_look)
        body = snapshot.searches.peek(key) or await self.searchers.answer(snapshot.corpus, work)
        return snapshot.searches(key, lambda: body)

    async def _look(self) -> Snapshot:
        """One look at the folder serves all the searches that came before it began."""
        self._next_look, held = None, self._snapshot
        return held if held.corpus.is_current() else await run_in_threadpool(self.snapshot)

    async def xpath(self, request: Request, work: Callable[[XPathWorker], _Value]) -> _Value:
        """Lends `work` a worker, and stops that if the client goes away."""
        lent: list[XPathWorker] = []
        lock, is_abandoned = threading.Lock(), False

        def borrowing() -> _Value:
            with self._workers.borrowed() as worker:
                if is_abandoned:
                    raise Refused(499, "The XPath was stopped.")
                lent.append(worker)
                try:
                    return work(worker)
                finally:
                    with lock:
                        lent.clear()

        running = asyncio.ensure_future(run_in_threadpool(borrowing))
        while not (await asyncio.wait([running], timeout=_WATCH_SECONDS))[0]:
            if is_abandoned := await request.is_disconnected():
                with lock:
                    for worker in lent:
                        worker.stop()
        return running.result()

    @contextmanager
    def basex(self, corpus: Corpus) -> Iterator[Engine]:
        with self._basex.borrowed() as kept:
            try:
                yield kept.on(corpus)
            except Unreachable:
                kept.engine = None  # The server has died, so the next query starts another.
                raise

    @contextmanager
    def engine_for_topics(self, corpus: Corpus) -> Iterator[str | Engine]:
        if any(topic.xquery for topic in self.topics()):
            with self.basex(corpus) as engine:
                yield engine
        else:
            yield EngineName.EMBEDDED


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]


async def _check_writable(service: Served) -> None:
    if service.settings.read_only:
        raise Refused(403, "This service is read-only.")


WRITES = [Depends(_check_writable)]
