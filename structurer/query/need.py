"""Reading a need, such as "The building has a pool", in the light of a corpus: its words, its tags, and denial."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import accumulate, chain, pairwise
from weakref import WeakKeyDictionary

import numpy as np

from structurer.arrays import Bools, Floats, Ints, offsets_of
from structurer.corpus.corpus import Corpus
from structurer.corpus.index import Index, Segment, of_words
from structurer.errors import StructurerError, option
from structurer.query.search import rarity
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
TELLING = 0.69
"""The rarity of a word that half the documents hold."""
_BONUS_WORDS, _BONUS, _KEPT_BONUSES = 3, 3, 8
"""A bonus is so many times its word's rarity. Three of them still fit in a byte."""
_DENIES, _OPENS_DENIAL = 1, 2

_DENIALS = {
    "ar": "لا ليس ليست لم لن غير بدون دون ممنوع",
    "cs": "ne není nejsou nemá nemáme nelze bez nikdy žádný žádná žádné ani",
    "da": "ikke ingen intet aldrig uden hverken",
    "de": "nicht kein keine keinen keinem keiner keines ohne nie niemals weder",
    "el": "δεν μη μην όχι χωρίς ποτέ ούτε",
    "en": "no not non never without nor neither none cannot dont except rather'than instead'of "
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
_CLAUSE_WORDS = {
    "de": ("aber sondern ohne", "und mit"),
    "en": ("but without except rather instead that which who", "and with"),
    "es": ("pero sino sin que", "y con"),
    "fr": ("mais sans qui", "et avec"),
    "it": ("ma senza che", "e con"),
    "nl": ("maar zonder", "en met"),
    "pt": ("mas sem que", "e com"),
    "ru": ("но а без", "и с"),
}
"""Those that always open a clause of a need, and those that do after a comma or before a denial."""
_FULL_STOP, _COMMA = re.compile(r"[.:!?](?!\w)|[;()—。；！？]"), re.compile(r"[,，、]")


@dataclass
class _Remembered:
    """What costs time to find, and holds for as long as a corpus's documents and tags do."""

    version: str
    leaf_shares: Floats
    """Of all its words."""
    kinds: Ints
    """For each word, its part in denials, as `of_words` reads it."""
    denying_pairs: set[tuple[int, ...]]
    bonuses: Callable[[tuple[int, ...], int], Ints]
    lifts: dict[int, Floats] = field(default_factory=dict)
    forms: dict[str, tuple[int, ...]] = field(default_factory=dict)
    last_need: "Need | None" = None
    """A client sends the same need again for each page, and with each new mark."""


_memory: WeakKeyDictionary[Index, _Remembered] = WeakKeyDictionary()


def _remembered(corpus: Corpus) -> _Remembered:
    index = corpus.index
    remembered = _memory.get(index)
    if remembered is None or remembered.version != corpus.version:
        rows = index.chunks_at(_spaced(len(index.words), _CORPUS_SAMPLE))
        shares = corpus.leaf_probabilities(rows).sum(axis=0, dtype=np.float64) + 1
        kinds, pairs = np.zeros(index.word_count + 1, np.int8), set()
        for denial in _denials(index.language):
            numbers = [number for number in map(index.number, denial) if number is not None]
            if len(numbers) == len(denial):
                kinds[numbers[0] + 1] = _DENIES if len(numbers) == 1 else _OPENS_DENIAL
                if len(numbers) == 2:
                    pairs.add(tuple(numbers))
        # It holds the arrays, since the index must be free to go.
        bonuses = lru_cache(_KEPT_BONUSES)(partial(_bonuses, index.arrays))
        remembered = _memory[index] = _Remembered(corpus.version, shares / shares.sum(), kinds, pairs, bonuses)
    return remembered


@dataclass(frozen=True)
class Need:
    text: str
    keywords: frozenset[str]
    terms: list[tuple[int, ...]]
    """For each keyword and then each other word, the numbers of the corpus's words that share its stem."""
    rarities: Floats
    """For each term."""
    keyword_count: int
    wanted_count: int
    """The later terms are the words that it rules out, as in "a pool, and not a public one"."""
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
        index, spelling_of = corpus.index, {fold(spelling): spelling for spelling in words_of(text, fold_case)}
        if not spelling_of:
            raise StructurerError(f"{option('need')} holds no word. Say in a sentence what the documents should show.")
        forms_of = partial(_forms, index, _remembered(corpus).forms)
        own = {forms_of(spelling_of.get(word, word)): None for word in sorted(keywords)}
        numbers = {word: index.number(word) for word in spelling_of}
        keyword_forms = {word for forms in own for word, number in numbers.items() if number in forms}
        if _denial_places(words_of(text), index.language):
            denies, *sides = _sides([*_clauses(text, index.language)], keyword_forms, index.language)
        else:
            denies, sides = False, [[word for word in spelling_of if word not in keyword_forms], []]
        wanted, unwanted = ([forms_of(spelling_of[word]) for word in side] for side in sides)
        terms = [forms for forms in dict.fromkeys([*own, *wanted]) if forms]
        wanted_count = len(terms)
        terms += [forms for forms in dict.fromkeys(unwanted) if forms and forms not in terms]
        rarities = rarity(corpus, np.array([min(sum(map(index.holders.item, own)), len(corpus)) for own in terms]))
        known = ([number for word in side if (number := numbers[word]) is not None] for side in sides)
        return cls(
            text, keywords, terms, rarities, sum(map(bool, own)), wanted_count, _leaf_weights(corpus, *known), denies
        )

    def chunk_bonuses(self, corpus: Corpus) -> list[Ints]:
        """For each of the rarest words that it wants beside the keywords: for each chunk, 0 or the word's weight."""
        others = [*zip(self.rarities.tolist(), self.terms, strict=True)][self.keyword_count : self.wanted_count]
        rarest, bonuses = sorted(others)[-_BONUS_WORDS:], _remembered(corpus).bonuses
        return [bonuses(term, round(_BONUS * value)) for value, term in rarest if value >= TELLING]


def _bonuses(arrays: Segment, words: tuple[int, ...], weight: int) -> Ints:
    bonuses = np.zeros(len(arrays.opens_document), np.uint8)
    for word in words:
        bonuses[arrays.chunks[arrays.offsets[word] : arrays.offsets[word + 1]]] = weight
    return bonuses


def denied(corpus: Corpus, words: Ints) -> Bools:
    """For each row of word numbers, whether it holds a denial."""
    remembered = _remembered(corpus)
    found = of_words(remembered.kinds, words)
    is_denied = np.zeros(len(words), np.bool_)
    is_denied[(found == _DENIES).ravel().nonzero()[0] // words.shape[1]] = True
    for cell in (found == _OPENS_DENIAL).ravel().nonzero()[0].tolist():
        row, place = divmod(cell, words.shape[1])
        if tuple(words[row, place : place + 2].tolist()) in remembered.denying_pairs:
            is_denied[row] = True
    return is_denied


@lru_cache
def _denials(language: str | None) -> set[tuple[str, ...]]:
    return {(*map(fold, denial.split("'")),) for denial in _DENIALS.get(language or "en", "").split()}


@lru_cache
def _clause_words(language: str | None) -> list[set[str]]:
    return [set(words_of(each)) for each in _CLAUSE_WORDS.get(language or "en", ("", ""))]


def _denial_places(words: list[str], language: str | None) -> list[int]:
    denials = _denials(language)
    return [place for place, pair in enumerate(pairwise([*words, ""])) if pair in denials or pair[:1] in denials]


def _clauses(text: str, language: str | None) -> Iterator[list[str]]:
    """As folded words. A bare comma opens none, so that "no dogs, cats or birds" stays whole."""
    openers, joiners = _clause_words(language)
    for sentence in _FULL_STOP.split(text):
        pieces = [*map(words_of, _COMMA.split(sentence))]
        words, after_comma = [*chain(*pieces)], {*accumulate(map(len, pieces))}
        denials = _denial_places(words, language)
        starts = [
            place
            for place, word in enumerate(words)
            if word in openers
            or (word in joiners and (place in after_comma or place + 1 in denials))
            or (place in denials and place in after_comma)
        ]
        yield from (words[start:end] for start, end in pairwise([0, *starts, len(words)]) if start < end)


def _sides(clauses: list[list[str]], keywords: set[str], language: str | None) -> tuple[bool, list[str], list[str]]:
    """Whether a need denies its keywords wherever it names them; its other words; and those that it rules out."""
    about_keywords = [clause for clause in clauses if keywords.intersection(clause)] or clauses[:1]
    denies = all(_denial_places(clause, language) for clause in about_keywords)
    wanted, unwanted = [], []
    for clause in clauses:
        places = [] if denies and clause in about_keywords else _denial_places(clause, language)
        wanted += clause[: min(places, default=len(clause))]
        unwanted += [word for place, word in enumerate(clause) if places and place > places[0] and place not in places]
    wanted = [word for word in dict.fromkeys(wanted) if word not in keywords]
    return denies, wanted, [word for word in dict.fromkeys(unwanted) if word not in keywords and word not in wanted]


def _leaf_weights(corpus: Corpus, wanted: list[int], unwanted: list[int]) -> Floats:
    """Naive Bayes with no prior: a large leaf is no likelier to be meant."""
    remembered, index, words = _remembered(corpus), corpus.index, wanted + unwanted
    if new := [word for word in words if word not in remembered.lifts]:
        samples = [chunks[_spaced(len(chunks), _WORD_SAMPLE)] for chunks in map(index.chunks_of, new)]
        offsets = offsets_of([*map(len, samples)])
        uses = np.add.reduceat(corpus.leaf_probabilities(np.concatenate(samples)), offsets[:-1], dtype=np.float64)
        shares = (uses + _SMOOTHING * remembered.leaf_shares) / (np.diff(offsets)[:, None] + _SMOOTHING)
        remembered.lifts.update(zip(new, np.log(shares / remembered.leaf_shares), strict=True))
    evidence = sum((remembered.lifts[word] for word in wanted), np.zeros(len(corpus.tree.leaves)))
    # An unwanted word counts against its own leaves, and does not choose among the others.
    evidence -= sum(np.maximum(remembered.lifts[word], 0) for word in unwanted)
    odds = np.exp((evidence - evidence.max()) * min(_TEMPER, _MOST_WORDS / max(len(words), 1)))
    weights: Floats = odds / odds.sum()
    return weights


def _spaced(count: int, most: int) -> Ints:
    size = min(count, most)
    return np.arange(size) * count // max(size, 1)


def _forms(index: Index, known: dict[str, tuple[int, ...]], spelling: str) -> tuple[int, ...]:
    if spelling not in known and (forms := _same_stem(index, spelling)):
        known[spelling] = tuple(forms)
    return known.get(spelling, ())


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
