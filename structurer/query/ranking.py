"""Putting the hits of a search in order by a need, and by marked documents. docs/ranking.md has the method.

It works on the index's arrays, and reads no text unless the corpus has embeddings.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cache, partial
from math import sqrt
from typing import NamedTuple

import numpy as np

from structurer.arrays import Bools, Floats, Ints, count_pairs, distinct, offsets_of, owners_of
from structurer.corpus.corpus import Corpus
from structurer.corpus.index import of_words
from structurer.errors import StructurerError, option
from structurer.query.need import Need
from structurer.query.search import FIRST_PAGE, Matches, highest, rarity, saturated
from structurer.query.surroundings import CLOSENESS, Hits

EXAMINED = 1000
"""The most hits whose words are looked at. The others follow, in order of their keywords and tags."""
SHORTLIST = 100
"""The first page is chosen from this many. The other hits are examined only if they are asked for."""
_EXAMINED_WORDS, _FEWEST_EXAMINED = 2_000_000, 50
"""Where texts are long, fewer are examined."""
EMBEDDED = 200
MAX_MARKS = 500
_DENIED = 0.2
_LEAST_WEIGHT = 1e-3
_LEAST_DEVIATION = 0.01
"""Keeps differences that mean nothing from being blown up."""
_WHOLE_TEXT, _MEANING, _LIKENESS = 1 / 2, 1 / 2, 1 / 3
"""Beside the passages' 1, each in standard deviations over the hits."""
_OFFSET_VARIANCE, _TAG_VARIANCE, _WORD_VARIANCE = 4, 2, 16
"""How far the marks may move the log odds: of all hits alike, of those with like tags, and with like words."""
_NEWTON_STEPS = 20


@dataclass(frozen=True)
class Favoured:
    tag: str
    """A leaf's path."""
    share: float


@dataclass(frozen=True)
class Reason:
    evidence: str
    weight: float
    """What it adds to the score, against the average hit."""
    detail: str


@dataclass(frozen=True)
class Ranking:
    matches: Matches
    """The same documents, with their new scores."""
    leaf_weights: Floats | None
    learnt_from: Ints
    notes: list[str]
    _examination_of: "Callable[[int], _Examination]" = field(repr=False)
    """Gives the one that scored the hit at a place."""

    @property
    def favoured(self) -> list[Favoured]:
        """The leaves that the need points to more than to the average one, best first."""
        tree = self.matches.corpus.tree
        shares = [] if self.leaf_weights is None else zip(tree.leaves, self.leaf_weights.tolist(), strict=True)
        above = [(leaf, share) for leaf, share in shares if share * len(tree.leaves) > 1 + 1e-9]
        return [Favoured(tree.path(leaf), round(share, 4)) for leaf, share in sorted(above, key=lambda pair: -pair[1])]

    def why(self, number: int) -> list[Reason]:
        """The weightiest first. They sum to the document's score."""
        place = int(self.matches.numbers.searchsorted(number))
        hits, evidence, _ = self._examination_of(place)
        row = int(hits.numbers.searchsorted(number))
        if row == len(hits.numbers) or hits.numbers[row] != number:
            score = float(self.matches.own_scores[place])
            return [Reason("keywords", round(score, 4), "not among the hits that were examined in full")]
        weighty = [(name, weights.item(row), tell) for name, (weights, tell) in evidence.parts.items()]
        reasons = [Reason(name, round(weight, 4), tell(row)) for name, weight, tell in weighty if abs(weight) > 5e-5]
        return sorted(reasons, key=lambda reason: -abs(reason.weight))


class _Examination(NamedTuple):
    hits: Hits
    evidence: "_Evidence"
    places: Ints
    """Among the matches, of the examined documents that are hits."""

    @property
    def totals(self) -> Floats:
        """For each of `places`."""
        return self.evidence.total[self.evidence.is_hit]


