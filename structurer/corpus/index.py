"""The index: where each word stands, and which word stands at each position. It knows nothing of tags.

Positions count the words of the whole corpus. One is left empty after each chunk, unless the chunk was cut at a bare
space, so words are in a row exactly when their positions are. A *key* is a folded word, or one of the facts about a
word that few uses have: a spelling outside ASCII, a mark beside it, or a hyphen that joins it to the next.
"""

import json
from bisect import bisect_left
from collections import defaultdict
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex

from structurer.arrays import Bools, Ints, offsets_of, owners_of, ranges, run_starts
from structurer.corpus.mapped import Strings, mapped, packed
from structurer.corpus.store import encode_text
from structurer.text.languages import stemmer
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
NOT_A_WORD = b"\xff"
"""Starts every key that is not a word. UTF-8 never holds it, so words come first."""
_MAY_BE_MARKED = regex.compile(r"[#+%°@\p{Sc}]|[-.\u2010-\u2013\u2212][\p{L}\p{N}]")
INDEX_CARD = "index.json"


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
    holders: Ints
    """For each key, how many documents hold it."""

    @classmethod
    def of(cls, tokens: Tokens) -> "Segment":
        facts, fact_ids, fact_tokens = _facts(tokens)
        keys = [encode_text(word) for word in tokens.words] + facts
        key_ids = np.concatenate([tokens.word_ids, fact_ids + len(tokens.words)]).astype(np.int64)
        uses = np.sort(key_ids << 32 | np.concatenate([np.arange(len(tokens.word_ids)), fact_tokens]))
        key_ids, uses = uses >> 32, uses & 0xFFFFFFFF
        chunk_of_token = owners_of(tokens.token_offsets, np.int32)
        places = np.arange(len(chunk_of_token)) - tokens.token_offsets[chunk_of_token]
        first_positions = offsets_of(np.diff(tokens.token_offsets) + ~_runs_on(tokens))
        words = np.full(first_positions[-1], BREAK, np.int32)
        words[first_positions[chunk_of_token] + places] = tokens.word_ids
        chunks, document_of_chunk = chunk_of_token.take(uses), owners_of(tokens.chunk_offsets, np.int32)
        postings = key_ids.searchsorted(np.arange(len(keys) + 1)), chunks, places.astype(np.uint16).take(uses)
        holders = count_documents(key_ids, document_of_chunk.take(chunks), len(keys))
        return cls(*packed(keys), *postings, words, first_positions, run_starts(document_of_chunk), holders)


ARRAY_TYPES = dict(zip(Segment._fields, ["u1", "i8", "i8", "i4", "u2", "i4", "i8", "?", "i4"], strict=True))


def of_words(table: Ints, words: Ints) -> Ints:
    """From a table with an entry for BREAK and then one for each word. An index of -1 would be slower."""
    return table.take(words + 1)


def count_documents(keys: Ints, documents: Ints, key_count: int) -> Ints:
    """For each key, how many documents these uses stand in. They are sorted by key, and then by document."""
    return np.bincount(keys.compress(run_starts(keys) | run_starts(documents)), minlength=key_count)


def _fact(kind: str, text: str) -> bytes:
    return NOT_A_WORD + encode_text(kind + text)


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


def _is_unmarked(piece: str) -> bool:
    # Most pieces are a word and its stop, and need no pattern.
    return piece.rstrip(".,:;!?)").isalnum() or not _MAY_BE_MARKED.search(piece)


def _facts(tokens: Tokens) -> tuple[list[bytes], Ints, Ints]:
    """The sorted keys that are not words; then, for each use of one, its number among them and its token."""
    of_pieces = [
        () if piece.isalnum() or (size < 2 and _is_unmarked(piece)) else _facts_of_piece(piece)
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

    def __init__(self, arrays: Segment, word_count: int, language: str | None) -> None:
        self.arrays, self.word_count, self.language = arrays, word_count, language
        self.offsets, self.chunks, self.places = arrays.offsets, arrays.chunks, arrays.places
        self.words, self.first_positions, self.holders = arrays.words, arrays.first_positions, arrays.holders
        self._keys = Strings(arrays.characters, arrays.key_offsets)
        self._place = lru_cache(1 << 12)(partial(bisect_left, self._keys))

    @classmethod
    def open(cls, generation: Path) -> "Index":
        card = json.loads((generation / INDEX_CARD).read_bytes())
        arrays = mapped_segment(generation)
        if [*map(len, arrays)] != card["lengths"]:
            raise ValueError("the index is cut short")
        return cls(arrays, card["words"], card["language"])

    def number(self, word: str) -> int | None:
        """Of a folded word."""
        return self._find(encode_text(word))

    def word(self, number: int) -> str:
        return self._keys[number].decode()

    def numbers_from(self, prefix: str) -> range:
        """Of the words that start so."""
        return self._starting(encode_text(prefix))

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
        return range(first, bisect_left(self._keys, prefix + NOT_A_WORD, first))

    def _facts(self, kind: str, start: str) -> list[tuple[int, str, str]]:
        """The number, the word and the detail of each key of this kind that starts so."""
        numbers = self._starting(_fact(kind, start))
        parts = (self._keys[number][2:].decode().partition(" ") for number in numbers)
        return [(number, word, detail) for number, (word, _, detail) in zip(numbers, parts, strict=True)]


def index_file(folder: Path, name: str) -> Path:
    return folder / f"index-{name}.bin"


def mapped_segment(folder: Path) -> Segment:
    return Segment(*(mapped(index_file(folder, name), dtype) for name, dtype in ARRAY_TYPES.items()))
