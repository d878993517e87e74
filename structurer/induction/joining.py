"""Which headings mean the same, and which fields belong together.

Two headings mean the same if their sections hold the same words and no text needs both. Likeness is a correlation,
corrected for chance, so it does not grow with the number of sections: a rare synonym scores as high as a common one.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
from scipy import sparse

from structurer.arrays import Floats, Ints, count_pairs, owners_of, run_starts
from structurer.induction.features import Bags
from structurer.text.headings import Headings
from structurer.text.looks import heading_key
from structurer.text.tokens import Tokens

_SAME = 0.5
"""The least score of two headings that mean the same."""
_WORDING = 0.4
"""What the headings' own words count for, beside the likeness of their sections."""
_OVERLAP = 2
"""What the share of the rarer heading's texts that hold both counts against them."""
_SIDE_BY_SIDE = 0.3
"""From this share on, they never mean the same."""
_FEW_MEETINGS = 2
"""Nor do they if they meet in this many more texts than half of those that chance would give."""
_SUBJECT = 0.5
"""The share of its text's mean section that is taken from a section, as that is the subject and not the field."""
_LEAST_FIELD = 0.04
"""The share of the headed texts that a field must stand in."""
_FEW_TEXTS, _FEW_TEXTS_SHARE = 8, 0.15
"""A small corpus asks for more: this many texts, but never more than this share."""
_RELATED = 0.5
"""The least score of two fields that get a parent. The next three add to their likeness."""
_NEIGHBOURING, _BOTH_SMALL, _SAME_SLOT = 0.35, 0.3, 0.5
_SMALL = 0.03
_NEW_LEVEL = 0.15
"""Relatives whose scores differ by less than this share one parent."""
_MOST_PARENTS = 2
_STEM_LETTERS = 5


class Family(NamedTuple):
    """A parent, of fields given by their numbers and of other parents."""

    members: tuple["Family | int", ...]
    score: float
    outer: int | None = None
    """The heading, from 0, that stands round the other members in the texts."""

    @property
    def depth(self) -> int:
        return 1 + max(member.depth if isinstance(member, Family) else 0 for member in self.members)


def wording_likeness(headings: Sequence[str], known: Sequence[str]) -> Floats:
    """(headings, known): the cosine of their stems, each weighed by its rarity among the known headings."""
    stems = [{word[:_STEM_LETTERS] for word in heading_key(heading).split()} for heading in (*headings, *known)]
    holders = Counter(stem for own in stems[len(headings) :] for stem in own)
    columns = {stem: column for column, stem in enumerate(sorted(holders))}
    vectors, norms = np.zeros((len(stems), len(columns))), np.zeros(len(stems))
    for row, own in enumerate(stems):
        for stem in sorted(own):
            # Short words are mostly articles and prepositions, but not in scripts that have a character a word.
            weight = np.log(1 + len(known) / (holders[stem] + 1)) * (0.3 if len(stem) <= 3 and stem.isascii() else 1)
            norms[row] += weight**2
            if stem in columns:
                vectors[row, columns[stem]] = weight
    vectors /= np.sqrt(norms + 1e-9)[:, None]
    likeness: Floats = np.einsum("hs,ks->hk", vectors[: len(headings)], vectors[len(headings) :])
    return likeness


