"""The error that Structurer raises for anything a user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches


class StructurerError(Exception):
    """Bad input, a bad option or an unusable folder. The message names the cause and the way out."""


def did_you_mean(wrong: str, known: Iterable[str]) -> str:
    """A sentence to end a message with, or nothing when no known name is close."""
    close = get_close_matches(wrong, list(known), n=1)
    return f" Did you mean '{close[0]}'?" if close else ""
