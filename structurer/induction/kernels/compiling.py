"""How functions become machine code, and how they run on several cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
from numba.core import event

from structurer.reporting import Reporter

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Task = TypeVar("_Task")
_Result = TypeVar("_Result")
_SHARED_SOURCES = Path(__file__), Path(__file__).with_name("lanes.py")


def kernel(function: _Function) -> _Function:
    """Compile on first use, keep the machine code on disk, and release the GIL."""
    # numba checks only the kernel's own file for changes, but it names the cached code after the function.
    function.__qualname__ += f"_{crc32(b''.join(map(Path.read_bytes, _SHARED_SOURCES))):08x}"
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(_Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        # Neither the package nor the user's cache folder can be written.
        return cast(_Function, numba.njit(**options)(function))


def inlined(function: _Function) -> _Function:
    """A helper that only kernels call."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(_Function, numba.njit(error_model="numpy", **options)(function))


@contextmanager
def compiling_reported(reporter: Reporter) -> Iterator[None]:
    class Listener(event.Listener):  # type: ignore[misc]  # numba has no annotations
        has_told = False

        def on_start(self, _: Any) -> None:
            if not self.has_told:
                self.has_told = True
                reporter.compiling()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def in_parallel(function: Callable[[_Task], _Result], tasks: Iterable[_Task]) -> list[_Result]:
    """Runs on NUMBA_NUM_THREADS threads, which is all cores by default."""
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
        return list(pool.map(function, tasks))
