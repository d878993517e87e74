"""Running tasks on a Dask scheduler, with every wait bounded and every failure put into words."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from structurer.errors import StructurerError

_Result = TypeVar("_Result")
ANSWER_SECONDS = 15
WORKER_SECONDS = 30
_POLL_SECONDS = 1


class Scheduler:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address

    def share(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """A value to pass to tasks. Unlike scattered data, it is made again when its worker dies."""
        return self._client.submit(function, *arguments, pure=False)

    def run(
        self, function: Callable[..., _Result], tasks: Mapping[str, tuple[Any, ...]], advance: Callable[[int], None]
    ) -> list[_Result]:
        """The results in order. `tasks` gives the arguments of each, under a name for messages."""
        from distributed import wait

        names = {self.share(function, *arguments): name for name, arguments in tasks.items()}
        pending, results, staffed = set(names), {}, time.monotonic()
        while pending:
            with suppress(TimeoutError, CancelledError):
                wait(pending, _POLL_SECONDS, "FIRST_COMPLETED")
            for future in [future for future in pending if future.done()]:
                # A result that went down with its worker is pending again, and may have no worker to go to.
                with suppress(TimeoutError):
                    results[future] = self._result(future, names[future])
                    pending.remove(future)
                    advance(1)
            if self._has_workers():
                staffed = time.monotonic()
            elif pending and time.monotonic() - staffed > WORKER_SECONDS:
                raise StructurerError(
                    f"The scheduler at {self._address} has had no workers for {WORKER_SECONDS} s. "
                    f"Start some with: dask worker {self._address}"
                )
        return [results[future] for future in names]

    def _has_workers(self) -> bool:
        try:
            return bool(self._client.sync(self._client.scheduler.ncores, callback_timeout=ANSWER_SECONDS))
        except (OSError, AttributeError) as error:  # A client that has lost its scheduler holds None.
            raise self._lost() from error

    def _result(self, future: Any, name: str) -> Any:
        from distributed import KilledWorker

        try:
            return future.result(ANSWER_SECONDS)
        except (StructurerError, TimeoutError):
            raise
        except KilledWorker as error:
            raise StructurerError(f"{name}: every worker that took it died. They may lack memory.") from error
        except Exception as error:
            if future.cancelled():
                raise self._lost() from error
            raise StructurerError(
                f"{name}: failed on the cluster, whose scheduler and workers all need this version of Structurer "
                f"and leave to write in --out. {type(error).__name__}: {error}"
            ) from error

    def _lost(self) -> StructurerError:
        return StructurerError(f"The scheduler at {self._address} stopped answering. Run the command again.")


async def _greet(address: str) -> None:
    """Dask's client would wait for ever on a port that accepts a connection and then says nothing."""
    from distributed import Security, connect

    async with asyncio.timeout(ANSWER_SECONDS):
        await (await connect(address, ANSWER_SECONDS, **Security().get_connection_args("client"))).close()


@contextmanager
def connected(address: str) -> Iterator[Scheduler]:
    try:
        from distributed import Client
    except ImportError:
        raise StructurerError(
            """--scheduler needs an extra. In Structurer's folder, run: pip install ".[cluster]\""""
        ) from None
    # Given no address, Dask would start a cluster of its own.
    if not address.strip():
        raise StructurerError("--scheduler takes an address, such as tcp://127.0.0.1:8786.")
    try:
        # In a thread, as a notebook's own event loop is running already.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, _greet(address.strip())).result()
        client = Client(address.strip(), timeout=ANSWER_SECONDS, set_as_default=False)
    except Exception as error:  # A bad address, a closed port and another kind of server each fail in their own way.
        raise StructurerError(
            f"No Dask scheduler answers at {address} ({str(error) or type(error).__name__}). "
            "Give the address that `dask scheduler` prints."
        ) from error
    try:
        with client.as_current():
            yield Scheduler(client, address)
    finally:
        with suppress(OSError):
            client.close(ANSWER_SECONDS)
