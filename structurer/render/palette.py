"""Okabe and Ito's colours, which stay apart under colour blindness; then darker and lighter shades of them."""

_HUES = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#e0d43c")
INK, MUTED, RULE = "#1c2430", "#5b6675", "#c3cad4"


def _shade(colour: str, towards: int, share: float) -> str:
    return "#" + bytes(round(part + (towards - part) * share) for part in bytes.fromhex(colour[1:])).hex()


PALETTE = [*_HUES, *(_shade(hue, 0, 0.42) for hue in _HUES), *(_shade(hue, 255, 0.45) for hue in _HUES)]


def colour_of(number: int) -> str:
    return PALETTE[number % len(PALETTE)]


def ink_on(colour: str) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return INK if 0.299 * red + 0.587 * green + 0.114 * blue > 120 else "#ffffff"
