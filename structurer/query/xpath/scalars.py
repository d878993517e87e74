"""XPath's functions of single strings and numbers. The planner and elementpath both run these."""

import math
import operator
import re
import unicodedata
from collections.abc import Callable
from decimal import ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from functools import lru_cache
from typing import Any, NamedTuple

import regex

from structurer.errors import StructurerError

_SPACES = " \t\n\r"
_SPACE_RUN = re.compile(r"[\t\n\r][ \t\n\r]*| [ \t\n\r]+")
_DOUBLE = re.compile(r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|INF)|NaN")
_EXACT = Context(prec=1000)
_QUOTIENT, _QUOTIENT_STEP = Context(prec=80), Decimal("1e-18")
"""The specification leaves open how many places a quotient has. These are BaseX's."""
_NAME_START = r":_\p{L}\p{Nl}"
_CLASSES = {"s": r" \t\n\r", "W": r"\p{P}\p{Z}\p{C}", "i": _NAME_START, "c": _NAME_START + r"\-.\p{Nd}\p{M}\xb7"}
_PATTERN_PART = re.compile(r"(?s)\\[pP]\{[^}]*\}|\\.?|\(\?:?|-\[|\[\^?|[*+?}]\+|.")
_REPLACEMENT_PART = re.compile(r"(?s)\\[\\$]|\$[0-9]+|.")


def double(text: str) -> float | None:
    """None for text that is no number."""
    return float(text) if _DOUBLE.fullmatch(text.strip(_SPACES)) else None


def string(value: Any) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Decimal):
        return f"{value.normalize(_EXACT):f}" if value else "0"
    if not isinstance(value, float):
        return str(value)
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "INF" if value > 0 else "-INF"
    shortest = Decimal(repr(float(value))).normalize()
    if not value or 1e-6 <= abs(value) < 1e6:
        return f"{shortest:f}"
    digits, _, exponent = f"{shortest:e}".partition("e")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"


def quotient(left: int | Decimal, right: int | Decimal) -> Decimal:
    return _QUOTIENT.divide(left, right).quantize(_QUOTIENT_STEP, ROUND_HALF_EVEN, _QUOTIENT)


def rounded(value: Any, places: int = 0) -> Any:
    """Halves go up."""
    if isinstance(value, float) and not math.isfinite(value):
        return value
    places = max(-400, min(places, 400))
    shifted = _EXACT.add(Decimal(value).scaleb(places, _EXACT), Decimal("0.5"))
    result = shifted.to_integral_value(ROUND_FLOOR).scaleb(-places, _EXACT)
    return (
        math.copysign(result, value) if isinstance(value, float) else int(result) if isinstance(value, int) else result
    )


