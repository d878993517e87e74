"""One raw text, with what came beside it."""

from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import blake2b
from typing import Any, NamedTuple


class Span(NamedTuple):
    """A labelled stretch of a text, in characters; `end` is exclusive."""

    start: int
    end: int
    label: str


class BlockKind(StrEnum):
    PARAGRAPH = "paragraph"
    HEADING = "heading"
    ITEM = "item"
    """Of a list, or a table's row."""
    CODE = "code"
    BOLD = "bold"
    """A bold run that starts a line. It may be a heading, and may lie inside another block."""


class Block(NamedTuple):
    """A stretch of a text that its markup sets apart. Blocks come in order, and only bold runs overlap others."""

    start: int
    end: int
    kind: str = BlockKind.PARAGRAPH
    level: int = 0
    """Of a heading or an item, from 1."""


class Inline(NamedTuple):
    """An element of an XML source. They come in the order of their start tags."""

    start: int
    end: int
    name: str
    attributes: dict[str, str]
    depth: int = 0
    """How many other inline elements it stands in. Offsets cannot tell that of an empty one."""


class Source(NamedTuple):
    """Where a document stood in an XML file: enough to write that file again."""

    frame: str
    """The file without its records. All its documents share this one string."""
    position: int
    record: str


class Body(NamedTuple):
    """All that chunking and induction see of a document."""

    text: str
    blocks: tuple[Block, ...] = ()


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    text: str
    columns: dict[str, Any] = field(default_factory=dict)
    """The input's other columns, as JSON values."""
    true_fields: tuple[Span, ...] = ()
    """For evaluation only: induction never sees them."""
    numbered: bool = field(default=False, compare=False)
    """The id is only a row number, so adding the document to a corpus gives it the next free one."""
    blocks: tuple[Block, ...] = ()
    inlines: tuple[Inline, ...] = ()
    source: Source | None = field(default=None, compare=False, repr=False)

    @property
    def body(self) -> Body:
        return Body(self.text, self.blocks)


def content_hash(text: str) -> int:
    """A signed 64-bit number, as SQLite stores them."""
    digest = blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
