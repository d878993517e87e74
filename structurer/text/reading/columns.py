"""Which column holds the text, which the id, and what every column is called."""

import unicodedata
from collections.abc import Collection, Container, Iterable, Sequence

from structurer.errors import StructurerError, did_you_mean
from structurer.text.reading.source import Options, Record, Source, listed

PROSE_CHARACTERS = 20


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


def require_column(wanted: str, names: Collection[str], source: Source) -> str:
    found = find_column(wanted, names)
    if found is None:
        raise StructurerError(
            f"{source.name}: no column is named {wanted!r}. "
            f"The columns are {listed(names, 40)}.{did_you_mean(wanted, names)}"
        )
    return found


def is_prose(values: Iterable[object]) -> bool:
    """Long, and unlike links, codes and timestamps. Some scripts are written without spaces."""
    texts = [value.strip() for value in values if isinstance(value, str) and value.strip()]
    wordy = sum(len(text) for text in texts if text.count(" ") >= 2 or not text.isascii())
    return wordy >= PROSE_CHARACTERS * max(len(texts), 1)


def choose_text_columns(
    source: Source, names: Collection[str], sample: Sequence[Record], options: Options
) -> list[str]:
    if options.text_columns:
        return list(dict.fromkeys(require_column(name, names, source) for name in options.text_columns))
    if named := find_column("text", names):
        return [named]
    others = [name for name in names if folded(name) not in (folded(options.id_column or "id"), "spans")]
    prose = [name for name in others if is_prose(record.get(name) for record in sample)]
    if len(prose) != 1:
        choice = f"Long texts are in {listed(prose, 40)}" if prose else f"The columns are {listed(names, 40)}"
        raise StructurerError(f"{source.name}: no column is named 'text'. {choice}. Choose one or more with --text.")
    if source.has_header and is_prose(prose):
        raise StructurerError(
            f"{source.name}: the header seems to be missing, as {listed(prose)} reads like a text. "
            "Add a first row of column names or, if this is one, give it to --text."
        )
    options.note(f"{source.name}: reading column {listed(prose)}, the only one with long texts.")
    return prose
