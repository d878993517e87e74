"""Reading a need, such as "The building has a pool", in the light of a corpus: its words, its tags, and denial."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from structurer.arrays import Bools, Floats, Ints, offsets_of
from structurer.corpus.corpus import Corpus
from structurer.corpus.index import Index
from structurer.errors import StructurerError, option
from structurer.text.languages import stemmer
from structurer.text.words import fold, fold_case, words_of

MAX_NEED_CHARACTERS = 1000
DENIAL_BEFORE, DENIAL_AFTER = 6, 3
"""How many words before and after a keyword, in its chunk, a denial reaches."""
_WORD_SAMPLE, _CORPUS_SAMPLE = 1024, 8192
_SMOOTHING = 5
_TEMPER, _MOST_WORDS = 0.5, 4
"""A need's words are far from independent: each counts as half a word, and all of them as four at most."""
_SHORTEST_STEM = 3
_DENIES, _OPENS_DENIAL = 1, 2

_DENIALS = {
    "ar": "لا ليس ليست لم لن غير بدون دون ممنوع",
    "cs": "ne není nejsou nemá nemáme nelze bez nikdy žádný žádná žádné ani",
    "da": "ikke ingen intet aldrig uden hverken",
    "de": "nicht kein keine keinen keinem keiner keines ohne nie niemals weder",
    "el": "δεν μη μην όχι χωρίς ποτέ ούτε",
    "en": "no not non never without nor neither none cannot dont "
    "don't doesn't didn't isn't aren't wasn't weren't hasn't haven't can't won't couldn't wouldn't shouldn't",
    "es": "no sin nunca jamás ni ningún ninguna ninguno tampoco",
    "fi": "ei eivät emme en eikä ilman",
    "fr": "pas non sans aucun aucune jamais ni",
    "he": "לא אין ללא בלי אסור",
    "hi": "नहीं न बिना मत",
    "hu": "nem nincs nincsenek sem soha nélkül",
    "id": "tidak bukan tanpa tak jangan",
    "it": "non no senza mai nessun nessuna nessuno neanche",
    "ja": "無 不 非 禁 な'い な'し せ'ん",
    "ko": "안 못 없음 없다 없는 없이 없습니다 없어요 않습니다 않는 불가 금지",
    "nl": "niet geen nooit zonder noch",
    "no": "ikke ingen intet aldri uten verken",
    "pl": "nie bez brak nigdy ani żaden żadna żadne żadnych",
    "pt": "não sem nunca jamais nem nenhum nenhuma",
    "ro": "nu fără nici niciun nicio niciodată",
    "ru": "не нет без ни никогда нельзя",
    "sv": "inte ingen inget inga aldrig ej varken",
    "tr": "değil değildir yok yoktur hiç asla",
    "uk": "не ні немає без ніколи",
    "vi": "không chẳng chưa",
    "zh": "不 没 沒 无 無 非 未 禁",
}
"""An apostrophe joins two words that deny only in a row."""


@dataclass
class _Remembered:
    """What costs time to find, and holds for as long as a corpus's documents and tags do."""

    version: str
    leaf_shares: Floats
    """Of all its words."""
    kinds: Ints
    """For each word, its part in denials. One more entry serves the number -1, which stands for no word."""
    denying_pairs: list[list[int]]
    lifts: dict[int, Floats] = field(default_factory=dict)
    forms: dict[str, list[int]] = field(default_factory=dict)
    last_need: "Need | None" = None
    """A page sends the same need again with each new mark."""


_memory: WeakKeyDictionary[Index, _Remembered] = WeakKeyDictionary()


def _remembered(corpus: Corpus) -> _Remembered:
    index = corpus.index
    remembered = _memory.get(index)
    if remembered is None or remembered.version != corpus.version:
        rows = index.chunks_at(_spaced(len(index.words), _CORPUS_SAMPLE))
        shares = corpus.leaf_probabilities(rows).sum(axis=0, dtype=np.float64) + 1
        kinds, pairs = np.zeros(index.word_count + 1, np.int8), []
        for denial in _denials(index.language):
            numbers = [number for number in map(index.number, denial) if number is not None]
            if len(numbers) == len(denial):
                kinds[numbers[0]] = _DENIES if len(numbers) == 1 else _OPENS_DENIAL
                pairs += [numbers] if len(numbers) == 2 else []
        remembered = _memory[index] = _Remembered(corpus.version, shares / shares.sum(), kinds, pairs)
    return remembered


