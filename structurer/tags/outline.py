"""The form that the tag file and a guide share: a tag a line, with children indented under their parent."""

from dataclasses import dataclass, field
from typing import Generic, NoReturn, TypeVar

from structurer.errors import StructurerError
from structurer.text.xml_names import tag_name_fault

_Details = TypeVar("_Details")
_DEEPEST = 120


@dataclass
class Line(Generic[_Details]):
    number: int
    indent: int
    name: str
    details: _Details
    """What follows the name, which each kind of file reads in its own way."""
    children: list["Line[_Details]"] = field(default_factory=list)


class Outline(Generic[_Details]):
    """Grows a line at a time, and stops at the first mistake."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.roots: list[Line[_Details]] = []
        self.lines: list[Line[_Details]] = []
        self._open: list[Line[_Details]] = []
        self._claims: dict[str, int] = {}

    def add(self, number: int, raw: str, name: str, details: _Details, advice: str = "") -> Line[_Details] | None:
        """Place a tag by the indent of its `raw` line, and return its parent. `advice` follows a bad name's fault."""
        if fault := tag_name_fault(name):
            self.fail(number, fault + advice)
        self.claim(f"the name '{name}'", number)
        line = Line(number, indent_of(raw), name, details)
        while self._open and self._open[-1].indent >= line.indent:
            self._open.pop()
        parent = self._open[-1] if self._open else None
        siblings = parent.children if parent else self.roots
        if siblings and siblings[0].indent != line.indent:
            self.fail(number, f"'{name}' lines up with no tag above it. Indent it as its siblings.")
        if len(self._open) >= _DEEPEST:
            self.fail(number, f"tags may be nested {_DEEPEST} deep at most.")
        for lines in (siblings, self._open, self.lines):
            lines.append(line)
        return parent

    def claim(self, what: str, number: int) -> None:
        """For a name, an id or anything else that may stand in the file only once."""
        if what in self._claims:
            self.fail(number, f"{what} is already on line {self._claims[what]}.")
        self._claims[what] = number

    def is_claimed(self, what: str) -> bool:
        return what in self._claims

    def fail(self, number: int, cause: str) -> NoReturn:
        raise StructurerError(f"{self.source}, line {number}: {cause}")


def indent_of(raw: str) -> int:
    return len(raw[: len(raw) - len(raw.lstrip())].expandtabs(4))