class Groups:
    """The known headings, joined step by step. A group has the number of one of its headings, from 0."""

    def __init__(self, headings: Headings, tokens: Tokens, bags: Bags, unnamed: Ints) -> None:
        """`unnamed` gives each chunk's place among the fields that no heading seems to name, or -1."""
        known = len(headings.known)
        self.group_of = np.arange(known)
        self._inside = {inner - 1: outer - 1 for inner, outer in headings.inside.items()}
        # The tables have a row for each heading, then for each unnamed field, and last for the edge of a text.
        self._unnamed = range(known, known + int(unnamed.max()) + 1)
        size, documents = self._unnamed.stop + 1, owners_of(tokens.chunk_offsets)
        numbers = np.where(unnamed >= 0, known + unnamed, tokens.heading_numbers.astype(np.int64) - 1)
        counted, shape = numbers >= 0, (size, len(tokens.texts))
        self._holds = count_pairs(numbers[counted], documents[counted], shape) > 0
        self._headed_texts = int(self._holds[:known].any(axis=0).sum())
        self.heading_texts = self._holds[:known].sum(axis=1)
        self._meetings = self._holds.astype(np.int32) @ self._holds.T.astype(np.int32)
        self._is_claimed = np.zeros(known, dtype=np.bool_)

        filled = counted & ~tokens.is_heading
        self._words = np.bincount(numbers[filled], np.diff(tokens.token_offsets)[filled], size)
        has_text = count_pairs(numbers[filled], documents[filled], shape) > 0
        self.is_bare = has_text[:known].sum(axis=1) <= 0.2 * self.heading_texts
        """Whether a heading is nearly always followed at once by another."""
        self._products, self._pairs = _centred_products(tokens, bags, np.where(filled, numbers, -1), size)
        self._wording = np.pad(wording_likeness(headings.known, headings.known), (0, size - known))
        governed = tokens.heading_numbers > 0
        order = np.insert(numbers[governed], np.flatnonzero(run_starts(documents[governed])), size - 1)
        self._follows = count_pairs(order, np.roll(order, -1), (size, size))
        np.fill_diagonal(self._follows, 0)

    def new_fields(self) -> list[int]:
        """Those of the unnamed fields that are common, and are not just a named field that lacks its heading."""
        alive, texts = self.alive.tolist(), self._meetings.diagonal()
        return [
            place
            for place, row in enumerate(self._unnamed)
            if texts[row] >= self._least_texts and self._sameness(row, alive).max() < _SAME
        ]

    @property
    def _least_texts(self) -> float:
        return max(_LEAST_FIELD * self._headed_texts, min(_FEW_TEXTS, _FEW_TEXTS_SHARE * self._headed_texts))

    @property
    def alive(self) -> Ints:
        return np.unique(self.group_of)

    def join_synonyms(self, claimed: Collection[int]) -> None:
        """Commonest first, each heading joins the group that it fits best, or starts one. Claimed ones stay apart."""
        placed = list(claimed)
        self._is_claimed[placed] = True
        waiting = [int(h) for h in np.argsort(-self.heading_texts, kind="stable") if h not in claimed]
        waiting = [heading for heading in waiting if not self.is_bare[heading]]
        while waiting:
            heading = waiting.pop(0)
            scores = self._sameness(heading, placed)
            # Of two that stand side by side, only the one that fits a group better may join it.
            for rival in waiting:
                if 2 * self._meetings[heading, rival] > self.heading_texts[heading]:
                    scores[self._sameness(rival, placed) > scores] = -np.inf
            if placed and scores.max() >= _SAME:
                self._merge(placed[int(scores.argmax())], heading)
            else:
                placed.append(heading)
        for heading in np.flatnonzero(self.is_bare & ~self._is_claimed)[::-1].tolist():
            following = self._follows[heading, : len(self.group_of)] * (self.group_of != heading)
            if following.any():
                self._merge(int(following.argmax()), heading)

    def join_rare(self) -> None:
        """A group that few texts hold is no field, and goes to the field that is most like it."""
        texts = self._meetings.diagonal()
        least = min(self._least_texts, texts[self.alive].max())
        is_field = ((texts >= least) & (self._words > 0))[: len(self.group_of)] | self._is_claimed
        fields = [group for group in self.alive.tolist() if is_field[group]] or [int(self.alive[0])]
        rare = [group for group in self.alive.tolist() if group not in fields]
        homes = [fields[int(self._relatedness(group, fields).argmax())] for group in rare]
        for home, group in zip(homes, rare, strict=True):
            self._merge(home, group)

    def join_down_to(self, count: int) -> None:
        """Small fields join their relatives first."""
        while len(alive := self.alive.tolist()) > count:
            shares = (
                self._words[alive] / self._words[alive].sum() + self._meetings[alive, alive] / self._headed_texts / 100
            )
            distances = np.maximum(1.5 - self._all_relatedness(alive), 0.1)
            costs = np.sqrt(np.minimum.outer(shares, shares)) * distances**2
            claimed = self._is_claimed[alive]
            costs[np.outer(claimed, claimed) | np.eye(len(alive), dtype=np.bool_)] = np.inf
            if not np.isfinite(costs.min()):
                return
            one, other = sorted(np.unravel_index(costs.argmin(), costs.shape), key=lambda place: -shares[place])
            self._merge(alive[one], alive[other])

    def families(self) -> list[Family | int]:
        """The top of a tree over the groups, each given by its place in `alive`. Inner headings nest first."""
        nodes: dict[int, Family | int] = {group: place for place, group in enumerate(self.alive.tolist())}
        joined = deepcopy(self)

        def join(kept: int, gone: int, family: Family) -> None:
            nodes[kept] = family
            del nodes[gone]
            joined._merge(kept, gone)

        for inner, outer in sorted(self._inside.items(), key=lambda pair: pair[1] not in self._inside):
            if inner in nodes and (parent := int(joined.group_of[outer])) != inner:
                node = nodes[parent]
                members = node.members if isinstance(node, Family) else (node,)
                join(parent, inner, Family((*members, nodes[inner]), np.inf, outer))
        while len(nodes) > 2:
            groups = list(nodes)
            scores = np.triu(joined._all_relatedness(groups), 1)
            for place in np.argsort(-scores, axis=None, kind="stable")[: np.count_nonzero(scores >= _RELATED)]:
                one, other = (groups[number] for number in divmod(place, len(groups)))
                score = float(scores.flat[place])
                family = Family((*_members(nodes[one], score), *_members(nodes[other], score)), score)
                if family.depth <= _MOST_PARENTS:
                    join(one, other, family)
                    break
            else:
                break
        return list(nodes.values())

    def _likeness(self, group: int, others: list[int]) -> Floats:
        means = self._products[group, others] / np.maximum(self._pairs[group, others], 1e-6)
        own = np.maximum(self._products.diagonal() / np.maximum(self._pairs.diagonal(), 1e-6), 1e-3)
        correlations = means / np.sqrt(own[group] * own[others])
        # Few sections give a rough correction, which shows as a correlation above 1.
        likeness: Floats = correlations / correlations.max(initial=1) + _WORDING * self._wording[group, others]
        return likeness

    def _rarer_texts(self, group: int, others: list[int]) -> Ints:
        texts: Ints = np.minimum(self._meetings[group, group], self._meetings[others, others])
        return np.maximum(texts, 1)

    def _sameness(self, group: int, others: list[int]) -> Floats:
        meetings = self._meetings[group, others]
        overlap = meetings / self._rarer_texts(group, others)
        by_chance = self._meetings[group, group] * self._meetings[others, others] / max(self._headed_texts, 1)
        avoid_each_other = (overlap < _SIDE_BY_SIDE) & (meetings < _FEW_MEETINGS + by_chance / 2)
        return np.where(avoid_each_other, self._likeness(group, others) - _OVERLAP * overlap, -np.inf)

    def _relatedness(self, group: int, others: list[int]) -> Floats:
        """Relatives are alike, or follow each other, or stand in for each other between the same neighbours."""
        rarer = self._rarer_texts(group, others)
        neighbouring = np.minimum((self._follows[group, others] + self._follows[others, group]) / rarer, 1)
        is_small = self._words < _SMALL * self._words.sum()
        same_slot = np.zeros(len(others))
        for neighbours in (self._follows, self._follows.T):
            shares = neighbours[[group, *others]] / np.maximum(neighbours[[group, *others]].sum(axis=1), 1)[:, None]
            same_slot += np.sqrt(shares[0] * shares[1:]).sum(axis=1) / 2
        related: Floats = (
            self._likeness(group, others)
            + neighbouring * (_NEIGHBOURING + _BOTH_SMALL * (is_small[group] & is_small[others]))
            + same_slot * _SAME_SLOT * (1 - self._meetings[group, others] / rarer)
        )
        return related

    def _all_relatedness(self, groups: list[int]) -> Floats:
        return np.array([self._relatedness(group, groups) for group in groups])

    def _merge(self, kept: int, gone: int) -> None:
        if kept == gone:
            return
        share = self._meetings[gone, gone] / max(self._meetings[kept, kept] + self._meetings[gone, gone], 1)
        # A group's wording is that of its headings, and a rare one counts for less.
        wording = np.maximum(self._wording[kept], min(1, 2 * np.sqrt(share)) * self._wording[gone])
        self._wording[kept] = self._wording[:, kept] = wording
        for table in (self._products, self._pairs, self._follows):
            table[kept] += table[gone]
            table[:, kept] += table[:, gone]
            table[gone] = table[:, gone] = 0
        self._follows[kept, kept] = 0
        self._holds[kept] |= self._holds[gone]
        self._meetings[kept] = self._meetings[:, kept] = self._holds[:, self._holds[kept]].sum(axis=1)
        self._words[kept], self._words[gone] = self._words[kept] + self._words[gone], 0
        self._is_claimed[kept] |= self._is_claimed[gone]
        self.group_of[self.group_of == gone] = kept


