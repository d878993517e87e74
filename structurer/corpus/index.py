"""The index: where each word stands, and which word stands at each position. It knows nothing of tags.

Positions count the words of the whole corpus. One is left empty after each chunk, unless the chunk was cut at a bare
space, so words are in a row exactly when their positions are. A *key* is a folded word, or one of the facts about a
word that few uses have: a spelling outside ASCII, a mark beside it, or a hyphen that joins it to the next.
"""

import json
import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import compress, islice, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import regex

from structurer.arrays import Bools, Ints, offsets_of, owners_of, ranges, run_starts
from structurer.corpus.mapped import Strings, mapped, packed, release
from structurer.text.languages import languages_of, stemmer
from structurer.text.tokens import Tokens
from structurer.text.words import (
    APOSTROPHES,
    fold,
    fold_case,
    gaps_and_words,
    is_bare_space,
    leading_mark,
    trailing_marks,
)

BREAK = -1
"""In `Index.words`, an empty position."""
BEFORE, AFTER, JOINT = "<", ">", "="
"""The kinds of mark: just before a word, just after it, or the whole gap up to the next word."""
_SPELLED, _PAIR = "s", "p"
_NOT_A_WORD = b"\xff"
"""Starts every key that is not a word. UTF-8 never holds it, so words come first."""
_MAY_BE_MARKED = regex.compile(r"[#+%°@\p{Sc}]|[-.\u2010-\u2013\u2212][\p{L}\p{N}]")
_CARD = "index.json"
_BLOCK = 1 << 21
"""The uses that are merged at a time."""
_THREADS = 4
_PLACE_BITS, _CHUNK_BITS, _KEY_BITS = 16, 31, 16
_Append = Callable[[str, Any], object]


class Segment(NamedTuple):
    """The arrays of an index, for a batch of texts or for a corpus."""

    characters: Ints
    key_offsets: Ints
    """With `characters`, the sorted keys."""
    offsets: Ints
    """Key k has the uses `offsets[k]:offsets[k + 1]`, in the order of the corpus."""
    chunks: Ints
    places: Ints
    """For each use, its chunk and its place among the words of that chunk."""
    words: Ints
    """For each position, the number of its word."""
    first_positions: Ints
    """Of each chunk, and of the one that would come next."""
    opens_document: Bools
    """For each chunk."""

    @classmethod
    def of(cls, tokens: Tokens) -> "Segment":
        facts, fact_ids, fact_tokens = _facts(tokens)
        keys = [_encoded(word) for word in tokens.words] + facts
        key_ids = np.concatenate([tokens.word_ids, fact_ids + len(tokens.words)]).astype(np.int64)
        uses = np.sort(key_ids << 32 | np.concatenate([np.arange(len(tokens.word_ids)), fact_tokens])) & 0xFFFFFFFF
        chunk_of_token = owners_of(tokens.token_offsets, np.int32)
        places = np.arange(len(chunk_of_token)) - tokens.token_offsets[chunk_of_token]
        first_positions = offsets_of(np.diff(tokens.token_offsets) + ~_runs_on(tokens))
        words = np.full(first_positions[-1], BREAK, np.int32)
        words[first_positions[chunk_of_token] + places] = tokens.word_ids
        offsets = offsets_of(np.bincount(key_ids, minlength=len(keys)))
        postings = offsets, chunk_of_token[uses], places.astype(np.uint16)[uses]
        return cls(*packed(keys), *postings, words, first_positions, run_starts(owners_of(tokens.chunk_offsets)))


_TYPES = dict(zip(Segment._fields, ["u1", "i8", "i8", "i4", "u2", "i4", "i8", "?"], strict=True))


def of_words(table: Ints, words: Ints) -> Ints:
    """From a table with an entry for BREAK and then one for each word. An index of -1 would be slower."""
    return table.take(words + 1)


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _fact(kind: str, text: str) -> bytes:
    return _NOT_A_WORD + _encoded(kind + text)


@lru_cache(1 << 16)
def _facts_of_piece(piece: str) -> list[tuple[int, bytes]]:
    """Each with the place of its word in the piece."""
    gaps, words = gaps_and_words(piece)
    facts = []
    for place, word in enumerate(words):
        gap, is_last = gaps[place + 1], place + 1 == len(words)
        marks = {
            BEFORE: leading_mark(gaps[place], word),
            AFTER: trailing_marks(gap),
            JOINT: "" if is_last or gap in APOSTROPHES else gap,
        }
        facts += [(place, _fact(kind, mark)) for kind, mark in marks.items() if mark]
        if marks[JOINT] == "-":
            facts.append((place, _fact(_PAIR, f"{fold(word)}{fold(words[place + 1])} {fold(word)}")))
    return facts