def _substring(text: str, start: float, length: float | None = None) -> str:
    first = (start + 0.5) // 1 if math.isfinite(start) else start
    end = math.inf if length is None else first + ((length + 0.5) // 1 if math.isfinite(length) else length)
    if not (first < end and end > 1 and first <= len(text)):
        return ""
    return text[int(max(first, 1)) - 1 : int(min(end, len(text) + 1)) - 1]


def _normalize_space(text: str) -> str:
    if "\n" in text or "\t" in text or "\r" in text or "  " in text:
        text = _SPACE_RUN.sub(" ", text)
    return text.strip(" ")


def _before(text: str, mark: str) -> str:
    return text[: max(text.find(mark), 0)]


def _after(text: str, mark: str) -> str:
    return text.partition(mark)[2] if mark else text


@lru_cache(64)
def _translation(old: str, new: str) -> dict[int, str | None]:
    return {ord(old[place]): new[place : place + 1] or None for place in reversed(range(len(old)))}


def _normalize_unicode(text: str, form: str = "NFC") -> str:
    name: Any = form.strip(_SPACES).upper()
    if name not in ("", "NFC", "NFD", "NFKC", "NFKD"):
        raise StructurerError(f"'{form}' is no normal form of Unicode. Use NFC, NFD, NFKC or NFKD.")
    return unicodedata.normalize(name, text) if name else text


def has_token(text: str, token: str) -> bool:
    return token.strip(_SPACES) in _tokenize(text)


@lru_cache(256)
def compiled_pattern(pattern: str, flags: str) -> Any:
    """XPath's regular expressions differ from Python's in their classes, in `.` and in `$`."""
    if set(flags) - set("smixq"):
        raise StructurerError(f"The flags of a regular expression are s, m, i, x and q, not '{flags}'.")
    parts, depth = [], 0
    for part in _PATTERN_PART.findall(pattern) if "q" not in flags else ():
        is_escape = part[0] == "\\" and len(part) < 3
        if is_escape and (own := _CLASSES.get(part[1:]) or _CLASSES.get(part[1:].swapcase())):
            parts.append(f"[^{own}]" if part[1] not in _CLASSES else own if depth else f"[{own}]")
        elif is_escape and not re.fullmatch(r"\\[-nrtdD1-9\\|.?*+(){}$\[\]^]", part):
            way_out = " For whole words, use has-words(., 'word') or (^|\\W)word(\\W|$)." if part == r"\b" else ""
            raise StructurerError(f"XPath's regular expressions have no {part}, as in '{pattern}'.{way_out}")
        elif part[0] == "\\":
            parts.append(part.replace("{Is", "{Block="))
        elif part.endswith(("[", "[^")):
            parts.append("--[" if depth and part == "-[" else part)
            depth += 1
        elif depth:
            parts.append("\\" + part if part in "&|~" else part)
            depth -= part == "]"
        elif part == "(?" or (len(part) == 2 and part[1] == "+"):
            raise StructurerError(f"XPath's regular expressions have no '{part}', as in '{pattern}'.")
        elif not ("x" in flags and part in _SPACES):
            parts.append(
                {".": "." if "s" in flags else r"[^\n\r]", "$": "$" if "m" in flags else r"\Z"}.get(part, part)
            )
    source = re.escape(pattern) if "q" in flags else "".join(parts)
    options = "".join(flag for flag in "smi" if flag in flags)
    source = f"(?{options}){source}" if options else source
    try:
        # `re` is faster, but has no Unicode categories and no classes within classes.
        is_simple = not re.search(r"\\[pP]|--|\[[^\]]*\[", source)
        return re.compile(source) if is_simple else regex.compile(f"(?V1-f){source}")
    except (re.error, regex.error, OverflowError) as error:
        raise StructurerError(f"The regular expression '{pattern}' is wrong: {error}.") from None


@lru_cache(256)
def separator(pattern: str, flags: str) -> Any:
    if compiled_pattern(pattern, flags).match(""):
        raise StructurerError(f"The regular expression '{pattern}' must not match the empty string here.")
    return compiled_pattern(pattern, flags)


@lru_cache(256)
def _template(replacement: str, groups: int) -> str:
    parts = []
    for part in _REPLACEMENT_PART.findall(replacement):
        if part in ("\\", "$"):
            raise StructurerError(f"In the replacement '{replacement}', write \\\\ for \\ and \\$ for $.")
        if part[0] == "$":
            digits = part[1:]
            while len(digits) > 1 and int(digits) > groups:
                digits = digits[:-1]
            part = (rf"\g<{int(digits)}>" if int(digits) <= groups else "") + part[1 + len(digits) :]
        parts.append("$" if part == r"\$" else part)
    return "".join(parts)


def _replace(text: str, pattern: str, replacement: str, flags: str = "") -> str:
    compiled = separator(pattern, flags)
    template = replacement.replace("\\", "\\\\") if "q" in flags else _template(replacement, compiled.groups)
    return str(compiled.sub(template, text))


def _tokenize(text: str, pattern: str | None = None, flags: str = "") -> list[str]:
    if pattern is None:
        # Of ASCII, XML holds no other white space than XPath's.
        if text.isascii():
            return text.split()
        return text.split(" ") if (text := _normalize_space(text)) else []
    compiled = separator(pattern, flags)
    return compiled.split(text)[:: compiled.groups + 1] if text else []


def clues(pattern: str, flags: str) -> list[str]:
    """Plain strings of which every match holds one: the longest of each alternative, which may be empty."""
    if "q" in flags or "x" in flags:
        return [pattern if "q" in flags else ""]
    alternatives, depth = [[""]], 0
    for part in re.findall(r"(?s)\\[pP]\{[^}]*\}|\\.|\{[^}]*\}|\[(?:\\.|[^\]\\])*\]+|.", pattern):
        runs = alternatives[-1]
        depth += (part == "(") - (part == ")")
        if not depth and part == "|":
            alternatives.append([""])
        elif not depth and len(part) == 1 and part not in ".?*+^$)":
            runs[-1] += part
        else:
            runs[-1:] = [runs[-1][:-1] if part[0] in "?*{" else runs[-1], ""]
    return [max(runs, key=len) for runs in alternatives]


class Scalar(NamedTuple):
    function: Callable[..., Any]
    parameters: str
    """A letter for each: `s` a string, which is empty if absent; `S` a string; `D` a double."""
    result: type
    """`list` is for a sequence of strings."""
    optional: int = 0

    @property
    def arities(self) -> range:
        return range(len(self.parameters) - self.optional, len(self.parameters) + 1)


SCALARS = {
    "contains": Scalar(operator.contains, "ss", bool),
    "starts-with": Scalar(str.startswith, "ss", bool),
    "ends-with": Scalar(str.endswith, "ss", bool),
    "string-length": Scalar(len, "s", int),
    "lower-case": Scalar(str.lower, "s", str),
    "upper-case": Scalar(str.upper, "s", str),
    "normalize-space": Scalar(_normalize_space, "s", str),
    "normalize-unicode": Scalar(_normalize_unicode, "sS", str, 1),
    "substring": Scalar(_substring, "sDD", str, 1),
    "substring-before": Scalar(_before, "ss", str),
    "substring-after": Scalar(_after, "ss", str),
    "translate": Scalar(lambda text, old, new: text.translate(_translation(old, new)), "sSS", str),
    "matches": Scalar(
        lambda text, pattern, flags="": bool(compiled_pattern(pattern, flags).search(text)), "sSS", bool, 1
    ),
    "replace": Scalar(_replace, "sSSS", str, 1),
    "tokenize": Scalar(_tokenize, "sSS", list, 2),
}
