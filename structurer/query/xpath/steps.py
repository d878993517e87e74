"""Steps along XPath's axes, from many nodes at once."""

from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from structurer.arrays import Bools, Ints, in_batches, offsets_of, ranges, run_starts
from structurer.query.xpath import loops
from structurer.query.xpath.expression import is_positional, last_position
from structurer.query.xpath.nodes import SLOT_BITS, SLOTS, NodeTable
from structurer.query.xpath.sequences import MOST_ITEMS, Items, Kind, check_size, joined
from structurer.query.xpath.syntax import ANY_NODE, FOCUS, LAST, REVERSE_AXES, UPWARD_AXES, Expr, Test

_CONTEXTS_AT_ONCE = 1 << 17


class Reach(NamedTuple):
    """From node n, an axis leads to `pool[starts[n]:stops[n]]`, in document order.

    So `following::s[1]` and `count(preceding-sibling::doc)` cost no more than a step to a child.
    """

    pool: Ints
    starts: Ints
    stops: Ints
    shift: int = 0
    """What turns the pool's entries into keys."""

    @classmethod
    def listing(cls, owners: Ints, keys: Ints, count: int) -> "Reach":
        offsets = offsets_of(np.bincount(owners, minlength=count))
        return cls(keys, offsets[:-1], offsets[1:])

    @property
    def sizes(self) -> Ints:
        return self.stops - self.starts

    def keys(self, places: Ints) -> Ints:
        return self.pool[places].astype(np.int64, copy=False) << self.shift

    def places(self) -> Ints:
        return ranges(self.starts, self.sizes)

    def merged(self, groups: Ints) -> "Reach":
        """Without the places that another node of the same group reaches. The groups ascend, and keep their order."""
        floors = groups.astype(np.int64) * (len(self.pool) + 1)
        order = np.argsort(floors + self.starts, kind="stable")
        starts, stops = floors + self.starts[order], np.maximum.accumulate(floors + self.stops[order])
        starts[1:] = np.maximum(starts[1:], stops[:-1])
        return self._replace(starts=starts - floors, stops=stops - floors)

    def only(self, places: Ints) -> "Reach":
        """With these ascending places of the pool alone."""
        starts, stops = np.searchsorted(places, self.starts), np.searchsorted(places, self.stops)
        return Reach(self.pool[places], starts, stops, self.shift)

    def first(self, count: Ints | int) -> "Reach":
        return self._replace(stops=np.minimum(self.stops, self.starts + count))

    def last(self, count: Ints | int) -> "Reach":
        return self._replace(starts=np.maximum(self.starts, self.stops - count))


