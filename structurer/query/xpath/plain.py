"""Plain evaluation, on elementpath, of what the planner leaves: one operator at a time, on the documents that it needs.

elementpath's departures from XPath 3.1 are corrected in classes of our own, so other users of it see no change.
"""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import elementpath
import numpy as np
from elementpath import AttributeNode, ElementPathError, XPathContext, XPathFunction, XPathNode
from elementpath.datatypes import Integer, UntypedAtomic
from elementpath.sequences import XSequence
from elementpath.xpath_tokens import XPathArray, XPathMap
from lxml import etree

from structurer.arrays import Ints
from structurer.corpus.xml import XmlWriter
from structurer.errors import StructurerError, option
from structurer.query.xpath.corrections import corrected, parsed, written
from structurer.query.xpath.expression import advice, stays_inside
from structurer.query.xpath.nodes import SLOT_BITS, SLOTS, Detail, NodeTable, attribute_slots
from structurer.query.xpath.operators import Operands
from structurer.query.xpath.sequences import Items, Members, Node, Opaque, Shallow, Untyped
from structurer.query.xpath.syntax import FOCUS, GENERAL_COMPARISONS, ITEM, LAST, POSITION, Expr, error_at

_Shared = tuple[Items, Ints | None]
_Variables = dict[str, list[Any]]
_CALLS_A_TREE = 250
_BYTES_PER_CHUNK = 4000
_PYTHON_ERRORS = ArithmeticError, LookupError, TypeError, ValueError, AttributeError, AssertionError, SyntaxError
_ATOMISING_OPERATORS = ("cast as", "castable as", "to", "negate", "+", "-", "*", "div", "idiv", "mod")
_KEEPING_NODES = {
    *("name", "local-name", "namespace-uri", "node-name", "nilled", "base-uri", "document-uri", "root", "path", "lang"),
    *("id", "idref", "element-with-id", "generate-id", "has-children", "innermost", "outermost", "in-scope-prefixes"),
    *("namespace-uri-for-prefix", "resolve-QName", "deep-equal", "serialize", "xml-to-json", "has-words", "unordered"),
    *("insert-before", "remove", "subsequence", "zero-or-one", "one-or-more", "exactly-one", "sort", "apply", "error"),
    *("for-each", "filter", "fold-left", "fold-right", "for-each-pair", "head", "tail", "reverse", "count", "not"),
    *("boolean", "exists", "empty"),
}
"""With those of maps and arrays, the functions that tell a node from its text. The others need no tree."""


class Plain:
    def __init__(self, table: NodeTable, source: str) -> None:
        self._table, self._source = table, source

    def operator(self, call: Operands, is_strict: bool, variable: Callable[[str], _Shared]) -> Items:
        """The planner still evaluates the operands of a strict operator, and equal calls are made once."""
        expr, inputs = call.expr, {}
        if is_strict:
            operands = list(expr.operands)
            for place in range(len(call)):
                with suppress(Opaque):
                    items, turns = call.shared(place)
                    operands[place] = Expr("$", value=f"structurer.{place}")
                    inputs[operands[place].value] = items.atomised(self._table) if _atomises(expr) else items, turns
            expr = expr.of(*operands)
        inputs |= {name: variable(name) for name in expr.free - inputs.keys()}
        firsts, places = _distinct_turns(call.size, list(inputs.values()))
        columns = {
            name: items.spread(firsts if turns is None else turns[firsts]).as_lists(len(firsts))
            for name, (items, turns) in inputs.items()
        }
        calls = [{name: column[place] for name, column in columns.items()} for place in range(len(firsts))]
        return Items.of_lists(self.evaluate(expr, calls)).spread(places)

    def evaluate(self, expr: Expr, calls: list[_Variables], is_final: bool = False) -> list[list[Any]]:
        """The value for each set of variables. A final value may hold nodes that a function made, as their text."""
        text, constants = written(expr)
        is_inside, results = stays_inside(expr), []
        with explained(self._source, expr):
            token = parsed(text, self._table.corpus.tree)
            for start in range(0, len(calls), _CALLS_A_TREE):
                page = calls[start : start + _CALLS_A_TREE]
                keys = np.fromiter(_nodes([[*variables.values()] for variables in page]), np.int64)
                numbers = np.unique(self._table.documents(keys))
                needs_all = (numbers < 0).any() or (not is_inside and (len(keys) or _has_root(expr)))
                tree = self._whole if needs_all else _Tree(self._table, numbers, is_whole=False)
                results += [tree.evaluate(token, constants | variables, is_final) for variables in page]
        return results

    @cached_property
    def _whole(self) -> "_Tree":
        return _Tree(self._table, self._table.numbers, is_whole=True)


@contextmanager
def explained(source: str, expr: Expr) -> Iterator[None]:
    """elementpath lets some of Python's own errors through."""
    try:
        yield
    except (ElementPathError, *_PYTHON_ERRORS) as error:
        message = str(getattr(error, "message", error)).rstrip(".")
        raise error_at(source, expr.span[0], f"The XPath failed: {message}.{advice(str(error))}") from None


def _atomises(expr: Expr) -> bool:
    if expr.operator == "call":
        return expr.value not in _KEEPING_NODES and not expr.value.startswith(("map:", "array:"))
    return expr.operator in (*_ATOMISING_OPERATORS, *GENERAL_COMPARISONS, *GENERAL_COMPARISONS.values())


def _has_root(expr: Expr) -> bool:
    return any(inner.operator == "root" for inner in expr.walk())


