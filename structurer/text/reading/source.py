"""What all readers share: the user's options, a source of records, and the wording of failures."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from structurer.errors import StructurerError

Note = Callable[[str], None]
Record = Mapping[str, Any]


@dataclass(frozen=True)
class Options:
    text_columns: Sequence[str]
    id_column: str | None
    encoding: str | None
    note: Note


@dataclass(frozen=True)
class Source:
    """A file or a sheet: records, each with the number of its line, row or item."""

    name: str
    unit: str
    records: Iterator[tuple[int, Record]]
    has_header: bool = False

    def place(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"


def listed(names: Iterable[str], most: int = 12) -> str:
    quoted = [repr(name if len(name) <= 60 else name[:59] + "…") for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")


@contextmanager
def failures_named(name: str, kind: str, extra: str = "") -> Iterator[None]:
    """Format libraries raise exceptions of any type on a damaged file; users get one type."""
    try:
        yield
    except StructurerError:
        raise
    except Exception as error:
        if extra and isinstance(error, ImportError):
            hint = f"""reading {kind} needs an extra. In Structurer's folder, run: pip install ".[{extra}]\""""
            raise StructurerError(f"{name}: {hint}") from error
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise StructurerError(f"{name}: cannot be read as {kind}: {cause}") from error
