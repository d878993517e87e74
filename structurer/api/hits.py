"""What a search shows of the documents that it found. Texts are read a page at a time, and only when asked for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from structurer.arrays import Ints
from structurer.corpus.rows import Tabular, csv_lines
from structurer.errors import StructurerError, option
from structurer.query.keywords import merged
from structurer.query.search import Matches
from structurer.text.words import word_spans

if TYPE_CHECKING:
    from structurer.query.ranking import Reason


@dataclass(frozen=True)
class Passage:
    """A chunk that matches."""

    path: str
    start: int
    """In the document's text."""
    text: str
    highlights: list[tuple[int, int]]
    """In the passage's text."""


@dataclass(frozen=True)
class Hit:
    id: str
    score: float
    passages: list[Passage] = field(init=False)
    copies: list[str] = field(init=False)
    """The ids of the other matching documents that have exactly this text."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """Fills in `passages` or `copies` when it is first read."""
            if name not in ("passages", "copies"):
                raise AttributeError(f"A Hit has no attribute '{name}'.")
            page, place = self._source
            return vars(self).setdefault(name, getattr(page, name)[place])

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def columns(self) -> dict[str, Any]:
        """The document's other columns."""
        page, place = self._source
        return page.columns[place]

    @property
    def why(self) -> "list[Reason]":
        """What a need or marked documents made of this hit."""
        page, place = self._source
        return page.why(page.numbers.item(place))

    def to_dict(self, show: Sequence[str] = ()) -> dict[str, Any]:
        """As JSON values, with the columns that `show` names."""
        page, place = self._source
        return {
            "id": self.id,
            "score": self.score,
            "passages": [*map(vars, page.passages[place])],
            "copies": page.copies[place],
            "columns": {name: self.columns.get(name) for name in show},
            "why": [*map(vars, page.why(page.numbers.item(place)))],
        }

    @property
    def _source(self) -> tuple["Page", int]:
        source: tuple[Page, int] = vars(self)["source"]
        return source


Use = tuple[int, int, int, int, int]
"""A use of a term: its start and end in the document's text, its first and last chunk, and its first word's place."""


