"""What a word is, when two spellings are the same word, and which marks round a word count.

The index, the models and every query share these rules, so changing one changes the format version.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

import regex

# These scripts put no space between words, so each character is a word and a run is searched as a phrase.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_UNSPACED_CHARACTER = regex.compile(UNSPACED)
_LETTER_OR_DIGIT = r"[\p{L}\p{Nd}\p{Nl}]"
# Soft hyphens and joiners are invisible, so they must not cut the word that they stand in.
_INVISIBLE = r"\u00ad\u200c\u200d\u2060\ufe00-\ufe0f"
WORD = regex.compile(
    rf"[{_LETTER_OR_DIGIT}--{UNSPACED}][[{_LETTER_OR_DIGIT}--{UNSPACED}]\p{{M}}{_INVISIBLE}]*"
    rf"|[{_LETTER_OR_DIGIT}&&{UNSPACED}][\p{{M}}\uff9e\uff9f]*",
    regex.V1,
)
_ASCII = "A-Za-z0-9"
_ASCII_WORD = re.compile(f"[{_ASCII}]+")
# Quotes, dashes, bullets, arrows and stars are never in a word, so a text that has only those takes the quick pattern.
_MAY_BE_IN_WORD = re.compile(r"[^\x00-\xa9\u2010-\u2027\u2190-\u27bf]")

# Latin, Greek and Cyrillic accents, and the optional points of Hebrew and Arabic. Other marks, such as
# Hindi vowels and Japanese voicing, tell words apart.
_ACCENTS = regex.compile(r"[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670]")
_NOT_IN_WORD = regex.compile(rf"[^\p{{L}}\p{{N}}\p{{M}}]|[{_INVISIBLE}]")
_PLAIN_LETTERS = str.maketrans({"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i"})

# Marks that belong to a term at its edge, as in ".NET", "$5", "C++" and "50%". A sign counts only before a digit.
_LEADING_MARK = regex.compile(r"[.#@\p{Sc}]|[-+]\d")
TRAILING_MARK = r"[#+%°\p{Sc}]"
_TRAILING_MARKS = regex.compile(rf"{TRAILING_MARK}*")
APOSTROPHES = ("'", "’", "‘", "´", "`")
_WORD_KEPT = regex.compile(f"({WORD.pattern})", regex.V1)
_DASH = regex.compile(r"[\u2010-\u2013\u2212]")
_STRAY = regex.compile(r"[\p{N}\p{M}]")
# XML holds a space in place of each of these control characters.
_BARE_SPACE = regex.compile(
    rf"(?<=[\p{{L}}\p{{N}}\p{{M}}]|{TRAILING_MARK})[\p{{Zs}}\x0b\x0c\x1c-\x1f]+(?={_LETTER_OR_DIGIT})"
)


def fold_case(word: str) -> str:
    """The word blind to case and to how Unicode encodes it, with its accents kept."""
    if word.isascii() and word.isalnum():
        return word.lower()
    lowered = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", word).casefold())
    return _NOT_IN_WORD.sub("", lowered) or word


def fold(word: str) -> str:
    """The word blind to case, accents and ligatures: "Cœur" gives "coeur"."""
    if word.isascii():
        return word.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", fold_case(word)))
    return unicodedata.normalize("NFC", bare.translate(_PLAIN_LETTERS)) or word


def _has_ascii_words(text: str) -> bool:
    return text.isascii() or not _MAY_BE_IN_WORD.search(text)


def spellings_in(text: str) -> list[str]:
    """The words as they are written."""
    return (_ASCII_WORD if _has_ascii_words(text) else WORD).findall(text)


def words_of(text: str, folding: Callable[[str], str] = fold) -> list[str]:
    return [folding(word) for word in spellings_in(text)]


def find_words(text: str, start: int, end: int) -> Iterator["re.Match[str] | regex.Match[str]"]:
    """The words in a stretch of a text."""
    return (_ASCII_WORD if _has_ascii_words(text[start:end]) else WORD).finditer(text, start, end)


def word_spans(texts: list[str], stretches: list[list[int]], places: list[int]) -> list[tuple[int, int]]:
    """For each stretch of a text, the start and end of the word at a place, from 0, among those of `find_words`."""
    return [
        word.span(1)
        if (text.isascii() or _has_ascii_words(text[start:end]))
        and (word := _ascii_word_at(place).match(text, start, end))
        else next(islice(find_words(text, start, end), place, None)).span()
        for text, (start, end), place in zip(texts, stretches, places, strict=True)
    ]


@lru_cache(1024)
def _ascii_word_at(place: int) -> "re.Pattern[str]":
    return re.compile(f"[^{_ASCII}]*+(?:[{_ASCII}]++[^{_ASCII}]++){{{place}}}+([{_ASCII}]++)")


def is_unspaced(word: str) -> bool:
    return bool(_UNSPACED_CHARACTER.match(word))


def gaps_and_words(text: str) -> tuple[list[str], list[str]]:
    """The words as written, and the gap before each and after the last. In a gap, every hyphen is "-"."""
    parts = _WORD_KEPT.split(text)
    gaps = [gap if gap.isascii() else _STRAY.sub("\ufffd", _DASH.sub("-", gap)) for gap in parts[::2]]
    return gaps, parts[1::2]


def leading_mark(gap: str, word: str) -> str:
    return gap[-1] if gap and _LEADING_MARK.match(gap[-1] + word[0]) else ""


def trailing_marks(gap: str) -> str:
    marks = _TRAILING_MARKS.match(gap)
    return marks[0] if marks else ""


def is_bare_space(text: str, end: int, start: int) -> bool:
    """Whether only spaces part the chunk that ends at `end` from the next, so that a phrase may run on."""
    spaces = _BARE_SPACE.match(text, end)
    return spaces is not None and spaces.end() == start


def folded_text(chunk: str, folding: Callable[[str], str] = fold) -> str:
    """On one line, with each word folded, and a space between words that touch. queries/words.xqm does the same."""
    if chunk.isascii():
        return chunk.lower().replace("\n", " ")
    gaps, words = gaps_and_words(chunk)
    parts = [(gap or " ") + folding(word) for gap, word in zip(gaps, words, strict=False)]
    return "".join([*parts, gaps[-1]]).replace("\n", " ")
