"""What lasts from one request to the next: the latest snapshot, the XPath workers and BaseX."""

import queue
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar, cast

import numpy as np
from fastapi import Depends, Request

from structurer.api.describe import Description, describe
from structurer.api.evaluate import topics_path
from structurer.api.query import open_engine
from structurer.arrays import Ints
from structurer.corpus.corpus import Corpus
from structurer.errors import StructurerError
from structurer.evaluation.topics import TOPICS_FILE, Topic, read_topics
from structurer.query.basex.connection import Unreachable
from structurer.query.engine import Engine, EngineName
from structurer.render.overview import Flow, Outline, flow, mapped_documents, outline, part_of
from structurer.web.guard import Refused
from structurer.web.settings import XPATH_CHUNKS, Settings
from structurer.web.xpath_worker import XPathWorker

_Thing = TypeVar("_Thing")
_MOST_WAITING = 8
_Value = TypeVar("_Value")
_XPATH_WORKERS = 2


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


class Snapshot:
    def __init__(self, corpus: Corpus, before: "Snapshot | None" = None) -> None:
        self.corpus, self.kept = corpus, Memo()
        self.searches = Memo(6)
        """For paging and filtering. One result can be large."""
        is_same_texts = before is not None and before.corpus.generation == corpus.generation
        self._kept_across_edits: Memo = before._kept_across_edits if before and is_same_texts else Memo()

    @property
    def mapped(self) -> Ints:
        return self._kept_across_edits("mapped", lambda: mapped_documents(self.corpus))

    @property
    def part(self) -> Corpus:
        return self.kept("part", lambda: part_of(self.corpus, self.mapped))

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
        if settings.topics:
            self.topics()

    def close(self) -> None:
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

    @contextmanager
    def xpath(self, snapshot: Snapshot, may_sample: bool) -> Iterator[XPathWorker]:
        corpus = snapshot.corpus
        if is_too_large_for_xpath(corpus) and not may_sample:
            raise Refused(
                422,
                f"Ad-hoc XPath is served on up to {XPATH_CHUNKS:,} chunks, and this corpus has {len(corpus.chunks):,}. "
                "Send sample=true to run it on the treemap's sample, or use: structurer xpath --per-document",
            )
        numbers = snapshot.mapped if is_too_large_for_xpath(corpus) else np.arange(len(corpus))
        with self._workers.borrowed() as worker:
            worker.load(corpus, numbers)
            yield worker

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


def is_too_large_for_xpath(corpus: Corpus) -> bool:
    return len(corpus.chunks) > XPATH_CHUNKS


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]


async def _check_writable(service: Served) -> None:
    if service.settings.read_only:
        raise Refused(403, "This service is read-only.")


WRITES = [Depends(_check_writable)]
