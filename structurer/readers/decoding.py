"""Bytes to lines of text, in one pass and in bounded memory."""

import codecs
import gzip
import io
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO

from structurer.errors import StructurerError, option
from structurer.readers.source import (
    MAX_EXPANSION,
    MAX_RECORD_CHARACTERS,
    Options,
    check_expansion,
    failures_named,
    too_long,
)

BLOCK_BYTES = 1 << 16
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
# What people's programs save. With rarer candidates, short Western texts come out as Hebrew or Icelandic.
_ENCODINGS = (
    *(*_UNICODE, "cp850", "cp852", "cp866", "cp874", "mac-roman", "koi8-r", "koi8-u"),
    *(f"cp{number}" for number in range(1250, 1259)),
    *(f"iso8859-{number}" for number in (1, 2, 5, 7, 9, 15)),
    *("cp932", "euc-jp", "cp949", "gb18030", "big5"),
)
_EDITED_ENCODINGS = (*_UNICODE, "cp1252")
"""A tag file may hold a single accent, which tells no code pages apart, and no option can name its encoding."""
_SURE = 0.9
"""The confidence of a byte-order mark or a declared charset; statistics seldom reach it."""


def read_blocks(name: str, stream: IO[bytes]) -> Iterator[bytes]:
    with failures_named(name, "a file"):
        yield from iter(partial(stream.read, BLOCK_BYTES), b"")


class _CountedReads:
    """Pipes cannot tell their position."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream, self.seek, self.count = stream, stream.seek, 0

    def read(self, size: int = -1) -> bytes:
        data = self.stream.read(size)
        self.count += len(data)
        return data


def gunzip_blocks(name: str, stream: IO[bytes]) -> Iterator[bytes]:
    packed, held = _CountedReads(stream), []
    with failures_named(name, "gzip"), gzip.GzipFile(fileobj=packed, mode="rb") as unpacked:
        for block in iter(partial(unpacked.read, BLOCK_BYTES), b""):
            check_expansion(name, packed.count, unpacked.tell())
            held.append(block)
            # Parsing the start of a bomb would put off its refusal by minutes.
            if unpacked.tell() <= packed.count * MAX_EXPANSION:
                yield from held
                held.clear()
    yield from held


def _detect(name: str, sample: bytes, options: Options, candidates: Sequence[str]) -> str:
    import chardet

    found = chardet.detect(
        sample, max_bytes=len(sample), include_encodings=candidates, no_match_encoding="utf-8", prefer_superset=True
    )
    encoding = codecs.lookup(found["encoding"] or "utf-8").name
    if encoding.startswith("utf"):
        return encoding
    if sample.decode(encoding, "replace") == sample.decode("cp1252", "replace"):
        encoding = "cp1252"
    elif found["confidence"] < _SURE:
        raise StructurerError(
            f"{name}: this is not UTF-8, and its encoding is uncertain. It looks like {encoding}. "
            f"Name the right one with {option('encoding')}, or save as UTF-8."
        )
    options.note(f"{name}: read as {encoding}. If letters look wrong, give {option('encoding')}.")
    return encoding


def _decode(name: str, blocks: Iterator[bytes], options: Options, candidates: Sequence[str]) -> Iterator[str]:
    encoding = options.encoding
    for block in blocks:
        if not encoding and block.isascii():
            yield block.decode()  # Says nothing of the encoding, however long it goes on.
            continue
        if not encoding:
            block += next(blocks, b"")  # The telling character may straddle two blocks.
            encoding = _detect(name, block, options, candidates)
        decoder = codecs.getincrementaldecoder(encoding)()
        yield decoder.decode(block).removeprefix("\ufeff")
        yield from map(decoder.decode, blocks)
        yield decoder.decode(b"", final=True)


def read_lines(
    name: str, blocks: Iterator[bytes], options: Options, candidates: Sequence[str] = _ENCODINGS
) -> Iterator[str]:
    """Lines with their own endings: LF, CRLF or CR."""
    count, unfinished = 0, ""
    try:
        for text in _decode(name, blocks, options, candidates):
            if len(unfinished) > MAX_RECORD_CHARACTERS:
                raise too_long(f"{name}, line {count + 1}", "the line", MAX_RECORD_CHARACTERS)
            if not (count or options.encoding) and text.count("\0") > 2 + len(text) // 4:
                raise StructurerError(
                    f"{name}: full of NULs, so not text. For unmarked UTF-16, set {option('encoding')} to utf-16-le."
                )
            unfinished += text
            if "\n" in text or "\r" in text:
                # The last line waits: it may be cut short, even between its CR and its LF.
                *lines, unfinished = io.StringIO(unfinished, newline="")
                count += len(lines)
                yield from lines
    except UnicodeDecodeError as error:
        line = count + 1 + unfinished.count("\n") + error.object.count(b"\n", 0, error.start)
        raise StructurerError(
            f"{name}, line {line}: byte 0x{error.object[error.start]:02X} does not fit the encoding "
            f"({options.encoding or error.encoding}). Give the right one with {option('encoding')}, "
            "or save as UTF-8."
        ) from error
    except UnicodeError as error:
        raise StructurerError(f"{name}: {error}. Check {option('encoding')}.") from error
    yield from io.StringIO(unfinished, newline="")


def join_lines(name: str, lines: Iterator[str], what: str, limit: int) -> str:
    whole = io.StringIO(newline="")
    for line in lines:
        if whole.tell() + len(line) > limit:
            raise too_long(name, what, limit)
        whole.write(line)
    return whole.getvalue()


def saved_text(path: Path, content: bytes | None = None) -> str:
    """A file that people edit, with LF line endings. `content` is the file's, if it has been read already."""
    try:
        with path.open("rb") if content is None else io.BytesIO(content) as file:
            lines = read_lines(str(path), read_blocks(str(path), file), Options(), _EDITED_ENCODINGS)
            return io.StringIO("".join(lines), newline=None).read()
    except OSError as error:
        raise StructurerError(f"{path} cannot be read: {error.strerror}.") from error


def saved_lines(path: Path) -> list[str]:
    """The lines without their endings."""
    return [line.removesuffix("\n") for line in io.StringIO(saved_text(path))]
