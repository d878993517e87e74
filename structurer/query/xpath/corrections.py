"""elementpath, made to follow XPath 3.1 where it departs from it, and kept from reaching outside the corpus."""

from collections.abc import Callable, Iterator
from copy import copy
from decimal import Decimal
from functools import cache, lru_cache
from itertools import takewhile
from operator import attrgetter
from typing import Any

from elementpath import AttributeNode, DocumentNode, XPathNode, get_node_tree
from elementpath.datatypes import UntypedAtomic
from elementpath.namespaces import XPATH_FUNCTIONS_NAMESPACE
from elementpath.xpath31 import XPath31Parser
from elementpath.xpath_nodes import EtreeElementNode
from lxml import etree

from structurer.query.xpath import scalars
from structurer.query.xpath.expression import WITHHELD
from structurer.query.xpath.has_words import has_words
from structurer.query.xpath.syntax import BINDERS, FOCUS, TYPE_OPERATORS, Expr
from structurer.tags.tree import Tree

_position = attrgetter("position")


class _Element(EtreeElementNode):
    """elementpath puts the text after an element before its children's, which fuses and moves words."""

    __slots__ = ()

    @property
    def string_value(self) -> str:
        return "".join(self.value.itertext())  # type: ignore[union-attr]

    @property
    def iter_typed_values(self) -> Iterator[Any]:
        yield UntypedAtomic(self.string_value)


def corrected(root: Any) -> Any:
    """A tree of elementpath's nodes."""
    for node in root.iter_descendants():
        if isinstance(node, EtreeElementNode):
            node.__class__ = _Element
    return root


def _string_value(token: Any, value: Any) -> str:
    """elementpath writes 1.5e20 as 1.5E2."""
    if type(value) in (float, Decimal):
        return scalars.string(value)
    return str(_original(token).string_value(value))


def _select_path(token: Any, context: Any = None) -> Iterator[Any]:
    """elementpath leaves the nodes of a path in the order in which it met them."""
    if context is None:
        raise token.missing_context()
    if not len(token):
        yield context.document
        return
    starts, found = list(token[0].select(copy(context))), []
    for position, start in enumerate(starts, start=1):
        if not isinstance(start, XPathNode):
            raise token.error("XPTY0019", "a path starts from nodes, not from values")
        inner = copy(context)
        inner.item, inner.position, inner.size = start, position, len(starts)
        found += token[1].select(inner)
    nodes = {id(item): item for item in found if isinstance(item, XPathNode)}
    if nodes and not all(isinstance(item, XPathNode) for item in found):
        raise token.error("XPTY0018", "a path gives nodes or values, not both")
    yield from sorted(nodes.values(), key=_position) if nodes else found


def _axis(nodes_of: Callable[[Any], Iterator[Any]]) -> Callable[..., Iterator[Any]]:
    def select(token: Any, context: Any = None) -> Iterator[Any]:
        if context is None:
            raise token.missing_context()
        if not isinstance(context.item, XPathNode):
            raise token.error("XPTY0020", "a path starts from nodes, not from values")
        inner = copy(context)
        for node in nodes_of(context.item):
            inner.item, inner.axis = node, token.symbol
            yield from token[0].select(inner)

    return select


def _following(node: Any) -> Iterator[Any]:
    """elementpath finds none after an attribute or a text."""
    if isinstance(node, AttributeNode):
        node = node.parent
        yield from node.iter_descendants(with_self=False)
    while node.parent is not None:
        for sibling in node.parent.children:
            if sibling.position > node.position:
                yield from sibling.iter_descendants() if sibling.children else [sibling]
        node = node.parent


def _preceding(node: Any) -> Iterator[Any]:
    line: list[Any] = [node.parent if isinstance(node, AttributeNode) else node]
    while line[-1].parent is not None:
        line.append(line[-1].parent)
    ancestors = {*map(id, line)}
    before = takewhile(lambda other: other is not line[0], line[-1].iter_descendants())
    return (other for other in before if id(other) not in ancestors)


def _not_from_attributes(token: Any, context: Any = None) -> Iterator[Any]:
    """elementpath gives an attribute siblings, and takes it for its own attribute."""
    if context is None or not isinstance(context.item, AttributeNode):
        yield from _original(token).select(context)


