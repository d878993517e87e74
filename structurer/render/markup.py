"""Colours, and SVG and HTML built as trees, so that users' text can only ever be text."""

import base64
import hashlib
import unicodedata
from itertools import pairwise
from typing import Any

from lxml import etree

from structurer.render.terminal import printable

# Okabe and Ito's colours, which stay apart under colour blindness.
_HUES = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#e0d43c")
# Viridis, without its darkest end, which the treemap's ground would swallow.
_VIRIDIS = ("#414487", "#2a788e", "#22a884", "#7ad151", "#fde725")
INK, MUTED, RULE = "#1c2430", "#5b6675", "#c3cad4"
Element = Any
_SVG = "http://www.w3.org/2000/svg"
_NON_CHARACTERS = dict.fromkeys([0xFFFE, 0xFFFF], " ")


def _mixed(colour: str, other: str, share: float) -> str:
    pairs = zip(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(own + (theirs - own) * share) for own, theirs in pairs).hex()


PALETTE = [*_HUES, *(_mixed(hue, "#000000", 0.42) for hue in _HUES), *(_mixed(hue, "#ffffff", 0.45) for hue in _HUES)]
RAMP = [*(_mixed(low, high, step / 6) for low, high in pairwise(_VIRIDIS) for step in range(6)), _VIRIDIS[-1]]
"""For numbers, from the lowest to the highest."""


def colour_of(number: int) -> str:
    return PALETTE[number % len(PALETTE)]


def ink_on(colour: str) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return INK if 0.299 * red + 0.587 * green + 0.114 * blue > 120 else "#ffffff"


def add(parent: Element, name: str, text: str | None = None, **attributes: object) -> Element:
    """A new last child, in its parent's namespace. `font_size` is written `font-size`, and `class_` is `class`."""
    child = etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, name))
    child.text = None if text is None else _clean(text)
    for key, value in attributes.items():
        child.set(key.strip("_").replace("_", "-"), f"{value:.1f}" if isinstance(value, float) else _clean(str(value)))
    return child


def picture(title: str, width: float, height: float) -> Element:
    """Its looks are in attributes, which drawing programs read and a strict page allows."""
    size = {"width": f"{width:.0f}", "height": f"{height:.0f}", "viewBox": f"0 0 {width:.0f} {height:.0f}"}
    looks = {"font-family": "Helvetica, Arial, sans-serif", "font-size": "12", "fill": INK}
    namespaces: Any = {None: _SVG}
    root = etree.Element(f"{{{_SVG}}}svg", {**size, **looks, "role": "img", "aria-label": title}, namespaces)
    add(root, "rect", width="100%", height="100%", fill="#ffffff")
    return root


def text_width(text: str, size: float) -> float:
    """An estimate that errs on the wide side."""
    return size * sum(1 if unicodedata.east_asian_width(c) in "WF" else 0.72 if c.isupper() else 0.56 for c in text)


def serialised(element: Element) -> str:
    return etree.tostring(element, encoding="unicode")


def content_digest(source: str) -> str:
    """As a Content-Security-Policy names an inline script or style."""
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"


def _clean(text: str) -> str:
    return printable(text).translate(_NON_CHARACTERS)
