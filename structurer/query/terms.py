"""Where a term stands, from the index alone."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from structurer.arrays import Bools, Ints, ranges, run_starts
from structurer.corpus.index import AFTER, BEFORE, JOINT, Index
from structurer.query.keywords import Spelling, Term, Word
from structurer.text.words import fold, fold_case

_NONE: Ints = np.zeros(0, np.int64)
_LENGTH_BITS = 16
"""Enough for the words of a chunk, or of a term."""


class Occurrences(NamedTuple):
    """Every use of a term, in the order of their chunks."""

    chunks: Ints
    places: Ints
    """Of its first word, in the chunk."""
    lengths: Ints | None = None
    """In words. None if all are one word long."""
    crossing: Ints = _NONE
    crossed: Ints = _NONE
    """In pairs: the row of a use that runs on past its chunk, and a further chunk that it reaches."""
    holders: int | None = None
    """How many documents hold the term, where the index knows it."""


class _Spans(NamedTuple):
    starts: Ints
    ends: Ints
    chunks: Ints
    """One that each span reaches."""

    def take(self, rows: Ints) -> "_Spans":
        return _Spans(*(array.take(rows) for array in self))


def occurrences(index: Index, term: Term, exact: bool) -> Occurrences:
    (typed, *others), *later = term.pieces
    word = typed[0]
    is_plain = not (later or exact) and len(typed) == 1 and word == Word(word.forms[:1])
    if not is_plain or (number := index.number(word.forms[0])) is None:
        return _located(index, _Lookup(index, exact).spans(term))
    uses = slice(index.offsets[number], index.offsets[number + 1])
    chunks, places = index.chunks[uses], index.places[uses]
    if not others:
        return Occurrences(chunks, places, holders=int(index.holders[number]))
    # A frequent word is seldom hyphenated, so its own uses are only copied.
    halved = _located(index, _Lookup(index, exact).spans(Term((tuple(others),))))
    rows = chunks.searchsorted(halved.chunks)
    lengths = np.insert(np.ones(len(chunks), np.uint8), rows, 2)
    return Occurrences(np.insert(chunks, rows, halved.chunks), np.insert(places, rows, halved.places), lengths)


def _located(index: Index, spans: _Spans) -> Occurrences:
    starts, ends, chunks = spans
    places, crossed = starts - index.first_positions.take(chunks), _NONE
    crossing = ((places < 0) | (ends > index.first_positions[1:].take(chunks))).nonzero()[0]
    if len(crossing):
        chunks = chunks.copy()
        firsts = chunks[crossing] = index.chunks_at(starts[crossing])
        places[crossing] = starts[crossing] - index.first_positions.take(firsts)
        counts = index.chunks_at(ends[crossing] - 1) - firsts
        crossing, crossed = np.repeat(crossing, counts), ranges(firsts + 1, counts)
    return Occurrences(chunks, places, ends - starts, crossing, crossed)


class _Lookup:
    """Starts from the rarest word of a term, and reads its neighbours from the index's list of positions."""

    def __init__(self, index: Index, exact: bool) -> None:
        self._index, self._exact = index, exact
        self._numbers: dict[Word, range | list[int]] = {}

    def spans(self, term: Term) -> _Spans:
        """Sorted. Of the uses that start together, the shortest."""
        pieces = term.pieces
        sizes = [sum(min(map(self._size, spelling)) for spelling in piece) for piece in pieces]
        rarest = sizes.index(min(sizes))
        spans = _together(map(self._spans_of, pieces[rarest]))
        for piece in pieces[rarest + 1 :]:
            spans = _together([self._extended(spans, spelling, is_after=True) for spelling in piece])
        for piece in reversed(pieces[:rarest]):
            spans = _together([self._extended(spans, spelling, is_after=False) for spelling in piece])
        if all(len(piece) == 1 for piece in pieces):
            return spans
        order = (spans.starts << _LENGTH_BITS | spans.ends - spans.starts).argsort(kind="stable")
        return spans.take(order[run_starts(spans.starts[order])])

    def _spans_of(self, spelling: Spelling) -> _Spans:
        rarest = min(spelling, key=self._size)
        chunks, places = self._uses(self._numbers_of(rarest))
        starts = self._index.first_positions.take(chunks) + places
        starts -= spelling.index(rarest)
        spans = _Spans(starts, starts + len(spelling), chunks)
        rows = self._standing(spelling, starts, known=spelling.index(rarest))
        return spans if len(rows) == len(starts) else spans.take(rows)

    def _extended(self, spans: _Spans, spelling: Spelling, is_after: bool) -> _Spans:
        rows = self._standing(spelling, spans.ends if is_after else spans.starts - len(spelling))
        starts, ends, chunks = spans.take(rows)
        return (
            _Spans(starts, ends + len(spelling), chunks) if is_after else _Spans(starts - len(spelling), ends, chunks)
        )

    def _standing(self, spelling: Spelling, starts: Ints, known: int | None = None) -> Ints:
        """The places in `starts` of those where the spelling stands. The word at `known` is taken to be there."""
        rows = np.arange(len(starts))
        for place, word in enumerate(spelling):
            if place != known and len(rows):
                # The last position is empty, and position -1 wraps round to it.
                numbers = self._index.words.take(
                    (starts if len(rows) == len(starts) else starts[rows]) + place, mode="wrap"
                )
                rows = rows.take(_is_among(numbers, self._numbers_of(word)).nonzero()[0])
        for place, word in enumerate(spelling):
            for kind, mark in ((BEFORE, word.before), (AFTER, word.after), (JOINT, word.joint)):
                if mark and len(rows):
                    key = self._index.mark(kind, mark)
                    rows = rows[self._has([] if key is None else [key], starts[rows] + place)]
            if self._exact and len(rows):
                rows = rows[self._is_spelled(word, starts[rows] + place)]
        return rows

    def _is_spelled(self, word: Word, positions: Ints) -> Bools:
        """Only spellings that differ from the folded word have keys."""
        (form,) = word.forms
        right: list[int] = []
        wrong: list[int] = []
        for key, spelling in self._index.spellings(fold(form), word.prefix):
            is_right = fold_case(spelling).startswith(form) if word.prefix else fold_case(spelling) == form
            (right if is_right else wrong).append(key)
        return ~self._has(wrong, positions) if form == fold(form) else self._has(right, positions)

    def _has(self, keys: list[int], positions: Ints) -> Bools:
        """Whether the word at each position is a use of one of these keys."""
        index = self._index
        chunks, has = index.chunks_at(positions).astype(np.int32), np.zeros(len(positions), np.bool_)
        places = positions - index.first_positions.take(chunks)
        for key in keys:
            own = index.chunks_of(key)
            firsts = own.searchsorted(chunks)
            counts = own.searchsorted(chunks, side="right") - firsts
            rows = np.repeat(np.arange(len(positions)), counts)
            has[rows[index.places.take(index.offsets[key] + ranges(firsts, counts)) == places[rows]]] = True
        return has

    def _numbers_of(self, word: Word) -> range | list[int]:
        if word not in self._numbers:
            forms = [*map(fold, word.forms)] if self._exact else word.forms
            if word.prefix:
                self._numbers[word] = self._index.numbers_from(forms[0])
            else:
                self._numbers[word] = [number for form in forms if (number := self._index.number(form)) is not None]
        return self._numbers[word]

    def _size(self, word: Word) -> int:
        offsets = self._index.offsets
        return sum(int(offsets[end] - offsets[first]) for first, end in _stretches(self._numbers_of(word)))

    def _uses(self, numbers: range | list[int]) -> tuple[Ints, Ints]:
        """The chunks and places of these words, in the order of the corpus."""
        index = self._index
        rows = [slice(index.offsets[first], index.offsets[end]) for first, end in _stretches(numbers)]
        if len(numbers) == 1:
            return index.chunks[rows[0]], index.places[rows[0]]
        packed = [index.chunks[own].astype(np.int64) << _LENGTH_BITS | index.places[own] for own in rows]
        uses = np.sort(np.concatenate([_NONE, *packed]))
        return (uses >> _LENGTH_BITS).astype(np.int32), uses.astype(np.uint16)


def _stretches(numbers: range | list[int]) -> list[tuple[int, int]]:
    return [(numbers.start, numbers.stop)] if isinstance(numbers, range) else [(n, n + 1) for n in numbers]


def _is_among(numbers: Ints, wanted: range | list[int]) -> Bools:
    if len(wanted) == 1:
        is_it: Bools = numbers == wanted[0]
        return is_it
    return (
        (numbers >= wanted.start) & (numbers < wanted.stop) if isinstance(wanted, range) else np.isin(numbers, wanted)
    )


def _together(parts: Iterable[_Spans]) -> _Spans:
    first, *others = parts
    return _Spans(*map(np.concatenate, zip(first, *others, strict=True))) if others else first
