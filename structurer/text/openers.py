"""The words that open a corpus's sentences, which give away a stop that the writer left out."""

import re
from collections import Counter
from collections.abc import Iterable

from structurer.text.words import fold

CAPITAL = "A-ZÀ-ÖØ-Þ"
CAPITALISED = rf"[{CAPITAL}][\w\u0300-\u036f]++"
_CAPITALISED_WORD = re.compile(rf"(?=[{CAPITAL}])\b{CAPITALISED}")
_FIRST_WORD = re.compile(rf"\W*+({CAPITALISED})")
_LEAST_OPENINGS = 4
_LEAST_SHARE = 0.4


def learn_openers(chunks: Iterable[str]) -> dict[str, float]:
    """Folded words whose capital often starts a chunk, each with the share of its capitals that do.

    Names, titles and German nouns have most of their capitals inside a sentence, so they are left out.
    """
    distinct = set(chunks)
    openings = _folded(first[1] for chunk in distinct if (first := _FIRST_WORD.match(chunk)))
    capitals = _folded(_CAPITALISED_WORD.findall(" ".join(distinct)))
    shares = {word: count / (capitals[word] + 1) for word, count in openings.items() if count >= _LEAST_OPENINGS}
    return {word: round(shares[word], 2) for word in sorted(shares) if shares[word] >= _LEAST_SHARE and word.isalpha()}


def _folded(spellings: Iterable[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for spelling, count in Counter(spellings).items():
        counts[fold(spelling)] += count
    return counts