class Stepper:
    """Takes the steps of one query. `holds` is the planner's, which judges predicates."""

    def __init__(
        self, table: NodeTable, top: loops.Scope, holds: Callable[[Expr, Items, loops.Scope, Ints, bool], Bools]
    ) -> None:
        self._table, self._top, self._holds = table, top, holds
        self._verdicts: dict[Expr, Ints] = {}

    def step(self, step: Expr, contexts: Items, scope: loops.Scope) -> Items:
        contexts = contexts.in_document_order()
        if step.value[0] == "preceding" and not any(map(is_positional, step.operands)):
            contexts = contexts[run_starts(contexts.turns[::-1])[::-1]]
        parts, total = [], 0
        for start in range(0, len(contexts), _CONTEXTS_AT_ONCE):
            for part in self._parts(step, contexts[start : start + _CONTEXTS_AT_ONCE], scope):
                parts.append(part.in_document_order())
                check_size(total := total + len(parts[-1]), scope.size)
        return joined(parts).in_document_order()

    def counts(self, step: Expr, contexts: Items) -> Ints | None:
        """How many nodes the step gives from each, if that can be told without listing them."""
        if not all(map(_is_of_node_alone, step.operands)):
            return None
        reach, _ = self._reached(step, contexts.values)
        if step.value[0] != "preceding":
            return reach.sizes
        above = _reach(self._table, contexts.values & ~SLOTS, "ancestor", ANY_NODE)
        rows = above.pool >> SLOT_BITS
        passed = offsets_of(np.searchsorted(reach.pool, rows, side="right") - np.searchsorted(reach.pool, rows))
        return reach.sizes - (passed[above.stops] - passed[above.starts])

    def exact_reach(self, step: Expr, contexts: Items) -> Reach | None:
        """Just the nodes that the step gives from each, if those are neighbours in a pool."""
        axis, test = step.value
        if not all(map(_is_of_node_alone, step.operands)) or (axis == "preceding" and not self._never_nests(test)):
            return None
        reach, _ = self._reached(step, contexts.values)
        if axis != "preceding" or not len(reach.pool):
            return reach
        is_inside = self._table.ends[reach.pool[reach.stops - 1]] > contexts.values >> SLOT_BITS
        return reach._replace(stops=reach.stops - (is_inside & (reach.sizes > 0)))

    def _never_nests(self, test: Test) -> bool:
        return test.kind == "text" or test.name in self._table.names[: self._table.first_inline]

    def keeps_order(self, path: Expr, step: Expr) -> bool:
        """Whether the step leads down from nodes that never nest, so that it may be taken from some at a time."""
        last = path.operands[1] if path.operator == "/" else path
        is_flat = last.operator == "step" and self._never_nests(last.value[1])
        return is_flat and step.operator == "step" and step.value[0].startswith(("child", "descendant", "attribute"))

    def _parts(self, step: Expr, contexts: Items, scope: loops.Scope) -> Iterator[Items]:
        axis = step.value[0]
        reach, predicates = self._reached(step, contexts.values)
        if predicates:
            # Some of those on the axis `preceding` will prove to be ancestors.
            spare = _reach(self._table, contexts.values, "ancestor", ANY_NODE).sizes if axis == "preceding" else 0
            reach = _narrowed(reach, predicates[0], axis in REVERSE_AXES, spare)
        elif axis != "child" and not contexts.are_single:
            reach = reach.merged(contexts.turns)
        if not predicates:
            check_size(int(reach.sizes.sum(dtype=np.int64)), scope.size)
        for part in in_batches(reach.sizes, MOST_ITEMS):
            sizes = reach.sizes[part]
            owners = np.repeat(np.arange(len(sizes)), sizes)
            found = Items(Kind.NODE, contexts.turns[part][owners], reach.keys(ranges(reach.starts[part], sizes)))
            if axis == "preceding":
                kept = self._table.ends[found.values >> SLOT_BITS] <= contexts.values[part][owners] >> SLOT_BITS
                found, owners = found[kept], owners[kept]
            for predicate in predicates:
                kept = self._holds(predicate, found, scope, owners, axis in REVERSE_AXES)
                found, owners = found[kept], owners[kept]
            yield found

    def _reached(self, step: Expr, keys: Ints) -> tuple[Reach, list[Expr]]:
        """The nodes that pass the first predicates, those that look at a node alone; and the other predicates."""
        axis, reach = step.value[0], _reach(self._table, keys, *step.value)
        leading = [*takewhile(_is_of_node_alone, step.operands)]
        others, size = list(step.operands[len(leading) :]), loops.FIRST_SLICE
        count = last_position(others[0]) if leading and others and axis not in REVERSE_AXES else None
        # `doc[…][1]` need not test every document.
        while count and reach.sizes.max(initial=0) > size and len(keys) == 1:
            if (part := self._passing(axis, reach.first(size), leading)).sizes[0] >= count:
                return part, others
            size *= 16
        return self._passing(axis, reach, leading), others

    def _passing(self, axis: str, reach: Reach, predicates: list[Expr]) -> Reach:
        judge = self._remembered if axis.startswith(("following", "preceding")) else self._judged
        for predicate in predicates:
            places = reach.merged(np.zeros(len(reach.starts), np.int64)).places()
            reach = reach.only(places[judge(predicate, reach.keys(places))])
        return reach

    def _judged(self, predicate: Expr, keys: Ints) -> Bools:
        nodes = Items(Kind.NODE, np.broadcast_to(0, len(keys)), keys)
        return self._holds(predicate, nodes, self._top, nodes.turns, False)

    def _remembered(self, predicate: Expr, keys: Ints) -> Bools:
        """Every slice of a loop may reach the same nodes."""
        if predicate not in self._verdicts:
            self._verdicts[predicate] = np.full(len(self._table.codes), -1, np.int8)
        verdicts, rows = self._verdicts[predicate], keys >> SLOT_BITS
        is_new = verdicts[rows] < 0
        verdicts[rows[is_new]] = self._judged(predicate, keys[is_new])
        holds: Bools = verdicts[rows] > 0
        return holds


