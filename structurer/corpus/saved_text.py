"""Text files that people write or edit."""

from pathlib import Path

from structurer.errors import StructurerError
from structurer.text.reading.decoding import read_blocks, read_lines
from structurer.text.reading.source import Options


def saved_lines(path: Path) -> list[str]:
    """The lines without their endings, whatever the encoding."""
    options = Options((), None, None, lambda message: None)
    try:
        with path.open("rb") as file:
            return [line.rstrip("\r\n") for line in read_lines(str(path), read_blocks(str(path), file), options)]
    except OSError as error:
        raise StructurerError(f"{path} cannot be read: {error.strerror}.") from error