class Page:
    """Some of the matching documents, which are read together."""

    def __init__(self, matches: Matches, places: Ints, why: "Callable[[int], list[Reason]]") -> None:
        self._matches, self._places, self._corpus = matches, places, matches.corpus
        self.numbers, self.why = matches.numbers.take(places), why

    def hits(self) -> list[Hit]:
        scores = self._matches.scores_at(self._places).round(4).tolist()
        hits = list(map(Hit, self.ids, scores))
        for place, hit in enumerate(hits):
            vars(hit)["source"] = self, place
        return hits

    @cached_property
    def ids(self) -> list[str]:
        return self._corpus.store.ids(self.numbers)

    @cached_property
    def texts(self) -> list[str]:
        return self._corpus.store.texts(self.numbers)

    @cached_property
    def columns(self) -> list[dict[str, Any]]:
        return [document.columns for document in self._corpus.store.documents(self.numbers)]

    @cached_property
    def uses(self) -> list[list[Use]]:
        """For each document, in the order of its text."""
        table, index = self._corpus.chunks, self._corpus.index
        firsts, ends = table.chunk_offsets.take(self.numbers), table.chunk_offsets.take(self.numbers + 1)
        texts = dict(zip(self.numbers.tolist(), self.texts, strict=True))
        found: dict[int, list[Use]] = {number: [] for number in texts}
        for term, all_uses in self._matches.found.items():
            uses, (before, after) = all_uses.between(firsts, ends), term.margins
            chunks, words = uses.chunks, uses.everywhere.places[uses.own_rows]
            numbers = table.document_of_chunk.take(chunks).tolist()
            own_texts = [*map(texts.__getitem__, numbers)]
            last_chunks, spans = chunks, word_spans(own_texts, table.bounds.take(chunks, 0).tolist(), words.tolist())
            last_spans = spans
            if uses.everywhere.lengths is not None:
                lasts = index.first_positions.take(chunks) + words + uses.everywhere.lengths[uses.own_rows] - 1
                last_chunks = index.chunks_at(lasts)
                last_words = lasts - index.first_positions.take(last_chunks)
                last_spans = word_spans(own_texts, table.bounds.take(last_chunks, 0).tolist(), last_words.tolist())
            rows = zip(numbers, spans, last_spans, chunks.tolist(), last_chunks.tolist(), words.tolist(), strict=True)
            for number, (start, _), (_, end), chunk, last_chunk, word in rows:
                found[number].append((start - before, end + after, chunk, last_chunk, word))
        return [*map(sorted, found.values())]

    @cached_property
    def passages(self) -> list[list[Passage]]:
        """For each document. With no keywords, the first chunk that was searched stands for it."""
        corpus, found = self._corpus, []
        paths = [*map(corpus.tree.path, corpus.tree.leaves)]
        # A memoryview gives one item several times faster than an array.
        bounds, leaves = corpus.chunks.bounds.data, corpus.leaves.data
        for text, uses in zip(self.texts, self.uses, strict=True):
            passages: dict[int, Passage] = {}
            for first, last, chunk, last_chunk, _ in uses:
                for row in range(chunk, last_chunk + 1):
                    start, end = bounds[row, 0], bounds[row, 1]
                    span = first - start if first > start else 0, (last if last < end else end) - start
                    if row not in passages:
                        passages[row] = Passage(paths[leaves[row]], start, text[start:end], [span])
                    elif span[0] > (highlights := passages[row].highlights)[-1][1]:
                        highlights.append(span)
                    else:
                        highlights[:] = merged([*highlights, span])
            found.append([*passages.values()])
        if not self._matches.found:
            for own, text, number in zip(found, self.texts, self.numbers.tolist(), strict=True):
                for row in islice(self._searched(number), 1):
                    own.append(Passage(paths[leaves[row]], bounds[row, 0], text[bounds[row, 0] : bounds[row, 1]], []))
        return found

    def _searched(self, number: int) -> Iterator[int]:
        """The chunks of a document that a search with no keywords covered."""
        offsets, allowed, leaves = self._corpus.chunks.chunk_offsets, self._matches.allowed, self._corpus.leaves
        rows = range(offsets[number], offsets[number + 1])
        return (row for row in rows if allowed is None or allowed[leaves[row]])

    def path(self, chunk: int) -> tuple[str, ...]:
        tree = self._corpus.tree
        return tree.paths[tree.leaves[self._corpus.leaves[chunk]].id]

    @cached_property
    def copies(self) -> list[list[str]]:
        """For each document, the ids of the other matching ones that have its text."""
        first_copies, numbers = self._corpus.first_copies, self._matches.numbers
        firsts, is_here = first_copies.take(self.numbers), np.zeros(len(first_copies), np.bool_)
        is_here[firsts] = True
        numbers = numbers[is_here.take(first_copies.take(numbers))]
        groups: dict[int, list[str]] = {}
        if len(numbers) > np.count_nonzero(is_here):
            for first, id_ in zip(first_copies.take(numbers).tolist(), self._corpus.store.ids(numbers), strict=True):
                groups.setdefault(first, []).append(id_)
        pairs = zip(firsts.tolist(), self.ids, strict=True)
        return [[other for other in groups.get(first, ()) if other != id_] for first, id_ in pairs]


class Table(Tabular):
    """Rows under a header, for a data frame or a CSV file. Iterating gives each row as a list."""

    def __init__(self, header: Sequence[str], rows: Callable[[], Iterator[list[Any]]]) -> None:
        self.header, self._rows = list(header), rows

    def __iter__(self) -> Iterator[list[Any]]:
        return self._rows()

    def __repr__(self) -> str:
        return f"<Table: {', '.join(self.header)}>"

    def rows(self, wide: bool = False) -> Iterator[list[Any]]:
        """The header, then the rows."""
        if wide:
            raise StructurerError(f"{option('wide')} is for tagged documents, not for the table of a search.")
        yield self.header
        yield from self

    def csv_lines(self) -> Iterator[str]:
        """As a spreadsheet opens them, with no cell that would run as a formula."""
        return csv_lines(self.rows())
