"""What a reader sees of a marked-up text, put together piece by piece. Every kind of markup is written to a Page."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from structurer.text.document import Block, BlockKind, Inline, Span

_SOURCE_LAYOUT = re.compile(r"[\t\n\r]\s*")
_UNIT_OR_NUMBER = re.compile(r"(?:\d|(?<![^\W\d])[^\W\d]{1,2})\Z")
_SUPERSCRIPTS = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
_LONGEST_HEADING = 300
_VISIBLE = re.compile(r"\S")


class Passage(NamedTuple):
    """A text, with what its markup said of it."""

    text: str
    blocks: tuple[Block, ...] = ()
    inlines: tuple[Inline, ...] = ()


class Page:
    """White space is held back until more text follows, so no text or block starts or ends with any."""

    def __init__(self) -> None:
        self.size = 0
        """Characters so far."""
        self._parts: list[str] = []
        self._blocks: list[Block] = []
        self._open = [(BlockKind.PARAGRAPH, 0)]
        self._has_blocks = False
        self._block_start: int | None = None
        self._bold_runs: list[Block] = []
        self._in_bold_run = False
        self._breaks = self._white = ""

    @property
    def at_gap(self) -> bool:
        """Whether the next text will stand apart from the last."""
        return bool(self._breaks or self._white) or self._block_start is None

    def write(self, text: str, *, bold: bool = False, as_typed: bool = False) -> None:
        """Unless `as_typed`, line breaks are the source's own layout, and become spaces."""
        words = text.strip()
        if not words:
            self._white += text
            return
        first = text.index(words[0])
        self._white += text[:first]
        gap = self._gap(as_typed)
        self._white, self._breaks = text[first + len(words) :], ""
        if not as_typed and _SOURCE_LAYOUT.search(words):
            words = " ".join(filter(None, map(str.rstrip, _SOURCE_LAYOUT.split(words))))
        start, starts_line = self.size + len(gap), not self.size or "\n" in gap
        self._parts += gap, words
        self.size = start + len(words)
        if self._block_start is None:
            self._block_start = start
        if bold and starts_line:
            self._bold_runs.append(Block(start, self.size, BlockKind.BOLD, 0))
        elif bold and self._in_bold_run:
            self._bold_runs[-1] = self._bold_runs[-1]._replace(end=self.size)
        self._in_bold_run = bold and (starts_line or self._in_bold_run)

    def insert(self, passage: Passage) -> None:
        """Write a finished passage as the whole of the open block."""
        size = self.size
        self.write(passage.text, as_typed=True)
        if self.size > size:
            shift = self.size - len(passage.text.rstrip())
            for block in passage.blocks:
                blocks = self._bold_runs if block.kind == BlockKind.BOLD else self._blocks
                blocks.append(block._replace(start=shift + block.start, end=shift + block.end))
            if any(block.kind != BlockKind.BOLD for block in passage.blocks):
                self._block_start = None

    def raised(self, text: str) -> str:
        """A superscript as plain text. "1st" and "m²" are one word, but a note's mark is no part of its word."""
        if text[:1].isalpha() or self.at_gap:
            return text
        is_power = _UNIT_OR_NUMBER.search(self._parts[-1][-4:]) and text.strip().lstrip("-−").isdigit()
        return text.translate(_SUPERSCRIPTS) if is_power else " " + text

    def join_words(self) -> None:
        """Forget the white space since the last word."""
        self._white = ""

    def break_line(self) -> None:
        self._breaks = self._breaks.strip("\t") + "\n"

    def break_cell(self) -> None:
        self._breaks = self._breaks or "\t"

    def open_block(self, kind: BlockKind, level: int = 0) -> None:
        """A paragraph inside a heading, an item or code is more of the same."""
        self._end_block()
        self._has_blocks = True
        self._open.append(self._open[-1] if kind == BlockKind.PARAGRAPH else (kind, level))

    def open_item(self) -> None:
        kind, level = self._open[-1]
        self.open_block(BlockKind.ITEM, level + 1 if kind == BlockKind.ITEM else 1)

    def close_block(self) -> None:
        self._end_block()
        self._open.pop()

    def passage(self) -> Passage:
        if self._has_blocks:
            self._end_block()
        blocks = sorted(self._blocks + self._bold_runs, key=lambda block: block.start)
        return Passage("".join(self._parts), tuple(blocks))

    def _end_block(self) -> None:
        if self._block_start is not None:
            block = Block(self._block_start, self.size, *self._open[-1])
            if block.kind == BlockKind.HEADING and block.end - block.start > _LONGEST_HEADING:
                block = Block(block.start, block.end)  # A heading that was never closed.
            self._blocks.append(block)
            self._block_start = None

    def _gap(self, as_typed: bool) -> str:
        if not self.size:
            return ""
        if self._block_start is None:
            return "\n" if self._blocks[-1].kind == self._open[-1][0] == BlockKind.ITEM else "\n\n"
        return self._breaks or (self._white if as_typed else " " * bool(self._white))


def join(passages: Mapping[str, Passage]) -> tuple[Passage, tuple[Span, ...]]:
    """The passages that hold text, with one space between them, and where each lies under its name."""
    texts: list[str] = []
    blocks: list[Block] = []
    inlines: list[Inline] = []
    fields, start = [], 0
    for name, passage in passages.items():
        if passage.text.strip():
            texts.append(passage.text)
            blocks += [block._replace(start=start + block.start, end=start + block.end) for block in passage.blocks]
            inlines += [item._replace(start=start + item.start, end=start + item.end) for item in passage.inlines]
            fields.append(Span(start, start + len(passage.text), name))
            start += len(passage.text) + 1
    return Passage(" ".join(texts), tuple(blocks), tuple(inlines)), tuple(fields)


def visible_offsets(text: str) -> list[int]:
    """Where each character that is not white space stands. Counting these aligns a text with its source."""
    return [character.start() for character in _VISIBLE.finditer(text)]
