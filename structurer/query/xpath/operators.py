"""Comparisons, arithmetic and constructors over arrays. What they do not cover, they leave to elementpath."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

from structurer.arrays import Bools, Ints, ranges, run_starts
from structurer.errors import StructurerError
from structurer.query.xpath import scalars
from structurer.query.xpath.nodes import NodeTable, objects
from structurer.query.xpath.sequences import (
    NOTHING,
    NUMBERS,
    STRINGS,
    Items,
    Kind,
    Members,
    Unplanned,
    Values,
    check_size,
    joined,
)
from structurer.query.xpath.syntax import GENERAL_COMPARISONS, Expr, error_at

_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_LARGEST_INTEGER = 2.0**62
_LONGEST_RANGE = 50_000_000


class Operands(ABC):
    """The operands of one operator, each evaluated when first asked for, in `size` turns."""

    expr: Expr
    size: int
    table: NodeTable
    source: str

    @abstractmethod
    def shared(self, place: int) -> tuple[Items, Ints | None]:
        """An operand's items. If turns share them, they come once, with the turn of theirs that each of ours takes."""

    @abstractmethod
    def first(self, place: int, count: float) -> Items:
        """An operand's items, of which those after so many in a turn may be missing."""

    @abstractmethod
    def inner(self, place: int) -> "Operands":
        """The operands of an operand."""

    @abstractmethod
    def truths(self, place: int) -> Bools: ...

    @abstractmethod
    def counts(self, place: int) -> Ints: ...

    @abstractmethod
    def with_words(self, items: Items, query: str) -> Bools: ...

    def __len__(self) -> int:
        return len(self.expr.operands)

    def items(self, place: int) -> Items:
        items, turns = self.shared(place)
        return items if turns is None else items.spread(turns)

    def atoms(self, place: int) -> Items:
        items, turns = self.shared(place)
        return items.atomised(self.table) if turns is None else items.atomised(self.table).spread(turns)

    def single(self, place: int, atomised: bool = True) -> Items:
        """At most one for each turn."""
        items = self.atoms(place) if atomised else self.items(place)
        if items.are_single:
            return items
        expr, text = self.expr, self.written(place)
        name = f"{expr.value}()" if expr.operator == "call" else f"'{expr.operator}'"
        ways_out = [f"({text})[1] for the first"]
        if expr.operator == "call" and expr.value in ("contains", "starts-with", "ends-with", "matches") and not place:
            others = ", ".join(map(self.written, range(1, len(self))))
            ways_out.append(f"{text}[{expr.value}(., {others})] for any")
        elif expr.operator == "call":
            ways_out.append(f"string-join({text}, ' ') for all as one text")
        raise self.error(place, f"{name} takes one value, but {text} gives several. Write {', or '.join(ways_out)}.")

    def numbers(self, place: int, items: Items) -> Items:
        """With the texts of nodes as doubles."""
        if items.kind is Kind.STRING and len(items):
            raise self.error(
                place, f"{self.written(place)} is text, not a number. Write number({self.written(place)})."
            )
        if items.kind is Kind.UNTYPED:
            return items.mapped(partial(self._double, place), Kind.DOUBLE)
        if items.kind not in NUMBERS and len(items):
            raise Unplanned
        return items if len(items) else Items(Kind.INTEGER, items.turns, items.turns)

    def _double(self, place: int, text: str) -> float:
        if (number := scalars.double(text)) is not None:
            return number
        written = self.written(place)
        one = f"number({written}), which makes it NaN, or " if written.startswith("@") or written == "." else ""
        message = f"{written} holds {text[:40]!r}, which is no number."
        raise self.error(place, f"{message} Write {one}{written}[. castable as xs:double] to leave it out.")

    def written(self, place: int) -> str:
        return self.source[slice(*self.expr.operands[place].span)]

    def error(self, place: int, message: str) -> StructurerError:
        return error_at(self.source, self.expr.operands[place].span[0], message)


def promoted(items: Items) -> Items:
    """Numbers of several kinds as numbers of the widest."""
    if items.kind is not Kind.MIXED or not (types := set(map(type, items.values))) <= {int, float, Decimal}:
        return items
    return items.mapped(float, Kind.DOUBLE) if float in types else items.mapped(Decimal, Kind.DECIMAL)