def _facts(tokens: Tokens) -> tuple[list[bytes], Ints, Ints]:
    """The sorted keys that are not words; then, for each use of one, its number among them and its token."""
    of_pieces = [
        [] if piece.isalnum() or (size < 2 and not _MAY_BE_MARKED.search(piece)) else _facts_of_piece(piece)
        for piece, size in zip(tokens.pieces, tokens.piece_sizes.tolist(), strict=True)
    ]
    of_spellings = {
        number: _fact(_SPELLED, f"{word} {spelling}")
        for number, spelling in enumerate(tokens.spellings)
        if not spelling.isascii() and spelling != (word := tokens.words[tokens.word_of_spelling[number]])
    }
    facts = [fact for found in of_pieces for fact in found]
    keys = sorted({key for _, key in facts}.union(of_spellings.values()))
    numbers = {key: number for number, key in enumerate(keys)}

    counts = np.fromiter(map(len, of_pieces), np.int64, len(of_pieces))
    marked = np.flatnonzero(counts[tokens.piece_ids])
    pieces = tokens.piece_ids[marked]
    rows = ranges(offsets_of(counts)[pieces], counts[pieces])
    places, fact_ids = np.array([(place, numbers[key]) for place, key in facts], np.int64).reshape(-1, 2)[rows].T
    first_tokens = np.repeat(offsets_of(tokens.piece_sizes[tokens.piece_ids])[marked], counts[pieces])

    key_of_spelling = np.full(len(tokens.spellings), -1)
    key_of_spelling[list(of_spellings)] = [numbers[key] for key in of_spellings.values()]
    spelled = np.flatnonzero((key_of_spelling >= 0)[tokens.spelling_ids])
    spelled_ids = key_of_spelling[tokens.spelling_ids[spelled]]
    return keys, np.concatenate([fact_ids, spelled_ids]), np.concatenate([first_tokens + places, spelled])


def _runs_on(tokens: Tokens) -> Bools:
    """For each chunk, whether it was cut from the next at a bare space."""
    runs_on = np.zeros(tokens.chunk_count, np.bool_)
    starts, ends = tokens.bounds.T.tolist()
    for text, (first, end) in zip(tokens.texts, pairwise(tokens.chunk_offsets.tolist()), strict=True):
        for chunk in range(first, end - 1):
            if text[ends[chunk] - 1] != "." and is_bare_space(text, ends[chunk], starts[chunk + 1]):
                runs_on[chunk] = True
    return runs_on


class Index:
    """Mapped into memory, so opening costs the same at any size. Safe to share between threads."""

    def __init__(self, arrays: Segment, holders: Ints, word_count: int, language: str | None) -> None:
        self.arrays, self.word_count, self.language = arrays, word_count, language
        self.offsets, self.chunks, self.places = arrays.offsets, arrays.chunks, arrays.places
        self.words, self.first_positions = arrays.words, arrays.first_positions
        self.holders = holders
        """For each key, how many documents hold it."""
        self._keys = Strings(arrays.characters, arrays.key_offsets)
        self._place = lru_cache(1 << 12)(partial(bisect_left, self._keys))

    @classmethod
    def open(cls, generation: Path) -> "Index":
        card = json.loads((generation / _CARD).read_bytes())
        arrays, holders = _mapped(generation), mapped(_file(generation, "holders"), np.int32)
        if [len(array) for array in (*arrays, holders)] != card["lengths"]:
            raise ValueError("the index is cut short")
        return cls(arrays, holders, card["words"], card["language"])

    def number(self, word: str) -> int | None:
        """Of a folded word."""
        return self._find(_encoded(word))

    def word(self, number: int) -> str:
        return self._keys[number].decode()

    def numbers_from(self, prefix: str) -> range:
        """Of the words that start so."""
        return self._starting(_encoded(prefix))

    def chunks_of(self, number: int) -> Ints:
        """The chunk of each use."""
        return self.chunks[self.offsets[number] : self.offsets[number + 1]]

    def chunks_at(self, positions: Ints) -> Ints:
        return self.first_positions.searchsorted(positions, side="right") - 1

    def mark(self, kind: str, mark: str) -> int | None:
        """The number of the key whose uses are the words with this mark."""
        return self._find(_fact(kind, mark))

    def hyphens(self, word: str, prefix: bool = False) -> list[int]:
        """The places at which the texts cut this folded word, or one that starts so, with a hyphen."""
        return sorted({len(left) for _, _, left in self._facts(_PAIR, word if prefix else f"{word} ")})

    def spellings(self, word: str, prefix: bool = False) -> list[tuple[int, str]]:
        """The keys and spellings, outside ASCII and other than itself, of a folded word or of those that start so."""
        return [(number, spelling) for number, _, spelling in self._facts(_SPELLED, word if prefix else f"{word} ")]

    def same_stem(self, spelling: str) -> list[str]:
        """The folded words that share a stem with this one. The first call stems the whole vocabulary."""
        spellings = [spelling, *(other for _, other in self.spellings(fold(spelling)))]
        stems = self._stems([*map(fold_case, spellings)])
        return sorted({word for stem in stems for word in self._words_by_stem.get(stem, ())})

    def _stems(self, spellings: list[str]) -> list[str]:
        return [*map(fold, (stemmer(self.language) or list)(spellings))]

    @cached_property
    def _words_by_stem(self) -> dict[str, list[str]]:
        """Stemmers need the accents, so a word has the stems of its spellings too."""
        words = [word.decode() for word in self._keys.between(0, self.word_count)]
        spelled = self._facts(_SPELLED, "")
        stems = self._stems(words + [fold_case(spelling) for _, _, spelling in spelled])
        found = defaultdict(list)
        for stem, word in zip(stems, words + [word for _, word, _ in spelled], strict=True):
            found[stem].append(word)
        return dict(found)

    def _find(self, key: bytes) -> int | None:
        number = self._place(key)
        return number if number < len(self._keys) and self._keys[number] == key else None

    def _starting(self, prefix: bytes) -> range:
        first = self._place(prefix)
        if first == len(self._keys) or not self._keys[first].startswith(prefix):
            return range(first, first)
        return range(first, bisect_left(self._keys, prefix + _NOT_A_WORD, first))

    def _facts(self, kind: str, start: str) -> list[tuple[int, str, str]]:
        """The number, the word and the detail of each key of this kind that starts so."""
        numbers = self._starting(_fact(kind, start))
        parts = (self._keys[number][2:].decode().partition(" ") for number in numbers)
        return [(number, word, detail) for number, (word, _, detail) in zip(numbers, parts, strict=True)]


