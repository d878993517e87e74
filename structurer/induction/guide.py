"""The tags that a user asks for, and what they know of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class GuideTag:
    name: str
    seeds: tuple[str, ...] = ()
    """Words or phrases; a final `*` makes a prefix."""
    examples: tuple[str, ...] = ()
    """Chunks of the kind wanted. They need not stand in the corpus."""
    children: tuple["GuideTag", ...] = ()

    def leaves(self) -> Iterator["GuideTag"]:
        if not self.children:
            yield self
        for child in self.children:
            yield from child.leaves()


class JudgedText(NamedTuple):
    """A passage that a person has given to one of the guide's leaves, with its whole document."""

    text: str
    start: int
    end: int
    tag: str


@dataclass(frozen=True)
class Guide:
    tags: tuple[GuideTag, ...]
    leaves_room: bool = False
    """Whether fields that none of its tags stands for become tags too."""
    judged: tuple[JudgedText, ...] = ()

    @property
    def leaves(self) -> list[GuideTag]:
        return [leaf for tag in self.tags for leaf in tag.leaves()]
