"""The tags that a user asks for, and their file: a tag a line, as `name: seed, "an example", heading "A heading"`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from structurer.errors import StructurerError
from structurer.readers.decoding import saved_lines
from structurer.tags.outline import Line, Outline, indent_of
from structurer.tags.tree import MAX_TAGS
from structurer.text.document import Body
from structurer.text.words import WORD, words_of
from structurer.text.xml_names import tag_name_fault

_ROOM = ("...", "…")
_QUOTES = '"“”„«»「」'
_SEPARATOR = r"(?:(?<!\d),|,(?!\d)|[;，、；،\t\[\]]| / )"
_COMMENT = r"(?<!\S)#(?!\w).*"
_OPENING = rf"(?P<heading>(?i:heading) +)?[{_QUOTES}'‘]"
# A quotation ends only where an item does, so that it may hold commas, quotation marks and apostrophes.
_HINT = re.compile(
    rf"{_COMMENT}|{_SEPARATOR}|\s"
    rf"|{_OPENING}(?P<quoted>.*?)[{_QUOTES}'’](?= *(?:{_SEPARATOR}|{_COMMENT}|$| [{_QUOTES}]))"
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

    def __post_init__(self) -> None:
        if fault := tag_name_fault(self.name) if isinstance(self.name, str) else f"{self.name!r} is no tag name.":
            raise StructurerError(fault)
        for kind in ("seeds", "examples", "headings"):
            object.__setattr__(self, kind, _checked_hints(getattr(self, kind), f"the {kind} of '{self.name}'"))
        object.__setattr__(self, "children", _checked_tags(self.children, f"The children of '{self.name}'"))
        if self.children and self.hints:
            raise StructurerError(f"'{self.name}' has children, and only a leaf has seeds, examples or headings.")

    @property
    def hints(self) -> tuple[str, ...]:
        return self.seeds + self.examples + self.headings

    def walk(self) -> Iterator["GuideTag"]:
        yield self
        for child in self.children:
            yield from child.walk()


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

    def __post_init__(self) -> None:
        object.__setattr__(self, "tags", _checked_tags(self.tags, "A guide's tags"))
        every = [tag for root in self.tags for tag in root.walk()]
        if not 1 <= len(every) <= MAX_TAGS:
            raise StructurerError(f"A guide holds 1 to {MAX_TAGS} tags, not {len(every)}.")
        if sum(len(tag.hints) for tag in every) > _MOST_HINTS:
            raise StructurerError(f"A guide holds at most {_MOST_HINTS:,} seeds, examples and headings.")
        name, uses = Counter(tag.name for tag in every).most_common(1)[0]
        if uses > 1:
            raise StructurerError(f"The guide has {uses} tags named '{name}'.")
        owners: dict[tuple[str, ...], str] = {}
        for tag in every:
            for heading in tag.headings:
                if (owner := owners.setdefault(tuple(words_of(heading)), tag.name)) != tag.name:
                    raise StructurerError(f"The guide gives the heading '{heading}' to both {owner} and {tag.name}.")

    @property
    def leaves(self) -> list[GuideTag]:
        return [tag for root in self.tags for tag in root.walk() if not tag.children]


def _checked_hints(hints: object, what: str) -> tuple[str, ...]:
    listing: Collection[Any] = hints if isinstance(hints, list | tuple | set) else [hints]
    for hint in listing:
        if not isinstance(hint, str) or not WORD.search(hint):
            raise StructurerError(f"{hint!r:.80}, among {what}, holds no word. Only letters and digits count.")
    return tuple(sorted(listing) if isinstance(listing, set) else listing)


def _checked_tags(tags: object, what: str) -> tuple[GuideTag, ...]:
    if not isinstance(tags, list | tuple) or not all(isinstance(tag, GuideTag) for tag in tags):
        raise StructurerError(f"{what} must be a list of GuideTag, not {tags!r:.80}.")
    return tuple(tags)


@dataclass
class _Hints:
    has_colon: bool
    seeds: list[str] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    headings: list[str] = field(default_factory=list)


def read_guide(path: Path) -> Guide:
    outline, leaves_room = Outline[_Hints](str(path)), False
    for number, saved in enumerate(saved_lines(path), start=1):
        raw = unicodedata.normalize("NFC", saved)
        if len(raw.strip()) > _LONGEST_LINE:
            outline.fail(number, f"a line holds at most {_LONGEST_LINE:,} characters.")
        if _parts(raw)[0] in _ROOM:
            if outline.roots and indent_of(raw) > outline.roots[0].indent:
                outline.fail(number, "'...' makes room at the top only, so it takes no indent.")
            leaves_room = True
        elif raw.strip() not in ("", "---") and not raw.lstrip().startswith("#"):
            _read_line(outline, number, raw)
    if not outline.roots:
        raise StructurerError(f"{path} lists no tag. Write one a line, as in: transit: bus, train, station")
    try:
        return Guide(tuple(map(_guide_tag, outline.roots)), leaves_room)
    except StructurerError as error:
        raise StructurerError(f"{path}: {error}") from None


def _parts(raw: str) -> tuple[str, bool, str]:
    """The name, whether a colon follows it, and the rest."""
    parts = _NAME_AND_HINTS.fullmatch(raw.strip().removeprefix("- "))
    assert parts is not None
    return parts[1].strip(), bool(parts[2]), parts[3] or ""


def _read_line(outline: Outline[_Hints], number: int, raw: str) -> None:
    name, has_colon, listing = _parts(raw)
    last, item = outline.lines[-1] if outline.lines else None, raw.strip().removeprefix("- ")
    # As in YAML, the lines of a list under `name:` are its hints.
    is_listed = item != raw.strip() and last and last.details.has_colon and indent_of(raw) >= last.indent
    if is_listed and (not has_colon or re.match(_OPENING, item)):
        _add_hints(outline, number, item)
        return
    if len(outline.lines) >= MAX_TAGS:
        outline.fail(number, f"a guide holds at most {MAX_TAGS} tags.")
    advice = "" if has_colon else " A colon parts a name from its seeds."
    parent = outline.add(number, raw, name, _Hints(has_colon), advice)
    if parent and (parent.details.seeds or parent.details.examples or parent.details.headings):
        outline.fail(number, f"'{name}' is indented under '{parent.name}', which has seeds; only a leaf has seeds.")
    _add_hints(outline, number, listing)


def _add_hints(outline: Outline[_Hints], number: int, listing: str) -> None:
    hints = outline.lines[-1].details
    for hint in _HINT.finditer(listing):
        text = (hint["bare"] or hint["quoted"] or "").strip()
        words = len(WORD.findall(text))
        if hint["bare"] and set(text) & set(_QUOTES):
            outline.fail(number, "an example's quotation marks are not closed, or no comma stands beside them.")
        if hint["heading"]:
            hints.headings.append(text)
        elif hint["quoted"] and words > _LONGEST_QUOTED_SEED:
            hints.examples.append(text)
        elif words:
            hints.seeds.append(text)


def _guide_tag(line: Line[_Hints]) -> GuideTag:
    hints, children = line.details, tuple(map(_guide_tag, line.children))
    return GuideTag(line.name, tuple(hints.seeds), tuple(hints.examples), children, tuple(hints.headings))
