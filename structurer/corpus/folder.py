"""The layout of a corpus folder, and how it changes in one step.

A generation never changes once written. A writer makes a new one and swaps the pointer, so readers need no lock.
"""

import re
import secrets
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from zipfile import BadZipFile

import msgspec

from structurer.errors import StructurerError, option
from structurer.files import FORMAT_VERSION, check_format, link_or_copy, replacing, sync, write_atomically
from structurer.tags.history import HISTORY
from structurer.tags.tag_file import TAGS

POINTER = "structurer.json"
FIRST_COPIES = "first_copies.npy"
_TAG_FILES = (HISTORY, TAGS)
_LOCK = ".structurer.lock"
_GENERATIONS = "generations"
_GENERATION_NAME = re.compile(r"[0-9a-f]{16}")
_LOCK_WAIT_SECONDS = 10


class _Pointer(msgspec.Struct):
    format: int
    generation: str = ""


@dataclass(frozen=True)
class Folder:
    path: Path

    def generation(self) -> Path:
        """The generation that the pointer names."""
        if not self.is_built:
            if self._is_ours():
                raise StructurerError(f"{self.path} holds no finished corpus. Build it again.")
            found = "is not a corpus folder" if self.path.exists() else "does not exist"
            raise StructurerError(f"{self.path} {found}. Make one with: structurer build INPUT --out DIR")
        generation = self.current()
        if generation is None:
            raise StructurerError(
                f"{self.path / POINTER} is damaged, or is not Structurer's. If this was a corpus, build it again."
            )
        return generation

    @property
    def is_built(self) -> bool:
        return (self.path / POINTER).is_file()

    def read(self, name: str, generation: Path | None) -> bytes:
        """A tag file, empty if it is missing. A generation's own counts until it has been moved out to the top."""
        for directory in filter(None, (generation, self.path)):
            with suppress(FileNotFoundError):
                return (directory / name).read_bytes()
        return b""

    def keep_old_tags(self, content: bytes) -> Path:
        """Save a tag file that is about to be replaced, under the first free number."""
        for number in count(1):
            path = self.path / f"tags.old-{number}.txt"
            if not path.exists() or path.read_bytes() == content:
                break
        with replacing(path) as draft:
            draft.write_bytes(content)
        return path

    def drop_basex_copies(self) -> None:
        """They hold the texts too, and are loaded again when next needed."""
        for database in self._basex_copies():
            shutil.rmtree(database, ignore_errors=True)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the writer's lock, which every change to the folder needs."""
        self.generation()
        with self._locked():
            yield

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """A thread may take the lock again, as when a writer opens a folder that must first be upgraded."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.path.resolve() / _LOCK, is_singleton=True)
        if lock.is_locked:
            yield
            return
        try:
            held = lock.acquire(timeout=_LOCK_WAIT_SECONDS)
        except Timeout:
            raise StructurerError(f"Another process is changing {self.path}. Try again when it ends.") from None
        with held:
            self._tidy()
            try:
                yield
            finally:
                self._tidy()

    @contextmanager
    def building(self) -> Iterator[None]:
        """As `writing`, for a folder that may be empty or missing, and is left so on failure."""
        self._refuse_if_foreign()
        is_new = not self._is_ours()
        made = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        self.path.mkdir(parents=True, exist_ok=True)
        locked = False
        try:
            with self._locked():
                locked = True
                yield
        finally:
            if locked and is_new and not self.is_built:
                (self.path / _LOCK).unlink(missing_ok=True)
                for folder in (self.path / _GENERATIONS, *made):
                    with suppress(OSError):
                        folder.rmdir()

    @contextmanager
    def new_generation(self) -> Iterator[Path]:
        """Under the lock, yield a directory to fill. It becomes the corpus if the block ends without error."""
        generation = self.path / _GENERATIONS / secrets.token_hex(8)
        generation.mkdir(parents=True)
        try:
            yield generation
            for path in (*generation.iterdir(), generation, generation.parent):
                sync(path)
            pointer = msgspec.json.encode(_Pointer(FORMAT_VERSION, generation.name)).decode()
            write_atomically(self.path / POINTER, pointer + "\n", scratch=generation)
        finally:
            if self.current() != generation:
                shutil.rmtree(generation, ignore_errors=True)

    def current(self) -> Path | None:
        """The generation that the pointer names, if there is a sound pointer."""
        pointer = self._pointer()
        return self.path / _GENERATIONS / pointer.generation if pointer else None

    @property
    def is_outdated(self) -> bool:
        pointer = self._pointer()
        return pointer is not None and pointer.format < FORMAT_VERSION

    def old_generations(self) -> list[Path]:
        return [generation for generation in self._generations() if generation != self.current()]

    def old_copies(self) -> list[Path]:
        """What a removal failed to delete: Windows keeps a file for as long as any program has it open."""
        return [*self.old_generations(), *self._basex_copies()]

    def _basex_copies(self) -> list[Path]:
        return [*(self.path / "basex").glob("corpus_*")]

    def _pointer(self) -> _Pointer | None:
        try:
            pointer = msgspec.json.decode((self.path / POINTER).read_bytes(), type=_Pointer)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
        check_format(pointer.format, self.path)
        return pointer if _GENERATION_NAME.fullmatch(pointer.generation) else None

    def _generations(self) -> list[Path]:
        return [path for path in (self.path / _GENERATIONS).glob("*") if _GENERATION_NAME.fullmatch(path.name)]

    def _is_ours(self) -> bool:
        """Whether a corpus was built or begun here, however little of it is left."""
        if (self.path / _LOCK).exists() or (self.path / HISTORY).is_file() or self.current():
            return True
        tags = self.path / TAGS
        return tags.is_file() and bool(re.search(rb"(?m)^model = [0-9a-f]{12}\s", tags.read_bytes()))

    def _refuse_if_foreign(self) -> None:
        self.current()
        if self.path.exists() and not self._is_ours() and (not self.path.is_dir() or any(self.path.iterdir())):
            raise StructurerError(
                f"{self.path} exists and is not a corpus folder, so it is left alone. "
                f"Give {option('out')} a new or empty folder."
            )

    def _tidy(self) -> None:
        """Finish what the last swap began, and delete the other generations and what killed writers left."""
        current = self.current()
        # With no sound pointer, a generation may be the only copy of the texts.
        if current is None or not current.is_dir():
            return
        brought, top = current / TAGS, self.path / TAGS
        if brought.exists() and top.exists() and top.stat().st_mtime_ns > brought.stat().st_mtime_ns:
            self.keep_old_tags(top.read_bytes())  # Someone saved it while the generation was being written.
        for name in _TAG_FILES:
            if (current / name).exists():
                (current / name).replace(self.path / name)
                sync(self.path)
        for draft in self.path.glob(".tag*.????????.part"):
            draft.unlink()
        for generation in self.old_generations():
            shutil.rmtree(generation, ignore_errors=True)


def link_missing(old: Path, new: Path, pattern: str = "*") -> None:
    """Give a new generation the files of an old one that it has not written itself."""
    for path in old.glob(pattern):
        if path.name not in _TAG_FILES and not (new / path.name).exists():
            link_or_copy(path, new / path.name)


@contextmanager
def damage_reported(generation: Path) -> Iterator[None]:
    """For reading a generation's files, which fails in many ways when one is cut short or missing."""
    try:
        yield
    except PermissionError:
        raise
    except (OSError, ValueError, LookupError, TypeError, EOFError, BadZipFile, sqlite3.Error) as error:
        raise StructurerError(f"{generation.parent.parent} is damaged ({error}). Build it again.") from error
