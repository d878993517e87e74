"""A corpus as XML, and the schema that it follows. The string value of each `doc` is its text."""

import re
from collections import deque
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import takewhile
from typing import TYPE_CHECKING

from structurer.corpus.chunk_table import Chunk, TaggedDocument
from structurer.corpus.rows import column_text, export_names
from structurer.tags.tree import Tag
from structurer.text.document import Inline
from structurer.text.xml_names import RESERVED_TAGS, xml_name

if TYPE_CHECKING:
    from structurer.corpus.corpus import Corpus

FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_HEADING = ' heading="true"'
# Declaring xml:space itself would need an import, which validators fetch from the web.
_START = """\
<?xml version="1.0" encoding="UTF-8"?>
<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
  <xs:element name="corpus">
    <xs:complexType>
      <xs:sequence>
        <xs:element name="doc" type="doc" minOccurs="0" maxOccurs="unbounded"/>
      </xs:sequence>
      <xs:anyAttribute namespace="http://www.w3.org/XML/1998/namespace" processContents="skip"/>
    </xs:complexType>
  </xs:element>
"""
_CHUNK_ATTRIBUTES = """\
<xs:attribute name="p" use="required">
  <xs:simpleType>
    <xs:restriction base="xs:decimal">
      <xs:minInclusive value="0"/>
      <xs:maxInclusive value="1"/>
    </xs:restriction>
  </xs:simpleType>
</xs:attribute>
<xs:attribute name="entropy" type="xs:decimal" use="required"/>
<xs:attribute name="clusters" use="required">
  <xs:simpleType>
    <xs:list itemType="xs:positiveInteger"/>
  </xs:simpleType>
</xs:attribute>
<xs:attribute name="heading" type="xs:boolean"/>
"""


def attribute_names(columns: list[str]) -> dict[str, str]:
    """The attribute of `doc` that each column becomes."""
    return export_names(columns, ["id"], partial(xml_name, separator="_"))


def inline_names(corpus: "Corpus") -> list[str]:
    """The names of the source's elements, as they stand in the corpus's XML."""
    tags = {tag.name for tag in corpus.tree.tags}
    return list(dict.fromkeys(_inline_name(name, tags) for name in corpus.store.inline_names))


def _inline_name(name: str, tags: Container[str]) -> str:
    """So an element that is named like a tag, `doc` or `s` is always one of ours."""
    while name in tags or name in RESERVED_TAGS:
        name = "source-" + name
    return name


