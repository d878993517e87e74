"""Ids that are unique across all inputs."""

from bisect import bisect_right
from collections.abc import Callable

from structurer.text.reading.columns import unused
from structurer.text.reading.values import BadValue


class Ids:
    """Remembers where each id stood as one integer, for there may be millions."""

    def __init__(self) -> None:
        self._positions: dict[str, int] = {}
        self._starts: list[int] = []
        self._places: list[Callable[[int], str]] = []
        self._last = 0

    def begin(self, place: Callable[[int], str]) -> None:
        """Start a source; `place` puts the number of one of its records into words."""
        self._starts.append(self._last + 1)
        self._places.append(place)

    def claim(self, id_: str, number: int) -> str:
        if (position := self._positions.get(id_)) is not None:
            source = bisect_right(self._starts, position) - 1
            first = self._places[source](position - self._starts[source])
            raise BadValue(f"the id {id_!r} is already used by {first}. Make ids unique, or name a column with --id.")
        self._positions[id_] = self._last = self._starts[-1] + number
        return id_

    def invent(self, id_: str, number: int) -> str:
        return self.claim(unused(id_, self._positions), number)

    def next_row(self, number: int) -> str:
        """Row numbers run on from one input to the next."""
        return self.invent(str(len(self._positions) + 1), number)
