"""The input's other columns, as a code for each document, so that a filter or a count reads no text.

A column's distinct values are sorted, numbers first, and a code is a value's rank. So a condition is a range of codes.
"""

import json
import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from structurer.arrays import Bools, Ints
from structurer.corpus.mapped import Strings, mapped, packed
from structurer.corpus.rows import column_text
from structurer.corpus.store import Store, decode_text, encode_text
from structurer.errors import StructurerError, option

OPERATORS = ("<=", ">=", "!=", "=", "<", ">")
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?")
_DAY_OR_MONTH = re.compile(r"\d{4}-\d\d(?:-\d\d)?")
_DIGIT = re.compile(r"\d")
_UNORDERED = re.compile(r"\W*\d[\d\s.,/'-]*\W*")
"""A sum or a date that is not in a standard form, such as "$1,300" or "31/01/2024"."""
_CARD = "columns.json"
_BYTES_HELD = 200_000_000
"""While writing. Past it, the largest columns are left out, and are read from the documents when asked for."""
_BYTES_A_VALUE = 130


def _order(text: str) -> tuple[bool, Any]:
    """Numbers by their exact value, then texts blind to case and to Unicode form."""
    text = text.strip()
    if _NUMBER.fullmatch(text):
        return False, Decimal(text)
    if text[10:11] == " " and _DAY_OR_MONTH.fullmatch(text, 0, 10):
        text = f"{text[:10]}T{text[11:]}"
    if text.isascii():
        return True, text.lower()
    return True, unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


class Values(Sequence[str]):
    """A column's distinct values, as text, decoded when they are asked for."""

    def __init__(self, strings: Strings) -> None:
        self._strings = strings

    def __len__(self) -> int:
        return len(self._strings)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return [*map(decode_text, self._strings.between(*place.indices(len(self))[:2]))][:: place.step]
        return decode_text(self._strings[range(len(self))[place]])

    def __iter__(self) -> Iterator[str]:
        return map(decode_text, self._strings.between(0, len(self)))


@dataclass(frozen=True)
class Column:
    name: str
    codes: Ints
    """For each document, 0 for null, or else one more than the place of its value."""
    values: Values
    number_count: int
    """How many of the values are numbers."""

    def passes(self, operator: str, value: str, documents: Ints) -> Bools:
        """A number compares with numbers and a text with texts. An empty value stands for null too."""
        is_text, wanted = _order(value)
        first, end = (self.number_count, len(self.values)) if is_text else (0, self.number_count)
        # A day or a month stands for all its times.
        length = len(wanted) if is_text and _DAY_OR_MONTH.fullmatch(wanted) else None

        def key(text: str) -> Any:
            return _order(text)[1] if length is None else _order(text)[1][:length]

        low = bisect_left(self.values, wanted, first, end, key=key)
        high = bisect_right(self.values, wanted, low, end, key=key)
        codes = self.codes.take(documents)
        if operator in ("=", "!="):
            equal = codes == high if high == low + 1 else (codes > low) & (codes <= high)
            if wanted == "":
                equal |= codes == 0
            return equal if operator == "=" else ~equal
        if is_text:
            first = bisect_right(self.values, "", first, end, key=key)
        if fault := self._fault_in_ordering(value, is_text, end - first):
            raise StructurerError(f"{option('where')} cannot order '{self.name}' by '{value}': {fault}.")
        first, end = {"<": (first, low), "<=": (first, high), ">": (high, end), ">=": (low, end)}[operator]
        return (codes > first) & (codes <= end)

    def _fault_in_ordering(self, value: str, is_text: bool, alike: int) -> str | None:
        """Why < and > would give a wrong answer. `alike` counts the column's values of the same kind as this one."""
        if not len(self.values):
            return None
        if not is_text:
            odd = self._odd_number if alike else self.values[-1]
            return odd and f"it holds '{odd:.40}', which is not a plain number such as 1300.5"
        if self.number_count > alike:
            return f"it holds numbers, such as '{self.values[0]:.40}', and this is not a plain number"
        if _DAY_OR_MONTH.match(value):
            return self._odd_day and f"it holds '{self._odd_day:.40}', which is not a day written as 2024-06-01"
        return "write a number as 1300.5, and a day as 2024-06-01" if _UNORDERED.fullmatch(value) else None

    @cached_property
    def _odd_number(self) -> str | None:
        """A value that has digits, and yet is not a number."""
        return next(filter(_DIGIT.search, self.values[self.number_count :]), None)

    @cached_property
    def _odd_day(self) -> str | None:
        return next(
            (text for text in self.values if not _DAY_OR_MONTH.match(text.strip()) and _DIGIT.search(text)), None
        )

    def unordered(self, value: str) -> str | None:
        """If this value is a number, one of the column's texts, which is neither less nor more."""
        has_texts = self.number_count < len(self.values) and self.values[-1].strip()
        return self.values[-1] if has_texts and not _order(value)[0] else None

    def groups(self) -> tuple[Ints, list[str]]:
        """For each code, its group of equal values; and each group's first value. Null goes with the empty text."""
        numbers, labels = {_order(""): 0}, [""]
        groups = [0]
        for value in self.values:
            groups.append(numbers.setdefault(_order(value), len(labels)))
            if groups[-1] == len(labels):
                labels.append(value)
        return np.array(groups), labels


