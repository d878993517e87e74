"""Independent tasks on several cores. Each task is sequential, so results never depend on the thread count."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")


def in_parallel(function: Callable[[_Task], _Result], tasks: Iterable[_Task]) -> list[_Result]:
    """Runs on NUMBA_NUM_THREADS threads, which is all cores by default."""
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
        return list(pool.map(function, tasks))
