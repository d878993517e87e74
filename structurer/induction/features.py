"""Chunks as sparse rows of features: words, pairs of adjacent words, and cues."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from zlib import crc32

import numpy as np

from structurer.arrays import Floats, Ints, distinct, offsets_of, owners_of, take_groups
from structurer.induction.entropy import Counts
from structurer.induction.kernels.bags import fill_bags, find_codes
from structurer.induction.landmarks import Landmarks
from structurer.text.phrases import shape_of
from structurer.text.tokens import Gap, Tokens

_FIRST_WORDS = 3
_ENDING_LETTERS = 3
_SHAPED_PIECES = 6
_FIRST_GAP_CODE = 1 << 33
_FIRST_SHAPE_CODE = 1 << 34


@dataclass(frozen=True)
class Bags:
    """A sparse chunk × feature matrix. Chunk c has the cells `rows[c]:rows[c + 1]`."""

    chunk_offsets: Ints
    """Document d has the chunks `chunk_offsets[d]:chunk_offsets[d + 1]`."""
    rows: Ints
    features: Ints
    counts: Ints
    shares: Floats
    """For each cell, one over the number of chunks of the same document that hold the feature."""
    feature_count: int
    cue_count: int = 0
    """The last features are cues."""
    gap_cues: range = range(0)
    """Those that are gaps, numbered from the first cue."""

    @property
    def chunk_count(self) -> int:
        return len(self.rows) - 1

    @cached_property
    def cues(self) -> "Bags":
        """Those features alone, numbered from 0, each with a share of 1."""
        first = self.feature_count - self.cue_count
        kept = self.features >= first
        rows, features = offsets_of(kept)[self.rows], self.features[kept] - first
        shares = np.ones(len(features), dtype=np.float32)
        return Bags(
            self.chunk_offsets, rows, features, self.counts[kept], shares, self.cue_count, gap_cues=self.gap_cues
        )

    def word_counts(self, chunks: Ints, word_count: int) -> Counts:
        """The rows of some chunks, without their pairs."""
        offsets, cells = take_groups(self.rows, chunks)
        is_word = self.features[cells] < word_count
        kept = cells[is_word]
        return Counts(offsets_of(is_word)[offsets], self.features[kept], self.counts[kept], word_count)

    def head(self, document_count: int) -> "Bags":
        """The first documents."""
        chunks = self.chunk_offsets[document_count]
        used = self.rows[chunks]
        cells = self.features[:used], self.counts[:used], self.shares[:used]
        chunk_offsets, rows = self.chunk_offsets[: document_count + 1], self.rows[: chunks + 1]
        return Bags(chunk_offsets, rows, *cells, self.feature_count, self.cue_count, self.gap_cues)


@dataclass(frozen=True)
class Vocabulary:
    """Features are numbered words first, then pairs, landmarks and cues."""

    words: list[str]
    pairs: Ints
    """Sorted codes `first × (len(words) + 1) + second`. The start of a chunk is the word `len(words)`."""
    landmarks: Landmarks | None = None
    cues: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    """Sorted codes of what a chunk holds as a whole: a word among its first, `len(words)` + a checksum of how the
    first ends, the gap before it and, in short records, the shapes of its words."""

    @classmethod
    def learn(
        cls,
        tokens: Tokens,
        min_chunks: int,
        with_order: bool,
        landmarks: Landmarks | None = None,
        with_shapes: bool = False,
    ) -> "Vocabulary":
        """The features that stand in `min_chunks` chunks or more; `with_order`, pairs and cues too."""
        chunk_of_token = owners_of(tokens.token_offsets)
        frequent = _frequent(tokens.digitless.word_ids, chunk_of_token, min_chunks)
        words_only = cls([tokens.digitless.words[word] for word in frequent], np.empty(0, dtype=np.int64), landmarks)
        if not with_order:
            return words_only
        numbers = words_only.word_numbers(tokens)
        pairs = _frequent(words_only._pair_codes(numbers, tokens.token_offsets), chunk_of_token, min_chunks)
        has_lines = any(tokens.blocks) or any("\n" in text for text in tokens.texts)
        codes = words_only._cue_codes(numbers, tokens, has_lines, with_shapes)
        cues = _frequent(codes.ravel(), np.repeat(np.arange(len(codes)), codes.shape[1]), min_chunks)
        return replace(words_only, pairs=pairs, cues=cues)

    def __len__(self) -> int:
        landmarks = len(self.landmarks.vectors) if self.landmarks else 0
        return len(self.words) + len(self.pairs) + landmarks + len(self.cues)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    @property
    def _gap_cues(self) -> range:
        return range(*self.cues.searchsorted([_FIRST_GAP_CODE, _FIRST_SHAPE_CODE]))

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
        last_cell, holders = np.full(len(self), -1, dtype=np.int64), np.zeros(len(self), dtype=np.int64)
        fill_bags(slots, slot_offsets, tokens.chunk_offsets, last_cell, holders, rows, features, counts, shares)
        used = rows[-1]
        cells = features[:used], counts[:used], shares[:used]
        return Bags(tokens.chunk_offsets, rows, *cells, len(self), len(self.cues), self._gap_cues)

    def _chunk_features(self, numbers: Ints, tokens: Tokens) -> Iterator[Ints]:
        """Each kind of feature that a chunk holds as a whole, as (chunks, slots)."""
        if self.landmarks:
            yield len(self.words) + len(self.pairs) + self.landmarks.nearest(tokens.chunk_texts())
        if len(self.cues):
            codes = self._cue_codes(
                numbers, tokens, bool(self._gap_cues), with_shapes=bool(self.cues[-1] >= _FIRST_SHAPE_CODE)
            )
            yield _features(codes, self.cues, len(self) - len(self.cues))

    def _cue_codes(self, numbers: Ints, tokens: Tokens, with_gaps: bool, with_shapes: bool) -> Ints:
        """(chunks, slots), with -1 in the empty ones."""
        codes = np.full((tokens.chunk_count, _FIRST_WORDS + 1), -1)
        starts, sizes = tokens.token_offsets[:-1], np.diff(tokens.token_offsets)
        for place in range(_FIRST_WORDS):
            codes[sizes > place, place] = numbers[starts[sizes > place] + place]
        # The ending tells an order or an infinitive from a noun, even in a rare word.
        first_words, word_of_chunk = np.unique(tokens.digitless.word_ids[starts[sizes > 0]], return_inverse=True)
        endings = _checksums(tokens.digitless.words[word][-_ENDING_LETTERS:] for word in first_words.tolist())
        codes[sizes > 0, -1] = len(self.words) + endings[word_of_chunk]
        if with_gaps:
            codes = np.column_stack([codes, _gap_codes(tokens)])
        if with_shapes:
            codes = np.column_stack([codes, _shape_codes(tokens)])
        return codes

    def _pair_codes(self, numbers: Ints, chunks: Ints) -> Ints:
        previous = np.roll(numbers, 1)
        previous[chunks[:-1][np.diff(chunks) > 0]] = len(self.words)
        return np.where((previous >= 0) & (numbers >= 0), previous * (len(self.words) + 1) + numbers, -1)


def _gap_codes(tokens: Tokens) -> Ints:
    """A space says nothing, and the chain knows already where a text starts. Code has a cue of its own."""
    codes = np.where(tokens.gaps == Gap.SPACE, -1, _FIRST_GAP_CODE + tokens.gaps.astype(np.int64))
    codes[tokens.chunk_offsets[:-1][np.diff(tokens.chunk_offsets) > 0]] = -1
    codes[tokens.is_code] = _FIRST_GAP_CODE + len(Gap)
    return codes


def _shape_codes(tokens: Tokens) -> Ints:
    """(chunks, slots): the shapes of each chunk's first pieces; then, apart, those of its two ends, and its length."""
    shapes = _checksums(map(shape_of, tokens.pieces))[tokens.piece_ids]
    starts, sizes = tokens.piece_offsets[:-1, None], np.diff(tokens.piece_offsets)[:, None]
    leading = shapes[starts + np.minimum(np.arange(_SHAPED_PIECES), sizes - 1)]
    apart = np.hstack([shapes[starts], shapes[starts + sizes - 1], (2 * np.log2(1 + sizes)).astype(np.int64)])
    codes: Ints = _FIRST_SHAPE_CODE + np.hstack([leading, apart + (np.arange(1, 4) << 32)])
    return codes


def _checksums(texts: Iterable[str]) -> Ints:
    return np.array([crc32(text.encode(errors="replace")) for text in texts], dtype=np.int64)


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
