"""Embedded XPath: over the whole corpus in memory, or over one document at a time."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from lxml import etree

from structurer.corpus.corpus import Corpus
from structurer.corpus.xml import XmlWriter
from structurer.errors import StructurerError
from structurer.query.results import NO_DOCUMENT, Item, QueryResult
from structurer.query.xpath import xpath1
from structurer.query.xpath.expression import check_names, check_text, is_xpath_1
from structurer.query.xpath.nodes import TAIL, TEXT, DocumentNodes, Element, Node, outer_item, parser

_LINES_FED = 200
# libxml2 holds at most ten million nodes in a set, and a chunk brings about four.
MAX_CHUNKS = 2_000_000
_BYTES_PER_CHUNK = 1400
_BYTES_PER_ATTRIBUTE = 300
_WRAPPED_FACTOR = 2.2


class WholeTree:
    """Parsed for the first query, and kept. The context item is the `corpus` element."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._kept: dict[Element, Any] = {}

    def evaluate(self, expression: str) -> tuple[str, list[Any]]:
        """The dialect that ran, and the bare nodes and values."""
        dialect, run = _compiled(self._corpus, expression, self._kept)
        check_tree_fits(self._corpus, wrapped=dialect != xpath1.DIALECT)
        return dialect, run(self.root)

    def select(self, expression: str) -> QueryResult:
        dialect, found = self.evaluate(expression)
        numbers = np.fromiter(map(self.document_number, found), np.int64, len(found))
        nodes_of = lru_cache(1)(lambda number: DocumentNodes(self._corpus, number, self._documents[number]))

        def item(place: int) -> Item:
            node, number = found[place], int(numbers[place])
            if number != NO_DOCUMENT:
                return nodes_of(number).item(node)
            if isinstance(node, Node) and node.part == TAIL:
                return outer_item(self._corpus, "text", self._numbers[node.element] + 1)
            return _outer_or_value(self._corpus, node)

        return QueryResult(self._corpus, dialect, numbers, item)

    @cached_property
    def root(self) -> Element:
        lines, reader = XmlWriter(self._corpus.store.columns).corpus(self._corpus.tagged()), parser()
        while block := "".join(islice(lines, _LINES_FED)):
            reader.feed(block.encode())
        return reader.close()

    @cached_property
    def _documents(self) -> list[Element]:
        return list(self.root)

    @cached_property
    def _numbers(self) -> dict[Element, int]:
        return {element: number for number, element in enumerate(self._documents)}

    def document_number(self, node: Any) -> int:
        if not isinstance(node, Node):
            return NO_DOCUMENT
        element = node.element.getparent() if node.part == TAIL else node.element
        while element is not None and element not in self._numbers:
            element = element.getparent()
        return self._numbers.get(element, NO_DOCUMENT)


class PerDocument:
    """Runs an XPath on each document, alone in a `corpus` and as the context item. Iterating streams the items."""

    def __init__(self, corpus: Corpus, expression: str) -> None:
        self._corpus = corpus
        self.dialect, self._run = _compiled(corpus, expression, None)

    def __iter__(self) -> Iterator[Item]:
        writer, reader = XmlWriter(self._corpus.store.columns), parser()
        for number, tagged in enumerate(self._corpus.tagged()):
            root = etree.fromstring(f'<corpus xml:space="preserve">{writer.document(tagged)}</corpus>', reader)
            id_, document = tagged.document.id, root[0]
            nodes = DocumentNodes(self._corpus, number, document, id_)
            for found in self._run(document):
                if not isinstance(found, Node):
                    yield Item("value", _json_value(found), id_)
                elif found.element is not None and found.element is not root:
                    yield nodes.item(found)


def _compiled(
    corpus: Corpus, expression: str, kept: dict[Element, Any] | None
) -> tuple[str, Callable[[Element], list[Any]]]:
    """`kept` holds elementpath's view of a tree from one query to the next."""
    check_text(expression)
    if is_xpath_1(expression):
        dialect, run = xpath1.DIALECT, xpath1.compiled(expression)
    else:
        from structurer.query.xpath import xpath3

        dialect, run = xpath3.DIALECT, xpath3.compiled(expression, kept)
    check_names(corpus, expression)
    return dialect, run


def _outer_or_value(corpus: Corpus, found: Any) -> Item:
    if not isinstance(found, Node):
        return Item("value", _json_value(found))
    kinds = {"": "element", TEXT: "text"}
    return outer_item(corpus, "document" if found.element is None else kinds.get(found.part, "attribute"))


def _json_value(value: Any) -> Any:
    """XPath 1.0 counts in floats, and JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _json_value(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [*map(_json_value, value)]
    if not isinstance(value, float):
        return value
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "INF" if value > 0 else "-INF"
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def check_tree_fits(corpus: Corpus, wrapped: bool) -> None:
    """elementpath wraps each node in an object of its own. A tree may take half of the memory."""
    chunks = corpus.chunks
    characters = int(chunks.bounds[:, 1].sum(dtype=np.int64) - chunks.bounds[:, 0].sum(dtype=np.int64))
    attributes = len(corpus) * (2 + len(corpus.store.columns))
    needed = characters + len(chunks) * _BYTES_PER_CHUNK + attributes * _BYTES_PER_ATTRIBUTE
    needed = int(needed * (_WRAPPED_FACTOR if wrapped else 1))
    if len(chunks) > MAX_CHUNKS or needed > memory_limit() / 2:
        raise StructurerError(
            f"This corpus is too large to hold as one tree ({len(chunks):,} chunks, about {needed / 1e9:.1f} GB). "
            "Use --per-document, which streams, or --engine basex."
        )


def memory_limit() -> float:
    """The least of the machine's, the container's and the process's."""
    limits = [float("inf")]
    if os.name == "posix":
        import resource

        limits += [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), resource.getrlimit(resource.RLIMIT_AS)[0]]
    for file in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", file).read_text()))
    return min(limit for limit in limits if limit > 0)
