"""Evaluating a syntax tree over arrays, with each part evaluated only in the loops that it depends on."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from structurer.arrays import Bools, Ints, distinct, run_starts
from structurer.corpus.corpus import Pinned
from structurer.query.xpath import joins
from structurer.query.xpath.expression import is_positional, last_position
from structurer.query.xpath.functions import WordFinder, planned_function, sorted_by
from structurer.query.xpath.loops import Scope, growing, in_slices
from structurer.query.xpath.nodes import Detail, NodeTable
from structurer.query.xpath.operators import OPERATORS, Operands
from structurer.query.xpath.sequences import (
    NOTHING,
    Items,
    Kind,
    Opaque,
    TooMany,
    Unplanned,
    check_size,
    joined,
)
from structurer.query.xpath.steps import Stepper
from structurer.query.xpath.syntax import FOCUS, ITEM, LAST, POSITION, Expr, error_at
from structurer.query.xpath.tables import DerivedTable

if TYPE_CHECKING:
    from structurer.query.xpath.plain import Plain

_FIRST_TURN = np.zeros(1, np.int64)


class Planner:
    """For one query. It keeps what several of its slices need."""

    def __init__(self, table: NodeTable, source: str, may_start_workers: bool = True) -> None:
        self.table, self.source, self.words = table, source, WordFinder(table)
        self._may_start_workers = may_start_workers and isinstance(table, DerivedTable)
        self._opaque: set[Expr] = set()
        self.top = Scope.single({})
        self._steps = Stepper(table, self.top, self.holds)
        self._control: dict[str, Callable[[Expr, Scope], Items]] = {
            **dict.fromkeys(["for", "!"], self._mapping),
            **dict.fromkeys(["some", "every"], self._quantified),
            **dict.fromkeys(["and", "or"], self._logical),
            **dict.fromkeys(["/", "step"], self._path),
            **{"let": self._let, "if": self._if, "filter": self._filter, "holds": self._verdict},
        }

    @cached_property
    def plain(self) -> "Plain":
        from structurer.query.xpath.plain import Plain

        return Plain(self.table, self.source)

    def evaluate(self, expr: Expr, scope: Scope) -> Items:
        items, turns = self.shared(expr, scope)
        return items if turns is None else items.spread(turns)

    def shared(self, expr: Expr, scope: Scope) -> tuple[Items, Ints | None]:
        """See `Operands.shared`."""
        if not scope.size:
            return NOTHING, None
        home, turns = scope.home(expr.free)
        if expr.operator == "$":
            return home.variables[expr.value], turns
        if turns is not None and home.size == 1:
            if expr not in home.known:
                home.known[expr] = self._computed(expr, home)
            return home.known[expr], turns
        if turns is None or (is_new := run_starts(turns)).all():
            return self._computed(expr, scope), None
        return self._computed(expr, home.within(turns[is_new])), np.cumsum(is_new) - 1

    def first(self, expr: Expr, scope: Scope, count: float) -> Items:
        """See `Operands.first`."""
        if scope.size > 1 or expr in scope.home(expr.free)[0].known:
            return self.evaluate(expr, scope)
        pieces = []
        try:
            for piece in self._pieces(expr, scope):
                pieces.append(piece)
                if (count := count - len(piece)) <= 0:
                    break
        except (Opaque, Unplanned):
            return self.evaluate(expr, scope)
        return joined(pieces)

    def _pieces(self, expr: Expr, scope: Scope) -> Iterator[Items]:
        """The value in one turn, in order, with the work on each piece put off until it is asked for."""
        left, right = (*expr.operands, expr, expr)[:2]
        step = right if expr.operator == "/" else expr
        if step.operator == "step" and step.operands and not is_positional(step.operands[-1]):
            shorter = step.of(*step.operands[:-1])
            base = shorter if step is expr else expr.of(left, shorter)
            yield from self._pieces(Expr("filter", (base, step.operands[-1])), scope)
        elif expr.operator == "filter" and not is_positional(right):
            for piece in self._pieces(left, scope):
                yield piece[self.holds(right, piece, scope, piece.turns, False)]
        elif expr.operator == "for" or (expr.operator == "!" and not right.free & {POSITION, LAST}):
            for piece in self._pieces(left, scope):
                yield from growing(self._mapped(piece, scope, right, expr.value or ITEM))
        elif expr.operator == "/" and self._steps.keeps_order(left, right):
            for piece in self._pieces(left, scope):
                yield from growing(self._steps.step(right, piece, scope))
        else:
            yield from growing(self.evaluate(expr, scope))

    def truths(self, expr: Expr, scope: Scope) -> Bools:
        if expr.operator == "step":
            return self.counts(expr, scope) > 0
        if scope.size == 1 and expr.operator == "/" and expr.operands[1].operator == "step":
            return self.first(expr, scope, 1).sizes(1) > 0
        return self._truths_of(expr, *self.shared(expr, scope), scope.size)

    def _truths_of(self, expr: Expr, items: Items, turns: Ints | None, size: int) -> Bools:
        truths = items.truths(size if turns is None else int(max(turns[-1], items.turns.max(initial=0))) + 1)
        if truths is None:
            written = self.source[slice(*expr.span)]
            message = f"{written} is neither true nor false. Write exists({written}), or ({written}) = true() for any."
            raise error_at(self.source, expr.span[0], message)
        return truths if turns is None else truths[turns]

    def counts(self, expr: Expr, scope: Scope) -> Ints:
        if expr.operator == "step" and (counts := self._steps.counts(expr, self._contexts(expr, scope))) is not None:
            return counts
        items, turns = self.shared(expr, scope)
        return items.sizes(scope.size) if turns is None else items.sizes(int(turns[-1]) + 1)[turns]

    def _computed(self, expr: Expr, scope: Scope) -> Items:
        if expr.operator in ("function", "#", "?") or expr in self._opaque:
            raise Opaque
        if expr.operator in ("literal", "root"):
            value = Items.of_objects(_FIRST_TURN, [expr.value]) if expr.operator == "literal" else _root()
            return value.spread(np.zeros(scope.size, np.int64))
        call = _Call(self, expr, scope)
        try:
            if expr.operator in self._control:
                return self._control[expr.operator](expr, scope).narrowed()
            if expr.operator == "sort by":
                return self._sort_by(call)
            if expr.operator == "=" and (truths := self._sideways_equality(call)) is not None:
                return truths
            function = planned_function(expr.value, len(call)) if expr.operator == "call" else None
            if function := function or OPERATORS.get(expr.operator):
                return function(call).narrowed()
        except (Unplanned, Opaque):
            pass
        try:
            return self.plain.operator(call, expr.operator not in self._control, partial(self._variable, scope))
        except Opaque:
            self._opaque.add(expr)
            raise

    def _variable(self, scope: Scope, name: str) -> tuple[Items, Ints | None]:
        return self.shared(Expr("$", value=name), scope)

    def _let(self, expr: Expr, scope: Scope) -> Items:
        source, body = expr.operands
        return self.evaluate(body, scope.within(np.arange(scope.size), {expr.value: self.evaluate(source, scope)}))

    def _if(self, expr: Expr, scope: Scope) -> Items:
        truths, parts = self.truths(expr.operands[0], scope), []
        for branch, turns in zip(expr.operands[1:], map(np.flatnonzero, [truths, ~truths]), strict=True):
            items = self.evaluate(branch, scope.within(turns))
            parts.append(items.in_turns(turns[items.turns]))
        return joined(parts)

    def _logical(self, expr: Expr, scope: Scope) -> Items:
        """Each operand is evaluated only in the turns that are still open."""
        goes_on, open_turns = expr.operator == "and", np.arange(scope.size)
        for operand in expr.operands:
            if len(open_turns):
                open_turns = open_turns[self.truths(operand, scope.within(open_turns)) == goes_on]
        truths = np.full(scope.size, not goes_on)
        truths[open_turns] = goes_on
        return Items.each(Kind.BOOLEAN, truths)

    def _quantified(self, expr: Expr, scope: Scope) -> Items:
        source, body = expr.operands
        items, is_some = self.evaluate(source, scope), expr.operator == "some"
        truths = self._loop(items, scope, Expr("holds", (body,)), expr.value).values.astype(np.bool_)
        return Items.each(Kind.BOOLEAN, (items[truths == is_some].sizes(scope.size) > 0) == is_some)

    def _mapping(self, expr: Expr, scope: Scope) -> Items:
        return self._mapped(self.evaluate(expr.operands[0], scope), scope, expr.operands[1], expr.value or ITEM)

    def _mapped(self, items: Items, scope: Scope, body: Expr, name: str) -> Items:
        results = self._loop(items, scope, body, name)
        return results.in_turns(items.turns[results.turns])

    def _sort_by(self, call: "_Call") -> Items:
        items, function = call.items(0), call.expr.operands[1]
        keys = self._loop(items, call.scope, function.operands[0], function.value[0][0])
        return sorted_by(items, keys.atomised(self.table))

    def _contexts(self, expr: Expr, scope: Scope) -> Items:
        """The nodes that a path or a step starts from."""
        start = expr.operands[0] if expr.operator == "/" else Expr("$", value=ITEM, span=expr.span)
        items = self.evaluate(start, scope).narrowed()
        if items.kind is not Kind.NODE and len(items):
            message = "A path starts from nodes, not from values. After values, write ! for /."
            raise error_at(self.source, expr.span[0], message)
        return items if len(items) else NOTHING

    def _path(self, expr: Expr, scope: Scope) -> Items:
        contexts, step = self._contexts(expr, scope), expr.operands[1] if expr.operator == "/" else expr
        if step.operator == "step":
            return self._steps.step(step, contexts, scope)
        items = self._mapped(contexts, scope, step, ITEM)
        if items.kind is Kind.MIXED and Kind.NODE.value[0] in set(map(type, items.values)):
            raise Unplanned
        return items.in_document_order() if items.kind is Kind.NODE else items

    def _filter(self, expr: Expr, scope: Scope) -> Items:
        count = last_position(expr.operands[1]) if scope.size == 1 else None
        items, turns = (
            (self.first(expr.operands[0], scope, count), None) if count else self.shared(expr.operands[0], scope)
        )
        if turns is not None and scope.size > 1 and (matches := self._join(items, expr, scope)) is not None:
            return matches
        items = items if turns is None else items.spread(turns)
        return items[self.holds(expr.operands[1], items, scope, items.turns, False)]

    def _join(self, items: Items, expr: Expr, scope: Scope) -> Items | None:
        """`//doc[@host = $host]`, where the items are the same in every turn."""
        predicate, (home, _) = expr.operands[1], scope.home(expr.operands[0].free)
        if home.size > 1 or (side := joins.side_of_item(predicate)) is None:
            return None
        if predicate not in home.known:
            home.known[predicate] = self._loop(items, home, predicate.operands[side], ITEM).atomised(self.table)
        with suppress(Unplanned):
            return joins.equal_items(_Call(self, predicate, scope), side, items, home.known[predicate])
        return None

    def _sideways_equality(self, call: "_Call") -> Items | None:
        """`@city = preceding-sibling::doc/@city`"""
        for side, operand in enumerate(call.expr.operands):
            if operand.free == {ITEM} and (parts := joins.sideways(operand)):
                step, rest = parts
                if reach := self._steps.exact_reach(step, self._contexts(step, call.scope)):
                    return Items.each(Kind.BOOLEAN, joins.reaches_equal(call, side, reach, partial(self._atoms, rest)))
        return None

    def _atoms(self, expr: Expr, keys: Ints) -> Items:
        """With a turn for each context node."""
        return self._loop(Items(Kind.NODE, np.zeros_like(keys), keys), self.top, expr, ITEM).atomised(self.table)

    def holds(self, predicate: Expr, items: Items, scope: Scope, groups: Ints, is_reverse: bool) -> Bools:
        """A predicate's verdict on each item. Positions count within the ascending groups."""
        if is_positional(predicate):
            body = Expr("holds", (predicate, Expr("$", value=POSITION)))
            return self._loop(items, scope, body, ITEM, groups, is_reverse).values.astype(np.bool_)
        body, (home, _) = Expr("holds", (predicate,)), scope.home(predicate.free - FOCUS)
        if home.size > 1 or items.kind is not Kind.NODE or (items.values[1:] > items.values[:-1]).all():
            return self._loop(items, scope, body, ITEM).values.astype(np.bool_)
        # A node that many turns reach is tested once.
        keys = distinct(np.sort(items.values, kind="stable"))
        verdicts = self._loop(Items(Kind.NODE, np.zeros_like(keys), keys), home, body, ITEM).values
        return verdicts[np.searchsorted(keys, items.values)]

    def _verdict(self, expr: Expr, scope: Scope) -> Items:
        """The truth of a condition. Where it has a position to compare with, a number is true at that position."""
        if len(expr.operands) == 1:
            return Items.each(Kind.BOOLEAN, self.truths(expr.operands[0], scope))
        items, positions = (self.evaluate(operand, scope) for operand in expr.operands)
        truths, numbers = self._truths_of(expr.operands[0], items, None, scope.size), items.only_numbers()
        truths[numbers.turns] = numbers.values == positions.values[numbers.turns]
        return Items.each(Kind.BOOLEAN, truths)

    def _loop(
        self, items: Items, scope: Scope, body: Expr, name: str, groups: Ints | None = None, is_reverse: bool = False
    ) -> Items:
        """The body's value with each item in turn as the variable `name`. The result has a turn for each item."""
        counters = {}
        if name == ITEM and body.free & {POSITION, LAST}:
            grouped = items if groups is None else items.in_turns(groups)
            positions, lasts = grouped.positions(), grouped.sizes(0)[grouped.turns]
            counters = {POSITION: lasts + 1 - positions if is_reverse else positions, LAST: lasts}

        def variables(part: slice) -> dict[str, Items]:
            own = {name: items[part].in_turns(np.arange(part.stop - part.start)).narrowed()}
            return own | {counter: Items.each(Kind.INTEGER, values[part]) for counter, values in counters.items()}

        def run(part: slice) -> Items:
            may_start_workers, self._may_start_workers = self._may_start_workers, self._may_start_workers and is_short
            try:
                return self.evaluate(body, scope.within(items.turns[part], variables(part)))
            finally:
                self._may_start_workers = may_start_workers

        def on_all_cores(parts: list[slice]) -> Iterator[Items]:
            from structurer.processes import in_processes

            corpus, outer = self.table.corpus, body.free - {name, *counters}
            constants = {own: self.evaluate(Expr("$", value=own), scope).detached() for own in outer}
            place = Pinned.of(corpus), self.table.detail
            tasks = ({own: values.detached() for own, values in variables(part).items()} for part in parts)
            results = in_processes(_Worker.run, _Worker(*place, self.source, body, constants), tasks)
            for part, result in zip(parts, results, strict=True):
                again = in_slices(part.stop - part.start, partial(shifted, part), None)
                yield joined(again) if result is None else result

        def shifted(whole: slice, part: slice) -> Items:
            return run(slice(whole.start + part.start, whole.start + part.stop))

        is_short, results, total = len(items) == 1, [], 0
        for result in in_slices(len(items), run, on_all_cores if self._may_start_workers and scope.size == 1 else None):
            results.append(result)
            check_size(total := total + len(result), scope.size)
        return joined(results)


