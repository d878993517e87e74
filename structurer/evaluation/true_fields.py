"""Scoring any labelling of a corpus's chunks against the fields that came with its texts.

All is counted over words, so scores do not depend on the chunking. A word takes the label of the span that holds
its first character, and words with no label are left out.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from structurer.arrays import Bools, Floats, Ints, count_pairs, owners_of, positions_of, run_starts
from structurer.corpus.corpus import Corpus
from structurer.errors import StructurerError
from structurer.evaluation.measures import accuracy, majority, nmi, ratio
from structurer.text.document import Document
from structurer.text.tokens import tokenise_chunks
from structurer.text.words import WORD

TOPIC_LETTERS = 4
TOPIC_DOCUMENTS = 10
_BATCH = 5000


class NoTrueFields(StructurerError):
    pass


@dataclass(frozen=True)
class Scores:
    nmi: float
    accuracy: float
    precision: float
    """Of "the word inside a tag that stands for the field", averaged over the topics; so is `recall`."""
    recall: float


@dataclass(frozen=True)
class FieldTopics:
    """Every ambiguous (word, field) pair. A *holding* is a word and a document that has it."""

    words: Ints
    """For each topic, as are `fields`."""
    fields: Ints
    holdings: Ints
    """Word w has the holdings `holdings[w]:holdings[w + 1]`."""
    documents: Ints
    """For each holding."""
    relevant: Bools
    """(holdings, fields): whether the word stands in that field."""
    holding_of_use: Ints
    chunk_of_use: Ints

    def __len__(self) -> int:
        return len(self.words)

    @property
    def keyword_precision(self) -> float:
        """The mean precision of keyword-only search, whose recall is 1 by construction."""
        return _mean(self._per_topic(self.relevant) / np.diff(self.holdings)[self.words])

    def precision_recall(self, field_of_chunk: Ints) -> tuple[float, float]:
        returned = _marks(self.holding_of_use, field_of_chunk[self.chunk_of_use], self.relevant.shape)
        right = self._per_topic(returned & self.relevant)
        return _mean(ratio(right, self._per_topic(returned))), _mean(right / self._per_topic(self.relevant))

    def _per_topic(self, marks: Bools) -> Ints:
        return _per_word(marks, self.holdings)[self.words, self.fields]


@dataclass(frozen=True)
class TrueFields:
    corpus: Corpus
    names: list[str]
    """The fields, in order of first appearance."""
    counts: Floats
    """(chunks, fields): how many words of each chunk carry each field."""
    vocabulary: list[str]
    """The folded words that could make a topic."""
    uses: Ints
    """(3, uses): the word, chunk and field (or -1) of each use of those words."""

    @classmethod
    def of(cls, corpus: Corpus) -> "TrueFields":
        if not corpus.store.has_true_fields:
            raise NoTrueFields(f"{corpus.folder.path} has no true fields (`spans`, or several text columns).")
        names: dict[str, int] = {}
        vocabulary: dict[str, int] = {}
        pieces, uses = [], []
        for start in range(0, len(corpus), _BATCH):
            numbers = np.arange(start, min(start + _BATCH, len(corpus)))
            documents = list(corpus.store.documents(numbers))
            cut = [[*_pieces(corpus, number, document, names)] for number, document in enumerate(documents, start)]
            tokens = tokenise_chunks([d.text for d in documents], [[piece[:2] for piece in own] for own in cut])
            labels = np.array([piece[2:] for own in cut for piece in own], dtype=np.int32).reshape(-1, 2).T
            pieces.append(np.vstack([labels, np.diff(tokens.token_offsets)]))
            numbering = [
                vocabulary.setdefault(word, len(vocabulary)) if len(word) >= TOPIC_LETTERS and word.isalpha() else -1
                for word in tokens.words
            ]
            words = np.array(numbering, dtype=np.int32)[tokens.word_ids]
            uses.append(np.vstack([words[words >= 0], labels[:, owners_of(tokens.token_offsets)[words >= 0]]]))
        chunks, fields, sizes = np.hstack(pieces)
        counts = count_pairs(chunks, fields + 1, (len(corpus.chunks), len(names) + 1), sizes)[:, 1:]
        return cls(corpus, list(names), counts, list(vocabulary), np.hstack(uses))

    def confusion(self, labels: Ints, label_count: int = 0) -> Floats:
        """(labels, fields): words, given a label from 0 for each chunk."""
        return np.stack([np.bincount(labels, column, label_count) for column in self.counts.T], axis=1)

    @cached_property
    def tags_of_field(self) -> dict[str, tuple[str, ...]]:
        """The names of the leaves that stand for each field."""
        leaves = self.corpus.tree.leaves
        fields = majority(self.confusion(self.corpus.leaves, len(leaves)))
        return {
            name: tuple(leaves[leaf].name for leaf in np.flatnonzero(fields == field))
            for field, name in enumerate(self.names)
        }

    def score(self, labels: Ints) -> Scores:
        """Each label stands for the field that most of its words have."""
        confusion = self.confusion(labels)
        return Scores(nmi(confusion), accuracy(confusion), *self.topics.precision_recall(majority(confusion)[labels]))

    @cached_property
    def topics(self) -> FieldTopics:
        """A word makes a topic with a field if it stands there in 10 documents or more, and anywhere in at least
        twice as many, but in at most a quarter of all documents."""
        words, chunks, fields = self.uses
        keys = words.astype(np.int64) * len(self.corpus) + self.corpus.chunks.document_of_chunk[chunks]
        order = np.argsort(keys)
        keys, chunks, fields = keys[order], chunks[order], fields[order]
        is_first = run_starts(keys)
        holding_of_use = np.cumsum(is_first) - 1
        holders, documents = np.divmod(keys[is_first], len(self.corpus))
        holdings = np.searchsorted(holders, np.arange(len(self.vocabulary) + 1))
        relevant = _marks(holding_of_use, fields, (len(holders), len(self.names)))
        inside, anywhere = _per_word(relevant, holdings), np.diff(holdings)[:, None]
        is_topic = (inside >= TOPIC_DOCUMENTS) & (anywhere >= 2 * inside) & (4 * anywhere <= len(self.corpus))
        topic_words, topic_fields = np.nonzero(is_topic)
        needed = np.isin(holders, topic_words)[holding_of_use]
        return FieldTopics(
            topic_words, topic_fields, holdings, documents, relevant, holding_of_use[needed], chunks[needed]
        )


def position_labels(corpus: Corpus, parts: int) -> Ints:
    """The baseline that reads no word: each text cut into equal parts."""
    return (positions_of(corpus.chunks.chunk_offsets, corpus.chunks.word_counts) * parts).astype(np.int64)


def _pieces(corpus: Corpus, number: int, document: Document, names: dict[str, int]) -> Iterator[tuple[int, ...]]:
    """The document's chunks, cut again wherever the field changes: start, end, chunk, and field or -1."""
    spans = sorted(document.true_fields)
    edges = sorted({edge for span in spans for edge in span[:2]})
    # Stretch i ends at edge i. Where spans overlap, the one that starts last counts.
    field_of_stretch = [-1] * (len(edges) + 1)
    for start, end, label in spans:
        for stretch in range(bisect_right(edges, start), bisect_right(edges, end)):
            field_of_stretch[stretch] = names.setdefault(label, len(names))
    first, last = corpus.chunks.chunk_offsets[number : number + 2].tolist()
    for chunk, (start, end) in enumerate(corpus.chunks.bounds[first:last].tolist(), first):
        stretch, last_stretch = bisect_right(edges, start), bisect_right(edges, end - 1)
        cuts = [_past_word(document.text, edge, start, end) for edge in edges[stretch:last_stretch]]
        for own, piece in enumerate(pairwise([start, *cuts, end]), stretch):
            yield *piece, chunk, field_of_stretch[own]


def _past_word(text: str, place: int, start: int, end: int) -> int:
    """The end of the word that `place` would cut in two, or else `place`."""
    if text[place].isspace() or text[place - 1].isspace():
        return place
    return next((word.end() for word in WORD.finditer(text, start, end) if word.start() < place < word.end()), place)


def _marks(rows: Ints, columns: Ints, shape: tuple[int, ...]) -> Bools:
    """Column -1 is dropped."""
    marks = np.zeros((shape[0], shape[1] + 1), dtype=np.bool_)
    marks[rows, columns] = True
    return marks[:, :-1]


def _per_word(marks: Bools, holdings: Ints) -> Ints:
    counts: Ints = np.add.reduceat(marks, holdings[:-1], dtype=np.int64)
    return counts


def _mean(values: Floats) -> float:
    return float(values.mean()) if len(values) else float("nan")