def ranks(*parts: Items, in_order: bool = True) -> list[Values]:
    """For items of like kinds, plain numbers that compare as they do."""
    kinds = {part.kind for part in parts}
    if kinds <= {Kind.BOOLEAN} or kinds <= {Kind.INTEGER}:
        return [part.values.astype(np.int64, copy=False) for part in parts]
    if kinds <= set(NUMBERS) and Kind.DOUBLE in kinds:
        return [_doubles(part.values) for part in parts]
    if not (kinds <= set(NUMBERS) or kinds <= set(STRINGS)):
        raise Unplanned
    coded = [part.coded() if part.kind in STRINGS else _coded(part.values) for part in parts]
    if not in_order and len(coded) == 2 and 1 in (sizes := [len(values) for _, values in coded]):
        only = coded[sizes.index(1)][1]
        return [(values != only).astype(np.int64)[places] for places, values in coded]
    distinct = dict.fromkeys(value for _, values in coded for value in values.tolist())
    rank_of = {value: rank for rank, value in enumerate(sorted(distinct) if in_order else distinct)}
    return [np.fromiter(map(rank_of.__getitem__, values.tolist()), np.int64)[places] for places, values in coded]


def _coded(values: Values) -> tuple[Ints, Values]:
    if values.dtype == object:
        return np.arange(len(values)), values
    distinct, places = np.unique(values, return_inverse=True)
    return places, distinct


def _doubles(values: Values) -> Values:
    return values.astype(np.float64, copy=False)


def comparable(call: Operands, left: Items, right: Items, relation: str) -> list[Values]:
    """The ranks of two atomised operands. In a general comparison, a node's text beside a number is one."""
    sides = [promoted(left), promoted(right)]
    for place, (own, other) in enumerate([sides, sides[::-1]]):
        if own.kind in STRINGS and other.kind in NUMBERS:
            is_general = call.expr.operator in GENERAL_COMPARISONS
            text = own if is_general else Items(Kind.STRING, own.turns, own.values, own.strings)
            sides[place] = call.numbers(place, text)
    return ranks(*sides, in_order=relation not in ("eq", "ne"))


def _general_comparison(call: Operands) -> Items:
    """Whether any pair compares so. An operand that the turns share is never copied for each."""
    relation, sides = GENERAL_COMPARISONS[call.expr.operator], [call.shared(0), call.shared(1)]
    is_mirrored = sides[0][1] is not None and (sides[1][1] is None or len(sides[0][0]) > len(sides[1][0]))
    own, (other, groups) = call.atoms(int(is_mirrored)), sides[not is_mirrored]
    other, truths = other.atomised(call.table), np.zeros(call.size, np.bool_)
    if len(own) and len(other):
        if is_mirrored:
            theirs, ours = comparable(call, other, own, relation)
        else:
            ours, theirs = comparable(call, own, other, relation)
        own_groups = own.turns if groups is None else groups[own.turns]
        relation = _MIRRORED[relation] if is_mirrored else relation
        truths[own.turns[_has_partner(relation, own_groups, ours, other.turns, theirs)]] = True
    return Items.each(Kind.BOOLEAN, truths)


def _has_partner(relation: str, own_groups: Ints, ours: Values, groups: Ints, theirs: Values) -> Bools:
    """Whether each of our values is so related to one of theirs in its group."""
    firsts = np.flatnonzero(run_starts(groups))
    if relation == "eq" and len(firsts) < len(groups):
        distinct = np.unique(theirs)
        codes = np.minimum(np.searchsorted(distinct, ours), len(distinct) - 1)
        pairs = groups * len(distinct) + np.searchsorted(distinct, theirs)
        is_found: Bools = (distinct[codes] == ours) & np.isin(own_groups * len(distinct) + codes, pairs)
        return is_found
    places = np.full(max(own_groups[-1], groups[-1]) + 1, -1)
    places[groups[firsts]] = np.arange(len(firsts))
    places = places[own_groups]
    if relation == "ne":
        least, most = (extreme.reduceat(theirs, firsts)[places] for extreme in (np.minimum, np.maximum))
        holds: Bools = (ours != least) | (ours != most)
    else:
        extreme = np.fmax if relation in ("lt", "le") else np.fmin
        holds = getattr(operator, relation)(ours, extreme.reduceat(theirs, firsts)[places])
    return holds & (places >= 0)


def _paired(left: Items, right: Items, size: int) -> tuple[Items, Items]:
    """In the turns in which both have their single item."""
    if len(left) == len(right) == size:
        return left, right
    return left[right.sizes(size)[left.turns] > 0], right[left.sizes(size)[right.turns] > 0]


def _value_comparison(call: Operands) -> Items:
    left, right = _paired(call.single(0), call.single(1), call.size)
    if not len(left):
        return NOTHING
    relation = call.expr.operator
    return Items(Kind.BOOLEAN, left.turns, getattr(operator, relation)(*comparable(call, left, right, relation)))


def _node_comparison(call: Operands) -> Items:
    left, right = _paired(_nodes(call.single(0, False)), _nodes(call.single(1, False)), call.size)
    relation = {"is": operator.eq, "<<": operator.lt, ">>": operator.gt}[call.expr.operator]
    return Items(Kind.BOOLEAN, left.turns, relation(left.values, right.values))


