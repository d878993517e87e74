"""Which spellings to look up in BaseX's full-text index, whose idea of a word is not ours."""

from unicodedata import ucd_3_2_0

import regex

from structurer.corpus.corpus import Corpus
from structurer.query.keywords import Keywords
from structurer.text.words import UNSPACED, WORD, fold

_MAX_INDEXED_BYTES = 48
"""Half of the index's limit, as folding can lengthen a word."""
_UNSPACED = regex.compile(UNSPACED)
_CAN_GLUE = regex.compile(rf"{UNSPACED}|\p{{M}}")
_TOKEN_PART = regex.compile(r"[\p{L}\p{N}\p{M}]")


def glued_words(text: str) -> set[str]:
    """The words that BaseX may take for part of a longer one, such as "iPhone" in "iPhone手机"."""
    if text.isascii() or not _CAN_GLUE.search(text):
        return set()
    return {
        fold(word[0])
        for word in WORD.finditer(text)
        if not _UNSPACED.match(word[0])
        and (_TOKEN_PART.match(text, max(word.start() - 1, 0), word.start()) or _TOKEN_PART.match(text, word.end()))
    }


def candidates(corpus: Corpus, keywords: Keywords, glued: list[str]) -> tuple[list[str], bool]:
    """The spellings of one word that every match holds, and whether the index can find all their uses."""
    choices = []
    for term in keywords.terms:
        for place, word in enumerate(map(fold, term.words), start=1):
            prefix = term.prefix and place == len(term.words)
            spellings = corpus.store.spellings(word, prefix)
            is_glued = any(other.startswith(word) for other in glued) if prefix else word in glued
            indexed = not is_glued and all(map(_is_indexed, spellings))
            # Long words tend to be rare.
            choices.append(((indexed, not prefix, len(word)), spellings))
    (indexed, *_), spellings = max(choices)
    return spellings, bool(indexed)


def _is_indexed(spelling: str) -> bool:
    """Every Java knows the letters of Unicode 3.2."""
    kinds = {ucd_3_2_0.category(character) for character in spelling}
    is_plain = kinds <= {"Lu", "Ll", "Lt", "Lo", "Nd", "Mn", "Mc"} and max(spelling) <= "\uffff"
    return is_plain and len(spelling.encode()) <= _MAX_INDEXED_BYTES and not _UNSPACED.match(spelling)