def _root() -> Items:
    return Items(Kind.NODE, _FIRST_TURN, np.zeros(1, np.int64))


class _Call(Operands):
    def __init__(self, planner: Planner, expr: Expr, scope: Scope) -> None:
        self.expr, self.size, self.table, self.source = expr, scope.size, planner.table, planner.source
        self._planner, self.scope = planner, scope
        self._values: dict[int, tuple[Items, Ints | None]] = {}

    def shared(self, place: int) -> tuple[Items, Ints | None]:
        if place not in self._values:
            self._values[place] = self._planner.shared(self.expr.operands[place], self.scope)
        return self._values[place]

    def first(self, place: int, count: float) -> Items:
        return self._planner.first(self.expr.operands[place], self.scope, count)

    def inner(self, place: int) -> Operands:
        return _Call(self._planner, self.expr.operands[place], self.scope)

    def truths(self, place: int) -> Bools:
        return self._planner.truths(self.expr.operands[place], self.scope)

    def counts(self, place: int) -> Ints:
        return self._planner.counts(self.expr.operands[place], self.scope)

    def with_words(self, items: Items, query: str) -> Bools:
        return self._planner.words.holding(items, query)


@dataclass
class _Worker:
    """What another process needs to run slices of a loop."""

    pinned: Pinned
    detail: Detail
    source: str
    body: Expr
    constants: dict[str, Items]

    @cached_property
    def _planner(self) -> Planner | None:
        if (corpus := self.pinned.corpus) is None:
            return None
        return Planner(DerivedTable(corpus, self.detail), self.source, may_start_workers=False)

    @cached_property
    def _scope(self) -> Scope:
        return Scope.single(self.constants)

    def run(self, variables: dict[str, Items]) -> Items | None:
        """None leaves the slice to the process that asked: the folder has changed, or the slice is too large."""
        size = len(next(iter(variables.values())))
        try:
            inner = self._scope.within(np.zeros(size, np.int64), variables)
            return self._planner.evaluate(self.body, inner).detached() if self._planner else None
        except TooMany:
            return None
