"""What a query selects, in chunks and documents: to count by tag, to draw, and to compare with another query."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from structurer.api.search import SearchResult
from structurer.arrays import Ints, distinct, run_starts, take_groups
from structurer.corpus.corpus import Corpus
from structurer.query.results import NO_DOCUMENT
from structurer.query.search import find
from structurer.query.xpath.evaluate import WholeTree
from structurer.query.xpath.nodes import TAIL, TEXT, Element, Node


@dataclass(frozen=True)
class Selection:
    documents: Ints
    """Their numbers, ascending, as are the rows of `chunks`."""
    chunks: Ints

    @classmethod
    def of_search(cls, result: SearchResult) -> "Selection":
        return cls(np.sort(result.matches.documents), distinct(np.sort(result.matches.chunks)))

    def within(self, corpus: Corpus, numbers: Ints) -> "Selection":
        """As `part_of(corpus, numbers)` numbers them."""
        rows = take_groups(corpus.chunks.chunk_offsets, numbers)[1]
        return Selection(_places(numbers, self.documents), _places(rows, self.chunks))


class SelectingTree(WholeTree):
    """Gives the chunks of every node at once, without the paths and texts that make result items slow."""

    def selection(self, expression: str) -> tuple[Selection, list[object]]:
        """With what the XPath gives besides nodes. A node stands for the chunks under it; an attribute, its element."""
        _, found = self.evaluate(expression)
        table, values, bare = self._corpus.chunks, [], set()
        covered, spans = np.zeros(len(table), np.bool_), self._spans
        for node in found:
            if not isinstance(node, Node):
                values.append(node)
                continue
            element, part = node
            # Text outside `s` is the white space between chunks.
            is_gap = part == TAIL or (part == TEXT and element.tag != "s")
            first, end = (0, 0) if is_gap else spans.get(element, (0, len(table)))
            if end == first + 1:
                covered[first] = True
            elif end > first:
                covered[first:end] = True
            else:
                bare.add(self.document_number(node))
        chunks = np.flatnonzero(covered)
        documents = np.union1d(distinct(table.document_of_chunk[chunks]), np.fromiter(bare - {NO_DOCUMENT}, np.int64))
        return Selection(documents, chunks), values

    @cached_property
    def _spans(self) -> dict[Element, tuple[int, int]]:
        """The first row and the end row of each element's chunks."""
        spans: dict[Element, tuple[int, int]] = {}

        def measure(element: Element, first: int) -> int:
            end = reduce(lambda row, child: measure(child, row), element, first + (element.tag == "s"))
            spans[element] = first, end
            return int(end)

        measure(self.root, 0)
        return spans


def documents_by_tag(result: SearchResult) -> dict[int, int]:
    """By tag id, how many of a search's documents the same search inside that tag would give."""
    corpus, keywords, documents = result.corpus, result.keywords, np.sort(result.matches.documents)
    if len(keywords.terms) == 1:
        rows = result.matches.chunks
        uses: list[Ints] = [np.arange(len(rows))]
    else:
        rows = take_groups(corpus.chunks.chunk_offsets, documents)[1]
        alone = (find(corpus, replace(keywords, terms=(term,)), None).chunks for term in keywords.terms)
        uses = [_places(rows, chunks) for chunks in alone]
    owners, leaves = corpus.chunks.document_of_chunk[rows], corpus.assignments(rows)[0]
    firsts, counts = run_starts(owners), {}
    for tag in corpus.tree.tags:
        wanted = corpus.tree.leaf_numbers(tag)
        inside = (leaves >= wanted.start) & (leaves < wanted.stop)
        held = [own[inside[own]] for own in uses]
        if len(held) > 1:
            elements = np.cumsum(firsts | ~inside)
            for other in held[1:]:
                held[0] = held[0][np.isin(elements[held[0]], elements[other], kind="table")]
        counts[tag.id] = len(distinct(owners[held[0]]))
    return counts


def _places(ascending: Ints, wanted: Ints) -> Ints:
    """Where the wanted values stand, for those that do."""
    return np.flatnonzero(np.isin(ascending, wanted, kind="table"))
