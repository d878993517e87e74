"""The text of XML elements, with their blocks and inline elements. The names are those of TEI, JATS, DocBook and XHTML.

An element with any other name is a block if it stands among elements only, and inline if it stands in text.
"""

import re
from collections.abc import Sequence
from typing import Any

from structurer.readers.markup import has_html_tags, names, read_html
from structurer.readers.page import Page, Passage
from structurer.text.document import BlockKind, Inline

PARAGRAPHS = names("p ab l para simpara")
RUNNING_TEXT = PARAGRAPHS | names("s u seg head item li cell td th entry")
"""These hold text, even where all of it is inside other elements."""
_HTML_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_ITEMS = names("item li listitem list-item row tr")
_CODE = names("pre preformat programlisting screen eg")
_DIVISIONS = names("div div0 div1 div2 div3 div4 div5 div6 div7 sec section chapter")
BLOCKS = PARAGRAPHS | _ITEMS | _CODE | _DIVISIONS | names("body lg sp list ul ol table") | _HTML_HEADINGS.keys()
_CELLS = names("cell td th entry")
_BOLD = names("b bold strong")
# These may start or end inside a word.
_STYLES = _BOLD | names("hi i em italic emph emphasis span sub sup sc c pc g add supplied unclear ex corr reg expan")
_INLINE = _STYLES | names("w lb pb br choice subst app")
_NOTES = names("note fn footnote xref")
# What stands about the text or was struck from it, and the readings that an editor did not choose.
_UNREAD = names("teiHeader facsimile standOff fw del rdg script style")
_UNCHOSEN = names("sic orig abbr am")
_WHITE = re.compile(r"\s*")


