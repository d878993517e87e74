"""What all readers share: the user's options, a source of records, limits, and the wording of failures."""

import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

from structurer.errors import StructurerError

Note = Callable[[str], None]
Record = Mapping[str, Any]
MAX_TEXT_CHARACTERS = 20_000_000
MAX_RECORD_CHARACTERS = 100_000_000
"""One line or cell, decompressed. JSON escapes can make it several times longer than its text."""
MAX_ARRAY_CHARACTERS = 500_000_000
"""A JSON array is parsed whole."""
MAX_EXPANSION = 300
"""Prose shrinks about 4 times when compressed, a decompression bomb about 1,000 times."""
HARMLESS_BYTES = 100_000_000


@dataclass(frozen=True)
class Options:
    text_columns: Sequence[str]
    id_column: str | None
    encoding: str | None
    note: Note


@dataclass(frozen=True)
class Source:
    """A file or a sheet: records, each with the number of its line, row or item."""

    name: str
    unit: str
    records: Iterator[tuple[int, Record]]
    has_header: bool = False

    def place(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"


@contextmanager
def failures_named(name: str, kind: str, extra: str = "") -> Iterator[None]:
    """Format libraries raise exceptions of any type on a damaged file; users get one type."""
    try:
        yield
    except StructurerError:
        raise
    except Exception as error:
        if extra and isinstance(error, ImportError):
            hint = f"""reading {kind} needs an extra. In Structurer's folder, run: pip install ".[{extra}]\""""
            raise StructurerError(f"{name}: {hint}") from error
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise StructurerError(f"{name}: cannot be read as {kind}: {cause}") from error


def too_long(where: str, what: str, limit: int) -> StructurerError:
    return StructurerError(f"{where}: {what} is over the limit of {limit:,} characters. Split it up.")


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(HARMLESS_BYTES, packed * MAX_EXPANSION):
        raise StructurerError(f"{name}: it unpacks to over {MAX_EXPANSION} times its size, like a decompression bomb.")


def check_zip(name: str, stream: IO[bytes]) -> None:
    """Declared sizes can be trusted, as zipfile never unpacks more than they say."""
    with zipfile.ZipFile(stream) as archive:
        parts = archive.infolist()
    check_expansion(name, sum(part.compress_size for part in parts), sum(part.file_size for part in parts))
