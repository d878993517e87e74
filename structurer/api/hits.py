"""What a search shows of the documents that it found. Texts are read a page at a time, and only when asked for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from structurer.arrays import Ints
from structurer.corpus.rows import Tabular, csv_lines
from structurer.errors import StructurerError, option
from structurer.query.keywords import merged
from structurer.query.search import Matches
from structurer.text.words import word_span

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
            return vars(self).setdefault(name, getattr(page, name)(place))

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
        return {
            "id": self.id,
            "score": self.score,
            "passages": [vars(passage) for passage in self.passages],
            "copies": self.copies,
            "columns": {name: self.columns.get(name) for name in show},
            "why": [vars(reason) for reason in self.why],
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
            chunks = last_chunks = uses.chunks
            words = last_words = uses.everywhere.places[uses.own_rows]
            if uses.everywhere.lengths is not None:
                lasts = index.first_positions.take(chunks) + words + uses.everywhere.lengths[uses.own_rows] - 1
                last_chunks = index.chunks_at(lasts)
                last_words = lasts - index.first_positions.take(last_chunks)
            arrays = table.document_of_chunk.take(chunks), chunks, words, last_chunks, last_words
            rows = zip(*(array.tolist() for array in (*arrays, *table.bounds.take(chunks, 0).T)), strict=True)
            for number, chunk, word, last_chunk, last_word, chunk_start, chunk_end in rows:
                start, end = word_span(texts[number], chunk_start, chunk_end, word)
                if last_chunk != chunk:
                    chunk_start, chunk_end = table.bounds[last_chunk].tolist()
                if last_chunk != chunk or last_word != word:
                    _, end = word_span(texts[number], chunk_start, chunk_end, last_word)
                found[number].append((start - before, end + after, chunk, last_chunk, word))
        return [sorted(uses) for uses in found.values()]

    def passages(self, place: int) -> list[Passage]:
        return self._passages[place]

    @cached_property
    def _passages(self) -> list[list[Passage]]:
        corpus, spans = self._corpus, self._spans_by_chunk()
        rows = np.array(sorted(spans), np.int64)
        paths = ["/".join(corpus.tree.paths[leaf.id]) for leaf in corpus.tree.leaves]
        texts = dict(zip(self.numbers.tolist(), self.texts, strict=True))
        found: dict[int, list[Passage]] = {number: [] for number in texts}
        arrays = corpus.chunks.document_of_chunk, corpus.leaves, corpus.chunks.bounds
        columns = rows.tolist(), *(array.take(rows, 0).tolist() for array in arrays)
        for row, number, leaf, (start, end) in zip(*columns, strict=True):
            own = [(max(first, start) - start, min(last, end) - start) for first, last in spans[row]]
            highlights = merged(own) if len(own) > 1 else own
            found[number].append(Passage(paths[leaf], start, texts[number][start:end], highlights))
        return [*found.values()]

    def _spans_by_chunk(self) -> dict[int, list[tuple[int, int]]]:
        """Of the uses that reach each chunk. With no keywords, the first chunk searched stands for its document."""
        spans: dict[int, list[tuple[int, int]]] = {}
        if self._matches.found:
            for start, end, chunk, last_chunk, _ in chain.from_iterable(self.uses):
                for row in range(chunk, last_chunk + 1):
                    spans.setdefault(row, []).append((start, end))
            return spans
        offsets, allowed, leaves = self._corpus.chunks.chunk_offsets, self._matches.allowed, self._corpus.leaves
        for number in self.numbers.tolist():
            for row in range(offsets[number], offsets[number + 1]):
                if allowed is None or allowed[leaves[row]]:
                    spans[row] = []
                    break
        return spans

    def path(self, chunk: int) -> tuple[str, ...]:
        tree = self._corpus.tree
        return tree.paths[tree.leaves[self._corpus.leaves[chunk]].id]

    def copies(self, place: int) -> list[str]:
        same_text = self._ids_by_text.get(self._corpus.first_copies.item(self.numbers.item(place)), [])
        return [other for other in same_text if other != self.ids[place]]

    @cached_property
    def _ids_by_text(self) -> dict[int, list[str]]:
        """By the first document that has a text of this page, the matching ones that have it."""
        first_copies, numbers = self._corpus.first_copies, self._matches.numbers
        is_here = np.zeros(len(first_copies), np.bool_)
        is_here[first_copies.take(self.numbers)] = True
        numbers = numbers[is_here.take(first_copies.take(numbers))]
        groups: dict[int, list[str]] = {}
        if len(numbers) > np.count_nonzero(is_here):
            for first, id_ in zip(first_copies.take(numbers).tolist(), self._corpus.store.ids(numbers), strict=True):
                groups.setdefault(first, []).append(id_)
        return groups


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
