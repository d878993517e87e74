"""A corpus as XML, and the schema that it follows. The string value of each `doc` is its text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import takewhile

from structurer.corpus.chunk_table import TaggedDocument
from structurer.corpus.rows import column_text, export_names
from structurer.tags.tree import Tag, Tree
from structurer.text.xml_names import xml_name

_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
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
  <xs:complexType name="s">
    <xs:simpleContent>
      <xs:extension base="xs:string">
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
      </xs:extension>
    </xs:simpleContent>
  </xs:complexType>
"""


def attribute_names(columns: list[str]) -> dict[str, str]:
    """The attribute of `doc` that each column becomes."""
    return export_names(columns, ["id"], partial(xml_name, separator="_"))


class XmlWriter:
    def __init__(self, columns: list[str], repeat_tags: bool = False) -> None:
        """Consecutive chunks share their common elements, unless `repeat_tags`."""
        self._attributes, self._repeat_tags = attribute_names(columns), repeat_tags
        self.replaced = 0
        """How many characters that XML cannot hold have become spaces."""

    def corpus(self, documents: Iterable[TaggedDocument]) -> Iterator[str]:
        yield '<corpus xml:space="preserve">\n'
        for tagged in documents:
            yield self.document(tagged) + "\n"
        yield "</corpus>\n"

    def document(self, tagged: TaggedDocument) -> str:
        document, chunks = tagged
        parts = [f'<doc id="{_escape_attribute(document.id)}"']
        for column, value in document.columns.items():
            if value is not None:
                parts.append(f' {self._attributes[column]}="{_escape_attribute(column_text(value))}"')
        parts.append(">")
        text, position = document.text, 0
        path: tuple[str, ...] = ()
        for chunk in chunks:
            closing, opening = _tags_between(path, chunk.path, self._repeat_tags)
            parts.append(
                f"{closing}{_escape(text[position : chunk.start])}{opening}"
                f'<s p="{chunk.confidence:.2f}" entropy="{chunk.entropy:.2f}" '
                f'clusters="{" ".join(map(str, chunk.clusters))}">{_escape(text[chunk.start : chunk.end])}</s>'
            )
            path, position = chunk.path, chunk.end
        parts.append(f"{_tags_between(path, (), True)[0]}{_escape(text[position:])}</doc>")
        xml, replaced = _FORBIDDEN.subn(" ", "".join(parts))
        self.replaced += replaced
        return xml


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


def schema_lines(tree: Tree, columns: list[str]) -> Iterator[str]:
    """Each tag has a type of its own name. Content is mixed, for the white space between chunks."""
    yield _START
    attributes = [f'<xs:attribute name="{name}" type="xs:string"/>' for name in attribute_names(columns).values()]
    yield _type("doc", tree.roots, 0, ['<xs:attribute name="id" type="xs:string" use="required"/>', *attributes])
    for tag in tree.tags:
        yield _type(tag.name, tag.children, 1)
    yield "</xs:schema>\n"


def _type(name: str, children: Sequence[Tag], least: int, attributes: Sequence[str] = ()) -> str:
    names = [child.name for child in children] or ["s"]
    lines = [
        f'<xs:choice minOccurs="{least}" maxOccurs="unbounded">',
        *(f'  <xs:element name="{child}" type="{child}"/>' for child in names),
        "</xs:choice>",
        *attributes,
    ]
    body = "".join(f"    {line}\n" for line in lines)
    return f'  <xs:complexType name="{name}" mixed="true">\n{body}  </xs:complexType>\n'
