"""What a ranking sees of the hits, as arrays from the index: the tags of their matches, and the words round them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from structurer.arrays import Bools, Floats, Ints, ranges, run_starts
from structurer.corpus.corpus import Corpus
from structurer.corpus.index import BREAK
from structurer.query.need import DENIAL_AFTER, DENIAL_BEFORE, denied
from structurer.query.search import rarity

REACH = 16
_DISTANCES = np.abs(np.arange(-REACH, REACH + 1))
CLOSENESS = np.maximum(_DISTANCES, 1) ** -0.5
"""The weight of each place round a match."""


@dataclass(frozen=True)
class Vectors:
    """A sparse unit vector of words for each document. The words are numbered anew, from 0."""

    owners: Ints
    words: Ints
    weights: Floats
    count: int

    @classmethod
    def of(cls, hits: "Hits", owners: Ints, words: Ints, distances: Ints | int = 1) -> "Vectors":
        """From uses of words, each weighted by its word's rarity and its distance from a keyword."""
        keys = ((words.astype(np.int64) << 16 | owners) << 8 | distances)[words != BREAK]
        keys.sort()
        starts = np.flatnonzero(run_starts(keys >> 8))
        weights = np.add.reduceat(CLOSENESS[REACH:].take(keys & 0xFF), starts)
        owners, words = keys[starts] >> 8 & 0xFFFF, keys[starts] >> 24
        is_new = run_starts(words)
        renumbered = np.cumsum(is_new) - 1
        weights *= rarity(hits.corpus, hits.corpus.index.holders[words[is_new]])[renumbered]
        weights /= np.sqrt(np.bincount(owners, weights * weights))[owners]
        return cls(owners, renumbered, weights, len(hits.numbers))

    def alike(self, values: Floats) -> Floats:
        """For each document, the sum of all documents' values, each times the cosine of the two."""
        of_words = np.bincount(self.words, self.weights * values[self.owners])
        return np.bincount(self.owners, self.weights * of_words[self.words], self.count)

    def cosines(self, rows: Ints) -> Floats:
        """(rows, rows)"""
        places = np.full(self.count, -1)
        places[rows] = np.arange(len(rows))
        chosen = np.flatnonzero(places[self.owners] >= 0)
        columns = np.cumsum(run_starts(self.words[chosen])) - 1
        dense = np.zeros((len(rows), columns.max(initial=0) + 1), np.float32)
        dense[places[self.owners[chosen]], columns] = self.weights[chosen]
        return dense @ dense.T


@dataclass(frozen=True)
class Hits:
    """The documents that are examined, and the uses of the keywords in them. A *row* is a place in `numbers`."""

    corpus: Corpus
    numbers: Ints
    """Ascending."""
    starts: Ints
    ends: Ints
    """The positions of each document's words."""
    positions: Ints
    """For each use, as are `chunks` and `owners`."""
    chunks: Ints
    owners: Ints

    @classmethod
    def of(cls, corpus: Corpus, numbers: Ints, uses: Ints, chunks: Ints) -> "Hits":
        starts, ends = corpus.index.first_positions[corpus.chunks.chunk_offsets[np.stack([numbers, numbers + 1])]]
        first = uses.searchsorted(starts)
        counts = uses.searchsorted(ends) - first
        own = ranges(first, counts)
        return cls(corpus, numbers, starts, ends, uses[own], chunks[own], np.repeat(np.arange(len(numbers)), counts))

    def sum(self, of_uses: Floats | None = None) -> Floats:
        return np.bincount(self.owners, of_uses, len(self.numbers))

    def uses_in(self, row: int) -> slice:
        return slice(*self.owners.searchsorted([row, row + 1]))

    def count_of_uses(self, row: int) -> str:
        uses = self.uses_in(row)
        return f"{uses.stop - uses.start} match{'' if uses.stop - uses.start == 1 else 'es'}"

    @cached_property
    def leaves(self) -> Floats:
        """(uses, leaves)"""
        return self.corpus.leaf_probabilities(self.chunks)

    @cached_property
    def around(self) -> Ints:
        """(uses, 2 * REACH + 1): the words round each use, in its document. The use's own is left out."""
        places = self.positions[:, None] + np.arange(-REACH, REACH + 1)
        words = self.corpus.index.words.take(places, mode="clip")
        words[(places < self.starts[self.owners, None]) | (places >= self.ends[self.owners, None])] = BREAK
        words[:, REACH] = BREAK
        return words

    @cached_property
    def is_denied(self) -> Bools:
        steps, firsts = np.arange(-DENIAL_BEFORE, DENIAL_AFTER + 1), self.corpus.index.first_positions
        places = self.positions[:, None] + steps
        in_chunk = (places >= firsts[self.chunks, None]) & (places < firsts[self.chunks + 1, None])
        return denied(self.corpus, np.where(in_chunk, self.around[:, REACH + steps], BREAK))

    @cached_property
    def words(self) -> Ints:
        """Of all the documents, end to end."""
        words = self.corpus.index.words
        stretches = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return np.concatenate([words[start:end] for start, end in stretches])

    @cached_property
    def surroundings(self) -> Vectors:
        return Vectors.of(self, self.owners[:, None], self.around, _DISTANCES)

    @cached_property
    def whole_texts(self) -> Vectors:
        return Vectors.of(self, np.repeat(np.arange(len(self.numbers)), self.ends - self.starts), self.words)
