"""Records to documents: text, id, true fields and the other columns."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

from structurer.errors import StructurerError
from structurer.text.document import Document, Span
from structurer.text.reading.columns import choose_text_columns, find_column, require_column
from structurer.text.reading.ids import Ids
from structurer.text.reading.limits import MAX_TEXT_CHARACTERS, too_long
from structurer.text.reading.source import Options, Record, Source, listed
from structurer.text.reading.values import BadValue, as_id, as_spans, as_text

SAMPLE_RECORDS = 200
SAMPLE_CHARACTERS = 10_000_000
# What pandas, R, databases and Excel write in a table's cell for a text that is missing.
MISSING = frozenset({"NaN", "nan", "NULL", "null", "NA", "<NA>", "#N/A", "\\N"})


class _Keys(NamedTuple):
    """How one record spells its columns, as JSON records need not agree."""

    texts: list[str]
    id: str | None
    spans: str | None
    labels: str | None
    others: list[str]


def _find_keys(names: Sequence[str], text_columns: Sequence[str], id_column: str) -> _Keys:
    texts = [key for column in text_columns if (key := find_column(column, names)) is not None]
    rest = [name for name in names if name not in texts]
    id_, spans = find_column(id_column, names), find_column("spans", rest)
    others = [name for name in rest if name not in (id_, spans)]
    # Beside a `text` column that was not chosen, the spans are offsets into that one.
    spans = None if find_column("text", others) else spans
    return _Keys(texts, id_, spans, find_column("labels", others), others)


def _join(record: Record, columns: Sequence[str]) -> tuple[str, tuple[Span, ...]]:
    parts, fields, start = [], [], 0
    for column in columns:
        part = as_text(record[column], column)
        if part.strip():
            parts.append(part)
            fields.append(Span(start, start + len(part), column))
            start += len(part) + 1
    return " ".join(parts), tuple(fields)


def _content(record: Record, keys: _Keys, joined: bool) -> tuple[str, dict[str, Any], tuple[Span, ...]]:
    columns = {name: record[name] for name in keys.others}
    induced = keys.labels is not None and record[keys.labels] == "induced"
    if keys.labels and induced:
        del columns[keys.labels]
    if joined:
        text, fields = _join(record, keys.texts)
    else:
        text = as_text(record[keys.texts[0]], keys.texts[0]) if keys.texts else ""
        fields = as_spans(record[keys.spans], len(text)) if keys.spans and not induced else ()
    return text, columns, fields


def _sample(source: Source) -> list[tuple[int, Record]]:
    sample, size = [], 0
    for number, record in islice(source.records, SAMPLE_RECORDS):
        sample.append((number, record))
        size += sum(len(value) for value in record.values() if isinstance(value, str))
        if size > SAMPLE_CHARACTERS:
            break
    return sample


def to_documents(source: Source, options: Options, ids: Ids) -> Iterator[Document]:
    sample = _sample(source)
    if not sample:
        options.note(f"{source.name}: holds no records.")
        return
    names = dict.fromkeys(name for _, record in sample for name in record) or {"text": None}
    text_columns = choose_text_columns(source, names, [record for _, record in sample], options)
    id_column = require_column(options.id_column, names, source) if options.id_column else "id"
    has_ids = find_column(id_column, names) is not None
    keys_of = lru_cache(1024)(lambda names: _find_keys(names, text_columns, id_column))
    lacking = 0
    ids.begin(source.place)
    for number, record in chain(sample, source.records):
        keys = keys_of(tuple(record))
        if source.has_header:
            record = {**record, **{key: "" for key in keys.texts if record[key] in MISSING}}
        try:
            text, columns, fields = _content(record, keys, joined=len(text_columns) > 1)
            if keys.id or has_ids:
                id_ = ids.claim(as_id(keys.id and record[keys.id], id_column), number)
            else:
                id_ = ids.next_row(number)
        except BadValue as error:
            raise StructurerError(f"{source.place(number)}: {error}") from None
        if len(text) > MAX_TEXT_CHARACTERS:
            raise too_long(source.place(number), "the text", MAX_TEXT_CHARACTERS)
        lacking += bool(record) and not keys.texts
        yield Document(id_, text, columns, fields, numbered=not (keys.id or has_ids))
    if lacking:
        options.note(f"{source.name}: {lacking:,} record(s) lack {listed(text_columns)}, and are empty.")
