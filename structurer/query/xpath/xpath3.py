"""XPath 3.1, on elementpath, without the functions that reach outside the corpus."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from decimal import Decimal
from operator import attrgetter
from typing import Any

import elementpath
from elementpath import ElementPathError, XPathContext, XPathNode
from elementpath.etree import etree_iter_strings
from elementpath.xpath31 import XPath31Parser
from elementpath.xpath_tokens import XPathArray, XPathMap

from structurer.errors import StructurerError
from structurer.query.xpath.expression import TOKEN, error_at
from structurer.query.xpath.has_words import has_words
from structurer.query.xpath.nodes import TAIL, TEXT, Element, Node

DIALECT = "XPath 3.1"
_WITHHELD = {
    *("doc", "doc-available", "collection", "uri-collection", "json-doc"),
    *("unparsed-text", "unparsed-text-lines", "unparsed-text-available"),
    *("environment-variable", "available-environment-variables"),
    *("parse-xml", "parse-xml-fragment", "transform", "load-xquery-module", "function-lookup", "trace"),
}


def _strings_in_order(element: Any, normalize: bool = False) -> Iterator[str]:
    """elementpath 5.1 puts the text after an element before its children's, which fuses and moves words."""
    return etree_iter_strings(element, normalize) if normalize else iter(element.itertext())


vars(elementpath.xpath_nodes)["etree_iter_strings"] = _strings_in_order


class _Parser(XPath31Parser):
    symbol_table = {  # noqa: RUF012
        name: token for name, token in XPath31Parser.symbol_table.items() if token.symbol not in _WITHHELD
    }


@_Parser.method(_Parser.function("has-words", nargs=2, sequence_types=("item()*", "item()*", "xs:boolean")))
def evaluate__has_words(self: Any, context: Any = None) -> bool:
    return has_words(*([*map(_plain, argument.select(context))] for argument in self))


def _plain(item: Any) -> Any:
    if isinstance(item, elementpath.DocumentNode):
        return item.getroot().value
    return item.value if isinstance(item, XPathNode) else item


def parsed(expression: str) -> Any:
    try:
        # The default collation would follow the locale.
        return _Parser(default_collation="http://www.w3.org/2005/xpath-functions/collation/codepoint").parse(expression)
    except (ElementPathError, RecursionError) as error:
        raise _explained(expression, error) from None


def compiled(expression: str, kept: dict[Element, Any] | None) -> Callable[[Element], list[Any]]:
    """A function from the context element to nodes and values."""
    root = parsed(expression)

    def run(context: Element) -> list[Any]:
        document: Any = (kept or {}).get(context) or elementpath.get_node_tree(context.getroottree())
        if kept is not None:
            kept[context] = document
        item = document.getroot() if context.getparent() is None else document.getroot().children[0]
        try:
            return [_result(found, root, document) for found in root.select(XPathContext(document, item=item))]
        except (ElementPathError, RecursionError, ArithmeticError) as error:
            raise _explained(expression, error) from None

    return run


def _result(found: Any, token: Any, document: Any) -> Any:
    if not isinstance(found, XPathNode) or isinstance(found, elementpath.NamespaceNode):
        return _value(found, token)
    if found is document:
        return Node(None)
    if found.root_node is not document:
        return found.string_value
    parent: Any = found.parent
    if isinstance(found, elementpath.AttributeNode):
        return Node(parent.value, str(found.name))
    if isinstance(found, elementpath.TextNode):
        place = bisect_left(parent.children, found.position, key=attrgetter("position"))
        return Node(parent.children[place - 1].value, TAIL) if place else Node(parent.value, TEXT)
    return Node(found.value)


def _value(found: Any, token: Any) -> Any:
    """As JSON holds it."""
    if isinstance(found, XPathMap):
        return {token.string_value(key): _value(value, token) for key, value in found.items()}
    if isinstance(found, XPathArray):
        return [_value(value, token) for value in found.items()]
    if isinstance(found, list):
        return _value(found[0], token) if len(found) == 1 else [_value(value, token) for value in found] or None
    if isinstance(found, Decimal):
        return float(found)
    return found if isinstance(found, int | float) else token.string_value(found)


def _explained(expression: str, error: Exception) -> StructurerError:
    if isinstance(error, RecursionError):
        return StructurerError("The XPath is nested too deeply.")
    message, token = getattr(error, "message", str(error)), getattr(error, "token", None)
    for name in TOKEN.finditer(expression):
        if name[0].removeprefix("fn:") in _WITHHELD and expression[name.end() :].lstrip().startswith(("(", "#")):
            return error_at(expression, name.start(), f"{name[0]}() is not offered: XPath reads the corpus alone.")
    position = len(expression) if token is None or token.symbol == "(end)" else token.span[0]
    return error_at(expression, position, f"The XPath is wrong: {message}.")
