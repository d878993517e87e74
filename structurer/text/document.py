"""One raw text, with what came beside it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Span(NamedTuple):
    """A labelled stretch of a text, in characters; `end` is exclusive."""

    start: int
    end: int
    label: str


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
