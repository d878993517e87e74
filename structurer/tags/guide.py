"""The tags that a user asks for, and their file: a tag a line, as `name: seed, "an example"`, children indented."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from structurer.errors import StructurerError
from structurer.readers.decoding import saved_lines
from structurer.tags.tree import MAX_TAGS
from structurer.text.document import Body
from structurer.text.words import WORD
from structurer.text.xml_names import tag_name_fault

_ROOM = ("...", "…")
_QUOTES = '"“”„«»「」'
_SEPARATOR = r"(?:(?<!\d),|,(?!\d)|[;，、；،\t\[\]]| / )"
_COMMENT = r"(?<!\S)#(?!\w).*"
# A quotation ends only where an item does, so that it may hold commas, quotation marks and apostrophes.
_HINT = re.compile(
    rf"{_COMMENT}|{_SEPARATOR}|\s"
    rf"|[{_QUOTES}'‘](?P<quoted>.*?)[{_QUOTES}'’](?= *(?:{_SEPARATOR}|{_COMMENT}|$| [{_QUOTES}]))"
    rf"|(?P<bare>(?:(?!{_SEPARATOR}|{_COMMENT}).)+)"
)
_NAME_AND_HINTS = re.compile(r"([^:：#]*)(?:([:：])(.*)|#.*)?")
_LONGEST_QUOTED_SEED = 2
_LONGEST_LINE = 10_000
_MOST_HINTS = 10_000


@dataclass(frozen=True)
class GuideTag:
    name: str
    seeds: tuple[str, ...] = ()
    """Words or phrases; a final `*` makes a prefix."""
    examples: tuple[str, ...] = ()
    """Chunks of the kind wanted. They need not stand in the corpus."""
    children: tuple["GuideTag", ...] = ()
    headings: tuple[str, ...] = ()
    """The sections under these go to the tag."""

    def leaves(self) -> Iterator["GuideTag"]:
        if not self.children:
            yield self
        for child in self.children:
            yield from child.leaves()


class JudgedText(NamedTuple):
    """A passage that a person has given to one of the guide's leaves, with its whole document."""

    body: Body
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


@dataclass
class _Line:
    number: int
    indent: int
    name: str = ""
    has_colon: bool = False
    seeds: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    children: list["_Line"] = field(default_factory=list)

    def add_hints(self, listing: str) -> None:
        for hint in _HINT.finditer(listing):
            text = (hint["bare"] or hint["quoted"] or "").strip()
            if hint["bare"] and set(text) & set(_QUOTES):
                raise ValueError("an example's quotation marks are not closed, or no comma stands beside them.")
            if hint["quoted"] and len(WORD.findall(text)) > _LONGEST_QUOTED_SEED:
                self.examples += (text,)
            elif WORD.search(text):
                self.seeds += (text,)

    def tag(self) -> GuideTag:
        return GuideTag(self.name, self.seeds, self.examples, tuple(child.tag() for child in self.children))


def read_guide(path: Path) -> Guide:
    open_lines, leaves_room = [_Line(0, -1)], False
    seen: dict[str, _Line] = {}
    for number, raw in enumerate(saved_lines(path), start=1):
        try:
            leaves_room |= _read_line(number, unicodedata.normalize("NFC", raw), open_lines, seen)
        except ValueError as error:
            raise StructurerError(f"{path}, line {number}: {error}") from None
    if sum(len(line.seeds + line.examples) for line in seen.values()) > _MOST_HINTS:
        raise StructurerError(f"{path} holds more than {_MOST_HINTS:,} seeds and examples, the most that a guide may.")
    if not seen:
        raise StructurerError(f"{path} lists no tag. Write one a line, as in: transit: bus, train, station")
    return Guide(open_lines[0].tag().children, leaves_room)


def _read_line(number: int, raw: str, open_lines: list[_Line], seen: dict[str, _Line]) -> bool:
    """Returns whether the line leaves room for more tags."""
    content, indent = raw.strip(), len(raw[: len(raw) - len(raw.lstrip())].expandtabs(4))
    if len(content) > _LONGEST_LINE:
        raise ValueError(f"a line holds at most {_LONGEST_LINE:,} characters.")
    item, last = content.removeprefix("- "), open_lines[-1]
    parts = _NAME_AND_HINTS.fullmatch(item)
    assert parts is not None
    name, colon, hints = parts[1].strip(), parts[2], parts[3] or ""
    if name in _ROOM:
        if open_lines[1:] and indent > open_lines[1].indent:
            raise ValueError("'...' makes room at the top only, so it takes no indent.")
        return True
    if content.startswith("#") or content in ("", "---"):
        return False
    # As in YAML, the lines of a list under `name:` are its hints.
    if item != content and last.has_colon and indent >= last.indent and (not colon or item[0] in _QUOTES):
        last.add_hints(item)
        return False
    if fault := tag_name_fault(name):
        raise ValueError(fault + ("" if colon else " A colon parts a name from its seeds."))
    line = _Line(number, indent, name, has_colon=bool(colon))
    line.add_hints(hints)
    _place(line, open_lines, seen)
    return False


def _place(line: _Line, open_lines: list[_Line], seen: dict[str, _Line]) -> None:
    if line.name in seen:
        raise ValueError(f"'{line.name}' is already on line {seen[line.name].number}.")
    if len(seen) >= MAX_TAGS:
        raise ValueError(f"a guide holds at most {MAX_TAGS} tags.")
    while open_lines[-1].indent >= line.indent:
        open_lines.pop()
    parent = open_lines[-1]
    if parent.seeds or parent.examples:
        raise ValueError(f"'{line.name}' is indented under '{parent.name}', which has seeds; only a leaf has seeds.")
    if parent.children and parent.children[0].indent != line.indent:
        raise ValueError(f"'{line.name}' lines up with no tag above it. Indent it as its siblings.")
    parent.children.append(line)
    open_lines.append(line)
    seen[line.name] = line