class XmlWriter:
    def __init__(self, columns: list[str], repeat_tags: bool = False, tags: Iterable[str] = ()) -> None:
        """Consecutive chunks share their common elements, unless `repeat_tags`. `tags` are all the tags' names."""
        self._attributes, self._repeat_tags, self._tags = attribute_names(columns), repeat_tags, frozenset(tags)
        self.replaced = 0
        """How many characters that XML cannot hold have become spaces."""

    @classmethod
    def of(cls, corpus: "Corpus", repeat_tags: bool = False) -> "XmlWriter":
        return cls(corpus.store.columns, repeat_tags, (tag.name for tag in corpus.tree.tags))

    def corpus(self, documents: Iterable[TaggedDocument]) -> Iterator[str]:
        yield '<corpus xml:space="preserve">\n'
        for tagged in documents:
            yield self.document(tagged) + "\n"
        yield "</corpus>\n"

    def document(self, tagged: TaggedDocument) -> str:
        document, chunks = tagged
        parts = [f'<doc id="{_escape_attribute(document.id)}"']
        for column, attribute in self._attributes.items():
            # An empty attribute would make a comparison with a number an error.
            if (value := column_text(document.columns.get(column))).strip():
                parts.append(f' {attribute}="{_escape_attribute(value)}"')
        parts.append(">")
        text, position = document.text, 0
        escape = _escape if "&" in text or "<" in text or ">" in text or "\r" in text else str
        if document.inlines:
            contents: Iterable[str] = self._with_inlines(text, chunks, document.inlines)
        else:
            contents = [escape(text[chunk.start : chunk.end]) for chunk in chunks]
        path: tuple[str, ...] = ()
        for chunk, content in zip(chunks, contents, strict=True):
            closing, opening = _tags_between(path, chunk.path, self._repeat_tags)
            parts.append(
                f"{closing}{escape(text[position : chunk.start])}{opening}"
                f'<s p="{_decimal(chunk.confidence)}" entropy="{_decimal(chunk.entropy)}" '
                f'clusters="{_listing(*chunk.clusters)}"{_HEADING if chunk.is_heading else ""}>{content}</s>'
            )
            path, position = chunk.path, chunk.end
        parts.append(f"{_tags_between(path, (), True)[0]}{escape(text[position:])}</doc>")
        xml = "".join(parts)
        if not xml.isprintable():
            xml, replaced = FORBIDDEN.subn(" ", xml)
            self.replaced += replaced
        return xml

    def _with_inlines(self, text: str, chunks: Sequence[Chunk], inlines: Sequence[Inline]) -> Iterator[str]:
        """The content of each chunk's `s`. An element that runs on is closed, and opened again in the next."""
        waiting = deque(inlines)
        opened: list[Inline] = []
        for number, chunk in enumerate(chunks, 1):
            parts = [self._start_tag(inline, "M" if inline.end > chunk.end else "F") for inline in opened]
            position = chunk.start
            while True:
                is_due = bool(waiting) and (waiting[0].start <= chunk.end or number == len(chunks))
                if is_due and waiting[0].end > waiting[0].start >= chunk.end and number < len(chunks):
                    is_due = False  # It starts with the next chunk, and no space lies between.
                depth = waiting[0].depth if is_due else 0
                while len(opened) > depth and opened[-1].end <= chunk.end:
                    inline = opened.pop()
                    parts += _escape(text[position : inline.end]), f"</{_inline_name(inline.name, self._tags)}>"
                    position = max(position, inline.end)
                if not is_due:
                    break
                opened.append(inline := waiting.popleft())
                start = min(max(position, inline.start), chunk.end)
                runs_on = inline.end > max(chunk.end, inline.start)
                parts += _escape(text[position:start]), self._start_tag(inline, "I" if runs_on else "")
                position = start
            parts.append(_escape(text[position : chunk.end]))
            parts += (f"</{_inline_name(inline.name, self._tags)}>" for inline in reversed(opened))
            yield "".join(parts)

    def _start_tag(self, inline: Inline, part: str) -> str:
        """`part` is TEI's mark of a divided element's initial, medial or final piece."""
        attributes = inline.attributes
        if part and attributes.get("part", "N") == "N":
            attributes = {**attributes, "part": part}
        listing = "".join([f' {name}="{_escape_attribute(value)}"' for name, value in attributes.items()])
        return f"<{_inline_name(inline.name, self._tags)}{listing}>"


@lru_cache(4096)
def _decimal(number: float) -> str:
    return f"{number:.2f}"


@lru_cache(1 << 16)
def _listing(*numbers: int) -> str:
    return " ".join(map(str, numbers))


@cache
def _tags_between(before: tuple[str, ...], after: tuple[str, ...], apart: bool) -> tuple[str, str]:
    """The end tags and the start tags that lead from one path to another."""
    shared = 0 if apart else len([*takewhile(lambda pair: pair[0] == pair[1], zip(before, after, strict=False))])
    return "".join(f"</{name}>" for name in before[shared:][::-1]), "".join(f"<{name}>" for name in after[shared:])


def _escape(text: str) -> str:
    # A parser would turn a bare carriage return into a line feed.
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("\r", "&#13;")


def _escape_attribute(text: str) -> str:
    return _escape(text).replace('"', "&quot;").replace("\n", "&#10;").replace("\t", "&#9;")


def schema_lines(corpus: "Corpus") -> Iterator[str]:
    """Each tag has a type of its own name. Content is mixed, for the white space between chunks."""
    yield _START
    columns = attribute_names(corpus.store.columns).values()
    attributes = [f'<xs:attribute name="{name}" type="xs:string"/>' for name in columns]
    id_ = '<xs:attribute name="id" type="xs:string" use="required"/>'
    yield _type("doc", _elements(corpus.tree.roots), 0, [id_, *attributes])
    for tag in corpus.tree.tags:
        yield _type(tag.name, _elements(tag.children), 1)
    # An element that is given no type may have any attributes and content.
    yield _type(
        "s", [f'<xs:element name="{name}"/>' for name in inline_names(corpus)], 0, _CHUNK_ATTRIBUTES.splitlines()
    )
    yield "</xs:schema>\n"


def _elements(tags: Sequence[Tag]) -> list[str]:
    return [f'<xs:element name="{name}" type="{name}"/>' for name in [tag.name for tag in tags] or ["s"]]


def _type(name: str, elements: Sequence[str], least: int, attributes: Sequence[str] = ()) -> str:
    choice = [
        f'<xs:choice minOccurs="{least}" maxOccurs="unbounded">',
        *("  " + line for line in elements),
        "</xs:choice>",
    ]
    body = "".join(f"    {line}\n" for line in [*(choice if elements else []), *attributes])
    return f'  <xs:complexType name="{name}" mixed="true">\n{body}  </xs:complexType>\n'
