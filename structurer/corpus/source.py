"""The XML files that a corpus was read from, written again with a `seg` element around each stretch of one tag."""

import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from secrets import token_hex
from typing import Any, NamedTuple

from lxml import etree

from structurer.corpus.chunk_table import TaggedDocument
from structurer.errors import StructurerError, option
from structurer.readers.page import visible_offsets
from structurer.readers.xml_records import OUR_MARK, Frame, KeptRecord, parse_record
from structurer.readers.xml_text import BLOCKS, RUNNING_TEXT, has_own_text, local_name, visible_count

_Place = tuple[int, int]
"""A slot, as `RecordText.slots` numbers them, and an offset in its string."""


class _Stretch(NamedTuple):
    """Text, or a whole child element. With no tag, it is one that a `seg` must not enclose."""

    start: _Place
    end: _Place
    tag: str | None


def source_paths(folder: Path, frames: Iterable[str]) -> list[Path]:
    """Where each file goes. Only an earlier export may be replaced, never an original."""
    paths: list[Path] = []
    taken: set[str] = set()
    for frame in frames:
        # A corpus folder may come from anyone, so no name in it leads out of the folder.
        *parents, name = [part for part in re.split(r"[/\\:]", Frame(*json.loads(frame)).path) if part.strip(".")] or [
            "_"
        ]
        path, copy = folder.joinpath(*parents, name), 1
        while str(path).casefold() in taken:
            copy += 1
            path = path.with_name(f"{Path(name).stem}_{copy}{Path(name).suffix}")
        if path.exists() and not (path.is_file() and _is_export(path)):
            raise StructurerError(f"{path} exists, and is not an earlier export. Give {option('out')} another folder.")
        taken.add(str(path).casefold())
        paths.append(path)
    return paths


def _is_export(path: Path) -> bool:
    with path.open("rb") as file:
        return any(f'resp="{OUR_MARK}"'.encode() in line for line in file)


class SourceWriter:
    def __init__(self) -> None:
        self.untagged = 0
        """How many documents have text that stands in no element: in an attribute, or as escaped markup."""

    def file(self, frame: str, documents: Iterable[TaggedDocument]) -> Iterator[str]:
        """`documents` have their sources, and come in order. A record that has no document is left out."""
        yield '<?xml version="1.0" encoding="UTF-8"?>\n'
        pieces, written = Frame(*json.loads(frame)).pieces, 0
        for tagged in documents:
            source = tagged.document.source
            if source is not None and source.position >= written:  # A file that was added twice is written once.
                yield from pieces[written : source.position + 1]
                yield self._record(KeptRecord(*json.loads(source.record)), tagged)
                written = source.position + 1
        yield from pieces[written:]
        yield "\n"

    def _record(self, kept: KeptRecord, tagged: TaggedDocument) -> str:
        record = _Record(kept.xml)
        if not record.align(kept.slots, tagged) or any(slot < 0 for slot in kept.slots):
            self.untagged += 1
        xml = record.with_tags()
        start_tag, rest = xml.split(">", 1)
        for declaration in kept.inherited:
            start_tag = start_tag.replace(declaration, "", 1)
        return f"{start_tag}>{rest}"


class _Record:
    """No node is moved: our tags go into the texts as numbered marks, which are replaced once the XML is written."""

    def __init__(self, xml: str) -> None:
        self._root = parse_record(xml)
        self._nodes = list(self._root.iter())
        self._numbers = {node: number for number, node in enumerate(self._nodes)}
        self._strings = [string or "" for node in self._nodes for string in (node.text, node.tail)]
        self._stretches: dict[int, list[_Stretch]] = {}
        self._insertions: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)

    def align(self, slots: list[int], tagged: TaggedDocument) -> bool:
        """Find the tag of each visible character. False if markup was read out of the text, which is then another."""
        document, chunks = tagged
        ends = list(accumulate(visible_count(document.text[chunk.start : chunk.end]) for chunk in chunks))
        counts = [-slot if slot < 0 else visible_count(self._strings[slot]) for slot in slots]
        if sum(counts) != (ends[-1] if ends else 0):
            return False
        for slot, before in zip(slots, accumulate(counts, initial=0), strict=False):
            if slot < 0 or slot in self._stretches:
                continue
            offsets, first = visible_offsets(self._strings[slot]), 0
            stretches = self._stretches[slot] = []
            while first < len(offsets):
                chunk = bisect_right(ends, before + first)
                stop = min(ends[chunk] - before, len(offsets))
                start, end = offsets[first], offsets[stop - 1] + 1
                stretches.append(_Stretch((slot, start), (slot, end), chunks[chunk].path[-1]))
                first = stop
        return True

    def with_tags(self) -> str:
        self._enclose(self._root)
        mark = token_hex(8)
        tags: list[str] = []
        for slot, insertions in self._insertions.items():
            string, position = self._strings[slot], 0
            parts: list[str] = []
            for offset, tag in insertions:
                parts += string[position:offset], f"[{mark} {len(tags)}]"
                tags.append(tag)
                position = offset
            setattr(self._nodes[slot // 2], "tail" if slot % 2 else "text", "".join(parts) + string[position:])
        xml = etree.tostring(self._root, encoding="unicode")
        return re.sub(rf"\[{mark} (\d+)\]", lambda found: tags[int(found[1])], xml)

    def _enclose(self, element: Any) -> None:
        """Put tags around the element's own text, and around the children in it that have one tag throughout."""
        holds_text = has_own_text(element) or local_name(element) in RUNNING_TEXT
        slot = 2 * self._numbers[element]
        stretches = self._text(slot)
        for child in element:
            before, slot = (slot, len(self._strings[slot])), 2 * self._numbers[child] + 1
            tags = self._tags_in(child)
            if holds_text and len(tags) == 1 and None not in tags:
                stretches.append(_Stretch(before, (slot, 0), *tags))
            elif tags:
                stretches.append(_Stretch(before, (slot, 0), None))
                self._enclose(child)
            stretches += self._text(slot)
        name = f"{element.prefix}:seg" if element.prefix else "seg"
        for number, (start, end, tag) in enumerate(stretches):
            if tag and (number == 0 or stretches[number - 1].tag != tag):
                self._insertions[start[0]].append((start[1], f'<{name} type="{tag}" resp="{OUR_MARK}">'))
            if tag and (number == len(stretches) - 1 or stretches[number + 1].tag != tag):
                self._insertions[end[0]].append((end[1], f"</{name}>"))

    def _text(self, slot: int) -> list[_Stretch]:
        if slot in self._stretches:
            return list(self._stretches[slot])
        return [_Stretch((slot, 0), (slot, 0), None)] if self._strings[slot].strip() else []

    def _tags_in(self, element: Any) -> set[str | None]:
        """None is among them if it is or holds a block."""
        tags: set[str | None] = set()
        for node in element.iter():
            slots = [2 * self._numbers[node]] + [2 * self._numbers[node] + 1] * (node is not element)
            tags.update(stretch.tag for slot in slots for stretch in self._stretches.get(slot, ()))
            if local_name(node) in BLOCKS or local_name(node) == "head":
                tags.add(None)
        return tags
