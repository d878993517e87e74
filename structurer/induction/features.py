"""Chunks as sparse rows of features: words, pairs of adjacent words, and openings."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from zlib import crc32

import numpy as np

from structurer.arrays import Floats, Ints, distinct, offsets_of, owners_of, take_groups
from structurer.induction.entropy import Counts
from structurer.induction.kernels.bags import fill_bags, find_codes
from structurer.induction.landmarks import Landmarks
from structurer.text.tokens import Tokens

_OPENING_WORDS = 3
_ENDING_LETTERS = 3


@dataclass(frozen=True)
class Bags:
    """A sparse chunk × feature matrix. Chunk c has the entries `rows[c]:rows[c + 1]`."""

    chunk_offsets: Ints
    """Document d has the chunks `chunk_offsets[d]:chunk_offsets[d + 1]`."""
    rows: Ints
    features: Ints
    counts: Ints
    shares: Floats
    """For each entry, one over the number of chunks of the same document that hold the feature."""
    feature_count: int
    opening_count: int = 0
    """The last features are openings."""

    @property
    def chunk_count(self) -> int:
        return len(self.rows) - 1

    @cached_property
    def openings(self) -> "Bags":
        """Those features alone, numbered from 0, each with a share of 1."""
        first = self.feature_count - self.opening_count
        kept = self.features >= first
        rows, features = offsets_of(kept)[self.rows], self.features[kept] - first
        shares = np.ones(len(features), dtype=np.float32)
        return Bags(self.chunk_offsets, rows, features, self.counts[kept], shares, self.opening_count)

    def word_counts(self, chunks: Ints, word_count: int) -> Counts:
        """The rows of some chunks, without their pairs."""
        offsets, entries = take_groups(self.rows, chunks)
        is_word = self.features[entries] < word_count
        kept = entries[is_word]
        return Counts(offsets_of(is_word)[offsets], self.features[kept], self.counts[kept], word_count)

    def head(self, document_count: int) -> "Bags":
        """The first documents."""
        chunks = self.chunk_offsets[document_count]
        used = self.rows[chunks]
        entries = self.features[:used], self.counts[:used], self.shares[:used]
        chunk_offsets, rows = self.chunk_offsets[: document_count + 1], self.rows[: chunks + 1]
        return Bags(chunk_offsets, rows, *entries, self.feature_count, self.opening_count)


@dataclass(frozen=True)
class Vocabulary:
    """Features are numbered words first, then pairs, landmarks and openings."""

    words: list[str]
    pairs: Ints
    """Sorted codes `first × (len(words) + 1) + second`. The start of a chunk is the word `len(words)`."""
    landmarks: Landmarks | None = None
    openings: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    """Sorted codes: a word that stands among a chunk's first, or `len(words)` + a checksum of how the first ends."""

    @classmethod
    def learn(
        cls, tokens: Tokens, min_chunks: int, with_order: bool, landmarks: Landmarks | None = None
    ) -> "Vocabulary":
        """The features that stand in `min_chunks` chunks or more; `with_order`, pairs and openings too."""
        chunk_of_token = owners_of(tokens.token_offsets)
        frequent = _frequent(tokens.digitless.word_ids, chunk_of_token, min_chunks)
        words_only = cls([tokens.digitless.words[word] for word in frequent], np.empty(0, dtype=np.int64), landmarks)
        if not with_order:
            return words_only
        numbers = words_only.word_numbers(tokens)
        pairs = _frequent(words_only._pair_codes(numbers, tokens.token_offsets), chunk_of_token, min_chunks)
        codes = words_only._opening_codes(numbers, tokens)
        openings = _frequent(codes.ravel(), np.repeat(np.arange(len(codes)), codes.shape[1]), min_chunks)
        return replace(words_only, pairs=pairs, openings=openings)

    def __len__(self) -> int:
        landmarks = len(self.landmarks.vectors) if self.landmarks else 0
        return len(self.words) + len(self.pairs) + landmarks + len(self.openings)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    def word_numbers(self, tokens: Tokens) -> Ints:
        """For each token its feature, or -1."""
        numbers = [self._numbers.get(word, -1) for word in tokens.digitless.words]
        return np.array(numbers, dtype=np.int64)[tokens.digitless.word_ids]

    def bags(self, tokens: Tokens) -> Bags:
        token_features = np.full((len(tokens.spelling_ids), 2), -1, dtype=np.int32)
        token_features[:, 0] = numbers = self.word_numbers(tokens)
        if len(self.pairs):
            token_features[:, 1] = _features(
                self._pair_codes(numbers, tokens.token_offsets), self.pairs, len(self.words)
            )

        slots, slot_offsets = token_features.ravel(), tokens.token_offsets * 2
        for held in self._chunk_features(numbers, tokens):
            slots = np.insert(slots, np.repeat(slot_offsets[1:], held.shape[1]), held.ravel())
            slot_offsets = slot_offsets + held.shape[1] * np.arange(len(slot_offsets))

        capacity = np.count_nonzero(slots >= 0)
        rows = np.zeros(tokens.chunk_count + 1, dtype=np.int64)
        features, counts = np.empty(capacity, dtype=np.uint32), np.empty(capacity, dtype=np.int32)
        shares = np.empty(capacity, dtype=np.float32)
        last_entry, holders = np.full(len(self), -1, dtype=np.int64), np.zeros(len(self), dtype=np.int64)
        fill_bags(slots, slot_offsets, tokens.chunk_offsets, last_entry, holders, rows, features, counts, shares)
        used = rows[-1]
        entries = features[:used], counts[:used], shares[:used]
        return Bags(tokens.chunk_offsets, rows, *entries, len(self), len(self.openings))

    def _chunk_features(self, numbers: Ints, tokens: Tokens) -> Iterator[Ints]:
        """Each kind of feature that a chunk holds as a whole, as (chunks, slots)."""
        if self.landmarks:
            yield len(self.words) + len(self.pairs) + self.landmarks.nearest(tokens.chunk_texts())
        if len(self.openings):
            yield _features(self._opening_codes(numbers, tokens), self.openings, len(self) - len(self.openings))

    def _opening_codes(self, numbers: Ints, tokens: Tokens) -> Ints:
        """(chunks, slots). The ending tells an order or an infinitive from a noun, even in a rare word."""
        codes = np.full((tokens.chunk_count, _OPENING_WORDS + 1), -1)
        starts, sizes = tokens.token_offsets[:-1], np.diff(tokens.token_offsets)
        for place in range(_OPENING_WORDS):
            codes[sizes > place, place] = numbers[starts[sizes > place] + place]
        first_words, word_of_chunk = np.unique(tokens.digitless.word_ids[starts[sizes > 0]], return_inverse=True)
        endings = [crc32(tokens.digitless.words[word][-_ENDING_LETTERS:].encode()) for word in first_words.tolist()]
        codes[sizes > 0, -1] = len(self.words) + np.array(endings, dtype=np.int64)[word_of_chunk]
        return codes

    def _pair_codes(self, numbers: Ints, chunks: Ints) -> Ints:
        previous = np.roll(numbers, 1)
        previous[chunks[:-1][np.diff(chunks) > 0]] = len(self.words)
        return np.where((previous >= 0) & (numbers >= 0), previous * (len(self.words) + 1) + numbers, -1)


def _features(codes: Ints, known: Ints, first: int) -> Ints:
    """The feature of each code, or -1, where the `known` codes are the features from `first` on."""
    slots, places = np.full(4 << len(known).bit_length(), -1, dtype=np.int32), np.empty(codes.shape, dtype=np.int32)
    find_codes(codes.ravel(), known, slots, places.ravel())
    return np.where(places >= 0, first + places, -1)


def _frequent(codes: Ints, chunk_of_code: Ints, min_chunks: int) -> Ints:
    chunk_count = chunk_of_code.max(initial=0) + 1
    uses = np.sort((codes * chunk_count + chunk_of_code)[codes >= 0])
    values, holders = np.unique(distinct(uses) // chunk_count, return_counts=True)
    frequent: Ints = values[holders >= min_chunks]
    return frequent
