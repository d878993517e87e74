"""`apply` on a Dask cluster. A first round of tasks reads the ids, and a second writes a shard for each input."""

import asyncio
import pickle
import socket
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeVar

from structurer.api.update import Fitted
from structurer.corpus.corpus import Corpus, folder_of
from structurer.corpus.drift import Drift, Tally
from structurer.corpus.indexing import Tagging
from structurer.corpus.shards import Shard, ShardFolder
from structurer.errors import StructurerError, option
from structurer.processes import Workers
from structurer.readers.inputs import as_documents, read_documents
from structurer.reporting import SILENT, Reporter
from structurer.text.document import Document

_Ids = list[str | None]
"""An input's ids, with None for a row number."""
_Result = TypeVar("_Result")
ANSWER_SECONDS = 15
WORKER_SECONDS = 30
_POLL_SECONDS = 1


@dataclass(frozen=True)
class Sharded:
    folder: str
    shards: list[Shard]
    drift: Drift
    """Over all the shards."""


def apply_on_cluster(
    corpus: Corpus | str | Path,
    inputs: Sequence[str | Path],
    out: str | Path,
    scheduler: str,
    *,
    text_columns: Sequence[str] = (),
    id_column: str | None = None,
    encoding: str | None = None,
    markup: str = "auto",
    skip_unreadable: bool = False,
    record: str | None = None,
    columns: Mapping[str, str] | None = None,
    reporter: Reporter = SILENT,
) -> Sharded:
    """Tag files on the Dask cluster at `scheduler`, each into a corpus folder under `out`.

    The workers must see `inputs` and `out` at the same paths. Ids and tags are those that `apply` gives.
    The options for reading are those of `read_documents`.
    """
    source, paths, folder = folder_of(corpus).path, _paths(inputs), ShardFolder(Path(out))
    _, fitted = Corpus.open_with(source, Fitted.of)
    if source.resolve().parent == folder.path.resolve():
        raise StructurerError(f"{out} holds the model's own folder. Give {option('out')} another folder.")
    if holders := [path for path in paths if folder.path.resolve().is_relative_to(path.resolve())]:
        raise StructurerError(f"{option('out')} is inside the input {holders[0]}, where shards would be read as texts.")
    reading: dict[str, Any] = {"text_columns": text_columns, "id_column": id_column, "encoding": encoding}
    reading |= {"markup": markup, "skip_unreadable": skip_unreadable, "record": record, "columns": columns}
    with folder.claimed() as mark, connected(scheduler) as connection:
        files = [_Input(path, _stamp(path), reading, mark, version("structurer")) for path in paths]
        with reporter.stage("Reading ids", len(files)) as advance:
            surveys = connection.run(_survey, {str(file.path): (file,) for file in files}, advance)
        for remark in (remark for _, remarks in surveys for remark in remarks):
            reporter.note(remark)
        _check_ids(paths, [ids for ids, _ in surveys])

        model, shards, tasks, first_row = connection.share(pickle.loads, pickle.dumps(fitted)), [], {}, 1
        for number, (file, (ids, _)) in enumerate(zip(files, surveys, strict=True), start=1):
            if ids:
                shards.append(Shard(str(file.path), str(folder.shard(number)), len(ids)))
                tasks[str(file.path)] = (
                    model,
                    file,
                    folder.shard(number).absolute(),
                    range(first_row, first_row + len(ids)),
                )
                first_row += len(ids)
        folder.begin(shards)
        with reporter.stage("Tagging shards", len(tasks)) as advance:
            results = connection.run(_write_shard, tasks, advance)
        if not mark.exists():
            raise StructurerError(f"Another apply has taken over {out}.")
        folder.finish(shards)
    total = Tagging(fitted.model)
    for tally, unknown, remarks in results:
        total.tally.include(tally)
        total.unknown.update(unknown)
        for remark in remarks:
            reporter.note(remark)
    return Sharded(str(out), shards, fitted.drift(total))


def _paths(inputs: Sequence[str | Path]) -> list[Path]:
    paths: dict[Path, None] = {}
    for given in [inputs] if isinstance(inputs, str | Path) else inputs:
        path = Path(given).absolute()
        if str(given) != "-" and not (str(given) and path.exists()):
            raise StructurerError(f"{given}: no such file or folder.")
        if not (path.is_file() or path.is_dir()):
            raise StructurerError(f"{given}: workers cannot read standard input or a pipe. Save it to shared storage.")
        if path in paths:
            raise StructurerError(f"{given} is named twice.")
        paths[path] = None
    return list(paths)


def _check_ids(paths: list[Path], surveys: list[_Ids]) -> None:
    """One machine would stop at a repeated id too, or would make up another, which no worker can do alone."""
    owners: dict[str, Path] = {}
    for path, ids in zip(paths, surveys, strict=True):
        for given in ids:
            if (id_ := given or str(len(owners) + 1)) in owners:
                raise StructurerError(
                    f"{path}: the {'id' if given else 'row number'} {id_!r} is already an id in {owners[id_]}. "
                    f"Make ids unique, or name a column with {option('id_column', '--id')}. No shard was written."
                )
            owners[id_] = path
    if not owners:
        raise StructurerError("The input holds no documents.")


def _stamp(path: Path) -> tuple[int, int] | None:
    if not path.exists():
        return None
    return path.stat().st_size, int(path.stat().st_mtime)


@dataclass(frozen=True)
class _Input:
    """An input as the client saw it. Every task checks that its worker sees the same, as workers come and go."""

    path: Path
    stamp: tuple[int, int] | None
    reading: dict[str, Any]
    mark: Path
    release: str

    def check(self) -> None:
        worker = f"The worker on {socket.gethostname()}"
        rule = "Inputs and shards must be on storage that all workers share, at the same paths"
        if (own := version("structurer")) != self.release:
            raise StructurerError(f"{worker} has Structurer {own}, not {self.release}. Install the same everywhere.")
        if not self.mark.exists():
            raise StructurerError(f"{worker} does not see this run's {self.mark.parent}. {rule}, one run at a time.")
        if _stamp(self.path) != self.stamp:
            raise StructurerError(f"{worker} does not see {self.path} as it was here. {rule}, and must not change.")


class _Remarks(Reporter):
    def __init__(self, path: Path) -> None:
        self._path = path
        self.made: list[str] = []

    def note(self, message: str) -> None:
        self.made.append(f"{self._path}: {message}")


def _survey(file: _Input) -> tuple[_Ids, list[str]]:
    file.check()
    remarks: list[str] = []
    documents = read_documents([file.path], **file.reading, note=remarks.append)
    return [None if document.numbered else document.id for document in documents], remarks


def _write_shard(fitted: Fitted, file: _Input, shard: Path, rows: range) -> tuple[Tally, Counter[str], list[str]]:
    """Safe to run again, whenever it was cut short: a corpus folder changes in one step."""

    def documents() -> Iterator[Document]:
        read = as_documents(read_documents([file.path], **file.reading), SILENT.note, built_with=fitted.texts.markup)
        for row, document in zip_longest(rows, read):
            if row is None or document is None:
                raise StructurerError(f"{file.path} changed while it was being tagged. Run the command again.")
            yield replace(document, id=str(row)) if document.numbered else document
        file.check()

    file.check()
    # Dask gives each of its workers its share of the cores.
    tagging, remarks = Tagging(fitted.model, workers=Workers()), _Remarks(file.path)
    fitted.write_folder(shard, documents(), remarks, tagging)
    return tagging.tally, tagging.unknown, remarks.made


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
                f"and leave to write the shards. {type(error).__name__}: {error}"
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
