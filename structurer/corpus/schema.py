"""The XML Schema that a corpus's XML follows."""

from collections.abc import Iterator, Sequence

from structurer.corpus.xml import attribute_names
from structurer.induction.tree import Tag, Tree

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