def _file(folder: Path, name: str) -> Path:
    return folder / f"index-{name}.bin"


def _mapped(folder: Path) -> Segment:
    return Segment(*(mapped(_file(folder, name), dtype) for name, dtype in _TYPES.items()))


def _append(folder: Path, name: str, values: Any) -> slice:
    """Adds to the file of one of a segment's arrays, and says where the values now stand."""
    values = np.ascontiguousarray(values, _TYPES[name])
    with _file(folder, name).open("ab") as file:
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
        return cls(folder, [_append(folder, name, array) for name, array in zip(_TYPES, segment, strict=True)])


@contextmanager
def writing_index(generation: Path) -> Iterator[tuple[Path, list[KeptSegment]]]:
    """Yields a folder in which to keep the segments of a corpus, and a list in which to put them in order."""
    with TemporaryDirectory(prefix="segments-", dir=generation, ignore_cleanup_errors=True) as scratch:
        kept: list[KeptSegment] = []
        yield Path(scratch), kept
        _merge(list(_numbered(kept)), generation)


def _numbered(kept: list[KeptSegment]) -> Iterator[tuple[Segment, Ints]]:
    files, first_chunk = {folder: _mapped(folder) for folder in {each.folder for each in kept}}, 0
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
    """For each key, those that are kept."""
    new_keys: Ints
    """Ascending. A key that is gone has the number of a neighbour."""

    def keys(self) -> Iterator[bytes]:
        """Those that are kept."""
        keys = Strings(self.arrays.characters, self.arrays.key_offsets)
        return compress(keys.between(0, len(keys)), self.uses.tolist())

    def packed_uses(self, first_key: int, end_key: int) -> Ints:
        """The uses of these new keys, each as one number that sorts by key, chunk and place."""
        first, end = self.new_keys.searchsorted(np.array([first_key, end_key], np.int32))
        offsets = self.arrays.offsets[first : end + 1]
        rows = slice(offsets[0], offsets[-1])
        chunks = self.new_chunks.take(self.arrays.chunks[rows])
        uses = np.repeat((self.new_keys[first:end].astype(np.int64) - first_key) << _CHUNK_BITS, np.diff(offsets))
        uses |= chunks  # A dropped chunk sets the sign.
        uses <<= _PLACE_BITS
        uses |= self.arrays.places[rows]
        return uses


class _Stretch(NamedTuple):
    """Positions of a part that stay together."""

    first_chunk: int
    """Its new number."""
    words: Ints
    new_words: Ints


def _blocks(offsets: Ints) -> Iterator[tuple[int, int]]:
    """Ranges of keys with few enough uses to hold in memory."""
    first = 0
    while first < len(offsets) - 1:
        end = int(offsets.searchsorted(offsets[first] + _BLOCK, side="right")) - 1
        end = min(max(end, first + 1), first + (1 << _KEY_BITS))
        yield first, end
        first = end


