"""Records to documents: their cells' values, and which columns hold the text, the id and the true fields."""

import json
import math
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

from structurer.errors import StructurerError, did_you_mean, listed
from structurer.readers.markup import Markups
from structurer.readers.page import Passage, join
from structurer.readers.source import MAX_TEXT_CHARACTERS, BadValue, Markup, Options, Record, Table, too_long
from structurer.text.document import Document, Span

PROSE_CHARACTERS = 20
SAMPLE_RECORDS = 200
SAMPLE_CHARACTERS = 10_000_000
# What pandas, R, databases and Excel write in a table's cell for a text that is missing.
MISSING = frozenset({"NaN", "nan", "NULL", "null", "NA", "<NA>", "#N/A", "\\N"})
_TOTAL = re.compile(r"(?:grand |sub)?(?:totals?|totale|totaal|sum|summe|gesamt|ergebnis) ?:?", re.IGNORECASE)


def json_value(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas, without importing it
        return None
    if isinstance(value, Mapping):
        return {str(key): json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(item) for item in value]
    if isinstance(value, datetime) and value.time() == time() and not value.tzinfo:
        return value.date().isoformat()  # Spreadsheets and pandas hold a date as its midnight.
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return json_value(value.tolist()) if hasattr(value, "tolist") else str(value)


def as_text(value: Any, column: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        raise BadValue(f"column {column!r} holds a list or an object, not a text.")
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # One gap in a column of integers turns them all into floats.
    return "" if value is None else str(value)


def as_id(value: Any, column: str, options: Options) -> str:
    id_ = as_text(value, column).strip()
    if not id_:
        raise BadValue(f"the id is empty. Fill in column {column!r}, or name another with {options.id_option}.")
    if not id_.isprintable() and id_ != storable(id_):
        raise BadValue(f"the id {id_[:60]!r} holds a line break, a NUL or half a surrogate pair.")
    return id_


def storable(name: str) -> str:
    """The name on one line, with what cannot be stored escaped."""
    return " ".join(name.encode(errors="backslashreplace").decode().replace("\0", " ").splitlines())


def as_spans(value: Any, length: int) -> tuple[Span, ...]:
    rule = "spans must be [[start, end, label], …]"
    if isinstance(value, str):
        try:
            value = json.loads(value.strip() or "[]")
        except (ValueError, RecursionError):
            raise BadValue(f"{rule} in JSON, not {value[:60]!r}.") from None
    if not isinstance(value, list | None):
        raise BadValue(f"{rule}, not {value!r:.60}.")
    spans = []
    for item in value or ():
        match item:
            case [int(start), int(end), str(label)] | {
                "start": int(start),
                "end": int(end),
                "label": str(label),
            } if label:
                if not 0 <= start <= end <= length:
                    raise BadValue(f"the span {item!r:.80} does not lie in the text's {length:,} characters.")
                spans.append(Span(start, end, label))
            case _:
                raise BadValue(f"{rule}, but one is {item!r:.60}.")
    return tuple(sorted(spans))


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").casefold().split())


def find_column(wanted: str, names: Collection[str]) -> str | None:
    if wanted in names:
        return wanted
    return next((name for name in names if folded(name) == folded(wanted)), None)


def unused(name: str, taken: Container[str]) -> str:
    candidate, copy = name, 1
    while candidate in taken:
        copy += 1
        candidate = f"{name}_{copy}"
    return candidate


def column_names(header: Iterable[str]) -> list[str]:
    """Unique names, so that unnamed and repeated columns are kept too."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        names[unused(cell.strip() or f"column_{position}", names)] = None
    return list(names)


def require_column(wanted: str, names: Collection[str], table: Table) -> str:
    found = find_column(wanted, names)
    if found is None:
        raise StructurerError(
            f"{table.name}: no column is named {wanted!r}. "
            f"The columns are {listed(names, 40)}.{did_you_mean(wanted, names)}"
        )
    return found


def is_prose(values: Iterable[object]) -> bool:
    """Long, and unlike links, codes and timestamps. Some scripts are written without spaces."""
    texts = [value.strip() for value in values if isinstance(value, str) and value.strip()]
    wordy = sum(len(text) for text in texts if text.count(" ") >= 2 or not text.isascii())
    return wordy >= PROSE_CHARACTERS * max(len(texts), 1)


def choose_text_columns(table: Table, names: Collection[str], sample: Sequence[Record], options: Options) -> list[str]:
    if options.text_columns:
        return list(dict.fromkeys(require_column(name, names, table) for name in options.text_columns))
    if named := find_column("text", names):
        return [named]
    others = [name for name in names if folded(name) not in (folded(options.id_column or "id"), "spans")]
    prose = [name for name in others if is_prose(record.get(name) for record in sample)]
    if len(prose) != 1:
        choice = f"Long texts are in {listed(prose, 40)}" if prose else f"The columns are {listed(names, 40)}"
        way_out = f"Choose one or more with {options.text_option}."
        raise StructurerError(f"{table.name}: no column is named 'text'. {choice}. {way_out}")
    if table.has_header and is_prose(prose):
        raise StructurerError(
            f"{table.name}: the header seems to be missing, as {listed(prose)} reads like a text. "
            f"Add a first row of column names or, if this is one, give it to {options.text_option}."
        )
    options.note(f"{table.name}: reading column {listed(prose)}, the only one with long texts.")
    return prose


class Ids:
    """Remembers where each id stood as one integer, for there may be millions."""

    def __init__(self, options: Options) -> None:
        self._id_option = options.id_option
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
            place = bisect_right(self._starts, position) - 1
            first = self._places[place](position - self._starts[place])
            way_out = f"Make ids unique, or name a column with {self._id_option}."
            raise BadValue(f"the id {id_!r} is already used by {first}. {way_out}")
        self._positions[id_] = self._last = self._starts[-1] + number
        return id_

    def invent(self, id_: str, number: int) -> str:
        return self.claim(unused(id_, self._positions), number)

    def next_row(self, number: int) -> str:
        """Row numbers run on from one input to the next."""
        return self.invent(str(len(self._positions) + 1), number)


class _Keys(NamedTuple):
    """How one record spells its columns, as JSON records need not agree."""

    texts: dict[str, str]
    id: str | None
    spans: str | None
    labels: str | None
    others: list[str]


def _find_keys(names: Sequence[str], text_columns: Sequence[str], id_column: str) -> _Keys:
    texts = {column: key for column in text_columns if (key := find_column(column, names)) is not None}
    rest = [name for name in names if name not in texts.values()]
    id_, spans = find_column(id_column, names), find_column("spans", rest)
    others = [name for name in rest if name not in (id_, spans)]
    # Beside a `text` column that was not chosen, the spans are offsets into that one.
    spans = None if find_column("text", others) else spans
    return _Keys(texts, id_, spans, find_column("labels", others), others)


def _content(record: Record, keys: _Keys, joined: bool) -> tuple[str, dict[str, Any], tuple[Span, ...]]:
    columns = {name: record[name] for name in keys.others}
    induced = keys.labels is not None and record[keys.labels] == "induced"
    if keys.labels and induced:
        del columns[keys.labels]
    if joined:
        cells = {column: Passage(as_text(record[key], key)) for column, key in keys.texts.items()}
        passage, fields = join(cells)
        text = passage.text
    else:
        text = "".join([as_text(record[key], key) for key in keys.texts.values()])
        fields = as_spans(record[keys.spans], len(text)) if keys.spans and not induced else ()
    return text, columns, fields


def _is_total(record: Record) -> bool:
    label = next((cell for cell in record.values() if cell != ""), "")
    return bool(_TOTAL.fullmatch(str(label).strip()))


def _sample(table: Table) -> list[tuple[int, Record]]:
    sample, size = [], 0
    for number, record in islice(table.records, SAMPLE_RECORDS):
        sample.append((number, record))
        size += sum(len(value) for value in record.values() if isinstance(value, str))
        if size > SAMPLE_CHARACTERS:
            break
    return sample


def to_documents(table: Table, options: Options, ids: Ids, markups: Markups) -> Iterator[Document]:
    sample = _sample(table)
    if not sample:
        options.note(f"{table.name}: holds no records.")
        return
    names = dict.fromkeys(name for _, record in sample for name in record) or {"text": None}
    text_columns = choose_text_columns(table, names, [record for _, record in sample], options)
    documents = _as_typed(table, chain(sample, table.records), names, text_columns, options, ids)
    # An export that is read back holds what a reader sees already.
    if options.markup == Markup.AUTO and sample[0][1].get("labels") == "induced":
        yield from documents
    else:
        yield from markups.read(documents, table.name, text_columns)


def _as_typed(
    table: Table,
    records: Iterable[tuple[int, Record]],
    names: Collection[str],
    text_columns: Sequence[str],
    options: Options,
    ids: Ids,
) -> Iterator[Document]:
    id_column = require_column(options.id_column, names, table) if options.id_column else "id"
    has_ids = find_column(id_column, names) is not None
    keys_of = lru_cache(1024)(lambda names: _find_keys(names, text_columns, id_column))
    lacking = 0
    ids.begin(table.place)
    for number, record in records:
        keys = keys_of(tuple(record))
        if table.has_header:
            record = {**record, **{key: "" for key in keys.texts.values() if record[key] in MISSING}}
            if all(record[key] == "" for key in keys.texts.values()) and _is_total(record):
                options.note(f"{table.place(number)}: skipped a row of totals, which has no text.")
                continue
        try:
            text, columns, fields = _content(record, keys, joined=len(text_columns) > 1)
            if keys.id or has_ids:
                id_ = ids.claim(as_id(keys.id and record[keys.id], id_column, options), number)
            else:
                id_ = ids.next_row(number)
        except BadValue as error:
            raise StructurerError(f"{table.place(number)}: {error}") from None
        if len(text) > MAX_TEXT_CHARACTERS:
            raise too_long(table.place(number), "the text", MAX_TEXT_CHARACTERS)
        lacking += bool(record) and not keys.texts
        yield Document(id_, text, columns, fields, numbered=not (keys.id or has_ids))
    if lacking:
        options.note(f"{table.name}: {lacking:,} record(s) lack {listed(text_columns)}, and are empty.")
