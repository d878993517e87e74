"""XPath 1.0, on lxml, which can reach nothing outside its tree."""

from collections.abc import Callable
from typing import Any

from lxml import etree

from structurer.errors import StructurerError
from structurer.query.xpath.has_words import has_words
from structurer.query.xpath.nodes import TAIL, TEXT, Element, Node

DIALECT = "XPath 1.0"


def compiled(expression: str) -> Callable[[Element], list[Any]]:
    """A function from the context element to nodes and values."""
    select = etree.XPath(expression, extensions={(None, "has-words"): _has_words}, regexp=False)

    def run(context: Element) -> list[Any]:
        try:
            found = select(context)
        except etree.XPathError as error:
            raise StructurerError(f"The XPath failed as {DIALECT}: {error}.") from None
        if isinstance(found, list):
            return [*map(_node, found)]
        return [str(found) if isinstance(found, str) else found]

    return run


def _node(found: Any) -> Any:
    if isinstance(found, str):
        text: Any = found
        return Node(text.getparent(), text.attrname or (TAIL if text.is_tail else TEXT))
    return found[1] if isinstance(found, tuple) else Node(found)


def _has_words(_context: Any, *arguments: Any) -> bool:
    if len(arguments) != 2:
        raise StructurerError("has-words takes a node and words, as in has-words(., 'sea view').")
    nodes, words = (argument if isinstance(argument, list) else [argument] for argument in arguments)
    return has_words(nodes, words)
