"""Ad-hoc XPath in a process of its own: neither engine can be interrupted, or kept from filling memory."""

import faulthandler
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, cast

import structurer
from structurer.arrays import Ints
from structurer.corpus.corpus import Corpus
from structurer.errors import StructurerError
from structurer.query.results import QueryResult
from structurer.render.overview import part_of
from structurer.tags.tree import Tree
from structurer.web.guard import Refused, encoded
from structurer.web.selection import SelectingTree, Selection
from structurer.web.settings import XPATH_BYTES

_LOAD_SECONDS = 120
_KEPT_VARIABLES = ("SYSTEMROOT", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE")
_OUT_OF_MEMORY = f"The XPath was stopped, as it needs more than {XPATH_BYTES >> 30} GB of memory. Narrow it."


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
    """Whether the query saw only the treemap's sample."""
    items: list[Entry]

    @classmethod
    def of(cls, result: QueryResult, limit: int, offset: int, sampled: bool = False) -> "Items":
        entries = [Entry(item.kind, item.id, item.path, item.value) for item in result.items(limit, offset)]
        return cls(result.dialect, len(result), sampled, entries)


class XPathWorker:
    """The service's end. The process starts when first needed, and keeps the XML that it last parsed."""

    def __init__(self, seconds: int) -> None:
        self._seconds = seconds
        self._process: subprocess.Popen[bytes] | None = None
        self._loaded: tuple[str, int] | None = None

    def load(self, corpus: Corpus, numbers: Ints) -> None:
        """These documents of this very snapshot, whatever edits have followed it."""
        wanted = corpus.version, len(numbers)
        if self._loaded != wanted or not self._process or self._process.poll() is not None:
            self._loaded = None
            self._call(_LOAD_SECONDS, "load", corpus.folder.path, corpus.generation.name, corpus.tree, numbers)
            self._loaded = wanted

    def items(self, expression: str, limit: int, offset: int) -> bytes:
        return cast(bytes, self._call(self._seconds, "items", expression, limit, offset))

    def selection(self, expression: str) -> Selection:
        return cast(Selection, self._call(self._seconds, "selection", expression))

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()

    def _call(self, seconds: int, *request: Any) -> Any:
        if not self._process or self._process.poll() is not None:
            self.close()
            self._process = _started()
        process = self._process
        timer = threading.Timer(seconds, process.kill)
        timer.start()
        try:
            _send(cast(IO[bytes], process.stdin), (seconds, *request))
            status, result = pickle.load(cast(IO[bytes], process.stdout))
        except (OSError, EOFError, pickle.UnpicklingError):
            too_slow = f"The XPath was stopped after {seconds} s. Narrow it, or run it with: structurer xpath"
            timer.join(0.1)
            self.close()
            raise Refused(422, _OUT_OF_MEMORY if timer.is_alive() else too_slow) from None
        finally:
            timer.cancel()
        if status != 200:
            raise Refused(status, result)
        return result


def _started() -> "subprocess.Popen[bytes]":
    """Without the service's environment, which holds its token."""
    paths = [*filter(None, sys.path), str(Path(structurer.__file__).parents[1])]
    environment = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    environment |= {"PYTHONPATH": os.pathsep.join(paths), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-P", "-c", f"from {__name__} import work; work()"]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, start_new_session=True)


def _send(pipe: IO[bytes], message: Any) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


class _Work:
    def load(self, folder: Path, generation: str, tree: Tree, numbers: Ints) -> None:
        vars(self).clear()
        # The arrays that a large corpus maps would count against the limit, until `part_of` has copied from them.
        _limit_memory(None)
        corpus = Corpus.open(folder)
        if corpus.generation.name != generation:
            raise Refused(409, "The corpus has just changed. Try again.")
        self._sampled = len(numbers) < len(corpus)
        self._tree = SelectingTree(part_of(replace(corpus, tree=tree), numbers))
        del corpus
        _limit_memory(XPATH_BYTES)
        self._tree.selection("/corpus/doc[1]")

    def items(self, expression: str, limit: int, offset: int) -> bytes:
        return encoded(Items.of(self._tree.select(expression), limit, offset, self._sampled))

    def selection(self, expression: str) -> Selection:
        selection, values = self._tree.selection(expression)
        if values:
            raise StructurerError(f"This XPath gives a value ({values[0]!s:.60}), not nodes, so nothing can be drawn.")
        return selection


def _limit_memory(limit: int | None) -> None:
    # macOS may refuse the limit, and Windows has none. The time limit holds there too.
    with suppress(ImportError, ValueError, OSError):
        import resource

        most = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (limit or most, most))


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
            except Exception as error:  # elementpath lets some of Python's own through.
                reply = 400, f"The XPath failed: {error!r:.200}"
            faulthandler.cancel_dump_traceback_later()
            _send(sys.stdout.buffer, reply)