def _nodes(items: Items) -> Items:
    if items.kind is not Kind.NODE and len(items):
        raise Unplanned
    return items if len(items) else NOTHING


def _combination(call: Operands) -> Items:
    parts = [_nodes(call.items(place)) for place in range(len(call))]
    if call.expr.operator == "union":
        return joined(parts).in_document_order()
    left, right = parts[0].in_document_order(), parts[1]
    return left[np.isin(left.pairs(), right.pairs(), invert=call.expr.operator == "except")]


def _arithmetic(call: Operands) -> Items:
    left, right = _paired(call.single(0), call.single(1), call.size)
    return calculated(call.expr.operator, call.numbers(0, left), call.numbers(1, right))


def calculated(sign: str, left: Items, right: Items) -> Items:
    """Numbers in the same turns."""
    kind = max(left.kind, right.kind, key=NUMBERS.index)
    if sign in ("div", "idiv", "mod") and (sign == "idiv" or kind is not Kind.DOUBLE) and (right.values == 0).any():
        raise StructurerError("The XPath failed: division by zero. To get INF or NaN, divide by number(…).")
    if kind is Kind.DECIMAL or (kind is Kind.INTEGER and sign == "div"):
        functions: dict[str, Callable[[Any, Any], Any]] = {"div": scalars.quotient, "idiv": operator.floordiv}
        function = (functions | {"+": operator.add, "-": operator.sub, "*": operator.mul, "mod": operator.mod})[sign]
        values = [*map(function, map(Decimal, left.values.tolist()), right.values.tolist())]
        return Items.of_objects(left.turns, [*map(int, values)] if sign == "idiv" else values)
    ufunc = {"+": np.add, "-": np.subtract, "*": np.multiply, "mod": np.fmod}.get(sign, np.divide)
    with np.errstate(all="ignore"):
        doubles = ufunc(_doubles(left.values), _doubles(right.values))
    if kind is Kind.DOUBLE and sign != "idiv":
        return Items(kind, left.turns, doubles)
    if not (np.abs(doubles) < _LARGEST_INTEGER).all():
        raise Unplanned
    if sign != "idiv":
        return Items(kind, left.turns, ufunc(left.values, right.values))
    whole = doubles if kind is Kind.DOUBLE else (left.values - np.fmod(left.values, right.values)) // right.values
    return Items(Kind.INTEGER, left.turns, whole.astype(np.int64))


def _negation(call: Operands) -> Items:
    items = call.numbers(0, call.single(0))
    return Items(items.kind, items.turns, -items.values)


def _range(call: Operands) -> Items:
    first, last = _paired(call.single(0), call.single(1), call.size)
    if len(first) and not first.kind is last.kind is Kind.INTEGER:
        raise Unplanned
    sizes = np.maximum(last.values - first.values + 1, 0).astype(np.int64)
    if sizes.max(initial=0) > _LONGEST_RANGE:
        raise call.error(0, f"A range holds at most {_LONGEST_RANGE:,} numbers.")
    check_size(int(sizes.sum()), call.size)
    return Items(Kind.INTEGER, np.repeat(first.turns, sizes), ranges(first.values.astype(np.int64), sizes))


def _map(call: Operands) -> Items:
    keys = [call.single(place) for place in range(0, len(call), 2)]
    if not keys or any(key.kind not in STRINGS or len(key) < call.size for key in keys):
        raise Unplanned
    values = [call.items(place).as_lists(call.size) for place in range(1, len(call), 2)]
    rows = zip(zip(*(key.decoded() for key in keys), strict=True), zip(*values, strict=True), strict=True)
    maps = objects(dict(zip(*row, strict=True)) for row in rows)
    if min(map(len, maps)) < len(keys):
        raise Unplanned
    return Items.each(Kind.MIXED, maps)


def _array(call: Operands) -> Items:
    lists = [call.items(place).as_lists(call.size) for place in range(len(call))]
    if call.expr.operator == "array":
        return Items.each(Kind.MIXED, objects(Members([item] for item in own) for own in lists[0]))
    return Items.each(Kind.MIXED, objects(Members(own[turn] for own in lists) for turn in range(call.size)))


def _sequence(call: Operands) -> Items:
    return joined(map(call.items, range(len(call))))


OPERATORS: dict[str, Callable[[Operands], Items]] = {
    **dict.fromkeys(GENERAL_COMPARISONS, _general_comparison),
    **dict.fromkeys(GENERAL_COMPARISONS.values(), _value_comparison),
    **dict.fromkeys(["is", "<<", ">>"], _node_comparison),
    **dict.fromkeys(["union", "intersect", "except"], _combination),
    **dict.fromkeys(["+", "-", "*", "div", "idiv", "mod"], _arithmetic),
    **{",": _sequence, "negate": _negation, "to": _range, "map": _map, "array": _array, "[]": _array},
}
