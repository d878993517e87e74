"""Embedded XPath: over the whole corpus, or over each document in turn."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

from structurer.arrays import Ints
from structurer.corpus.corpus import Corpus
from structurer.errors import StructurerError, did_you_mean
from structurer.query.results import NO_DOCUMENT, Item, ItemSource, QueryResult, json_value
from structurer.query.xpath import scalars
from structurer.query.xpath.expression import (
    DOCUMENT,
    checked,
    detail_needed,
    from_own_document,
    function_of,
    rewritten,
    stays_inside,
)
from structurer.query.xpath.functions import planned_function
from structurer.query.xpath.nodes import CORPUS_KEY, SLOT_BITS, Detail, NodeTable
from structurer.query.xpath.planner import Planner
from structurer.query.xpath.sequences import Items, Kind, Members, Node, Opaque, Shallow, TooMany
from structurer.query.xpath.syntax import ITEM, LAST, POSITION, Expr, error_at
from structurer.query.xpath.tables import ParsedTable, node_table

DIALECT = "XPath 3.1"
_DOCUMENTS_AT_ONCE = 2000


def compiled(corpus: Corpus, source: str) -> Expr:
    """The syntax tree of an XPath that has no fault that can be seen before it runs."""
    tree = checked(corpus, source)
    for expr in tree.walk():
        name, arity = expr.value if expr.operator == "#" else (function_of(expr), len(expr.operands))
        if name and not planned_function(name, arity):
            from structurer.query.xpath.corrections import arities

            known = arities()
            if name not in known:
                raise error_at(source, expr.span[0], f"There is no function {name}().{did_you_mean(name, known)}")
            if arity not in known[name]:
                raise error_at(source, expr.span[0], f"{name}() does not take {arity} argument{'s' * (arity != 1)}.")
    return tree


class XPaths:
    """Runs XPaths on one corpus, with the `corpus` element as the context item. It keeps its table of nodes."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus, self._lock = corpus, threading.Lock()
        self._table: NodeTable | None = None

    def table(self, detail: Detail) -> NodeTable:
        with self._lock:
            if self._table is None or self._table.detail < detail:
                self._table = None
                self._table = node_table(self._corpus, detail)
            return self._table

    def evaluate(self, source: str) -> tuple[NodeTable, Items]:
        with _limits_explained():
            tree = rewritten(compiled(self._corpus, source))
            try:
                table = self.table(detail_needed(self._corpus, tree))
                return table, _value(Planner(table, source), tree, np.array([CORPUS_KEY]))
            except Shallow:
                table = self.table(Detail.INLINES)
                return table, _value(Planner(table, source), tree, np.array([CORPUS_KEY]))

    def select(self, source: str) -> QueryResult:
        return result_of(*self.evaluate(source))


class PerDocument(ItemSource):
    """Runs an XPath on each document, alone in a `corpus` and as the context item. Iterating streams the items."""

    dialect = DIALECT

    def __init__(self, corpus: Corpus, expression: str) -> None:
        self._corpus, self._source = corpus, expression
        with _limits_explained():
            self._tree = rewritten(compiled(corpus, expression))

    def __iter__(self) -> Iterator[Item]:
        corpus, tree = self._corpus, from_own_document(self._tree)
        with _limits_explained():
            if not stays_inside(tree):
                for number in range(len(corpus)):
                    table: NodeTable = ParsedTable(corpus, np.array([number]))
                    yield from self._items(Planner(table, self._source), self._tree, slice(1))
                return
            planner = Planner(node_table(corpus, detail_needed(corpus, tree)), self._source)
            start, size = 0, _DOCUMENTS_AT_ONCE
            while start < len(corpus):
                try:
                    yield from self._items(planner, tree, slice(start, start + size))
                    start += size
                except Shallow:
                    planner = Planner(node_table(corpus, Detail.INLINES), self._source)
                except TooMany:
                    size = (size + 1) // 2

    def _items(self, planner: Planner, tree: Expr, part: slice) -> list[Item]:
        table = planner.table
        items = _value(planner, tree, table.document_rows[part] << SLOT_BITS)
        ids = self._corpus.store.ids(table.numbers[part])
        found = zip(_page(table, items, slice(None)), items.turns.tolist(), strict=True)
        return [replace(item, id=ids[turn]) for item, turn in found if item.kind == "value" or item.id is not None]


@contextmanager
def _limits_explained() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise StructurerError("The XPath is nested too deeply.") from None
    except ArithmeticError:
        raise StructurerError("The XPath failed: a number is too large to work with.") from None
    except MemoryError:
        raise StructurerError("The XPath was stopped, as it needs more memory than it may have. Narrow it.") from None
    except Opaque:
        raise StructurerError("The XPath gives a function, which has no value to show. Call it.") from None


def _value(planner: Planner, tree: Expr, contexts: Ints) -> Items:
    """With a turn for each context node."""
    nodes, ones = Items.each(Kind.NODE, contexts), Items.each(Kind.INTEGER, np.ones_like(contexts))
    focus = {ITEM: nodes, DOCUMENT: nodes, POSITION: ones, LAST: ones}
    try:
        return planner.evaluate(tree, planner.top.within(np.zeros_like(contexts), focus))
    except Opaque:
        calls = [{name: [Node(key)] for name in tree.free & {ITEM, DOCUMENT}} for key in contexts.tolist()]
        return Items.of_lists(planner.plain.evaluate(tree, calls, is_final=True))


def result_of(table: NodeTable, items: Items) -> QueryResult:
    def numbers() -> Ints:
        found, (places, keys) = np.full(len(items), NO_DOCUMENT), items.nodes()
        found[places] = table.documents(keys)
        return found

    return QueryResult(table.corpus, DIALECT, len(items), numbers, partial(_page, table, items))


def _page(table: NodeTable, items: Items, part: slice) -> list[Item]:
    items = items[part]
    nodes = table.items(items.nodes()[1])
    if items.kind is Kind.NODE:
        return nodes
    values, following = items.as_objects(), iter(nodes)
    return [next(following) if type(value) is Node else Item("value", _as_json(table, value)) for value in values]


def _as_json(table: NodeTable, value: Any) -> Any:
    if type(value) is Node:
        return table[np.array([value])][0]
    if isinstance(value, list):
        return _as_json(table, value[0]) if len(value) == 1 else [_as_json(table, inner) for inner in value] or None
    if isinstance(value, Members):
        return [_as_json(table, member) for member in value]
    if isinstance(value, dict):
        return {scalars.string(key): _as_json(table, value[key]) for key in sorted(value, key=scalars.string)}
    return json_value(value) if isinstance(value, int | float | Decimal) else str(value)