def _members(node: Family | int, score: float) -> tuple[Family | int, ...]:
    """What a node brings to a new parent: its members, if it is hardly any closer-knit."""
    return node.members if isinstance(node, Family) and node.score - score < _NEW_LEVEL else (node,)


def _centred_products(tokens: Tokens, bags: Bags, numbers: Ints, size: int) -> tuple[Floats, Floats]:
    """(headings, headings) twice: the weighted sum of the products of their sections, and the sum of those weights.

    `numbers` gives each chunk's heading, or -1. Only sections of different texts are multiplied. That leaves out what
    they share by their subject, and keeps a section's own noise out of its heading's length.
    """
    chunks = np.flatnonzero(numbers >= 0)
    section_codes = owners_of(tokens.chunk_offsets)[chunks] * size + numbers[chunks]
    codes, section_of_chunk = np.unique(section_codes, return_inverse=True)
    (texts, headings), places = np.divmod(codes, size), np.arange(len(codes))
    gather = sparse.csr_array((np.ones(len(chunks)), (section_of_chunk, chunks)), (len(codes), bags.chunk_count))
    sections = _unit_rows(gather, bags)
    # Longer sections count for more, and a stock answer such as "None" for little.
    weights = np.sqrt(gather @ (np.diff(tokens.token_offsets) * tokens.chunk_weights) + 1e-3)
    by_heading = sparse.csr_array((weights, (headings, places)), (size, len(codes)))
    by_text = sparse.csr_array((np.ones(len(codes)), (places, texts)), (len(codes), len(tokens.texts)))

    text_means = sparse.diags_array(1 / (by_text.T @ weights + 1e-9)) @ by_text.T @ sparse.diags_array(weights)
    weight_in_text = by_heading @ by_text
    mixing = by_heading - _SUBJECT * weight_in_text @ text_means
    # With columns of its own for each text, the same product gives the part that comes from within texts.
    own_columns = np.unique(texts[sections.row] * bags.feature_count + sections.col, return_inverse=True)[1]
    apart = sparse.csr_array((sections.data, (sections.row, own_columns)), (len(codes), len(own_columns) + 1))
    vectors = mixing @ sections
    sums = (vectors @ vectors.T - mixing @ (apart @ apart.T) @ mixing.T).toarray()
    totals = by_heading.sum(axis=1)
    pairs = np.outer(totals, totals) - (weight_in_text @ weight_in_text.T).toarray()
    means = sums.sum(axis=1) / np.maximum(pairs.sum(axis=1), 1e-6)
    return sums - pairs * (means[:, None] + means - sums.sum() / max(pairs.sum(), 1e-6)), pairs


def _unit_rows(gather: sparse.csr_array, bags: Bags) -> sparse.coo_array:
    """The features of the chunks that each row gathers, damped, weighed by their rarity and scaled to length 1."""
    features = sparse.csr_array((bags.shares, bags.features, bags.rows), (bags.chunk_count, bags.feature_count))
    rows = (gather @ features).tocoo()
    rarity = np.log((rows.shape[0] + 1) / (np.bincount(rows.col, minlength=bags.feature_count) + 1))
    rows.data = np.sqrt(rows.data) * rarity[rows.col]
    rows.data /= np.sqrt(np.bincount(rows.row, rows.data**2) + 1e-9)[rows.row]
    return rows