def _is_of_node_alone(predicate: Expr) -> bool:
    return predicate.free <= FOCUS and not is_positional(predicate)


def _narrowed(reach: Reach, predicate: Expr, is_reverse: bool, spare: Ints | int) -> Reach:
    """To the nearest or the farthest nodes, where the predicate can want no others."""
    nearest, farthest = (reach.last, reach.first) if is_reverse else (reach.first, reach.last)
    if (predicate.operator, predicate.value) == ("$", LAST):
        return farthest(1 + spare)
    count = last_position(predicate)
    return reach if count is None else nearest(min(count, len(reach.pool)) + spare)


def _reach(table: NodeTable, keys: Ints, axis: str, test: Test) -> Reach:
    """On the axis `preceding` it holds each node's ancestors too."""
    rows, is_attribute, count = keys >> SLOT_BITS, (keys & SLOTS) > 0, len(keys)
    if axis == "attribute":
        owners = np.flatnonzero(~is_attribute & (test.kind in ("attribute", "node")))
        places, found = table.attributes(rows[owners], test.name)
        return Reach.listing(owners[places], found, count)
    if axis == "self" or axis in UPWARD_AXES:
        return _upward(table, keys, axis, test)
    if axis == "descendant-or-self" and is_attribute.any():
        below, selves = _reach(table, keys, "descendant", test), np.flatnonzero(_passes(table, keys, test))
        owners = np.concatenate([selves, np.repeat(np.arange(count), below.sizes)])
        found = np.concatenate([keys[selves], below.keys(below.places())])
        return Reach.listing(owners, found[np.argsort(owners, kind="stable")], count)

    if axis == "child" or axis.endswith("-sibling"):
        pool, order = table.families(*test)
        own = rows << 32 if axis == "child" else table.family_order(rows)
        low = own + 1 if axis == "following-sibling" else own >> 32 << 32
        high = own if axis == "preceding-sibling" else (own >> 32) + 1 << 32
    else:
        pool = order = table.rows(*test)
        ends = np.where(is_attribute, rows + 1, table.ends[rows])
        low, high = {
            "descendant": (rows + 1, ends),
            "descendant-or-self": (rows, ends),
            "following": (ends, np.full(count, len(table.codes))),
            "preceding": (np.zeros_like(rows), rows),
        }[axis]
    starts, stops = np.searchsorted(order, low), np.searchsorted(order, high)
    has_none = is_attribute & (axis not in ("following", "preceding"))
    return Reach(pool, starts, np.where(has_none, starts, stops), SLOT_BITS)


def _upward(table: NodeTable, keys: Ints, axis: str, test: Test) -> Reach:
    count = len(keys)
    owners: Ints = np.arange(count)
    levels = [(owners, keys)] if axis.endswith("self") else []
    while axis != "self" and (not levels or (len(keys) and axis != "parent")):
        owners, keys = owners[keys > 0], keys[keys > 0]
        rows = keys >> SLOT_BITS
        keys = np.where(keys & SLOTS, rows, table.parents[rows]) << SLOT_BITS
        levels.append((owners, keys))
    passed = [(owners[passes], keys[passes]) for owners, keys in levels for passes in [_passes(table, keys, test)]]
    owners, keys = (np.concatenate(parts[::-1]) for parts in zip(*passed, strict=True))
    return Reach.listing(owners, keys[np.argsort(owners, kind="stable")], count)


def _passes(table: NodeTable, keys: Ints, test: Test) -> Bools:
    if test.kind == "attribute":
        places, names = table.node_names(keys)
        is_named: Bools = ((keys & SLOTS) > 0) & (np.True_ if test.name is None else (names == test.name)[places])
        return is_named
    return np.where(keys & SLOTS, test.kind == "node", table.passing(*test)[table.codes[keys >> SLOT_BITS]])
