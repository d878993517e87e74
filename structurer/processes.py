"""Work that holds the GIL, on all cores.

loky starts its workers afresh and never runs the main module, so a user's script needs no `__main__` guard.
"""

import gc
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from itertools import chain, islice
from typing import Any, TypeVar

from structurer.errors import StructurerError

_Shared = TypeVar("_Shared")
_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

_THREAD_LIMITS = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
_shared: Any = None


def in_processes(
    function: Callable[[_Shared, _Task], _Result], shared: _Shared, tasks: Iterable[_Task], least_tasks: int = 2
) -> Iterator[_Result]:
    """`function(shared, task)` for each task, in order. `shared` travels to each worker once.

    Tasks are taken only a few ahead of their results. Fewer than `least_tasks` are not worth starting workers for.
    """
    tasks = iter(tasks)
    first = list(islice(tasks, least_tasks))
    cores = _cores() if len(first) == least_tasks else 1
    first += islice(tasks, max(cores - len(first), 0))
    workers, tasks = min(cores, len(first)), chain(iter(first), tasks)
    del first
    if workers < 2:
        yield from (function(shared, task) for task in tasks)
        return

    from loky import ProcessPoolExecutor

    limits = dict.fromkeys(_THREAD_LIMITS, "1")
    pool = ProcessPoolExecutor(workers, initializer=_start, initargs=(shared,), env=limits)
    running: deque[Future[_Result]] = deque()
    try:
        for task in tasks:
            running.append(pool.submit(_run, function, task))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except BrokenExecutor as error:
        raise StructurerError(
            "A worker process died, perhaps for lack of memory. Set NUMBA_NUM_THREADS to use fewer cores."
        ) from error
    finally:
        pool.shutdown(kill_workers=bool(running))


def _cores() -> int:
    from loky import cpu_count

    # A daemon, such as a worker of Dask or of multiprocessing, may have no children.
    if multiprocessing.current_process().daemon:
        return 1
    return min(int(cpu_count()), int(os.environ.get("NUMBA_NUM_THREADS") or cpu_count()))


def _start(shared: Any) -> None:
    global _shared
    _shared = shared
    gc.set_threshold(100_000)  # Tasks make many small objects, and hardly any cycles.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends its workers.
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()


def _end_with(parent: int) -> None:
    """A parent that is killed cannot end its workers."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _run(function: Callable[[Any, _Task], _Result], task: _Task) -> _Result:
    return function(_shared, task)