@dataclass(frozen=True)
class Need:
    text: str
    keywords: frozenset[str]
    terms: list[list[int]]
    """For each keyword and then each other word, the numbers of the corpus's words that share its stem."""
    leaf_weights: Floats
    """How far the other words point to each leaf. They sum to 1."""
    denies: bool
    """Whether it asks for a denial, as "Smoking is not allowed" does."""

    @classmethod
    def read(cls, corpus: Corpus, text: str, keywords: Collection[str]) -> "Need":
        """`keywords` are folded."""
        remembered = _remembered(corpus)
        need = remembered.last_need
        if need is None or (need.text, need.keywords) != (text, frozenset(keywords)):
            need = remembered.last_need = cls._read(corpus, text, frozenset(keywords))
        return need

    @classmethod
    def _read(cls, corpus: Corpus, text: str, keywords: frozenset[str]) -> "Need":
        if len(text) > MAX_NEED_CHARACTERS:
            raise StructurerError(
                f"{option('need')} holds at most {MAX_NEED_CHARACTERS:,} characters, not {len(text):,}."
            )
        spellings = words_of(text, fold_case)
        if not spellings:
            raise StructurerError(f"{option('need')} holds no word. Say in a sentence what the documents should show.")
        index, words = corpus.index, [*map(fold, spellings)]
        spelling_of = dict(zip(words, spellings, strict=True))
        own = {tuple(_forms(corpus, spelling_of.get(word, word))): None for word in sorted(keywords)}
        numbers = {word: index.number(word) for word in spelling_of}
        is_keyword = {word: any(number in forms for forms in own) for word, number in numbers.items()}
        others = [word for word in spelling_of if not is_keyword[word]]
        terms = own | dict.fromkeys(tuple(_forms(corpus, spelling_of[word])) for word in others)
        leaf_weights = _leaf_weights(corpus, [number for word in others if (number := numbers[word]) is not None])
        places = [place for place, word in enumerate(words) if is_keyword[word]]
        denies = _asks_for_denial(words, places, index.language)
        return cls(text, keywords, [[*forms] for forms in terms if forms], leaf_weights, denies)


def denied(corpus: Corpus, words: Ints) -> Bools:
    """For each row of word numbers, whether it holds a denial."""
    remembered = _remembered(corpus)
    found = remembered.kinds.take(words)
    is_denied: Bools = (found == _DENIES).any(axis=1)
    rows, places = np.divmod(np.flatnonzero(found[:, :-1] == _OPENS_DENIAL), words.shape[1] - 1)
    for first, second in remembered.denying_pairs if len(rows) else ():
        is_denied[rows[(words[rows, places] == first) & (words[rows, places + 1] == second)]] = True
    return is_denied


def _denials(language: str | None) -> list[list[str]]:
    return [[*map(fold, denial.split("'"))] for denial in _DENIALS.get(language or "en", "").split()]


def _asks_for_denial(words: list[str], keyword_places: list[int], language: str | None) -> bool:
    stretches = [words[max(place - DENIAL_BEFORE, 0) : place + DENIAL_AFTER + 1] for place in keyword_places] or [words]
    return any(pattern in f" {' '.join(stretch)} " for stretch in stretches for pattern in _denial_patterns(language))


@lru_cache
def _denial_patterns(language: str | None) -> list[str]:
    return [f" {' '.join(denial)} " for denial in _denials(language)]


def _leaf_weights(corpus: Corpus, words: list[int]) -> Floats:
    """Naive Bayes with no prior: a large leaf is no likelier to be meant."""
    remembered, index = _remembered(corpus), corpus.index
    if new := [word for word in words if word not in remembered.lifts]:
        samples = [chunks[_spaced(len(chunks), _WORD_SAMPLE)] for chunks in map(index.chunks_of, new)]
        offsets = offsets_of([*map(len, samples)])
        uses = np.add.reduceat(corpus.leaf_probabilities(np.concatenate(samples)), offsets[:-1], dtype=np.float64)
        shares = (uses + _SMOOTHING * remembered.leaf_shares) / (np.diff(offsets)[:, None] + _SMOOTHING)
        remembered.lifts.update(zip(new, np.log(shares / remembered.leaf_shares), strict=True))
    evidence = sum((remembered.lifts[word] for word in words), np.zeros(len(corpus.tree.leaves)))
    odds = np.exp((evidence - evidence.max()) * min(_TEMPER, _MOST_WORDS / max(len(words), 1)))
    weights: Floats = odds / odds.sum()
    return weights


def _spaced(count: int, most: int) -> Ints:
    size = min(count, most)
    return np.arange(size) * count // max(size, 1)


def _forms(corpus: Corpus, spelling: str) -> list[int]:
    known = _remembered(corpus).forms
    if spelling not in known and (forms := _same_stem(corpus.index, spelling)):
        known[spelling] = forms
    return known.get(spelling, [])


def _same_stem(index: Index, spelling: str) -> list[int]:
    """Only the words that start like the stem are stemmed: the whole vocabulary would take far longer than a search."""
    word, stem_all = fold(spelling), stemmer(index.language)
    found = {index.number(word)}
    if stem_all:
        stems = {*map(fold, stem_all([spelling, word]))}
        start = min(stems, key=len)
        # A stemmer may change its last letter, as in "study" and "studies".
        start = start if len(start) <= _SHORTEST_STEM else start[:-1]
        if len(start) >= _SHORTEST_STEM:
            numbers = index.numbers_from(start)
            found.update(
                n for n, stem in zip(numbers, stem_all([*map(index.word, numbers)]), strict=True) if stem in stems
            )
    return sorted(number for number in found if number is not None)
