"""Okabe and Ito's colours, which stay apart under colour blindness; then darker and lighter shades of them."""

import unicodedata
from typing import Any

from lxml import etree

from structurer.render.terminal import printable

_HUES = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#e0d43c")
INK, MUTED, RULE = "#1c2430", "#5b6675", "#c3cad4"
Element = Any
_SVG = "http://www.w3.org/2000/svg"
_NON_CHARACTERS = dict.fromkeys([0xFFFE, 0xFFFF], " ")


def _shade(colour: str, towards: int, share: float) -> str:
    return "#" + bytes(round(part + (towards - part) * share) for part in bytes.fromhex(colour[1:])).hex()


PALETTE = [*_HUES, *(_shade(hue, 0, 0.42) for hue in _HUES), *(_shade(hue, 255, 0.45) for hue in _HUES)]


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


def _clean(text: str) -> str:
    return printable(text).translate(_NON_CHARACTERS)
