"""Nodes of the corpus's XML as result items."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from lxml import etree

from structurer.corpus.corpus import Corpus
from structurer.corpus.xml import XmlWriter
from structurer.query.results import Item

Element = Any
TEXT, TAIL = "#text", "#tail"


class Node(NamedTuple):
    """lxml has objects for elements only."""

    element: Element
    part: str = ""
    """An attribute's name, TEXT for the element's first text, TAIL for the text after it, or nothing."""


def parser() -> Any:
    return etree.XMLParser(huge_tree=True, collect_ids=False)


def string_value(element: Element) -> str:
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def outer_item(corpus: Corpus, kind: str, lines_before: int = 0) -> Item:
    """A node outside every `doc`."""
    if kind == "text":
        return Item(kind, "\n", path=f"/corpus/text()[{lines_before + 1}]")
    paths = {"document": "/", "element": "/corpus", "attribute": "/corpus/@xml:space"}
    return Item(kind, "preserve" if kind == "attribute" else "", path=paths[kind], chunks=range(len(corpus.chunks)))


class DocumentNodes:
    """One `doc` element, and where each of its nodes stands."""

    def __init__(self, corpus: Corpus, number: int, root: Element, id_: str | None = None) -> None:
        self._corpus, self._number, self._root = corpus, number, root
        self._id = corpus.store.ids(np.array([number]))[0] if id_ is None else id_

    @classmethod
    def read(cls, corpus: Corpus, number: int) -> "DocumentNodes":
        (tagged,) = corpus.tagged(np.array([number]))
        root = etree.fromstring(XmlWriter(corpus.store.columns).document(tagged), parser())
        return cls(corpus, number, root, tagged.document.id)

    def item(self, node: Node) -> Item:
        element, part = node
        if node == (self._root, TAIL):
            return outer_item(self._corpus, "text", self._number + 1)
        if node == (self._root, ""):
            first, last = self._corpus.chunks.chunk_offsets[self._number : self._number + 2].tolist()
            return Item("element", string_value(element), self._id, self._path, range(first, last))
        path, chunks = self._places[node]
        if part in (TEXT, TAIL):
            return Item("text", element.text if part == TEXT else element.tail, self._id, path, chunks)
        if part:
            return Item("attribute", element.get(part), self._id, path, chunks)
        return Item("element", string_value(element), self._id, path, chunks)

    def item_at(self, offset: int) -> Item:
        """Counting in document order from the `doc` itself, with attributes after their element."""
        return self.item(self._order[offset] if offset else Node(self._root))

    @property
    def _path(self) -> str:
        return f"/corpus/doc[{self._number + 1}]"

    @cached_property
    def _order(self) -> list[Node]:
        return [*self._places, Node(self._root, TAIL)]

    @cached_property
    def _places(self) -> dict[Node, tuple[str, range]]:
        return dict(_walk(self._root, self._path, int(self._corpus.chunks.chunk_offsets[self._number])))


def _walk(element: Element, path: str, row: int) -> Iterator[tuple[Node, tuple[str, range]]]:
    chunks = range(row, row + sum(1 for _ in element.iter("s")))
    yield Node(element), (path, chunks)
    for name in element.attrib:
        yield Node(element, name), (f"{path}/@{name}", chunks)
    seen: dict[str, int] = {}

    def step(test: str) -> str:
        seen[test] = seen.get(test, 0) + 1
        return f"{path}/{test}[{seen[test]}]"

    if element.text:
        yield Node(element, TEXT), (step("text()"), chunks if element.tag == "s" else range(0))
    for child in element:
        inner = list(_walk(child, step(child.tag), row))
        yield from inner
        row = inner[0][1][1].stop
        if child.tail:
            yield Node(child, TAIL), (step("text()"), range(0))