def local_name(element: Any) -> str:
    """Empty for a comment or a processing instruction."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def has_own_text(element: Any) -> bool:
    return bool((element.text or "").strip()) or any(child.tail and child.tail.strip() for child in element)


def attributes_of(element: Any) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.items()}


def visible_count(text: str) -> int:
    return sum(map(len, text.split()))


class RecordText:
    """Reads parts of one record, and remembers where their characters came from."""

    def __init__(self, record: Any, finds_html: bool) -> None:
        self._record, self._finds_html = record, finds_html
        self._numbers = {node: number for number, node in enumerate(record.iter())}
        self.slots: list[int] = []
        """In the order read: 2n for the text of the record's node n, and 2n + 1 for its tail. A number below zero
        counts visible characters that stand in neither."""

    def read(self, selected: Sequence[Any], without: Any = None) -> Passage:
        """`selected` are the elements and strings that an XPath gave. The element `without` is left out."""
        self._page, self._without = Page(), without
        self._inlines: list[Inline] = []
        self._floating: list[int] = []
        self._floated: list[int] = []
        elements = {node for node in selected if not isinstance(node, str)}
        for node in selected:
            if len(selected) > 1:
                self._page.open_block(BlockKind.PARAGRAPH)
            if isinstance(node, str):
                self._string(node)
            elif len(selected) == 1:
                self._content(node, in_text=False, depth=0, level=0, bold=False)
            elif local_name(node) and elements.isdisjoint(node.iterancestors()):
                self._element(node, in_text=False, depth=0, level=0, bold=False)
            if len(selected) > 1:
                self._page.close_block()
        passage = self._page.passage()
        return passage._replace(inlines=self._placed(passage.text))

    def _string(self, string: Any) -> None:
        is_tail = getattr(string, "is_tail", False)
        owner = string.getparent() if is_tail or getattr(string, "is_text", False) else None
        self._write(string, owner, is_tail, bold=False, as_typed=True)

    def _element(self, element: Any, in_text: bool, depth: int, level: int, bold: bool) -> None:
        """`depth` counts the inline elements around it, and `level` the divisions."""
        name, page = local_name(element), self._page
        was_at_gap, start, number = page.at_gap, page.size, len(self._inlines)
        is_block = self._open(element, name, in_text, level)
        is_kept = not (name in BLOCKS and not element.attrib)
        if is_kept:
            self._inlines.append(Inline(start, start, name, attributes_of(element), depth))
        bold = bold or name in _BOLD or "bold" in element.get("rend", "")
        if not is_block or len(element) or name in _CODE or not self._escaped_html(element):
            self._content(element, not is_block, depth + is_kept, level + (name in _DIVISIONS), bold)
        if is_kept and page.size > start:
            self._inlines[number] = self._inlines[number]._replace(end=page.size)
        if page.size > start or not was_at_gap:
            self._floating = [floating for floating in self._floating if floating < number]
        elif is_kept:
            self._floating.append(number)
        if is_block:
            page.close_block()
        elif name in _NOTES:
            page.write(" ")

    def _open(self, element: Any, name: str, in_text: bool, level: int) -> bool:
        """Lay out a start tag. Says whether it opened a block."""
        page = self._page
        if name in _HTML_HEADINGS or (name in ("head", "title") and not in_text):
            page.open_block(BlockKind.HEADING, _HTML_HEADINGS.get(name, min(level + 1, 6)))
        elif name in _ITEMS:
            page.open_item()
        elif name in _CODE:
            page.open_block(BlockKind.CODE)
        elif name in BLOCKS or not (in_text or name in _INLINE or name in _CELLS):
            page.open_block(BlockKind.PARAGRAPH)
        else:
            if name in _CELLS:
                page.break_cell()
            elif name == "br":
                page.break_line()
            elif element.get("break") == "no":
                page.join_words()
            elif name == "lb" or name in _NOTES:
                page.write(" ")
            return False
        return True

    def _content(self, element: Any, in_text: bool, depth: int, level: int, bold: bool) -> None:
        name, is_mixed = local_name(element), has_own_text(element)
        # With no element to end a line, the text's own line breaks are meant.
        as_typed = name in _CODE or not (len(element) or in_text or name in RUNNING_TEXT)
        in_text = in_text or is_mixed or (name in RUNNING_TEXT and element is not self._record)
        self._write(element.text, element, False, bold, as_typed)
        for child in element:
            child_name = local_name(child)
            is_unread = child_name in _UNREAD or (name == "choice" and child_name in _UNCHOSEN)
            if child_name and not is_unread and child is not self._without:
                if not (is_mixed or name == "w" or child_name in _STYLES or child_name == "lb"):
                    self._page.write(" " if child.getprevious() is not None else "")
                self._element(child, in_text and not (child_name == "head" and name in BLOCKS), depth, level, bold)
            tail = child.tail and (child.tail.lstrip() if child_name and child.get("break") == "no" else child.tail)
            self._write(tail, child, True, bold, as_typed)

    def _escaped_html(self, leaf: Any) -> bool:
        """Feeds hold HTML as text. Says whether this element does, and was written as such."""
        if not (self._finds_html and leaf.text and has_html_tags(leaf.text)):
            return False
        passage, _ = read_html(leaf.text)
        self._page.insert(passage)
        self._wrote(passage.text, None)
        return True

    def _write(self, text: str | None, node: Any, is_tail: bool, bold: bool, as_typed: bool) -> None:
        if text:
            self._page.write(text, bold=bold, as_typed=as_typed)
            number = self._numbers.get(node)
            self._wrote(text, None if number is None or (is_tail and not number) else 2 * number + is_tail)

    def _wrote(self, text: str, slot: int | None) -> None:
        if text.strip():
            self.slots.append(-visible_count(text) if slot is None else slot)
            self._floated += self._floating
            self._floating = []

    def _placed(self, text: str) -> tuple[Inline, ...]:
        """An element starts with its first word. An empty one that follows a gap goes with the word after it."""
        floated, placed = set(self._floated), []
        for number, inline in enumerate(self._inlines):
            if (inline.end > inline.start or number in floated) and (white := _WHITE.match(text, inline.start)):
                inline = inline._replace(start=white.end(), end=max(inline.end, white.end()))
            placed.append(inline)
        return tuple(placed)
