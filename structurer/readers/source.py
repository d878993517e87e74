"""What all readers share: the user's options, a table of records, limits, and the wording of failures."""

import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from typing import IO, Any

from structurer.errors import StructurerError, option

Note = Callable[[str], None]
Record = Mapping[str, Any]
MAX_TEXT_CHARACTERS = 20_000_000
MAX_RECORD_CHARACTERS = 100_000_000
"""One line or cell, decompressed. JSON escapes can make it several times longer than its text."""
MAX_ARRAY_CHARACTERS = 500_000_000
"""A JSON array is parsed whole."""
MAX_EXPANSION = 300
"""Prose shrinks about 4 times when compressed, a decompression bomb about 1,000 times."""
HARMLESS_BYTES = 100_000_000
_CAUSES_SHOWN = 20
_STRICT_OFFICE = b'="http://purl.oclc.org/ooxml/'


class Markup(StrEnum):
    AUTO = "auto"
    HTML = "html"
    MARKDOWN = "markdown"
    NONE = "none"


class BadValue(Exception):
    """The cause alone; whoever catches it knows the place."""


def ignore(remark: str) -> None:
    pass


@dataclass(frozen=True)
class Options:
    """As `read_documents` takes them."""

    text_columns: Sequence[str] = ()
    id_column: str | None = None
    encoding: str | None = None
    markup: Markup = Markup.AUTO
    skip_unreadable: bool = False
    record: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    note: Note = ignore
    text_parameter: str = "text_columns"
    id_parameter: str = "id_column"

    @property
    def text_option(self) -> str:
        return option(self.text_parameter, "--text")

    @property
    def id_option(self) -> str:
        return option(self.id_parameter, "--id")


@dataclass(frozen=True)
class Table:
    """A file or a sheet: records, each with the number of its line, row or item."""

    name: str
    unit: str
    records: Iterator[tuple[int, Record]]
    has_header: bool = False

    def place(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"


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


def too_long(where: str, what: str, limit: int) -> StructurerError:
    return StructurerError(f"{where}: {what} is over the limit of {limit:,} characters. Split it up.")


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(HARMLESS_BYTES, packed * MAX_EXPANSION):
        raise StructurerError(f"{name}: it unpacks to over {MAX_EXPANSION} times its size, like a decompression bomb.")


def check_zip(name: str, stream: IO[bytes]) -> None:
    """Declared sizes can be trusted, as zipfile never unpacks more than they say."""
    with zipfile.ZipFile(stream) as archive:
        parts = archive.infolist()
        main_parts = [part for part in parts if part.filename in ("xl/workbook.xml", "word/document.xml")]
        if any(_STRICT_OFFICE in archive.open(part).read(20_000) for part in main_parts):
            kind = "workbook (.xlsx)" if main_parts[0].filename.startswith("xl") else "document (.docx)"
            raise StructurerError(f"{name}: this is Strict Open XML. Open it, and save it as an ordinary {kind}.")
    check_expansion(name, sum(part.compress_size for part in parts), sum(part.file_size for part in parts))


class Unreadable:
    """Gathers the files that cannot be read, so that one message names them all."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._causes: list[str] = []

    @property
    def is_fatal(self) -> bool:
        return bool(self._causes) and not self._options.skip_unreadable

    @contextmanager
    def gathering(self) -> Iterator[None]:
        try:
            yield
        except StructurerError as error:
            self._causes.append(str(error))

    def report(self) -> None:
        count = len(self._causes)
        causes = "".join(f"\n  {cause}" for cause in self._causes[:_CAUSES_SHOWN])
        if count > _CAUSES_SHOWN:
            causes += f"\n  and {count - _CAUSES_SHOWN:,} more"
        if self.is_fatal:
            failure = self._causes[0] if count == 1 else f"{count:,} files cannot be read:{causes}"
            raise StructurerError(f"{failure}\nTo go on without such files, give {option('skip_unreadable')}.")
        if count:
            self._options.note(f"Skipped {count:,} file(s) that cannot be read:{causes}")
