"""Writing an index, by merging the segments of a new corpus, or other indexes, in bounded memory."""

import json
import os
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress, islice, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from structurer.arrays import Ints, offsets_of, run_starts
from structurer.corpus.index import (
    ARRAY_TYPES,
    BREAK,
    INDEX_CARD,
    NOT_A_WORD,
    Index,
    Segment,
    count_documents,
    index_file,
    mapped_segment,
    of_words,
)
from structurer.corpus.mapped import Strings, packed, release
from structurer.text.languages import languages_of

_BLOCK = 1 << 21
"""The uses that are merged at a time."""
_THREADS = 4
_PLACE_BITS, _CHUNK_BITS, _KEY_BITS = 16, 31, 16


def _append(folder: Path, name: str, values: Any) -> slice:
    """Adds to the file of one of a segment's arrays, and says where the values now stand."""
    values = np.ascontiguousarray(values, ARRAY_TYPES[name])
    with index_file(folder, name).open("ab") as file:
        start = file.tell() // values.itemsize
        file.write(values.data)
    return slice(start, start + len(values))


class KeptSegment(NamedTuple):
    """One that waits on disk to be merged."""

    folder: Path
    places: list[slice]
    """Of its arrays, in the folder's files."""

    @classmethod
    def of(cls, segment: Segment, scratch: Path) -> "KeptSegment":
        """Each process has files of its own, so a worker need not send its segments anywhere."""
        (folder := scratch / str(os.getpid())).mkdir(exist_ok=True)
        return cls(folder, [_append(folder, name, array) for name, array in zip(ARRAY_TYPES, segment, strict=True)])


@contextmanager
def writing_index(generation: Path) -> Iterator[tuple[Path, list[KeptSegment]]]:
    """Yields a folder in which to keep the segments of a corpus, and a list in which to put them in order."""
    with TemporaryDirectory(prefix="segments-", dir=generation, ignore_cleanup_errors=True) as scratch:
        kept: list[KeptSegment] = []
        yield Path(scratch), kept
        _merge(list(_numbered(kept)), generation)


def _numbered(kept: list[KeptSegment]) -> Iterator[tuple[Segment, Ints]]:
    files, first_chunk = {folder: mapped_segment(folder) for folder in {each.folder for each in kept}}, 0
    for folder, places in kept:
        arrays: list[Any] = [array[place] for array, place in zip(files[folder], places, strict=True)]
        segment = Segment(*arrays)
        yield segment, np.arange(first_chunk, first_chunk + len(segment.opens_document), dtype=np.int32)
        first_chunk += len(segment.opens_document)


def merge_indexes(parts: Sequence[tuple[Index, Ints]], generation: Path) -> None:
    """Each index comes with the new number of each of its chunks, or -1. What only dropped chunks held is gone."""
    _merge([(index.arrays, numbers) for index, numbers in parts], generation)


@dataclass
class _Part:
    """A segment on its way into a merged index."""

    arrays: Segment
    new_chunks: Ints
    uses: Ints
    holders: Ints
    """For each key, those that are kept."""
    new_keys: Ints
    """Ascending. A key that is gone has the number of a neighbour."""
    shift: int | None
    """How far its chunks move, if all are kept and stay together."""

    @classmethod
    def of(cls, segment: Segment, new_chunks: Ints) -> "_Part":
        uses, holders, kept = np.diff(segment.offsets).astype(np.int32), segment.holders.copy(), new_chunks >= 0
        if not kept.all():
            openings = segment.opens_document.nonzero()[0]
            for first, end in _blocks(segment.offsets):
                start, stop = segment.offsets[[first, end]]
                dropped = start + np.flatnonzero(~kept.take(segment.chunks[start:stop]))
                keys = segment.offsets.searchsorted(dropped, side="right") - 1 - first
                uses[first:end] -= np.bincount(keys, minlength=end - first)
                holders[first:end] -= count_documents(
                    keys, openings.searchsorted(segment.chunks[dropped], "right"), end - first
                )
                release(segment.chunks)
        is_whole = len(kept) and kept.all() and (np.diff(new_chunks) == 1).all()
        return cls(segment, new_chunks, uses, holders, np.zeros_like(uses), int(new_chunks[0]) if is_whole else None)

    def keys(self) -> Iterator[bytes]:
        """Those that are kept."""
        keys = Strings(self.arrays.characters, self.arrays.key_offsets)
        return compress(keys.between(0, len(keys)), self.uses.tolist())

    def packed_uses(self, first_key: int, end_key: int) -> Ints:
        """The uses of these new keys, each as one number that sorts by key, chunk and place."""
        first, end = self.new_keys.searchsorted(np.array([first_key, end_key], np.int32))
        offsets = self.arrays.offsets[first : end + 1]
        rows = slice(offsets[0], offsets[-1])
        chunks = self.arrays.chunks[rows]
        chunks = self.new_chunks.take(chunks) if self.shift is None else chunks + self.shift
        uses = np.repeat((self.new_keys[first:end].astype(np.int64) - first_key) << _CHUNK_BITS, np.diff(offsets))
        uses |= chunks  # A dropped chunk sets the sign.
        uses <<= _PLACE_BITS
        uses |= self.arrays.places[rows]
        return uses


