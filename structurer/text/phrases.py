"""Short records, such as citations and catalogue entries, whose fields stand inside one sentence."""

import re
from collections.abc import Iterator

_PHRASE_END = re.compile(
    r"""(?:[,:;!?)\]"”»]|(?<!\b[A-ZÀ-ÖØ-Þ])\.)["'”’)\]]*+(?=\s)"""  # a mark, but not the stop of an initial
    r"|(?<=\s)(?:[-–—/|•·]++(?=\s)|(?=[(\[]))"  # a separator that stands alone, or an opening bracket
    r"|[\t\r\n，、；：。]"
)
_LONG_RUN = re.compile(r"(?<=a)a+|(?<=AA)A+")


def phrase_cuts(text: str, start: int, end: int) -> Iterator[int]:
    """Offsets at which a new chunk may start, in order."""
    return (mark.end() for mark in _PHRASE_END.finditer(text, start, end))


def shape_of(piece: str) -> str:
    """As "Aa," for "Berlin,", "A." for "J." and "(0000)." for "(1994).": letters by their case, and digits as 0."""
    kinds = "".join("A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in piece)
    return _LONG_RUN.sub("", kinds)
