"""A folder of shards: a corpus folder for each input, and a list of them that is written last."""

import json
import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from structurer.corpus.folder import Folder
from structurer.errors import StructurerError, listed, option
from structurer.files import FORMAT_VERSION, check_format, write_atomically

_LIST = "shards.json"
_SHARD_NAME = re.compile(r"shard-\d{5,}")


@dataclass(frozen=True)
class Shard:
    input: str
    folder: str
    documents: int


class _Listing(msgspec.Struct):
    format: int
    shards: list[Shard] = []


@dataclass(frozen=True)
class ShardFolder:
    path: Path

    def shard(self, number: int) -> Path:
        return self.path / f"shard-{number:05}"

    def present(self) -> list[Path]:
        return sorted(path for path in self.path.glob("shard-*") if _SHARD_NAME.fullmatch(path.name))

    @contextmanager
    def claimed(self) -> Iterator[Path]:
        """Yields a new file, which a worker sees only if it shares the folder, and only while this run lasts."""
        if self.path.exists() and not (self.path.is_dir() and self._is_ours()):
            raise StructurerError(
                f"{self.path} exists and is not a folder of shards, so it is left alone. "
                f"Give {option('out')} a new or empty folder."
            )
        is_new, mark = not self.path.exists(), self.path.absolute() / f".run-{secrets.token_hex(8)}"
        self.path.mkdir(parents=True, exist_ok=True)
        for earlier in self.path.glob(".run-" + "?" * 16):
            earlier.unlink()
        mark.touch()
        try:
            yield mark
        finally:
            mark.unlink(missing_ok=True)
            if is_new:
                with suppress(OSError):
                    self.path.rmdir()

    def begin(self, shards: Sequence[Shard]) -> None:
        """A shard left from other inputs would pass for one of these."""
        names = {Path(shard.folder).name for shard in shards}
        if stale := [path.name for path in self.present() if path.name not in names]:
            raise StructurerError(
                f"{self.path} holds {listed(stale, 5)}, which these inputs would not replace. "
                f"Delete what you no longer need, or give {option('out')} another folder."
            )
        (self.path / _LIST).unlink(missing_ok=True)

    def finish(self, shards: Sequence[Shard]) -> None:
        named = [replace(shard, folder=Path(shard.folder).name) for shard in shards]
        listing = msgspec.to_builtins(_Listing(FORMAT_VERSION, named))
        write_atomically(self.path / _LIST, json.dumps(listing, indent=1) + "\n")

    def finished(self) -> list[Path]:
        try:
            listing = msgspec.convert(json.loads((self.path / _LIST).read_bytes()), _Listing)
            check_format(listing.format, self.path)
            return [self.path / shard.folder for shard in listing.shards]
        except (FileNotFoundError, ValueError):
            raise StructurerError(
                f"{self.path} holds an unfinished set of shards: {_LIST} is missing or damaged. Run that apply again."
            ) from None

    def _is_ours(self) -> bool:
        """Exports may stand beside finished shards."""
        return (self.path / _LIST).is_file() or bool(self.present()) or not any(self.path.glob("[!.]*"))


def holds_corpora(path: str | Path) -> bool:
    """Whether this is a corpus folder or a folder of shards, and so no input for the readers."""
    shards = ShardFolder(Path(path))
    return any(Folder(each).is_built for each in (shards.path, *shards.present()))


def corpus_folders(path: Path) -> list[Path]:
    shards = ShardFolder(path)
    return shards.finished() if shards.present() and not Folder(path).is_built else [path]