def _compared(token: Any, context: Any) -> Iterator[Any]:
    """elementpath orders the texts of two nodes as numbers."""
    for pair in _original(token).iter_comparison_data(context):
        yield [*map(str, pair)] if all(isinstance(value, UntypedAtomic) for value in pair) else pair


def _analyze_string(token: Any, context: Any = None) -> Any:
    """elementpath pastes the text into XML without escaping it."""
    text, pattern, *flags = (token.get_argument(context, place, default="", cls=str) for place in range(len(token)))

    def element(name: str, start: int, stop: int, parts: list[tuple[Any, int, int]], **attributes: str) -> Any:
        made = etree.Element(f"{{{XPATH_FUNCTIONS_NAMESPACE}}}{name}", attributes, {None: XPATH_FUNCTIONS_NAMESPACE})  # type: ignore[dict-item]
        edges = [*(own_start for _, own_start, _ in parts), stop]
        made.text = text[start : edges[0]] or None
        for (child, _, own_stop), edge in zip(parts, edges[1:], strict=True):
            child.tail = text[own_stop:edge] or None
            made.append(child)
        return made, start, stop

    def groups(match: Any, numbers: list[int], start: int, stop: int) -> list[tuple[Any, int, int]]:
        parts = []
        while numbers and start <= match.start(numbers[0]) and match.end(numbers[0]) <= stop:
            span = match.span(number := numbers.pop(0))
            parts.append(element("group", span[0], span[1], groups(match, numbers, *span), nr=str(number)))
            start = span[1]
        return parts

    parts, end = [], 0
    for match in scalars.separator(pattern, "".join(flags)).finditer(text):
        parts += [element("non-match", end, match.start(), [])] if match.start() > end else []
        numbers, end = [number for number in range(1, match.re.groups + 1) if match[number] is not None], match.end()
        parts.append(element("match", match.start(), end, groups(match, numbers, *match.span())))
    parts += [element("non-match", end, len(text), [])] if end < len(text) else []
    return corrected(get_node_tree(element("analyze-string-result", 0, len(text), parts)[0]))


def _apart(context: Any) -> Any:
    """Some functions leave the focus changed, and an inline function leaves its parameters bound."""
    if context is not None:
        context = copy(context)
        context.variables = dict(context.variables)
    return context


def _distinct_values(token: Any, context: Any = None) -> Iterator[Any]:
    """elementpath takes true() for 1."""
    firsts: dict[Any, Any] = {}
    for value in token[0].atomization(context):
        key = str(value) if isinstance(value, UntypedAtomic) else value if value == value else None
        firsts.setdefault((isinstance(value, bool), key), value)
    yield from firsts.values() if len(token) == 1 else _original(token).select(context)


def _original(token: Any) -> Any:
    return super(type(token), token)


def _scalar(scalar: scalars.Scalar) -> Callable[..., Any]:
    def evaluate(token: Any, context: Any = None) -> Any:
        arguments = []
        for place, letter in enumerate(scalar.parameters[: len(token)]):
            value = token.get_argument(token.context or context, place, required=letter != "s")
            value = "" if value is None else token.data_value(value)
            if letter == "D" and (isinstance(value, str | bool)):
                raise token.error("XPTY0004", f"argument {place + 1} of {token.symbol}() must be a number")
            if letter != "D" and isinstance(value, int | float | Decimal):
                raise token.error("XPTY0004", f"argument {place + 1} of {token.symbol}() must be text")
            arguments.append(float(value) if letter == "D" else str(value))
        return scalar.function(*arguments)

    return evaluate


def _contains_token(token: Any, context: Any = None) -> bool:
    wanted = token.get_argument(token.context or context, 1, required=True, cls=str)
    return any(scalars.has_token(str(text), wanted) for text in token[0].atomization(token.context or context))


def _has_words(token: Any, context: Any = None) -> bool:
    def bare(item: Any) -> Any:
        item = item.getroot() if isinstance(item, DocumentNode) else item
        return item.value if isinstance(item, EtreeElementNode) else token.string_value(item)

    nodes, queries = ([*map(bare, argument.select(copy(token.context or context)))] for argument in token)
    return has_words(nodes, queries, token.parser.tags)


