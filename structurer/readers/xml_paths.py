"""The XPaths with which a user chooses records and their parts. Names match as the file writes them."""

import re
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from lxml import etree

from structurer.errors import StructurerError

_NAME = r"[^\W\d][\w.-]*+(?::[^\W\d][\w.-]*+)?"
_LITERAL = r"""(?:"[^"]*"|'[^']*')"""
_TOKEN = re.compile(rf"{_LITERAL}|\$?{_NAME}|[\d.]+|::|//|\S")
_BEFORE_AN_OPERAND = {"@", "::", "(", "[", ",", "/", "//", "|", "+", "-", "=", "!", "<", ">", ""}
_ATTRIBUTE_TEST = rf"\s*@{_NAME}\s*(?:!?=\s*{_LITERAL}\s*)?"
_SIMPLE_STEP = re.compile(rf"(//?)({_NAME}|\*)((?:\[{_ATTRIBUTE_TEST}(?:(?:and|or){_ATTRIBUTE_TEST})*\])*)")
_ATTRIBUTE_ABOVE = re.compile(rf"(?:(?:\.\.|(?:ancestor|parent)::(?:{_NAME}|\*)(?:\[\d+\])?)/)+@")
_LOOKS_OUTSIDE = re.compile(r"\.\.|(?:ancestor|parent|preceding|following)[\w-]*\s*::|\bid\s*\(|(?:^|[(\[,|=<>+\s])/")


class XmlPath:
    """An XPath 1.0 expression, in which `$file` is the file's name without its suffix."""

    def __init__(self, typed: str, option: str, from_document: bool = False) -> None:
        """`option` is what the user gave it with."""
        self.typed, self.option, self.has_matched = typed, option, False
        is_relative = from_document and re.match(r"\s*[\w.*]", typed) and not re.match(r"\s*[\w-]+\s*\(", typed)
        try:
            self._evaluate = etree.XPath(_by_written_names("/" + typed if is_relative else typed))
        except (etree.XPathError, ValueError):
            raise StructurerError(f"{option} {typed!r} is not a valid XPath 1.0 expression.") from None

    def __call__(self, element: Any, path: str) -> list[Any]:
        """Elements and strings."""
        try:
            found: Any = self._evaluate(element, file=path.removesuffix(PurePosixPath(path).suffix))
        except etree.XPathError as error:
            raise StructurerError(f"{self.option} {self.typed!r} cannot be evaluated as XPath 1.0: {error}.") from None
        if not isinstance(found, list):
            found = [found if isinstance(found, str) else _as_string(found)]
        self.has_matched |= any(node != "" for node in found)
        return [node for node in found if not isinstance(node, tuple)]


def _as_string(value: bool | float) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value != value else str(value).removesuffix(".0")


class RecordTest(NamedTuple):
    """Tells a record by its own start tag and those above it, as streaming needs."""

    tag: str
    matches: Any
    is_nested: Any


def record_test(path: str) -> RecordTest | None:
    """None unless the path is made of names and tests of attributes, as `//body/div[@type='letter']` is."""
    steps = list(_SIMPLE_STEP.finditer(path.strip()))
    if not steps or "".join(step[0] for step in steps) != path.strip():
        return None
    test = ""
    for slashes, name, predicates in (step.groups() for step in steps):
        if test:
            above = f"[{'parent' if slashes == '/' else 'ancestor'}::{test}]"
        else:
            above = "[not(parent::*)]" if slashes == "/" else ""
        test = name + predicates + above
    matches, is_nested = (etree.XPath(_by_written_names(f"boolean({axis}::{test})")) for axis in ("self", "ancestor"))
    return RecordTest("{*}" + name.rpartition(":")[2], matches, is_nested)


def stays_in_record(path: str) -> bool:
    """Whether the path looks at nothing but the record and the attributes of the elements above it."""
    return not _LOOKS_OUTSIDE.search(_ATTRIBUTE_ABOVE.sub("@", re.sub(_LITERAL, "''", path)))


def _by_written_names(path: str) -> str:
    """XPath 1.0 knows no default namespace, so each name becomes a test of the name as it is written."""
    tokens = _TOKEN.findall(path)
    written, expects_operand = [], True
    for number, token in enumerate(tokens):
        is_name = bool(re.fullmatch(_NAME, token))
        if is_name and expects_operand and tokens[number + 1 : number + 2] not in (["("], ["::"]):
            is_attribute = tokens[number - 1 : number] == ["@"] or tokens[number - 2 : number] == ["attribute", "::"]
            if token.startswith("tei:"):  # A habit, though TEI files seldom declare it.
                token = f"*[name() = '{token}' or name() = '{token[4:]}']"
            elif ":" in token or not is_attribute:
                token = f"*[name() = '{token}']"
            expects_operand = False
        elif is_name or token == "*":
            expects_operand = not expects_operand  # An operator such as `and`, or else the wildcard.
        else:
            expects_operand = token in _BEFORE_AN_OPERAND
        written.append(f" {token} " if is_name else token)
    return "".join(written)
