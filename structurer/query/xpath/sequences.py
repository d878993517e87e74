"""XPath's values as arrays: an expression is evaluated for all the *turns* of the loops round it at once."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from structurer.arrays import Bools, Ints, distinct, offsets_of, owners_of, ranges
from structurer.query.xpath.nodes import SLOTS, NodeTable, Objects, objects

TURN_BITS = 16
"""A loop runs in slices of at most 2 ** TURN_BITS turns, so that a turn and a node's key fit in one integer."""
_KEY_BITS = 63 - TURN_BITS
MOST_ITEMS = 1 << 20
Values = NDArray[Any]


class Node(int):
    """A key, among values of other kinds."""


class Untyped(str):
    """The text of a node, which becomes a number or a string as it is needed."""


class Members(tuple[list[Any], ...]):
    """An XPath array. A map is a dict of lists."""


class Kind(Enum):
    NODE = Node, np.int64
    BOOLEAN = bool, np.bool_
    INTEGER = int, np.int64
    DECIMAL = Decimal, object
    DOUBLE = float, np.float64
    STRING = str, object
    UNTYPED = Untyped, object
    MIXED = object, object
    """Python objects: of several kinds, or dates, maps and the like."""


NUMBERS = (Kind.INTEGER, Kind.DECIMAL, Kind.DOUBLE)
STRINGS = (Kind.STRING, Kind.UNTYPED)
_KIND_OF = {kind.value[0]: kind for kind in Kind}


class Unplanned(Exception):
    """The arrays cannot give this operator's value for these operands, so elementpath must."""


class Opaque(Exception):
    """The value holds a function, or a node that a function made. elementpath must take the operator above too."""


class Shallow(Exception):
    """The query must start again on a table of every node."""


class TooMany(Exception):
    """A loop must run in smaller slices, so many times smaller."""