_CORRECTED: dict[str, dict[str, Any]] = {
    **{name: {"evaluate": _scalar(scalar)} for name, scalar in scalars.SCALARS.items()},
    "contains-token": {"evaluate": _contains_token},
    "(": {
        "select": lambda token, context=None: _original(token).select(_apart(context)),
        "evaluate": lambda token, context=None: _original(token).evaluate(_apart(context)),
    },
    "/": {"select": _select_path},
    "distinct-values": {"select": _distinct_values},
    # Every closure of an inline function would be the same object, with the variables of the last.
    "function": {"evaluate": lambda token, context=None: _original(copy(token)).evaluate(context)},
    "analyze-string": {"evaluate": _analyze_string},
    **{axis: {"select": _not_from_attributes} for axis in ("attribute", "following-sibling", "preceding-sibling")},
    **{sign: {"iter_comparison_data": _compared} for sign in ("<", "<=", ">", ">=")},
    "following": {"select": _axis(_following)},
    "preceding": {"select": _axis(_preceding)},
}


def _own_class(token: Any) -> Any:
    members = {"string_value": _string_value, **_CORRECTED.get(token.lookup_name, {})}
    return type(token)(token.__name__, (token,), members)


class _Parser(XPath31Parser):
    symbol_table = {  # noqa: RUF012
        name: _own_class(token) for name, token in XPath31Parser.symbol_table.items() if token.symbol not in WITHHELD
    }
    function_signatures = dict(XPath31Parser.function_signatures)  # noqa: RUF012
    tags: Tree


_Parser.function("has-words", nargs=2, sequence_types=("item()*", "item()*", "xs:boolean")).evaluate = _has_words  # type: ignore[method-assign, assignment]


@cache
def arities() -> dict[str, set[int]]:
    """Every function's name, with the numbers of arguments that it takes."""
    known = {f"xs:{token.symbol}": {1} for token in _Parser.symbol_table.values() if "constructor" in str(token.label)}
    for name, arity in _Parser.function_signatures:
        known.setdefault(name.qname.removeprefix("fn:"), set()).add(arity)
    return known


@lru_cache(64)
def parsed(text: str, tags: Tree) -> Any:
    # The default collation would follow the locale.
    parser = _Parser(default_collation="http://www.w3.org/2005/xpath-functions/collation/codepoint")
    parser.tags = tags
    return parser.parse(text)


def written(expr: Expr) -> tuple[str, dict[str, list[Any]]]:
    """As text, in brackets throughout and with its literals as variables: elementpath misreads some plainer forms."""
    constants: dict[str, list[Any]] = {}

    def text(expr: Expr) -> str:
        operator, value, parts = expr.operator, expr.value, [*map(text, expr.operands)]
        if operator == "literal":
            constants[name := f"structurer.constant{len(constants)}"] = [value]
            return f"${name}"
        if operator == "$":
            return str(value) if value in FOCUS else f"${value}"
        if operator == "step":
            axis, (kind, name) = value
            is_principal = kind == ("attribute" if axis == "attribute" else "element")
            test = (name or "*") if is_principal else f"{kind}({name or ''})"
            return f"({axis}::{test}{''.join(f'[{part}]' for part in parts)})"
        if operator in BINDERS:
            link, word = ":=" if operator == "let" else "in", "return" if operator in ("for", "let") else "satisfies"
            return f"({operator} ${value} {link} {parts[0]} {word} {parts[1]})"
        if operator in TYPE_OPERATORS:
            return f"({parts[0]} {operator} {value})"
        if operator == "map":
            return f"(map {{{', '.join(map('{} : {}'.format, parts[::2], parts[1::2]))}}})"
        forms = {
            "root": "(/)",
            "?": "?",
            "filter": "({0}[{1}])",
            "if": "(if ({0}) then {1} else {2})",
            "negate": "(-{0})",
            "call": "({value}({all}))",
            "sort by": "(sort({0}, (), {1}))",
            "#": "({value[0]}#{value[1]})",
            "function": "({value[1]} {{{0}}})",
            "apply": "({0}({others}))",
            "lookup": "({0}?({1}))" if len(parts) > 1 else "({0}?*)",
            "array": "(array {{{0}}})",
            "[]": "([{all}])",
        }
        if operator in forms:
            return forms[operator].format(*parts, value=value, all=", ".join(parts), others=", ".join(parts[1:]))
        return f"({f' {operator} '.join(parts)})"

    return text(expr), constants
