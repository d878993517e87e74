"""The languages that a corpus is written in, with their stop words and stemmers."""

from collections.abc import Callable, Sequence
from functools import cache

from structurer.arrays import Floats, Ints
from structurer.text.words import fold

_LEAST_COVERAGE = 0.03
_COMMONEST = 300


def languages_of(words: Sequence[str], uses: Floats | Ints) -> list[str]:
    """ISO codes. Languages are added, best first, while the stop words of each cover a fair share of the uses left."""
    import stopwordsiso  # It takes as long to load as a whole search.

    left = {words[word]: uses[word] for word in (-uses).argsort(kind="stable")[:_COMMONEST]}
    found: list[str] = []
    while True:
        covered = {
            language: sum(left[word] for word in sorted(left.keys() & stop_words(language)))
            for language in sorted(stopwordsiso.langs())
        }
        best = max(covered, key=covered.__getitem__)
        if covered[best] <= _LEAST_COVERAGE * uses.sum():
            return found
        found.append(best)
        left = {word: count for word, count in left.items() if word not in stop_words(best)}


def stop_words_of(words: Sequence[str], uses: Floats) -> frozenset[str]:
    """The folded stop words of all the languages in use."""
    return frozenset[str]().union(*map(stop_words, languages_of(words, uses)))


@cache
def stop_words(language: str) -> frozenset[str]:
    import stopwordsiso

    return frozenset(map(fold, stopwordsiso.stopwords(language)))


def stemmer(language: str | None) -> Callable[[list[str]], list[str]] | None:
    """Snowball's, for words in lower case, or None if it has none. Threads must not share one."""
    import Stemmer

    if language is None:
        return None
    try:
        stem: Callable[[list[str]], list[str]] = Stemmer.Stemmer(language, 0).stemWords
    except KeyError:
        return None
    return stem
