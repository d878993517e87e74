"""How large input may be. docs/input.md states the same figures."""

import zipfile
from typing import IO

from structurer.errors import StructurerError

MAX_TEXT_CHARACTERS = 20_000_000
MAX_RECORD_CHARACTERS = 100_000_000
"""One line or cell, decompressed. JSON escapes can make it several times longer than its text."""
MAX_ARRAY_CHARACTERS = 500_000_000
"""A JSON array is parsed whole."""
MAX_EXPANSION = 300
"""Prose shrinks about 4 times when compressed, a decompression bomb about 1,000 times."""
HARMLESS_BYTES = 100_000_000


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
