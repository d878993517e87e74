"""Putting the hits of a search in order by a need, and by marked documents: which are examined, and when."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from structurer.arrays import Bools, Floats, Ints, highest
from structurer.corpus.corpus import Corpus
from structurer.errors import StructurerError, option
from structurer.query.evidence import (
    LEAST_WEIGHT,
    WHOLE_TEXT,
    Evidence,
    deviation_of,
    learn_from_marks,
    weigh_keywords,
    weigh_likeness,
    weigh_need,
)
from structurer.query.need import Need
from structurer.query.search import FIRST_PAGE, Matches, rarity, saturated
from structurer.query.surroundings import Hits

EXAMINED = 1000
"""The most hits whose words are looked at. The others follow, in order of their keywords and tags."""
SHORTLIST = 100
"""The first page is chosen from this many. The other hits are examined only if they are asked for."""
_EXAMINED_WORDS, _FEWEST_EXAMINED = 2_000_000, 50
"""Where texts are long, fewer are examined."""
MAX_MARKS = 500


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
    evidence: Evidence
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
    last_round = min(len(matches.numbers), most)
    is_choosing = len(matches.numbers) > first_round
    quick = _quick_scores(matches, wanted, weights) if wanted and is_choosing else matches.own_scores
    if len(matches.numbers) > most:
        notes.append(f"At most {most:,} hits, the likeliest, are examined in full, and the others follow them.")

    def examine(count: int) -> _Examination:
        numbers = matches.numbers if len(quick) <= count else matches.numbers.take(np.sort(highest(quick, count)))
        hits = Hits.of(matches, np.union1d(numbers, marked) if len(marked) else numbers)
        places = matches.numbers.searchsorted(hits.numbers)
        is_hit = matches.numbers.searchsorted(hits.numbers, side="right") > places
        evidence, places = Evidence(is_hit), places[is_hit]
        if len(places) and wanted:
            weigh_need(hits, wanted, weights, evidence, notes)
            # A shortlist lacks the poor hits that likeness learns from.
            if count >= last_round:
                weigh_likeness(hits, evidence)
        elif len(places):
            weigh_keywords(hits, quick[places], evidence)
        if len(places) and len(marked):
            learn_from_marks(hits, hits.numbers.searchsorted(marked), is_right, with_tags, evidence)
        return _Examination(hits, evidence, places)

    first = examine(first_round)
    if first_round >= last_round:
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
    lead = min(leaders.values()) - totals[~np.isin(examination.places, [*leaders])].max() - LEAST_WEIGHT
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


def _quick_scores(matches: Matches, need: Need, leaf_weights: Floats | None) -> Floats:
    """They choose the hits to examine, where there are too many."""
    if not matches.found:
        return _scores_of_words(matches.corpus, need).take(matches.numbers)
    corpus = matches.corpus
    leaf_weights = np.ones(len(corpus.tree.leaves)) if leaf_weights is None else leaf_weights
    of_leaves, bonuses = np.rint(leaf_weights / LEAST_WEIGHT).astype(np.int32) + 1, need.chunk_bonuses(corpus)

    def worth(chunks: Ints) -> Ints:
        chunks, factors = chunks.astype(np.intp), np.ones(len(chunks), np.uint8)
        for bonus in bonuses:
            factors += bonus.take(chunks)
        return of_leaves.take(corpus.leaves.take(chunks)) * factors

    logs, scores = np.log(matches.sums(worth).astype(np.float32) + 1), matches.own_scores.astype(np.float32)
    quick: Floats = logs / deviation_of(logs) + WHOLE_TEXT / deviation_of(scores) * scores
    return quick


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
    scores: Floats = quick.astype(np.float64) + (totals.min(initial=0) - 1 - quick.max(initial=0))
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
