"""Arrays and lists of strings in raw files, which are written in pieces and read by mapping them into memory."""

import mmap
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from structurer.arrays import Ints, offsets_of


def mapped(path: Path, dtype: DTypeLike) -> NDArray[Any]:
    with path.open("rb") as file:
        is_empty = not path.stat().st_size
        return np.frombuffer(b"" if is_empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), dtype)


def release(array: NDArray[Any]) -> None:
    """Give back the pages that reading a mapped array has brought in. It stays readable."""
    source: Any = array
    while isinstance(source, np.ndarray):
        source = source.base
    if isinstance(source, memoryview) and isinstance(source.obj, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        source.obj.madvise(mmap.MADV_DONTNEED)


def packed(strings: Sequence[bytes]) -> tuple[Ints, Ints]:
    """The bytes end to end, and the offsets of the strings."""
    return np.frombuffer(b"".join(strings), np.uint8), offsets_of(np.fromiter(map(len, strings), np.int64))


class Strings:
    """What `packed` gives, as a list that `bisect` can search."""

    def __init__(self, characters: Ints, offsets: Ints) -> None:
        # A memoryview gives one item several times faster than an array.
        self._characters, self._offsets = characters.data, offsets.data

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, number: int) -> bytes:
        return self._characters[self._offsets[number] : self._offsets[number + 1]].tobytes()

    def between(self, first: int, end: int) -> list[bytes]:
        offsets = self._offsets[first : end + 1].tolist()
        start = offsets[0]
        characters = self._characters[start : offsets[-1]].tobytes()
        return [characters[a - start : b - start] for a, b in pairwise(offsets)]
