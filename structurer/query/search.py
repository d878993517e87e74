"""Keyword search on the embedded index."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from structurer.arrays import Floats, Ints, distinct, run_starts, take_groups
from structurer.corpus.corpus import Corpus
from structurer.query.keywords import Keywords, Term
from structurer.tags.tree import Tag
from structurer.text.words import fold, words_of

_BM25_SATURATION = 1.2
_BM25_LENGTH_EFFECT = 0.75


@dataclass(frozen=True)
class Matches:
    documents: Ints
    """Their numbers, best first."""
    scores: Floats
    chunks: Ints
    """The chunk of each use of a term that counts towards a match."""


def find(corpus: Corpus, keywords: Keywords, tag: Tag | None) -> Matches:
    """The documents that hold every term or, given a tag, have one such element that holds every term."""
    document_of = corpus.chunks.document_of_chunk
    anywhere = [_occurrences(corpus, term, keywords) for term in keywords.terms]
    uses = [chunks[corpus.inside(tag, chunks)] for chunks in anywhere] if tag else anywhere
    if len(uses) > 1:
        uses = _in_shared_units(uses, [document_of[chunks] for chunks in uses])
        if tag:
            uses = _in_shared_units(uses, _elements(corpus, tag, uses))

    documents = distinct(document_of[uses[0]])
    scores = np.zeros(len(documents))
    for chunks, everywhere in zip(uses, anywhere, strict=True):
        scores += _bm25(corpus, documents, document_of[chunks], len(distinct(document_of[everywhere])))
    order = np.argsort(-scores, kind="stable")
    return Matches(documents[order], scores[order], np.concatenate(uses))


def _occurrences(corpus: Corpus, term: Term, keywords: Keywords) -> Ints:
    chunks = corpus.store.occurrences([fold(word) for word in term.words], term.prefix)
    if not keywords.exact:
        return chunks
    # The index is blind to accents, so it only names candidates.
    chunks = distinct(chunks)
    owners = corpus.chunks.document_of_chunk[chunks]
    documents = corpus.store.documents(distinct(owners))
    uses, text = [], ""
    for (start, end), is_next in zip(corpus.chunks.bounds[chunks].tolist(), run_starts(owners), strict=True):
        text = next(documents).text if is_next else text
        uses.append(sum(1 for _ in term.places(words_of(text[start:end], keywords.folding))))
    return np.repeat(chunks, np.array(uses, dtype=np.int64))


def _in_shared_units(uses: list[Ints], units: list[Ints]) -> list[Ints]:
    """Of each term's uses, those in a document or element that every term stands in."""
    shared = reduce(lambda a, b: np.intersect1d(a, b, assume_unique=True), map(distinct, units))
    return [chunks[np.isin(own, shared)] for chunks, own in zip(uses, units, strict=True)]


def _elements(corpus: Corpus, tag: Tag, uses: list[Ints]) -> list[Ints]:
    """A number for the element of each use. An element is a run of chunks under the tag, in one document."""
    document_of = corpus.chunks.document_of_chunk
    _, chunks = take_groups(corpus.chunks.chunk_offsets, distinct(document_of[uses[0]]))
    elements = np.cumsum(run_starts(document_of[chunks]) | ~corpus.inside(tag, chunks), dtype=np.int64)
    return [elements[np.searchsorted(chunks, own)] for own in uses]


def _bm25(corpus: Corpus, documents: Ints, document_of_use: Ints, holders: int) -> Floats:
    frequency = np.diff(np.append(np.flatnonzero(run_starts(document_of_use)), len(document_of_use)))
    rarity = np.log1p((len(corpus) - holders + 0.5) / (holders + 0.5))
    length = 1 + _BM25_LENGTH_EFFECT * (corpus.chunks.relative_lengths[documents] - 1)
    scores: Floats = rarity * frequency * (_BM25_SATURATION + 1) / (frequency + _BM25_SATURATION * length)
    return scores