def _kept_uses(segment: Segment, kept: Bools) -> Ints:
    uses = np.diff(segment.offsets).astype(np.int32)
    for first, end in () if kept.all() else _blocks(segment.offsets):
        start, stop = segment.offsets[[first, end]]
        dropped = start + np.flatnonzero(~kept.take(segment.chunks[start:stop]))
        np.subtract.at(uses, segment.offsets.searchsorted(dropped, side="right") - 1, 1)
        release(segment.chunks)
    return uses


def _merge(segments: Sequence[tuple[Segment, Ints]], generation: Path) -> None:
    parts = [
        _Part(segment, chunks, _kept_uses(segment, chunks >= 0), np.zeros(len(segment.offsets) - 1, np.int32))
        for segment, chunks in segments
    ]
    keys, uses = _merge_keys(parts)
    offsets, word_count = offsets_of(uses), bisect_left(keys, _NOT_A_WORD)
    append = partial(_append, generation)
    for name in _TYPES:
        _file(generation, name).write_bytes(b"")
    for name, array in zip(("characters", "key_offsets", "offsets"), (*packed(keys), offsets), strict=True):
        append(name, array)
    stretches, document_of_chunk = _merge_chunks(parts, append)
    with ThreadPoolExecutor(1) as thread:
        words = thread.submit(_merge_words, stretches, append)
        _file(generation, "holders").write_bytes(_merge_uses(parts, offsets, document_of_chunk, append).tobytes())
        words.result()
    languages = languages_of([key.decode() for key in keys[:word_count]], uses[:word_count])
    lengths = [*map(len, _mapped(generation)), len(keys)]
    card = {"words": word_count, "language": languages[0] if languages else None, "lengths": lengths}
    (generation / _CARD).write_text(json.dumps(card))


def _merge_keys(parts: list[_Part]) -> tuple[list[bytes], Ints]:
    """The sorted keys and their numbers of uses. Fills in each part's `new_keys`."""
    numbers: dict[bytes, int] = {}
    for part in parts:
        numbers.update(dict.fromkeys(part.keys(), 0))
    keys = sorted(numbers)
    numbers.update(zip(keys, range(len(keys)), strict=True))
    uses = np.zeros(len(keys), np.int64)
    for part in parts:
        kept = part.uses > 0
        part.new_keys[kept] = np.fromiter(map(numbers.__getitem__, part.keys()), np.int32)
        uses[part.new_keys[kept]] += part.uses[kept]
        np.maximum.accumulate(part.new_keys, out=part.new_keys)
        release(part.arrays.characters)
        release(part.arrays.key_offsets)
    return keys, uses


def _merge_chunks(parts: list[_Part], append: _Append) -> tuple[list[_Stretch], Ints]:
    """Writes the arrays of chunks. Returns the stretches that are kept, and a number for each chunk's document."""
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
            stretches.append(_Stretch(int(new[first]), words, new_words))
        release(positions)
    append("first_positions", offsets_of(sizes))
    append("opens_document", opens_document)
    return stretches, np.cumsum(opens_document, dtype=np.int32)


def _merge_words(stretches: list[_Stretch], append: _Append) -> None:
    for _, words, new_words in sorted(stretches, key=lambda stretch: stretch.first_chunk):
        for start in range(0, len(words), _BLOCK):
            append("words", of_words(new_words, words[start : start + _BLOCK]))
            release(words)


def _merge_uses(parts: list[_Part], offsets: Ints, document_of_chunk: Ints, append: _Append) -> Ints:
    """Writes the uses of every key, and returns how many documents hold each."""
    holders = np.zeros(len(offsets) - 1, np.int32)

    def merged(block: tuple[int, int]) -> tuple[Ints, Ints]:
        first, end = block
        uses = np.concatenate([part.packed_uses(first, end) for part in parts])
        uses.sort()
        uses = uses[uses.searchsorted(0) :]
        places = uses.astype(np.uint16)
        uses >>= _PLACE_BITS
        uses &= (1 << _CHUNK_BITS) - 1
        is_new, starts = run_starts(document_of_chunk.take(uses)), offsets[first:end] - offsets[first]
        is_new[starts] = True
        holders[first:end] = np.add.reduceat(is_new, starts, dtype=np.int32)
        return places, uses.astype(np.int32)

    blocks = _blocks(offsets)
    with ThreadPoolExecutor(_THREADS) as threads:
        while some := list(islice(blocks, _THREADS)):
            for places, chunks in threads.map(merged, some):
                append("places", places)
                append("chunks", chunks)
            for part in parts:
                release(part.arrays.chunks)
                release(part.arrays.places)
    return holders
