"""What lasts from one request to the next: the latest snapshot, the XPath workers and BaseX."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import numpy as np
from fastapi import Depends, Request

from structurer.api.evaluating import topics_path
from structurer.api.querying import open_engine
from structurer.corpus.corpus import Corpus
from structurer.corpus.topics import TOPICS_FILE, Topic, read_topics
from structurer.errors import StructurerError
from structurer.query.basex.connection import Unreachable
from structurer.query.engine import Engine, EngineName
from structurer.web.answers import Refused
from structurer.web.lending import Lender
from structurer.web.settings import XPATH_CHUNKS, Settings
from structurer.web.snapshot import Snapshot
from structurer.web.xpath_worker import XPathWorker

_XPATH_WORKERS = 2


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
