"""`apply` on a Dask cluster. A first round of tasks reads the ids, and a second writes a shard for each input."""

import pickle
import socket
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import zip_longest
from pathlib import Path
from typing import Any

from structurer.api.applying import Fitted
from structurer.api.drift import Sharded
from structurer.api.scheduler import connected
from structurer.api.shards import Shard, ShardFolder
from structurer.api.tagging import Tagging
from structurer.corpus.corpus import Corpus, folder_of
from structurer.corpus.tally import Tally
from structurer.errors import StructurerError
from structurer.reporting import SILENT, Reporter
from structurer.text.document import Document
from structurer.text.reading import read_documents

_Ids = list[str | None]
"""An input's ids, with None for a row number."""


def apply_on_cluster(
    corpus: Corpus | str | Path,
    inputs: Sequence[str | Path],
    out: str | Path,
    scheduler: str,
    *,
    text_columns: Sequence[str] = (),
    id_column: str | None = None,
    encoding: str | None = None,
    reporter: Reporter = SILENT,
) -> Sharded:
    """Tag files on the Dask cluster at `scheduler`, each into a corpus folder under `out`.

    The workers must see `inputs` and `out` at the same paths. Ids and tags are those that `apply` gives.
    """
    source, paths, folder = folder_of(corpus).path, _paths(inputs), ShardFolder(Path(out))
    _, fitted = Corpus.open_with(source, Fitted.of)
    if source.resolve().parent == folder.path.resolve():
        raise StructurerError(f"{out} holds the model's own folder. Give --out another folder.")
    if holders := [path for path in paths if folder.path.resolve().is_relative_to(path.resolve())]:
        raise StructurerError(f"--out is inside the input {holders[0]}, where shards would be read as texts.")
    reading = {"text_columns": text_columns, "id_column": id_column, "encoding": encoding}
    with folder.claimed() as mark, connected(scheduler) as cluster:
        files = [_Input(path, _stamp(path), reading, mark, version("structurer")) for path in paths]
        with reporter.stage("Reading ids", len(files)) as advance:
            surveys = cluster.run(_survey, {str(file.path): (file,) for file in files}, advance)
        for remark in (remark for _, remarks in surveys for remark in remarks):
            reporter.note(remark)
        _check_ids(paths, [ids for ids, _ in surveys])

        model, shards, tasks, first_row = cluster.share(pickle.loads, pickle.dumps(fitted)), [], {}, 1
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
            results = cluster.run(_write_shard, tasks, advance)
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
                    "Make ids unique, or name a column with --id. No shard was written."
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
        rule = "Inputs and --out must be on storage that all workers share, at the same paths"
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
        for row, document in zip_longest(rows, read_documents([file.path], **file.reading)):
            if row is None or document is None:
                raise StructurerError(f"{file.path} changed while it was being tagged. Run the command again.")
            yield replace(document, id=str(row)) if document.numbered else document
        file.check()

    file.check()
    tagging, remarks = Tagging(fitted.model), _Remarks(file.path)
    fitted.write_folder(shard, documents(), remarks, tagging)
    return tagging.tally, tagging.unknown, remarks.made
