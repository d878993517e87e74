"""The variables of nested loops, and running a loop's body in slices: here, or on all cores once that pays."""

import time
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, field

import numpy as np

from structurer.arrays import Ints
from structurer.query.xpath.sequences import TURN_BITS, Items, TooMany
from structurer.query.xpath.syntax import Expr

FIRST_SLICE = 1024
SECONDS_WORTH_WORKERS = 3.0
_SLICE_SECONDS = 0.2


@dataclass
class Scope:
    """The turns of one loop, or those that a condition has left."""

    turns: Ints
    """For each, the turn of the outer scope that it belongs to. They ascend."""
    variables: dict[str, Items] = field(default_factory=dict)
    outer: "Scope | None" = None
    known: dict[Expr, Items] = field(default_factory=dict)
    """With one turn: values that inner loops have asked for."""

    @classmethod
    def single(cls, variables: dict[str, Items]) -> "Scope":
        return cls(np.zeros(1, np.int64), variables)

    @property
    def size(self) -> int:
        return len(self.turns)

    def within(self, turns: Ints, variables: dict[str, Items] | None = None) -> "Scope":
        return Scope(turns, variables or {}, self)

    def home(self, names: Set[str]) -> tuple["Scope", Ints | None]:
        """The innermost scope that binds any of the names. If that is another, also its turn for each of ours."""
        scope, turns = self, None
        while scope.outer and names.isdisjoint(scope.variables):
            scope, turns = scope.outer, scope.turns if turns is None else scope.turns[turns]
        return scope, turns


def growing(items: Items) -> Iterator[Items]:
    start, size = 0, FIRST_SLICE
    while start < len(items):
        yield items[start : start + size]
        start, size = start + size, size * 4


def in_slices(
    count: int, run: Callable[[slice], Items], on_all_cores: Callable[[list[slice]], Iterator[Items]] | None
) -> Iterator[Items]:
    """The results of all slices, with their turns counted from the first. Slices grow while they are quick."""
    start, size, most = 0, FIRST_SLICE, 1 << TURN_BITS
    slow_slices = 0
    while start < count:
        began, stop = time.perf_counter(), min(start + size, count)
        try:
            result = run(slice(start, stop))
        except TooMany as error:
            size = most = max(1, (stop - start) // (2 * error.args[0]))
            continue
        yield result.in_turns(result.turns + start)
        seconds = time.perf_counter() - began
        if seconds < _SLICE_SECONDS / 2:
            size = min(size * 4, most)
        # One slow slice may only have loaded something that the others need too.
        is_slow = seconds * (count - stop) / (stop - start) >= SECONDS_WORTH_WORKERS
        start, slow_slices = stop, (slow_slices + 1) * is_slow
        if on_all_cores and slow_slices >= 3:
            slices = [slice(first, min(first + size, count)) for first in range(start, count, size)]
            for own, result in zip(slices, on_all_cores(slices), strict=True):
                yield result.in_turns(result.turns + own.start)
            return