@dataclass
class _Growing:
    """A column whose codes are in the order in which the values were met."""

    codes: "array[int]" = field(default_factory=lambda: array("i"))
    numbers: dict[str | None, int] = field(default_factory=lambda: {None: 0})
    size: int = 0

    def code(self, text: str | None) -> int:
        if text not in self.numbers:
            self.numbers[text] = len(self.numbers)
            self.size += len(text or "") + _BYTES_A_VALUE
        return self.numbers[text]

    def extend(self, values: Iterable[Any]) -> None:
        self.codes.extend(
            [self.code(None if v is None else str(v) if type(v) in (str, int) else column_text(v)) for v in values]
        )

    def finished(self) -> tuple[Ints, Ints, Ints, int]:
        """The codes, the packed values, and how many are numbers."""
        values = sorted((*_order(text), text, code) for text, code in self.numbers.items() if text is not None)
        ranks = np.zeros(len(self.numbers), np.int32)
        ranks[[code for *_, code in values]] = np.arange(1, len(values) + 1)
        texts = packed([encode_text(text) for _, _, text, _ in values])
        return ranks[np.frombuffer(self.codes, np.int32)], *texts, sum(not is_text for is_text, *_ in values)


class Columns:
    """The columns of a generation, mapped into memory."""

    def __init__(self, stored: dict[str, Column], left_out: list[str]) -> None:
        self.stored, self.left_out = stored, left_out
        self.read: dict[str | None, Column] = {}
        """Those that were not stored, once they have been read from the documents."""

    @classmethod
    def open(cls, generation: Path) -> "Columns":
        card = json.loads((generation / _CARD).read_bytes())
        codes, characters, offsets = (mapped(path, dtype) for path, dtype in _files(generation))
        if [len(codes), len(characters), len(offsets)] != card["lengths"]:
            raise ValueError("the columns are cut short")
        stored = {}
        for name, number_count, *bounds in card["columns"]:
            own_codes, own_characters, own_offsets = (slice(*pair) for pair in bounds)
            values = Values(Strings(characters[own_characters], offsets[own_offsets]))
            stored[name] = Column(name, codes[own_codes], values, number_count)
        return cls(stored, card["left_out"])


def column_of(columns: Columns, store: Store, name: str | None) -> Column:
    """A column by its own name or, for None, the ids."""
    if name is not None and name in columns.stored:
        return columns.stored[name]
    if name not in columns.read:
        growing = _Growing()
        if name is None:
            growing.extend(store.ids(np.arange(store.count)))
        else:
            growing.extend(document.columns.get(name) for document in store.documents())
        codes, characters, offsets, number_count = growing.finished()
        columns.read[name] = Column(
            "id" if name is None else name, codes, Values(Strings(characters, offsets)), number_count
        )
    return columns.read[name]


def _files(generation: Path) -> list[tuple[Path, str]]:
    return [
        (generation / f"columns-{name}.bin", dtype)
        for name, dtype in (("codes", "i4"), ("characters", "u1"), ("offsets", "i8"))
    ]


class ColumnWriter:
    def __init__(self) -> None:
        self.growing: dict[str, _Growing] = {}
        self.left_out: set[str] = set()
        self._count = 0

    def add(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """The columns of the next documents."""
        for name in sorted(set[str]().union(*rows) - self.growing.keys() - self.left_out):
            self.growing[name] = _Growing(array("i", bytes(4 * self._count)))
        for name, column in self.growing.items():
            column.extend(row.get(name) for row in rows)
        self._count += len(rows)
        sizes = {name: column.size + 4 * self._count for name, column in self.growing.items()}
        while sum(sizes.values()) > _BYTES_HELD:
            largest = max(sizes, key=sizes.__getitem__)
            self.left_out.add(largest)
            del sizes[largest], self.growing[largest]


@contextmanager
def writing_columns(generation: Path) -> Iterator[ColumnWriter]:
    writer = ColumnWriter()
    yield writer
    _save(sorted(writer.growing.items()), writer.left_out, generation)


def merge_columns(parts: Sequence[tuple[Columns, Ints]], generation: Path) -> None:
    """Each part comes with the new number of each of its documents, or -1. What only dropped ones held is gone."""
    left_out = {name for columns, _ in parts for name in columns.left_out}
    count = sum(np.count_nonzero(numbers >= 0) for _, numbers in parts)

    def merged(name: str) -> _Growing:
        growing, codes = _Growing(), np.zeros(count, np.int32)
        for columns, numbers in parts:
            if column := columns.stored.get(name):
                kept = column.codes[numbers >= 0]
                is_used = np.bincount(kept, minlength=len(column.values) + 1).tolist()
                texts = zip([None, *column.values], is_used, strict=True)
                codes[numbers[numbers >= 0]] = np.array([growing.code(text) if used else 0 for text, used in texts])[
                    kept
                ]
        growing.codes.frombytes(codes.tobytes())
        return growing

    names = sorted({name for columns, _ in parts for name in columns.stored} - left_out)
    _save(((name, merged(name)) for name in names), left_out, generation)


def _save(columns: Iterable[tuple[str, _Growing]], left_out: set[str], generation: Path) -> None:
    files, lengths, listed = [path for path, _ in _files(generation)], [0, 0, 0], []
    for path in files:
        path.write_bytes(b"")
    for name, growing in columns:
        *arrays, number_count = growing.finished()
        if len(growing.numbers) > 1:
            for path, values in zip(files, arrays, strict=True):
                with path.open("ab") as file:
                    file.write(values.data)
            ends = [length + len(values) for length, values in zip(lengths, arrays, strict=True)]
            listed.append([name, number_count, *zip(lengths, ends, strict=True)])
            lengths = ends
    (generation / _CARD).write_text(json.dumps({"columns": listed, "left_out": sorted(left_out), "lengths": lengths}))
