"""Writing files so that a failure leaves the old contents, and the version of their format."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from structurer.errors import StructurerError

FORMAT_VERSION = 3


class NewerFormat(StructurerError):
    """Unlike damage, this is never built over."""


def check_format(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise NewerFormat(
            f"{path} has format {version}, and this Structurer reads up to {FORMAT_VERSION}. Upgrade Structurer."
        )


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yield a path to write. It takes the place of `path`, whole, if the block ends without error."""
    draft = (scratch or path.parent) / f".{path.name}.{secrets.token_hex(4)}.part"
    try:
        yield draft
        sync(draft)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
        sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, text: str, scratch: Path | None = None) -> None:
    with replacing(path, scratch) as draft:
        draft.write_bytes(text.encode())


def write_together(texts: dict[Path, str]) -> None:
    """All are written before any is replaced, so a full disk replaces none. They are then replaced in order."""
    with ExitStack() as drafts:
        for path, text in reversed(texts.items()):
            drafts.enter_context(replacing(path)).write_bytes(text.encode())


@contextmanager
def output_file(out: str | Path | BinaryIO) -> Iterator[BinaryIO]:
    """Where a user asked for a result to go: an open file, a pipe or device, or a file to replace."""
    if not isinstance(out, str | Path):
        yield out
        return
    path = Path(out)
    if not path.parent.is_dir():
        raise StructurerError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.exists() and not path.is_file():
        with path.open("wb") as file:
            yield file
    else:
        with replacing(path.resolve()) as draft, draft.open("wb") as file:
            yield file


def link_or_copy(source: Path, target: Path) -> None:
    """For a file that neither side will ever change."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def sync(path: Path) -> None:
    # Windows cannot open a directory, and syncs only what is open for writing.
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
