"""The error that Structurer raises for anything a user can put right."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral

_names_flags = False


class StructurerError(Exception):
    """Bad input, a bad option or an unusable folder. The message names the cause and the way out."""


def option(parameter: str, flag: str | None = None) -> str:
    """What to call an option in a message: the command's flag, or the library's parameter."""
    if _names_flags:
        return flag or "--" + parameter.replace("_", "-")
    return f"`{parameter}`"


@contextmanager
def naming_flags(on: bool = True) -> Iterator[None]:
    """While a command runs. It holds for the whole process, so that its threads need not be told."""
    global _names_flags
    before, _names_flags = _names_flags, on
    try:
        yield
    finally:
        _names_flags = before


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    """The value of the option that `option` calls so, checked, as a plain integer."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise StructurerError(f"{name} must be a whole number, not {value!r}.")
    number = int(value)
    if number < least or (most is not None and number > most):
        limits = f"{least} or more" if most is None else f"between {least} and {most}"
        raise StructurerError(f"{name} must be {limits}, not {number}.")
    return number


def did_you_mean(wrong: str, known: Iterable[str]) -> str:
    """A sentence to end a message with, or nothing when no known name is close."""
    close = get_close_matches(wrong, list(known), n=1)
    return f" Did you mean '{close[0]}'?" if close else ""


def listed(names: Iterable[str], most: int = 12) -> str:
    quoted = [repr(name if len(name) <= 60 else name[:59] + "…") for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")
