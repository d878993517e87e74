"""A corpus as XML. The string value of each `doc` is its text."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import takewhile

from structurer.corpus.columns import column_text, export_names
from structurer.corpus.tagged import TaggedDocument
from structurer.text.xml_names import xml_name

_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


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
