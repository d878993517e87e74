"""The layout of a corpus folder, and how it changes in one step.

A generation never changes once written. A writer makes a new one and swaps the pointer, so readers need no lock.
"""

import json
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from structurer.corpus.files import sync, write_atomically
from structurer.errors import StructurerError

FORMAT_VERSION = 1
POINTER = "structurer.json"
TAGS = "tags.txt"
_LOCK = ".structurer.lock"
_GENERATIONS = "generations"
_GENERATION_NAME = re.compile(r"[0-9a-f]{16}")
_LOCK_WAIT_SECONDS = 10


@dataclass(frozen=True)
class Folder:
    path: Path

    def generation(self) -> Path:
        """The generation that the pointer names."""
        if not self.is_built:
            found = "is not a corpus folder" if self.path.exists() else "does not exist"
            raise StructurerError(f"{self.path} {found}. Make one with: structurer build INPUT --out DIR")
        pointer = self._pointer()
        if pointer is None:
            raise StructurerError(
                f"{self.path / POINTER} is damaged, or is not Structurer's. Delete it and build the corpus again."
            )
        return self.path / _GENERATIONS / pointer

    @property
    def is_built(self) -> bool:
        return (self.path / POINTER).is_file()

    def read_tags(self, generation: Path) -> bytes:
        """A generation brings its own tag file, which counts until it has been moved out to the top."""
        try:
            return (generation / TAGS).read_bytes()
        except FileNotFoundError:
            return (self.path / TAGS).read_bytes()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the writer's lock, which every change to the folder needs."""
        from filelock import FileLock, Timeout

        try:
            lock = FileLock(self.path / _LOCK).acquire(timeout=_LOCK_WAIT_SECONDS)
        except Timeout:
            raise StructurerError(f"Another process is changing {self.path}. Try again when it ends.") from None
        with lock:
            self._tidy()
            try:
                yield
            finally:
                self._tidy()

    @contextmanager
    def building(self) -> Iterator[None]:
        """As `writing`, for a folder that may be empty or missing, and is left so on failure."""
        self._refuse_if_foreign()
        made = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        self.path.mkdir(parents=True, exist_ok=True)
        locked = False
        try:
            with self.writing():
                locked = True
                yield
        finally:
            if locked and not self.is_built:
                (self.path / _LOCK).unlink(missing_ok=True)
                for folder in (self.path / _GENERATIONS, *made):
                    with suppress(OSError):
                        folder.rmdir()

    @contextmanager
    def new_generation(self) -> Iterator[Path]:
        """Under the lock, yield a directory to fill. It becomes the corpus if the block ends without error."""
        generation = self.path / _GENERATIONS / secrets.token_hex(8)
        generation.mkdir(parents=True)
        yield generation
        for path in (*generation.iterdir(), generation, generation.parent):
            sync(path)
        pointer = {"format": FORMAT_VERSION, "generation": generation.name}
        write_atomically(self.path / POINTER, json.dumps(pointer) + "\n", scratch=generation)

    def _pointer(self) -> str | None:
        try:
            pointer = json.loads((self.path / POINTER).read_bytes())
            check_format(pointer["format"], self.path)
            return pointer["generation"] if _GENERATION_NAME.fullmatch(pointer["generation"]) else None
        except (ValueError, KeyError, TypeError):
            return None

    def _refuse_if_foreign(self) -> None:
        if self.is_built:
            self.generation()
        elif self.path.exists():
            is_ours = (self.path / _LOCK).exists() and not (self.path / TAGS).exists()
            if not is_ours and (not self.path.is_dir() or any(self.path.iterdir())):
                raise StructurerError(
                    f"{self.path} exists and is not a corpus folder, so it is left alone. "
                    "Give --out a new or empty folder."
                )

    def _tidy(self) -> None:
        """Finish what the last swap began, and delete every generation but the current one."""
        current = self.generation() if self.is_built else None
        if current and (current / TAGS).exists():
            (current / TAGS).replace(self.path / TAGS)
            sync(self.path)
        for generation in (self.path / _GENERATIONS).glob("*"):
            if generation != current and _GENERATION_NAME.fullmatch(generation.name):
                shutil.rmtree(generation, ignore_errors=True)


def check_format(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise StructurerError(
            f"{path} has format {version}, and this Structurer reads up to {FORMAT_VERSION}. Upgrade Structurer."
        )
