"""The stop words of the languages that a corpus is written in."""

from collections.abc import Sequence
from functools import cache

import stopwordsiso

from structurer.arrays import Floats
from structurer.text.words import fold

_LEAST_COVERAGE = 0.03
_COMMONEST = 300


def stop_words_of(words: Sequence[str], uses: Floats) -> frozenset[str]:
    """Folded stop words. Languages are added, best first, while each covers a fair share of the uses left."""
    common = {words[word]: uses[word] for word in (-uses).argsort(kind="stable")[:_COMMONEST]}
    found: frozenset[str] = frozenset()
    while True:
        left = {word: count for word, count in common.items() if word not in found}
        covered = {
            language: sum(left[word] for word in sorted(left.keys() & _stop_words(language)))
            for language in sorted(stopwordsiso.langs())
        }
        best = max(covered, key=covered.__getitem__)
        if covered[best] <= _LEAST_COVERAGE * uses.sum():
            return found
        found |= _stop_words(best)


@cache
def _stop_words(language: str) -> frozenset[str]:
    return frozenset(map(fold, stopwordsiso.stopwords(language)))
