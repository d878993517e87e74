"""What a ranking sees of the hits, as arrays from the index: the tags of their matches, and the words round them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from structurer.arrays import Bools, Floats, Ints, run_starts
from structurer.corpus.corpus import Corpus
from structurer.corpus.index import BREAK
from structurer.query.need import DENIAL_AFTER, DENIAL_BEFORE, denied
from structurer.query.search import Matches, rarity

REACH = 16
_STEPS = np.arange(-REACH, REACH + 1)
_DISTANCES = np.abs(_STEPS)
_BEFORE, _AFTER = np.divmod(np.arange((REACH + 1) ** 2)[:, None], REACH + 1)
_BREAKS = np.where((_STEPS < -_BEFORE) | (_STEPS > _AFTER), BREAK, 0).astype(np.int32)
"""For each room before and after a use, BREAK past it and 0 inside. BREAK has all bits set, so `|` applies a row."""
CLOSENESS = np.maximum(_DISTANCES, 1) ** -0.5
"""The weight of each place round a match."""
_NEGLIGIBLE = 0.01
"""The uses of a term this much commoner than another, as in "the ferry", are not looked at."""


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
        return np.bincount(self.owners, self.weights * of_words[self.words], self.count).astype(np.float64)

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
    """For each use, as are the arrays below."""
    chunks: Ints
    owners: Ints
    weights: Floats
    """The rarity of its term, over that of the query's rarest."""

    @classmethod
    def of(cls, matches: Matches, numbers: Ints) -> "Hits":
        corpus, first_positions = matches.corpus, matches.corpus.index.first_positions
        firsts, ends = corpus.chunks.chunk_offsets.take(numbers), corpus.chunks.chunk_offsets.take(numbers + 1)
        terms, none = [uses for uses in matches.found.values() if len(uses.chunks)], np.zeros(0, np.int64)
        rarities = [float(rarity(corpus, min(len(term.everywhere.chunks), len(corpus)))) for term in terms]
        rarest = max(rarities, default=1)
        telling = {place: value / rarest for place, value in enumerate(rarities) if value / rarest >= _NEGLIGIBLE}
        own = [terms[place].between(firsts, ends) for place in telling]
        weights = np.array([*telling.values()]).repeat([len(uses.chunks) for uses in own])
        chunks = np.concatenate([none, *(uses.chunks for uses in own)])
        places = np.concatenate([none, *(uses.everywhere.places[uses.own_rows] for uses in own)])
        positions = first_positions.take(chunks) + places
        if len(own) > 1:
            positions, order = np.unique(positions, return_index=True)
            chunks, weights = chunks[order], weights[order]
        bounds = first_positions.take(firsts), first_positions.take(ends)
        return cls(corpus, numbers, *bounds, positions, chunks, ends.searchsorted(chunks, side="right"), weights)

    def sum(self, of_uses: Floats | None = None) -> Floats:
        return np.bincount(self.owners, of_uses, len(self.numbers)).astype(np.float64, copy=False)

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
        words = self.corpus.index.words.take(self.positions[:, None] + _STEPS, mode="clip")
        words[:, REACH] = BREAK
        return self._inside(words, self.starts.take(self.owners), self.ends.take(self.owners))

    def _inside(self, around: Ints, starts: Ints, ends: Ints) -> Ints:
        """With BREAK for the words outside a stretch of positions for each use."""
        before, after = np.minimum(self.positions - starts, REACH), np.minimum(ends - 1 - self.positions, REACH)
        inside: Ints = around | _BREAKS.take(before * (REACH + 1) + after, axis=0)
        return inside

    @cached_property
    def is_denied(self) -> Bools:
        firsts = self.corpus.index.first_positions
        in_chunk = self._inside(self.around, firsts.take(self.chunks), firsts.take(self.chunks + 1))
        return denied(self.corpus, in_chunk[:, REACH - DENIAL_BEFORE : REACH + DENIAL_AFTER + 1])

    @cached_property
    def words(self) -> Ints:
        """Of all the documents, end to end."""
        words, stretches = self.corpus.index.words, map(slice, self.starts.tolist(), self.ends.tolist())
        return np.frombuffer(b"".join(map(words.data.__getitem__, stretches)), words.dtype)

    @cached_property
    def surroundings(self) -> Vectors:
        return Vectors.of(self, self.owners[:, None], self.around, _DISTANCES)

    @cached_property
    def whole_texts(self) -> Vectors:
        return Vectors.of(self, np.repeat(np.arange(len(self.numbers)), self.ends - self.starts), self.words)
