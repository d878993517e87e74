"""A guide as people write it: a tag a line, as `name: seed, seed, "an example chunk"`, children indented."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from structurer.corpus.saved_text import saved_lines
from structurer.errors import StructurerError
from structurer.induction.guide import Guide, GuideTag
from structurer.induction.options import MAX_TAGS
from structurer.text.words import WORD
from structurer.text.xml_names import tag_name_fault

_ROOM = ("...", "…")
_QUOTED = re.compile(r'"([^"]*)"|[“„]([^“”]*)[”“]|«([^»]*)»')
_COMMENT = re.compile(rf"(?:{_QUOTED.pattern})|(?P<comment>(?<!\S)#.*)")
_MOST_HINTS = 10_000


@dataclass
class _Line:
    number: int
    indent: int
    name: str = ""
    seeds: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    children: list["_Line"] = field(default_factory=list)

    def tag(self) -> GuideTag:
        return GuideTag(self.name, self.seeds, self.examples, tuple(child.tag() for child in self.children))


def read_guide(path: Path) -> Guide:
    open_lines, leaves_room = [_Line(0, -1)], False
    seen: dict[str, _Line] = {}
    for number, raw in enumerate(saved_lines(path), start=1):
        content = _COMMENT.sub(lambda found: "" if found["comment"] else found[0], raw.expandtabs(4))
        if content.strip() in _ROOM:
            leaves_room = True
        elif content.strip():
            try:
                line = _read_line(number, content)
                _place(line, open_lines, seen)
            except ValueError as error:
                raise StructurerError(f"{path}, line {number}: {error}") from None
    if sum(len(line.seeds + line.examples) for line in seen.values()) > _MOST_HINTS:
        raise StructurerError(f"{path} holds more than {_MOST_HINTS:,} seeds and examples, the most that a guide may.")
    if not seen:
        raise StructurerError(f"{path} lists no tag. Write one a line, as in: transit: bus, train, station")
    return Guide(open_lines[0].tag().children, leaves_room)


def _read_line(number: int, content: str) -> _Line:
    name, _, hints = content.strip().removeprefix("- ").partition(":")
    if fault := tag_name_fault(name.strip()):
        raise ValueError(fault + (" A colon parts a name from its seeds." if ":" not in content else ""))
    rest = _QUOTED.sub(",", hints)
    if re.search('["“”„«»]', rest):
        raise ValueError("an example's quotation marks are not closed. An example stands on one line.")
    seeds = tuple(seed.strip(" []") for seed in re.split("[,;，、]", rest) if WORD.search(seed))
    examples = tuple("".join(example).strip() for example in _QUOTED.findall(hints))
    return _Line(number, len(content) - len(content.lstrip()), name.strip(), seeds, examples)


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
