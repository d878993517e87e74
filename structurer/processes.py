"""Work that holds the GIL, on all cores.

loky starts its workers afresh and never runs the main module, so a user's script needs no `__main__` guard.
"""

import gc
import multiprocessing
import os
import pickle
import shutil
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any, TypeVar

from structurer.errors import StructurerError

_Shared = TypeVar("_Shared")
_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

_THREAD_LIMITS = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(1 << 28), "MALLOC_MMAP_THRESHOLD_": str(1 << 25)}
"""Else glibc gives a task's arrays back to the system, and the next task faults their pages in again."""
_NO_RECYCLING = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
"""Else loky takes a large corpus's mapped files for a leak, and replaces the worker with a warning."""


class Workers:
    """For any calls of `submit`, or for one of `map`. With no pool, `map` works in this process."""

    def __init__(self, pool: Any = None, count: int = 0, scratch: str = "") -> None:
        self._pool, self.count, self._scratch = pool, count, scratch

    def submit(self, function: Callable[..., _Result], *arguments: Any) -> "Future[_Result]":
        future: Future[_Result] = self._pool.submit(function, *arguments)
        return future

    def map(
        self, function: Callable[[_Shared, _Task], _Result], shared: _Shared, tasks: Iterable[_Task]
    ) -> Iterator[_Result]:
        """`function(shared, task)` for each task, in order. Tasks are taken only a few ahead of their results."""
        if self._pool is None:
            yield from (function(shared, task) for task in tasks)
            return
        # Through a file, so that each worker reads it once, and none waits for another.
        with NamedTemporaryFile(dir=self._scratch, delete=False) as file:
            pickle.dump(shared, file)
        running: deque[Future[_Result]] = deque()
        for task in tasks:
            running.append(self.submit(_run, function, file.name, task))
            if len(running) > 2 * self.count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
        self._pool.shutdown(kill_workers=True)  # What comes next may need their memory.


@contextmanager
def started_workers(most: int, module: str) -> Iterator[Workers]:
    """A worker for each core, up to `most`. They import `module` while the caller prepares their work."""
    count = min(most, _cores()) if most > 1 else 1
    if count < 2:
        yield Workers()
        return

    from loky import ProcessPoolExecutor

    with TemporaryDirectory(prefix="structurer-", ignore_cleanup_errors=True) as scratch:
        limits = dict.fromkeys(_THREAD_LIMITS, "1") | _KEEP_MEMORY | _NO_RECYCLING
        pool = ProcessPoolExecutor(count, initializer=_start, initargs=(os.getpid(), scratch, module), env=limits)
        try:
            pool.submit(int)  # The first task starts them all.
            yield Workers(pool, count, scratch)
        except BrokenExecutor as error:
            raise StructurerError(
                "A worker process died, perhaps for lack of memory. Set NUMBA_NUM_THREADS to use fewer cores."
            ) from error
        finally:
            pool.shutdown(kill_workers=True)


def in_processes(
    function: Callable[[_Shared, _Task], _Result], shared: _Shared, tasks: Iterable[_Task], least_tasks: int = 2
) -> Generator[_Result, None, None]:
    """`Workers.map`, on workers of its own. Fewer than `least_tasks` are not worth starting any for."""
    tasks = iter(tasks)
    first = list(islice(tasks, least_tasks))
    if len(first) == least_tasks:
        first += islice(tasks, max(_cores() - least_tasks, 0))
    with started_workers(len(first) if len(first) >= least_tasks else 0, function.__module__) as workers:
        yield from workers.map(function, shared, chain(first, tasks))


def _cores() -> int:
    from loky import cpu_count

    # A daemon, such as a worker of multiprocessing, may have no children.
    if multiprocessing.current_process().daemon:
        return 1
    return min(int(cpu_count()), int(os.environ.get("NUMBA_NUM_THREADS") or cpu_count()))


def _start(parent: int, scratch: str, module: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends its workers.
    if os.name == "posix":
        threading.Thread(target=_end_with, args=(parent, scratch), daemon=True).start()
    gc.set_threshold(100_000)  # Tasks make many small objects, and hardly any cycles.
    import_module(module)
    gc.freeze()  # loky may look for cycles every second.


def _end_with(parent: int, scratch: str) -> None:
    """A parent that is killed cannot end its workers."""
    while os.getppid() == parent:
        time.sleep(1)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)


@lru_cache(1)
def _loaded(path: str) -> Any:
    return pickle.loads(Path(path).read_bytes())


def _run(function: Callable[[Any, _Task], _Result], shared_path: str, task: _Task) -> _Result:
    return function(_loaded(shared_path), task)