def _distinct_turns(size: int, inputs: list[_Shared]) -> tuple[Ints, Ints]:
    """A turn for each distinct set of inputs, and for every turn the place of its like among those."""
    groups = np.zeros(size, np.int64)
    for items, turns in inputs:
        count = size if turns is None else int(max(turns[-1], items.turns.max(initial=0))) + 1
        codes = np.arange(count)
        if items.are_single:
            values = items.values
            if items.strings is not None:
                places, strings = items.coded()
                first_place: dict[str, int] = {}
                values = np.fromiter(map(first_place.setdefault, strings, range(len(strings))), np.int64)[places]
            elif values.dtype == object:
                values = np.fromiter(map(id, values), np.int64)
            codes = np.zeros(count, np.int64)
            codes[items.turns] = np.unique(values.view(f"u{values.itemsize}"), return_inverse=True)[1] + 1
        groups = np.unique(groups * (count + 1) + (codes if turns is None else codes[turns]), return_inverse=True)[1]
    return np.unique(groups, return_index=True)[1], groups


def _nodes(value: Any) -> Iterator[int]:
    if type(value) is Node:
        yield value
    elif isinstance(value, list | tuple | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _nodes(inner)


class _Tree:
    """Some documents as elementpath's nodes, and the way between its values and the planner's."""

    def __init__(self, table: NodeTable, numbers: Ints, is_whole: bool) -> None:
        corpus = table.corpus
        if (len(numbers) or is_whole) and table.detail != Detail.INLINES:
            raise Shallow
        needed = int(corpus.chunks.chunk_counts[numbers].sum(dtype=np.int64)) * _BYTES_PER_CHUNK
        if needed > memory_limit() / 2:
            raise StructurerError(
                f"A part of this XPath needs {len(numbers):,} documents as one tree, about {needed / 1e9:.1f} GB. "
                f"Give its function fewer nodes, or only their values, or run it on BaseX with {option('engine')}."
            )
        reader = etree.XMLParser(huge_tree=True, collect_ids=False)
        for line in XmlWriter.of(corpus).corpus(corpus.tagged(numbers)):
            reader.feed(line.encode())
        self._root = corrected(elementpath.get_node_tree(reader.close().getroottree()))
        self._slots = {table.names[code]: names for code, names in attribute_slots(corpus).items()}
        rows = table.document_rows[np.searchsorted(table.numbers, numbers)].tolist()
        tops = [(0, self._root)] if is_whole else zip(rows, self._root.getroot().children[1::2], strict=True)
        self._by_row = {row: node for first, top in tops for row, node in enumerate(top.iter_descendants(), first)}
        self._row_of = {id(node): row for row, node in self._by_row.items()}

    def evaluate(self, token: Any, variables: _Variables, is_final: bool) -> list[Any]:
        context = XPathContext(self._root)
        values = {name: self._theirs(items, token.parser) for name, items in variables.items()}
        context.item, context.position, context.size = (values.get(name, 1) for name in (ITEM, POSITION, LAST))
        context.variables = {name: value for name, value in values.items() if name not in FOCUS}
        return self._ours(list(token.select(context)), is_final)

    def _theirs(self, value: Any, parser: Any) -> Any:
        if isinstance(value, list):
            items = [self._theirs(item, parser) for item in value]
            return items[0] if len(items) == 1 else items
        if isinstance(value, Members):
            return XPathArray(parser, [self._theirs(member, parser) for member in value])
        if isinstance(value, dict):
            return XPathMap(parser, [(self._theirs(key, parser), self._theirs(value[key], parser)) for key in value])
        if type(value) is not Node:
            return UntypedAtomic(str(value)) if type(value) is Untyped else value
        node = self._by_row[value >> SLOT_BITS]
        if not value & SLOTS:
            return node
        name = self._attribute_names(node)[(value & SLOTS) - 1]
        return next(attribute for attribute in node.attributes if _prefixed(attribute) == name)

    def _ours(self, value: Any, is_final: bool) -> list[Any]:
        if isinstance(value, list | XSequence):
            return [item for inner in value for item in self._ours(inner, is_final)]
        if isinstance(value, XPathMap):
            return [{self._ours(key, is_final)[0]: self._ours(inner, is_final) for key, inner in value.items()}]
        if isinstance(value, XPathArray):
            return [Members(self._ours(member, is_final) for member in value.items())]
        if isinstance(value, XPathNode):
            owner = value.parent if isinstance(value, AttributeNode) else value
            if id(owner) in self._row_of:
                slot = 0 if owner is value else self._attribute_names(owner).index(_prefixed(value)) + 1
                return [Node(self._row_of[id(owner)] << SLOT_BITS | slot)]
            if is_final:
                return [value.string_value]
        if isinstance(value, XPathNode | XPathFunction):
            raise Opaque
        if isinstance(value, UntypedAtomic):
            return [Untyped(value.value)]
        return [] if value is None else [int(value) if type(value) is Integer else value]

    def _attribute_names(self, element: Any) -> list[str]:
        return self._slots.get(element.name) or [*element.value.attrib]


def _prefixed(attribute: Any) -> str:
    return str(attribute.name).replace("{http://www.w3.org/XML/1998/namespace}", "xml:")


@cache
def memory_limit() -> float:
    """The least of the machine's, the container's and the process's."""
    limits = [math.inf]
    if os.name == "posix":
        import resource

        limits += [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
        limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for file in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", file).read_text()))
    return min(limit for limit in limits if limit > 0)