def check_size(count: int, turns: int) -> None:
    if count > MOST_ITEMS and turns > 1:
        raise TooMany(-(-count // MOST_ITEMS))


@dataclass(frozen=True)
class Items:
    """A sequence for each turn, end to end."""

    kind: Kind
    turns: Ints
    """The turn of each item. They ascend."""
    values: Values
    strings: Objects | NodeTable | None = None
    """Strings are held as places in this: a list, or the table, which reads a node's text only when it is asked."""

    @classmethod
    def each(cls, kind: Kind, values: Values) -> "Items":
        """One for each turn."""
        return cls.at(kind, np.arange(len(values)), values)

    @classmethod
    def at(cls, kind: Kind, turns: Ints, values: Values) -> "Items":
        return cls(kind, turns, np.arange(len(values)), values) if kind in STRINGS else cls(kind, turns, values)

    @classmethod
    def of_objects(cls, turns: Ints, values: Sequence[Any]) -> "Items":
        types = set(map(type, values)) or {Node}
        kind = _KIND_OF.get(types.pop(), Kind.MIXED) if len(types) == 1 else Kind.MIXED
        return cls.at(kind, turns, np.fromiter(map(str, values) if kind in STRINGS else values, kind.value[1]))

    @classmethod
    def of_lists(cls, lists: Sequence[Sequence[Any]]) -> "Items":
        return cls.of_objects(owners_of(offsets_of([*map(len, lists)])), [value for own in lists for value in own])

    def __len__(self) -> int:
        return len(self.turns)

    def __getitem__(self, places: Ints | Bools | slice) -> "Items":
        return Items(self.kind, self.turns[places], self.values[places], self.strings)

    def in_turns(self, turns: Ints) -> "Items":
        return replace(self, turns=turns)

    def sizes(self, size: int) -> Ints:
        return np.bincount(self.turns, minlength=size)

    def positions(self) -> Ints:
        """From 1, within each turn."""
        return np.arange(1, len(self) + 1) - offsets_of(self.sizes(0))[self.turns]

    @property
    def are_single(self) -> bool:
        return bool((self.turns[1:] != self.turns[:-1]).all())

    def spread(self, turns: Ints) -> "Items":
        """New turns, each with the items of one of these old turns."""
        offsets = offsets_of(self.sizes(int(turns.max(initial=0)) + 1))
        sizes = np.diff(offsets)[turns]
        if (sizes == 1).all():
            return self[offsets[turns]].in_turns(np.arange(len(turns)))
        check_size(int(sizes.sum()), len(turns))
        return self[ranges(offsets[turns], sizes)].in_turns(np.repeat(np.arange(len(turns)), sizes))

    def coded(self) -> tuple[Ints, Values]:
        """The values as places in a list that holds no unused one. It is short where values repeat."""
        if self.strings is None:
            return np.arange(len(self)), self.values
        if (self.values[1:] > self.values[:-1]).all():
            return np.arange(len(self)), self.strings[self.values]
        if isinstance(self.strings, NodeTable):
            used, places = np.unique(self.values, return_inverse=True)
            return places, self.strings[used]
        is_used = np.zeros(len(self.strings), np.bool_)
        is_used[self.values] = True
        return (np.cumsum(is_used) - 1)[self.values], self.strings[is_used]

    def decoded(self) -> Values:
        places, values = self.coded()
        return values[places]

    def mapped(self, function: Callable[[Any], Any], kind: Kind) -> "Items":
        """A string that repeats is worked on only once."""
        places, values = self.coded()
        results = np.fromiter(map(function, values.tolist()), kind.value[1], len(values))
        return Items(kind, self.turns, places, results) if kind in STRINGS else Items(kind, self.turns, results[places])

    def as_objects(self) -> list[Any]:
        values: list[Any] = self.decoded().tolist()
        return [*map(self.kind.value[0], values)] if self.kind in (Kind.NODE, Kind.UNTYPED) else values

    def as_lists(self, size: int) -> list[list[Any]]:
        values, offsets = self.as_objects(), offsets_of(self.sizes(size)).tolist()
        return [values[start:stop] for start, stop in pairwise(offsets)]

    def detached(self) -> "Items":
        """Free of the table, so that it can go to another process."""
        return self if self.strings is None else Items(self.kind, self.turns, *self.coded())

    def narrowed(self) -> "Items":
        """With a single kind, if what was picked from mixed items has one."""
        return Items.of_objects(self.turns, self.values.tolist()) if self.kind is Kind.MIXED else self

    def nodes(self) -> tuple[Ints | slice, Ints]:
        """The places of the nodes among the items, and their keys."""
        if self.kind is Kind.NODE:
            return slice(None), self.values
        places = np.flatnonzero([type(item) is Node for item in self.values] if self.kind is Kind.MIXED else [])
        return places, self.values[places].astype(np.int64)

    def only_numbers(self) -> "Items":
        if self.kind is Kind.MIXED:
            return self[
                np.array([isinstance(x, int | float | Decimal) and type(x) not in (bool, Node) for x in self.values])
            ]
        return self if self.kind in NUMBERS else NOTHING

    def atomised(self, table: NodeTable) -> "Items":
        if self.kind is Kind.MIXED:
            flat = [(turn, atom) for turn, item in zip(self.turns, self.values, strict=True) for atom in _flat([item])]
            texts = iter(table[np.array([item for _, item in flat if type(item) is Node], np.int64)])
            atoms = [Untyped(next(texts)) if type(item) is Node else item for _, item in flat]
            return Items.of_objects(np.array([turn for turn, _ in flat], np.int64), atoms)
        if self.kind is not Kind.NODE:
            return self
        if (self.values & SLOTS).all():
            return Items(Kind.UNTYPED, self.turns, *table.attribute_values(self.values))
        return Items(Kind.UNTYPED, self.turns, self.values, table)

    def pairs(self) -> Ints:
        """Each node's turn and key, as one number."""
        pairs: Ints = self.turns.astype(np.int64, copy=False) << _KEY_BITS | self.values
        return pairs

    def in_document_order(self) -> "Items":
        """Each node once in each turn."""
        pairs = self.pairs()
        if (pairs[1:] > pairs[:-1]).all():
            return self
        pairs.sort(kind="stable")
        pairs = distinct(pairs)
        return Items(Kind.NODE, pairs >> _KEY_BITS, pairs & (1 << _KEY_BITS) - 1)

    def truths(self, size: int) -> Bools | None:
        """The effective boolean value of each turn, if each has one."""
        truths = np.zeros(size, np.bool_)
        if self.kind is Kind.NODE:
            truths[self.turns] = True
        elif self.kind is Kind.MIXED:
            each = [*map(_truth, self.as_lists(size))]
            return None if None in each else np.array(each, np.bool_)
        elif not self.are_single:
            return None
        else:
            values = self.decoded()
            truths[self.turns] = values.astype(np.bool_) & (values == values)
        return truths


NOTHING = Items(Kind.NODE, np.zeros(0, np.int64), np.zeros(0, np.int64))


def joined(parts: Iterable[Items]) -> Items:
    """In each turn, the items of the first part, then those of the second, and so on."""
    parts = [part for part in parts if len(part)]
    if len(parts) < 2:
        return parts[0] if parts else NOTHING
    first, turns = parts[0], np.concatenate([part.turns for part in parts])
    if any(part.kind is not first.kind for part in parts):
        whole = Items(Kind.MIXED, turns, objects(value for part in parts for value in part.as_objects()))
    elif all(part.strings is first.strings for part in parts):
        whole = Items(first.kind, turns, np.concatenate([part.values for part in parts]), first.strings)
    else:
        places, lists = zip(*(part.coded() for part in parts), strict=True)
        shifted = [own + offset for own, offset in zip(places, offsets_of([*map(len, lists)]), strict=False)]
        whole = Items(first.kind, turns, np.concatenate(shifted), np.concatenate(lists))
    return whole if (turns[1:] >= turns[:-1]).all() else whole[np.argsort(turns, kind="stable")]


def _flat(items: Iterable[Any]) -> Iterable[Any]:
    for item in items:
        if isinstance(item, Members):
            yield from _flat(member for members in item for member in members)
        else:
            yield item


def _truth(items: list[Any]) -> bool | None:
    if not items or type(items[0]) is Node:
        return bool(items)
    first, *others = items
    return None if others or not isinstance(first, str | int | float | Decimal) else bool(first and first == first)
