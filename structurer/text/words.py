"""What a word is, and when two spellings are the same word.

The index, the models and every query share these rules, so changing one changes the format version.
"""

import unicodedata
from collections.abc import Callable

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

# Latin, Greek and Cyrillic accents, and the optional points of Hebrew and Arabic. Other marks, such as
# Hindi vowels and Japanese voicing, tell words apart.
_ACCENTS = regex.compile(r"[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670]")
_NOT_IN_WORD = regex.compile(rf"[^\p{{L}}\p{{N}}\p{{M}}]|[{_INVISIBLE}]")
_PLAIN_LETTERS = str.maketrans({"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i"})


def fold_case(word: str) -> str:
    """The word blind to case and to how Unicode encodes it, with its accents kept."""
    lowered = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", word).casefold())
    return _NOT_IN_WORD.sub("", lowered) or word


def fold(word: str) -> str:
    """The word blind to case, accents and ligatures: "Cœur" gives "coeur"."""
    if word.isascii():
        return word.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", fold_case(word)))
    return unicodedata.normalize("NFC", bare.translate(_PLAIN_LETTERS)) or word


def words_of(text: str, folding: Callable[[str], str] = fold) -> list[str]:
    return [folding(word) for word in WORD.findall(text)]


def is_unspaced(word: str) -> bool:
    return bool(_UNSPACED_CHARACTER.match(word))
