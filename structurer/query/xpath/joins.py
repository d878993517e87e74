"""Equalities between many nodes and many values, by sorting, where trying every pair would be quadratic."""

from collections.abc import Callable

import numpy as np

from structurer.arrays import Bools, Ints, ranges
from structurer.query.xpath.operators import Operands, comparable
from structurer.query.xpath.sequences import NOTHING, Items, Kind, Values, check_size
from structurer.query.xpath.steps import Reach
from structurer.query.xpath.syntax import FOCUS, ITEM, Expr


def side_of_item(predicate: Expr) -> int | None:
    """In a predicate like `@host = $host`, the operand that reads the item, where the other does not."""
    if predicate.operator == "=":
        for side, (own, other) in enumerate([predicate.operands, predicate.operands[::-1]]):
            if own.free == {ITEM} and not other.free & FOCUS:
                return side
    return None


def equal_items(call: Operands, side: int, items: Items, values: Items) -> Items:
    """For each turn, the items with a value that equals the other operand. `values` has a turn for each item."""
    wanted = call.atoms(1 - side)
    if not len(values) or not len(wanted):
        return NOTHING
    ranks, wanted_ranks = _ranks(call, side, values, wanted)
    order = np.argsort(ranks, kind="stable")
    starts = np.searchsorted(ranks[order], wanted_ranks)
    sizes = (np.searchsorted(ranks[order], wanted_ranks, side="right") - starts) * (wanted_ranks == wanted_ranks)
    check_size(int(sizes.sum()), call.size)
    places = Items(Kind.NODE, np.repeat(wanted.turns, sizes), values.turns[order[ranges(starts, sizes)]])
    places = places.in_document_order()
    return items[places.values].in_turns(places.turns)


def sideways(path: Expr) -> tuple[Expr, Expr] | None:
    """A path like `preceding-sibling::doc/@city` as its first step, and the rest."""
    if path.operator == "step" and path.value[0].startswith(("following", "preceding")):
        return path, Expr("$", value=ITEM)
    if path.operator == "/" and path.operands[1].operator == "step" and (parts := sideways(path.operands[0])):
        return parts[0], path.of(parts[1], path.operands[1])
    return None


def reaches_equal(call: Operands, side: int, reach: Reach, values_of: Callable[[Ints], Items]) -> Bools:
    """Whether each turn reaches a node with a value that equals the other operand."""
    places, found = reach.merged(np.zeros(call.size, np.int64)).places(), np.zeros(call.size, np.bool_)
    values, wanted = values_of(reach.keys(places)), call.atoms(1 - side)
    if len(values) and len(wanted):
        both = np.concatenate(_ranks(call, side, values, wanted))
        floors = np.unique(both, return_inverse=True, equal_nan=False)[1] * (len(reach.pool) + 1)
        held, floors = np.sort(floors[: len(values)] + places[values.turns]), floors[len(values) :]
        starts, stops = (np.searchsorted(held, floors + edges[wanted.turns]) for edges in (reach.starts, reach.stops))
        found[wanted.turns[stops > starts]] = True
    return found


def _ranks(call: Operands, side: int, own: Items, other: Items) -> list[Values]:
    return comparable(call, other, own, "eq")[::-1] if side else comparable(call, own, other, "eq")
