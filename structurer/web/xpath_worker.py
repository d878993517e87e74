"""Ad-hoc XPath in a process of its own: a thread could not be stopped, or kept from filling memory."""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

import structurer
from structurer.corpus.corpus import Corpus, Pinned
from structurer.errors import StructurerError
from structurer.query.results import QueryResult
from structurer.query.xpath.evaluate import XPaths, result_of
from structurer.web.guard import Refused, encoded
from structurer.web.selection import Selection
from structurer.web.settings import XPATH_BYTES

_LOAD_SECONDS = 120
_KEPT_VARIABLES = ("SYSTEMROOT", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE", "NUMBA_NUM_THREADS", "TMPDIR")
_OUT_OF_MEMORY = "The XPath was stopped, as it needs more memory than it may have. Narrow it."
_BYTES_PER_CHUNK = 150
"""For the table of nodes, on top of what a query may take."""


@dataclass(frozen=True)
class Entry:
    kind: str
    id: str | None
    path: str | None
    value: Any


@dataclass(frozen=True)
class Items:
    dialect: str
    total: int
    sampled: bool
    """Always false: a query sees every document."""
    items: list[Entry]

    @classmethod
    def of(cls, result: QueryResult, limit: int, offset: int) -> "Items":
        entries = [Entry(item.kind, item.id, item.path, item.value) for item in result.items(limit, offset)]
        return cls(result.dialect, len(result), False, entries)


class XPathWorker:
    """The service's end. The process starts when first needed, and keeps the table of nodes that it last made."""

    def __init__(self, seconds: int) -> None:
        self._seconds, self._lock = seconds, threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._version: str | None = None
        self._is_busy = False
        self._refusal: Refused | None = None
        """Why the running call was ended."""

    def items(self, corpus: Corpus, expression: str, limit: int, offset: int) -> bytes:
        """`Items`, as JSON."""
        return cast(bytes, self._run(corpus, "items", expression, limit, offset))

    def selection(self, corpus: Corpus, expression: str) -> Selection:
        return cast(Selection, self._run(corpus, "selection", expression))

    def stop(self) -> None:
        """End the running call, if there is one. Any thread may ask."""
        self._end(Refused(499, "The XPath was stopped."))

    def close(self) -> None:
        process, self._process, self._version = self._process, None, None
        if process:
            with suppress(OSError), process:
                _kill(process)

    def _end(self, refusal: Refused) -> None:
        with self._lock:
            if self._is_busy and self._process:
                self._refusal = refusal
                _kill(self._process)

    def _run(self, corpus: Corpus, *request: Any) -> Any:
        """On this very snapshot, whatever edits have followed it."""
        with self._lock:
            if self._refusal or not self._process or self._process.poll() is not None:
                self.close()
                self._process = _started()
            process, self._is_busy, self._refusal = self._process, True, None
        try:
            if self._version != corpus.version:
                self._version = None
                self._call(process, _LOAD_SECONDS, "load", Pinned.of(corpus))
                self._version = corpus.version
            return self._call(process, self._seconds, *request)
        finally:
            with self._lock:
                self._is_busy = False

    def _call(self, process: "subprocess.Popen[bytes]", seconds: int, *request: Any) -> Any:
        too_slow = f"The XPath was stopped after {seconds} s. Narrow it, or run it with: structurer xpath"
        timer = threading.Timer(seconds, self._end, [Refused(422, too_slow)])
        timer.start()
        try:
            _send(cast(IO[bytes], process.stdin), (seconds, *request))
            status, result = pickle.load(cast(IO[bytes], process.stdout))
        except (OSError, EOFError, pickle.UnpicklingError):
            with self._lock:
                self.close()
            raise self._refusal or Refused(422, _OUT_OF_MEMORY) from None
        finally:
            timer.cancel()
        if status != 200:
            raise Refused(status, result)
        return result


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """With the processes that share its work."""
    if process.returncode is None and hasattr(os, "killpg"):
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGTERM)
    process.kill()


def _started() -> "subprocess.Popen[bytes]":
    """Without the service's environment, which holds its token."""
    paths = [*filter(None, sys.path), str(Path(structurer.__file__).parents[1])]
    environment = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    environment |= {"PYTHONPATH": os.pathsep.join(paths), "OPENBLAS_NUM_THREADS": "1"}
    # loky would warn of what it clears away after a stop.
    environment["PYTHONWARNINGS"] = "ignore"
    command = [sys.executable, "-P", "-c", f"from {__name__} import work; work()"]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, start_new_session=True)


def _send(pipe: IO[bytes], message: Any) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


class _Work:
    def load(self, pinned: Pinned) -> None:
        vars(self).clear()
        if (corpus := pinned.corpus) is None:
            raise Refused(409, "The corpus has just changed. Try again.")
        self._xpaths = XPaths(corpus)
        _limit_memory(XPATH_BYTES + _BYTES_PER_CHUNK * len(corpus.chunks))

    def items(self, expression: str, limit: int, offset: int) -> bytes:
        return encoded(Items.of(self._xpaths.select(expression), limit, offset))

    def selection(self, expression: str) -> Selection:
        table, items = self._xpaths.evaluate(expression)
        keys = items.nodes()[1]
        if len(keys) < len(items):
            value = next(item.value for item in result_of(table, items) if item.kind == "value")
            raise StructurerError(f"This XPath gives a value ({value!s:.60}), not nodes, so nothing can be drawn.")
        return Selection.of_nodes(table, keys)


def _limit_memory(limit: int) -> None:
    """The corpus's mapped files do not count. macOS ignores the limit, and Windows has none; the time limit holds."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (limit, resource.getrlimit(resource.RLIMIT_DATA)[1]))


def work() -> None:
    state = _Work()
    with suppress(EOFError, BrokenPipeError):
        while True:
            seconds, method, *arguments = pickle.load(sys.stdin.buffer)
            # Should the service be killed, a runaway query still ends.
            faulthandler.dump_traceback_later(seconds + 5, exit=True)
            try:
                reply = 200, getattr(state, method)(*arguments)
            except MemoryError:
                reply = 422, _OUT_OF_MEMORY
            except StructurerError as error:
                reply = getattr(error, "status", 400), str(error)
            except Exception as error:
                reply = 400, f"The XPath failed: {error!r:.200}"
            faulthandler.cancel_dump_traceback_later()
            _send(sys.stdout.buffer, reply)
