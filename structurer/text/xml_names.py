"""Names that XML accepts for an element or an attribute."""

import re
import unicodedata
from collections.abc import Container

RESERVED_TAGS = ("corpus", "doc", "s")

# XML 1.0, production Name, less the colon of namespaces, and less what some parsers still refuse.
_START = r"A-Z_a-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u02af\u0386\u0388-\u1fff\u3041-\u3094\u30a1-\u30fa\u4e00-\ud7a3"
_NAME = re.compile(rf"(?![Xx][Mm][Ll])[{_START}][-.0-9\u30fc{_START}]*")
_FORBIDDEN = re.compile(rf"[^-.0-9\u30fc{_START}]+")


def is_xml_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def xml_name(text: str, separator: str = "-") -> str:
    """The nearest valid name: "rates&program" gives "rates-program"."""
    name = _FORBIDDEN.sub(separator, unicodedata.normalize("NFKC", text).strip()).strip(separator)
    return text if is_xml_name(text) else name if is_xml_name(name) else f"_{name}"


def unused_name(name: str, taken: Container[str], separator: str = "-") -> str:
    """The name, numbered from 2 if it is taken."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}{separator}{number}"
    return candidate


def tag_name_fault(name: str) -> str | None:
    """Why no tag may have this name, with one that it may have; None for a good name."""
    if name in RESERVED_TAGS:
        return f"'{name}' is reserved for the XML's own elements. Try '{name}-tag'."
    return None if is_xml_name(name) else f"'{name}' is not a valid XML name. Try '{xml_name(name)}'."