def _blocks(offsets: Ints) -> Iterator[tuple[int, int]]:
    """Ranges of keys with few enough uses to hold in memory."""
    first = 0
    while first < len(offsets) - 1:
        end = int(offsets.searchsorted(offsets[first] + _BLOCK, side="right")) - 1
        end = min(max(end, first + 1), first + (1 << _KEY_BITS))
        yield first, end
        first = end


def _merge(segments: Sequence[tuple[Segment, Ints]], generation: Path) -> None:
    parts = [_Part.of(segment, chunks) for segment, chunks in segments]
    keys, uses, holders = _merge_keys(parts)
    offsets, word_count = offsets_of(uses), bisect_left(keys, NOT_A_WORD)
    for name in ARRAY_TYPES:
        index_file(generation, name).write_bytes(b"")
    for name, array in zip(
        ("characters", "key_offsets", "offsets", "holders"), (*packed(keys), offsets, holders), strict=True
    ):
        _append(generation, name, array)
    with ThreadPoolExecutor(1) as thread:
        chunks = thread.submit(_merge_chunks, parts, generation)
        _merge_uses(parts, offsets, generation)
        chunks.result()
    languages = languages_of([key.decode() for key in keys[:word_count]], uses[:word_count])
    lengths = [*map(len, mapped_segment(generation))]
    card = {"words": word_count, "language": languages[0] if languages else None, "lengths": lengths}
    (generation / INDEX_CARD).write_text(json.dumps(card))


def _merge_keys(parts: list[_Part]) -> tuple[list[bytes], Ints, Ints]:
    """The sorted keys, and their numbers of uses and of holders. Fills in each part's `new_keys`."""
    numbers: dict[bytes, int] = {}
    for part in parts:
        numbers.update(dict.fromkeys(part.keys(), 0))
    keys = sorted(numbers)
    numbers.update(zip(keys, range(len(keys)), strict=True))
    uses, holders = np.zeros((2, len(keys)), np.int64)
    for part in parts:
        kept = part.uses > 0
        part.new_keys[kept] = np.fromiter(map(numbers.__getitem__, part.keys()), np.int32)
        uses[part.new_keys[kept]] += part.uses[kept]
        holders[part.new_keys[kept]] += part.holders[kept]
        np.maximum.accumulate(part.new_keys, out=part.new_keys)
        release(part.arrays.characters)
        release(part.arrays.key_offsets)
    return keys, uses, holders


def _merge_chunks(parts: list[_Part], generation: Path) -> None:
    """Writes the arrays that are in the order of the corpus."""
    count = sum(np.count_nonzero(part.new_chunks >= 0) for part in parts)
    sizes, opens_document, stretches = np.zeros(count, np.int32), np.zeros(count, np.bool_), []
    for part in parts:
        old = np.flatnonzero(part.new_chunks >= 0)
        new, positions = part.new_chunks[old], part.arrays.first_positions
        sizes[new], opens_document[new] = np.diff(positions)[old], part.arrays.opens_document[old]
        edges = [*np.flatnonzero(run_starts(new - old) | run_starts(old - np.arange(len(old)))).tolist(), len(old)]
        new_words = np.append(np.int32(BREAK), part.new_keys)
        for first, end in pairwise(edges):
            words = part.arrays.words[positions[old[first]] : positions[old[end - 1] + 1]]
            stretches.append((new[first], words, new_words))
        release(positions)
    _append(generation, "first_positions", offsets_of(sizes))
    _append(generation, "opens_document", opens_document)
    for _, words, new_words in sorted(stretches, key=lambda stretch: stretch[0]):
        for start in range(0, len(words), _BLOCK):
            _append(generation, "words", of_words(new_words, words[start : start + _BLOCK]))
            release(words)


def _merge_uses(parts: list[_Part], offsets: Ints, generation: Path) -> None:
    def merged(block: tuple[int, int]) -> tuple[Ints, Ints]:
        first, end = block
        uses = np.concatenate([part.packed_uses(first, end) for part in parts])
        uses.sort()
        uses = uses[uses.searchsorted(0) :]
        places = uses.astype(np.uint16)
        uses >>= _PLACE_BITS
        uses &= (1 << _CHUNK_BITS) - 1
        return places, uses.astype(np.int32)

    blocks = _blocks(offsets)
    with ThreadPoolExecutor(_THREADS) as threads:
        while some := list(islice(blocks, _THREADS)):
            for places, chunks in threads.map(merged, some):
                _append(generation, "places", places)
                _append(generation, "chunks", chunks)
            for part in parts:
                release(part.arrays.chunks)
                release(part.arrays.places)
