"""Keyword search, anywhere or inside a tag."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from structurer.api.query import open_engine
from structurer.arrays import Bools, Ints
from structurer.corpus.corpus import Corpus
from structurer.corpus.rows import column_text
from structurer.corpus.xml import attribute_names
from structurer.errors import StructurerError, did_you_mean
from structurer.query.engine import Engine, EngineName
from structurer.query.keywords import Keywords
from structurer.query.search import Matches
from structurer.reporting import SILENT, Reporter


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
    passages: list[Passage]


@dataclass(frozen=True)
class SearchResult:
    """Every matching document, best first by BM25. Texts are read only for the hits that are asked for."""

    corpus: Corpus
    keywords: Keywords
    matches: Matches

    def __len__(self) -> int:
        return len(self.matches.documents)

    def __repr__(self) -> str:
        return f"<SearchResult: {len(self):,} documents>"

    @cached_property
    def ids(self) -> list[str]:
        return self.corpus.store.ids(self.matches.documents)

    def hits(self, limit: int | None = 10, offset: int = 0) -> list[Hit]:
        page = slice(offset, None if limit is None else offset + limit)
        numbers, scores = self.matches.documents[page], self.matches.scores[page].tolist()
        document_of = self.corpus.chunks.document_of_chunk
        matching = set(self.matches.chunks[np.isin(document_of[self.matches.chunks], numbers)].tolist())
        hits = []
        for number, score, (document, chunks) in zip(numbers, scores, self.corpus.tagged(numbers), strict=True):
            passages = []
            for row, chunk in enumerate(chunks, start=self.corpus.chunks.chunk_offsets[number]):
                if row in matching:
                    text = document.text[chunk.start : chunk.end]
                    passages.append(Passage("/".join(chunk.path), chunk.start, text, self.keywords.highlights(text)))
            hits.append(Hit(document.id, round(score, 4), passages))
        return hits


def search(
    corpus: Corpus,
    query: str,
    *,
    tag: str | None = None,
    exact: bool = False,
    where: Mapping[str, str] | None = None,
    engine: str | Engine = EngineName.EMBEDDED,
    reporter: Reporter = SILENT,
) -> SearchResult:
    """The documents that hold every word of the query; with `tag`, all in one element of that name.

    Words match whole, blind to case and (unless `exact`) to accents and œ. A "quoted phrase" stays in one
    chunk, and a final `*` matches a prefix. `where` gives the values that columns must have. `engine` is a name, or
    what `open_engine` gave.
    """
    keywords = Keywords.parse(query, exact)
    within = None if tag is None else corpus.find_tag(tag)
    with open_engine(corpus, engine, reporter=reporter) as opened:
        matches = opened.find(keywords, within)
    if where:
        keep = _passes(corpus, matches.documents, where)
        documents = matches.documents[keep]
        chunks = matches.chunks[np.isin(corpus.chunks.document_of_chunk[matches.chunks], documents)]
        matches = Matches(documents, matches.scores[keep], chunks)
    return SearchResult(corpus, keywords, matches)


def _passes(corpus: Corpus, numbers: Ints, where: Mapping[str, str]) -> Bools:
    """A column goes by its own name or by its attribute's."""
    attributes = attribute_names(corpus.store.columns)
    known = {"id": "id"} | {name: column for column, name in attributes.items()} | {c: c for c in attributes}
    for name in where:
        if name not in known:
            listing = ", ".join(["id", *attributes])
            raise StructurerError(f"There is no column '{name}'.{did_you_mean(name, known)} Columns: {listing}.")
    rows = ({"id": document.id, **document.columns} for document in corpus.store.documents(numbers))
    wanted = [(known[name], column_text(value)) for name, value in where.items()]
    return np.fromiter((all(column_text(row.get(c)) == value for c, value in wanted) for row in rows), np.bool_)
