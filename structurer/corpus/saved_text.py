"""Text files that people write or edit."""

from io import BytesIO, StringIO
from pathlib import Path

from structurer.errors import StructurerError
from structurer.reporting import SILENT
from structurer.text.reading.decoding import read_blocks, read_lines
from structurer.text.reading.source import Options


def saved_text(path: Path, content: bytes | None = None) -> str:
    """The text with LF line endings, whatever the encoding. `content` is the file's, if it has been read already."""
    try:
        with path.open("rb") if content is None else BytesIO(content) as file:
            lines = read_lines(str(path), read_blocks(str(path), file), Options((), None, None, SILENT.note))
            return StringIO("".join(lines), newline=None).read()
    except OSError as error:
        raise StructurerError(f"{path} cannot be read: {error.strerror}.") from error


def saved_lines(path: Path) -> list[str]:
    """The lines without their endings."""
    return [line.removesuffix("\n") for line in StringIO(saved_text(path))]
