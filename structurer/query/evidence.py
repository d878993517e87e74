"""The parts of the score of each hit that a ranking examines. docs/ranking.md has the method.

It works on the index's arrays, and reads no text unless the corpus has embeddings.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from math import sqrt

import numpy as np

from structurer.arrays import Bools, Floats, Ints, count_pairs, distinct, offsets_of, owners_of
from structurer.corpus.index import of_words
from structurer.errors import StructurerError
from structurer.query.need import TELLING, Need
from structurer.query.search import saturated
from structurer.query.surroundings import CLOSENESS, Hits

EMBEDDED = 200
_DENIED = 0.2
LEAST_WEIGHT = 1e-3
_LEAST_DEVIATION = 0.01
"""Keeps differences that mean nothing from being blown up."""
WHOLE_TEXT, _MEANING, _LIKENESS = 1 / 2, 1 / 2, 1 / 3
"""Beside the passages' 1, each in standard deviations over the hits."""
_OFFSET_VARIANCE, _TAG_VARIANCE, _WORD_VARIANCE = 4, 2, 16
"""How far the marks may move the log odds: of all hits alike, of those with like tags, and with like words."""
_NEWTON_STEPS = 20


def deviation_of(values: Floats) -> float:
    """The standard one, but never near 0. `std` takes several times as long."""
    squares = values - float(np.add.reduce(values)) / len(values)
    squares *= squares
    return max(sqrt(float(np.add.reduce(squares)) / len(values)), _LEAST_DEVIATION)


@dataclass
class Evidence:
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
        deviation = deviation_of(self.total[self.is_hit])
        self.parts = {name: (weights / deviation, tell) for name, (weights, tell) in self.parts.items()}

    def standard(self, values: Floats, scale_of: Floats | None = None) -> Floats:
        """Each row less the hits' mean, over their standard deviation or that of `scale_of`."""
        of_hits = values.compress(self.is_hit, axis=-1)
        means = of_hits.sum(axis=-1, keepdims=True) / of_hits.shape[-1]
        standard: Floats = (values - means) / deviation_of(of_hits if scale_of is None else scale_of[self.is_hit])
        return standard


def weigh_keywords(hits: Hits, scores: Floats, evidence: Evidence) -> None:
    """Where there is no need. `scores` are the hits' BM25."""
    logs, is_hit = np.zeros(len(hits.numbers)), evidence.is_hit
    logs[is_hit] = np.log(scores + LEAST_WEIGHT)
    evidence.add("keywords", logs - is_hit * logs[is_hit].mean(), hits.count_of_uses)


def weigh_need(hits: Hits, need: Need, leaf_weights: Floats | None, evidence: Evidence, notes: list[str]) -> None:
    corpus, count = hits.corpus, len(need.terms) + 1
    # Terms count from 1.
    term_of_word = np.zeros(corpus.index.word_count + 1, np.int16)
    for term, forms in enumerate(need.terms, start=1):
        for form in forms:
            term_of_word[form + 1] = term
    rarities = np.zeros(count)
    rarities[1:] = need.rarities
    rarities[need.wanted_count + 1 :] *= -1

    def words_among(words: Ints) -> str:
        """Without those that most documents hold, which count for little."""
        terms = of_words(term_of_word, words)
        is_told = np.abs(rarities[terms]) >= TELLING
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

    wanted, unwanted = 1 + np.maximum([rarities, -rarities], 0) @ closeness.reshape(-1, count).T
    _weigh_passages(hits, need, leaf_weights, wanted / unwanted, tell_nearby, evidence)

    terms, offsets = of_words(term_of_word, hits.words), offsets_of(hits.ends - hits.starts)
    found = (terms != 0).nonzero()[0]
    frequencies = count_pairs(terms.take(found), owners_of(found.searchsorted(offsets)), (count, len(hits.numbers)))
    whole = evidence.standard(np.maximum(rarities, 0) @ saturated(corpus, hits.numbers, frequencies))
    evidence.add(
        "whole text",
        WHOLE_TEXT * whole,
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
    evidence: Evidence,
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
        "tags": (worth if leaf_weights is None else hits.leaves @ leaf_weights + LEAST_WEIGHT, tell_tags),
        "words nearby": (nearby, tell_nearby),
        "denial": (np.where(hits.is_denied == need.denies, 1, _DENIED), tell_denial),
    }
    sums = [hits.sum(worth := worth * factor) for factor, _ in factors.values()]
    logs = np.log(np.maximum([np.ones(len(hits.numbers)), *sums], LEAST_WEIGHT * _DENIED))
    changes = evidence.standard(logs[1:] - logs[:-1], scale_of=logs[-1])
    for (name, (_, tell)), weights in zip(factors.items(), changes, strict=True):
        evidence.add(name, weights, tell)


def _weigh_meaning(hits: Hits, need: Need, evidence: Evidence, notes: list[str]) -> None:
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
    weights[rows] = _MEANING * (cosines[rows] - cosines[rows].mean()) / deviation_of(cosines[rows])
    evidence.add("meaning", weights, lambda row: f"cosine {cosines[row]:.2f} with the need")


def weigh_likeness(hits: Hits, evidence: Evidence) -> None:
    """Hits that use the keywords alike tend to be right or wrong together, so each borrows the others' scores."""
    vectors, is_hit = hits.surroundings, evidence.is_hit
    own = np.bincount(vectors.owners, vectors.weights**2, vectors.count)
    scores = evidence.total * is_hit
    neighbours = vectors.alike(is_hit.astype(np.float64)) - own * is_hit
    borrowed = vectors.alike(scores) - own * scores
    # Against the mean of the others, which among few hits is low just because this one is high.
    borrowed += neighbours * scores / max(np.count_nonzero(is_hit) - 1, 1)
    # The mean over few neighbours is shrunk towards 0.
    borrowed /= neighbours + neighbours.mean() + LEAST_WEIGHT
    weights = _LIKENESS * evidence.standard(borrowed)
    evidence.add("likeness", weights, lambda row: f"worded like {'better' if weights[row] > 0 else 'worse'} hits")
    evidence.rescale()


def learn_from_marks(hits: Hits, marked: Ints, is_right: Bools, with_tags: bool, evidence: Evidence) -> None:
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