def rank_matches(
    matches: Matches,
    keywords: Collection[str],
    *,
    need: str = "",
    relevant: Ints | None = None,
    irrelevant: Ints | None = None,
    with_tags: bool = True,
) -> Ranking:
    """`keywords` are the query's folded words. Marks need not be hits. `with_tags` serves to measure what tags add."""
    corpus, notes = matches.corpus, list[str]()
    marked, is_right = _marks(corpus, relevant, irrelevant)
    wanted = Need.read(corpus, need, keywords) if need.strip() else None
    weights = wanted.leaf_weights if wanted and with_tags and keywords else None
    most = min(EXAMINED, max(_EXAMINED_WORDS * len(corpus) // max(len(corpus.index.words), 1), _FEWEST_EXAMINED))
    # Marks and embeddings are worth the wait for all.
    has_one_round = not wanted or len(marked) or corpus.card.summary.options.embeddings
    first_round = most if has_one_round else min(SHORTLIST, most)
    quick = _quick_scores(matches, wanted, weights) if len(matches.numbers) > first_round else matches.own_scores
    if len(matches.numbers) > most:
        notes.append(f"At most {most:,} hits, the likeliest, are examined in full, and the others follow them.")

    def examine(count: int) -> _Examination:
        numbers = matches.numbers if len(quick) <= count else matches.numbers.take(np.sort(highest(quick, count)))
        hits = Hits.of(matches, np.union1d(numbers, marked) if len(marked) else numbers)
        places = matches.numbers.searchsorted(hits.numbers)
        is_hit = matches.numbers.searchsorted(hits.numbers, side="right") > places
        evidence, places = _Evidence(is_hit), places[is_hit]
        if len(places) and wanted:
            _weigh_need(hits, wanted, weights, evidence, notes)
            # A shortlist lacks the poor hits that likeness learns from.
            if count >= min(len(quick), most):
                _weigh_likeness(hits, evidence)
        elif len(places):
            plain = np.zeros(len(is_hit))
            plain[is_hit] = np.log(quick[places] + _LEAST_WEIGHT)
            evidence.add("keywords", plain - is_hit * plain[is_hit].mean(), hits.count_of_uses)
        if len(places) and len(marked):
            _learn(hits, hits.numbers.searchsorted(marked), is_right, with_tags, evidence)
        return _Examination(hits, evidence, places)

    first = examine(first_round)
    if len(first.places) >= min(len(quick), most):
        scores = _with_marks(_all_scores(quick, first), first, marked, is_right)
        return Ranking(replace(matches, scoring=lambda: scores), weights, marked, notes, lambda _: first)

    totals = first.totals
    best = highest(totals, FIRST_PAGE)
    leaders = dict(zip(first.places.take(best).tolist(), totals.take(best).tolist(), strict=True))
    second = cache(lambda: _behind(examine(most), leaders))

    def all_scores() -> Floats:
        scores = _all_scores(quick, second())
        scores[[*leaders]] = [*leaders.values()]
        return scores

    ranked = replace(matches, scoring=all_scores, leaders=leaders)
    return Ranking(ranked, weights, marked, notes, lambda place: first if place in leaders else second())


def _behind(examination: _Examination, leaders: dict[int, float]) -> _Examination:
    """With its scores lowered as far as it takes for the first page to stay first."""
    totals = examination.totals
    lead = min(leaders.values()) - totals[~np.isin(examination.places, [*leaders])].max() - _LEAST_WEIGHT
    detail = f"the first {len(leaders)} were chosen from a shortlist, and scored against each other"
    examination.evidence.add("later page", np.full(len(totals), min(lead, 0)), lambda _: detail)
    return examination


def _marks(corpus: Corpus, relevant: Ints | None, irrelevant: Ints | None) -> tuple[Ints, Bools]:
    right, wrong = (set() if numbers is None else set(numbers.tolist()) for numbers in (relevant, irrelevant))
    if both := right & wrong:
        [id_] = corpus.store.ids(np.array([min(both)]))
        raise StructurerError(f"'{id_}' is given to both {option('relevant')} and {option('irrelevant')}.")
    marked = sorted(right | wrong)
    if len(marked) > MAX_MARKS:
        raise StructurerError(f"A search learns from at most {MAX_MARKS:,} marked documents, not {len(marked):,}.")
    return np.array(marked, np.int64), np.array([number in right for number in marked], np.bool_)


def _quick_scores(matches: Matches, need: Need | None, leaf_weights: Floats | None) -> Floats:
    """They choose the hits to examine, where there are too many."""
    if need and not matches.found:
        return _scores_of_words(matches.corpus, need).take(matches.numbers)
    if leaf_weights is None:
        return matches.own_scores
    in_tags = matches.sums(np.rint(leaf_weights / _LEAST_WEIGHT).astype(np.int16))
    logs, scores = np.log(in_tags.astype(np.float32) + 1), matches.own_scores.astype(np.float32)
    quick: Floats = logs / _deviation(logs) + _WHOLE_TEXT / _deviation(scores) * scores
    return quick.astype(np.float64)


def _deviation(values: Floats) -> float:
    """The standard one, but never near 0. `std` takes several times as long."""
    squares = values - float(np.add.reduce(values)) / len(values)
    squares *= squares
    return max(sqrt(float(np.add.reduce(squares)) / len(values)), _LEAST_DEVIATION)


def _scores_of_words(corpus: Corpus, need: Need) -> Floats:
    """Every document's BM25 for the need, which chooses the hits to examine where there are no keywords."""
    scores = np.zeros(len(corpus))
    for forms in need.terms[: need.wanted_count]:
        chunks = np.concatenate([*map(corpus.index.chunks_of, forms)])
        frequencies = np.bincount(corpus.chunks.document_of_chunk.take(chunks))
        holders = np.flatnonzero(frequencies)
        scores[holders] += rarity(corpus, len(holders)) * saturated(corpus, holders, frequencies[holders])
    return scores


def _all_scores(quick: Floats, examination: _Examination) -> Floats:
    """The hits that were not examined follow the others."""
    totals = examination.totals
    scores: Floats = quick + (totals.min(initial=0) - 1 - quick.max(initial=0))
    scores[examination.places] = totals
    return scores


def _with_marks(scores: Floats, examination: _Examination, marked: Ints, is_right: Bools) -> Floats:
    """The hits marked right come first, and those marked wrong last."""
    hits, evidence, places = examination
    if len(marked) and len(places):
        moves = np.zeros(len(hits.numbers))
        moves[hits.numbers.searchsorted(marked)] = np.where(is_right, 1, -1) * (np.ptp(scores) + 1)
        evidence.add("mark", moves, lambda row: "marked relevant" if moves[row] > 0 else "marked irrelevant")
        scores[places] += moves[evidence.is_hit]
    return scores


@dataclass
class _Evidence:
    """The parts of each examined document's score, each with a way to tell it for one document."""

    is_hit: Bools
    parts: dict[str, tuple[Floats, Callable[[int], str]]] = field(default_factory=dict)

    @property
    def total(self) -> Floats:
        return sum((weights for weights, _ in self.parts.values()), np.zeros(len(self.is_hit)))

    def add(self, name: str, weights: Floats, tell: Callable[[int], str]) -> None:
        self.parts[name] = weights, tell

    def rescale(self) -> None:
        """To a standard deviation of 1."""
        deviation = _deviation(self.total[self.is_hit])
        self.parts = {name: (weights / deviation, tell) for name, (weights, tell) in self.parts.items()}

    def standard(self, values: Floats, scale_of: Floats | None = None) -> Floats:
        """Each row less the hits' mean, over their standard deviation or that of `scale_of`."""
        of_hits = values.compress(self.is_hit, axis=-1)
        means = of_hits.sum(axis=-1, keepdims=True) / of_hits.shape[-1]
        standard: Floats = (values - means) / _deviation(of_hits if scale_of is None else scale_of[self.is_hit])
        return standard


def _weigh_need(hits: Hits, need: Need, leaf_weights: Floats | None, evidence: _Evidence, notes: list[str]) -> None:
    corpus, count = hits.corpus, len(need.terms) + 1
    # Terms count from 1.
    term_of_word = np.zeros(corpus.index.word_count + 1, np.int16)
    forms = np.array([form for forms in need.terms for form in forms], np.intp)
    term_of_word[forms + 1] = term_of_form = np.array(
        [term for term, own in enumerate(need.terms, 1) for _ in own], np.intp
    )
    holders = np.minimum(np.bincount(term_of_form, corpus.index.holders.take(forms), count), len(corpus))
    rarities = rarity(corpus, holders) * np.where(np.arange(count) <= need.wanted_count, 1, -1)

    def words_among(words: Ints) -> str:
        """Without those that most documents hold, which count for little."""
        terms = of_words(term_of_word, words)
        is_told = (terms > 0) & (2 * holders[terms] <= len(corpus))
        told = [
            corpus.index.word(word) + (" (not wanted)" if term > need.wanted_count else "")
            for word, term in dict(zip(words[is_told].tolist(), terms[is_told].tolist(), strict=True)).items()
        ]
        return ", ".join(told) or "no telling word of the need"

    terms = of_words(term_of_word, hits.around)
    is_near = (terms != 0) & (terms != of_words(term_of_word, corpus.index.words.take(hits.positions))[:, None])
    found = is_near.ravel().nonzero()[0]
    uses, places = np.divmod(found, len(CLOSENESS))
    closeness = np.zeros(len(terms) * count)
    np.maximum.at(closeness, uses * count + terms.take(found), CLOSENESS.take(places))

    def tell_nearby(row: int) -> str:
        return words_among(hits.around[hits.uses_in(row)][is_near[hits.uses_in(row)]])

    wanted, unwanted = (1 + closeness.reshape(-1, count) @ np.maximum(sign * rarities, 0) for sign in (1, -1))
    _weigh_passages(hits, need, leaf_weights, wanted / unwanted, tell_nearby, evidence)

    terms, offsets = of_words(term_of_word, hits.words), offsets_of(hits.ends - hits.starts)
    found = (terms != 0).nonzero()[0]
    frequencies = count_pairs(terms.take(found), owners_of(found.searchsorted(offsets)), (count, len(hits.numbers)))
    whole = evidence.standard(np.maximum(rarities, 0) @ saturated(corpus, hits.numbers, frequencies))
    evidence.add(
        "whole text",
        _WHOLE_TEXT * whole,
        lambda row: words_among(hits.words[offsets[row] : offsets[row + 1]]),
    )

    if corpus.card.summary.options.embeddings:
        _weigh_meaning(hits, need, evidence, notes)
    evidence.rescale()


def _weigh_passages(
    hits: Hits,
    need: Need,
    leaf_weights: Floats | None,
    nearby: Floats,
    tell_nearby: Callable[[int], str],
    evidence: _Evidence,
) -> None:
    """A use is worth the product of four factors, and a document the logarithm of the sum over its uses.

    Each factor is credited with what it changes once those before it have been applied.
    """
    tree = hits.corpus.tree

    def tell_tags(row: int) -> str:
        leaves, _ = hits.corpus.assignments(hits.chunks[hits.uses_in(row)])
        return "in " + (", ".join(tree.leaves[leaf].name for leaf in dict.fromkeys(leaves.tolist())) or "no tag")

    def tell_denial(row: int) -> str:
        own = hits.is_denied[hits.uses_in(row)]
        return f"{own.sum()} of {len(own)} denied" if own.any() else "not denied"

    worth = np.ones(len(hits.positions))
    factors = {
        "keywords": (hits.weights, hits.count_of_uses),
        "tags": (worth if leaf_weights is None else hits.leaves @ leaf_weights + _LEAST_WEIGHT, tell_tags),
        "words nearby": (nearby, tell_nearby),
        "denial": (np.where(hits.is_denied == need.denies, 1, _DENIED), tell_denial),
    }
    sums = [hits.sum(worth := worth * factor) for factor, _ in factors.values()]
    logs = np.log(np.maximum([np.ones(len(hits.numbers)), *sums], _LEAST_WEIGHT * _DENIED))
    changes = evidence.standard(logs[1:] - logs[:-1], scale_of=logs[-1])
    for (name, (_, tell)), weights in zip(factors.items(), changes, strict=True):
        evidence.add(name, weights, tell)


def _weigh_meaning(hits: Hits, need: Need, evidence: _Evidence, notes: list[str]) -> None:
    """The folder keeps no vectors, so only the matching chunks of the best hits are embedded."""
    from structurer.induction.landmarks import embed

    corpus, best = hits.corpus, np.argsort(-evidence.total, kind="stable")[:EMBEDDED]
    uses = np.flatnonzero(np.isin(hits.owners, best))
    if not len(uses):
        return
    rows = distinct(hits.owners[uses])
    texts = dict(zip(rows.tolist(), corpus.store.texts(hits.numbers[rows]), strict=True))
    places = zip(hits.owners[uses].tolist(), corpus.chunks.bounds[hits.chunks[uses]].tolist(), strict=True)
    chunks = [texts[row][start:end] for row, (start, end) in places]
    try:
        vectors = embed(str(corpus.card.summary.options.embeddings), [need.text, *chunks])
    except StructurerError as error:
        notes.append(f"The ranking did without the corpus's embeddings. {error}")
        return
    cosines = np.full(len(hits.numbers), -1.0)
    np.maximum.at(cosines, hits.owners[uses], vectors[1:] @ vectors[0])
    weights = np.zeros(len(hits.numbers))
    weights[rows] = _MEANING * (cosines[rows] - cosines[rows].mean()) / _deviation(cosines[rows])
    evidence.add("meaning", weights, lambda row: f"cosine {cosines[row]:.2f} with the need")


def _weigh_likeness(hits: Hits, evidence: _Evidence) -> None:
    """Hits that use the keywords alike tend to be right or wrong together, so each borrows the others' scores."""
    vectors, is_hit = hits.surroundings, evidence.is_hit
    own = np.bincount(vectors.owners, vectors.weights**2, vectors.count)
    scores = evidence.total * is_hit
    neighbours = vectors.alike(is_hit.astype(np.float64)) - own * is_hit
    borrowed = vectors.alike(scores) - own * scores
    # Against the mean of the others, which among few hits is low just because this one is high.
    borrowed += neighbours * scores / max(np.count_nonzero(is_hit) - 1, 1)
    # The mean over few neighbours is shrunk towards 0.
    borrowed /= neighbours + neighbours.mean() + _LEAST_WEIGHT
    weights = _LIKENESS * evidence.standard(borrowed)
    evidence.add("likeness", weights, lambda row: f"worded like {'better' if weights[row] > 0 else 'worse'} hits")
    evidence.rescale()


def _learn(hits: Hits, marked: Ints, is_right: Bools, with_tags: bool, evidence: _Evidence) -> None:
    """Kernel logistic regression, with the scores so far as the prior log odds."""
    tags = np.zeros((len(hits.numbers), hits.leaves.shape[1]))
    if with_tags:
        np.add.at(tags, hits.owners, hits.leaves / hits.sum()[hits.owners, None])
    wordings = hits.surroundings, hits.whole_texts
    kernel = _OFFSET_VARIANCE + _TAG_VARIANCE * tags[marked] @ tags[marked].T
    kernel += _WORD_VARIANCE * sum(vectors.cosines(marked) for vectors in wordings)
    pulls = np.zeros(len(hits.numbers))
    pulls[marked] = _fit(kernel, evidence.total[marked], is_right)
    by_tags = _TAG_VARIANCE * tags @ (pulls @ tags)
    by_words = _WORD_VARIANCE * sum((vectors.alike(pulls) for vectors in wordings), np.zeros(len(pulls)))
    for name, weights, verb in (("marks: tags", by_tags, "tagged"), ("marks: words", by_words, "worded")):
        weights = weights - weights[evidence.is_hit].mean()
        evidence.add(name, weights, partial(_tell_marks, verb, weights))


def _tell_marks(verb: str, weights: Floats, row: int) -> str:
    return f"{verb} {'more' if weights[row] > 0 else 'less'} as the marks ask"


def _fit(kernel: Floats, prior: Floats, is_right: Bools) -> Floats:
    """How hard each mark pulls, by Newton's method. A step is held to a length that the sigmoid's bend allows."""
    pulls = np.zeros(len(prior))
    for _ in range(_NEWTON_STEPS):
        chances = 0.5 + 0.5 * np.tanh((prior + kernel @ pulls) / 2)
        curvature = np.eye(len(prior)) + (chances * (1 - chances))[:, None] * kernel
        step = np.linalg.solve(curvature, is_right - chances - pulls)
        move = float(np.abs(kernel @ step).max())
        pulls += step / max(move / 2, 1)
        if move < 1e-3:
            break
    return pulls
