"""Which headings mean the same, and which fields belong together.

Two headings mean the same if their sections hold the same words and no text needs both. Likeness is a correlation,
corrected for chance, so it does not grow with the number of sections: a rare synonym scores as high as a common one.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from structurer.arrays import Floats, Ints, count_pairs, owners_of
from structurer.induction.features import Bags
from structurer.text.headings import Headings, heading_key
from structurer.text.tokens import Tokens

_SAME = 0.65
"""The least score of two headings that mean the same."""
_WORDING = 0.4
"""What the headings' own words count for, beside the likeness of their sections."""
_SIDE_BY_SIDE = 0.3
"""Two fields stand side by side if this share of the rarer one's texts holds both."""
_LEAST_FIELD = 0.04
"""The share of the headed texts that a field must stand in."""
_NEIGHBOURING = 0.35
_RELATED = 0.6
_NEW_LEVEL = 0.15
"""Relatives whose scores differ by less than this share one parent."""
_MOST_PARENTS = 2
_STEM_LETTERS = 5


class Family(NamedTuple):
    """A parent, of fields given by their numbers and of other parents."""

    members: tuple["Family | int", ...]
    score: float
    outer: int | None = None
    """The heading, from 0, that stands round all the members in the texts."""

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

    def __init__(self, headings: Headings, tokens: Tokens, bags: Bags) -> None:
        size, numbers = len(headings.known), tokens.heading_numbers.astype(np.int64) - 1
        documents, governed = owners_of(tokens.chunk_offsets), numbers >= 0
        shape = size, len(tokens.texts)
        self._inside = {inner - 1: outer - 1 for inner, outer in headings.inside.items()}
        self._holds = count_pairs(numbers[governed], documents[governed], shape) > 0
        self._headed_texts = int(self._holds.any(axis=0).sum())
        self._heading_texts = self._holds.sum(axis=1)
        self._meetings = self._holds.astype(np.int32) @ self._holds.T.astype(np.int32)
        self.group_of = np.arange(size)
        self._claims = np.full(size, -1)

        filled = governed & ~tokens.is_heading
        self._words = np.bincount(numbers[filled], np.diff(tokens.token_offsets)[filled], size)
        has_text = count_pairs(numbers[filled], documents[filled], shape) > 0
        self.is_bare = has_text.sum(axis=1) <= 0.2 * self._heading_texts
        """Whether a heading is nearly always followed at once by another."""
        self._products, self._pairs = _centred_products(bags, np.where(filled, numbers, -1), documents, size)
        self._wording = wording_likeness(headings.known, headings.known)
        order, texts = numbers[governed], documents[governed]
        steps = (order[1:] != order[:-1]) & (texts[1:] == texts[:-1])
        self._follows = count_pairs(order[:-1][steps], order[1:][steps], (size, size))

    @property
    def alive(self) -> Ints:
        return np.unique(self.group_of)

    def join_synonyms(self, claims: Mapping[int, int]) -> None:
        """Commonest first, each heading joins the group that it fits best, or starts one.

        Headings with the same claim are joined, and those with different claims never are.
        """
        first: dict[int, int] = {}
        for heading, claim in claims.items():
            self._claims[heading] = claim
            self._merge(first.setdefault(claim, heading), heading)
        placed = list(first.values())
        waiting = [int(h) for h in np.argsort(-self._heading_texts, kind="stable") if h not in claims]
        waiting = [heading for heading in waiting if not self.is_bare[heading]]
        while waiting:
            heading = waiting.pop(0)
            scores = self._sameness(heading, placed)
            # Of two that stand side by side, only the one that fits a group better may join it.
            for rival in waiting:
                if 2 * self._meetings[heading, rival] > self._heading_texts[heading]:
                    scores[self._sameness(rival, placed) > scores] = -np.inf
            if placed and scores.max() >= _SAME:
                self._merge(placed[int(scores.argmax())], heading)
            else:
                placed.append(heading)
        for heading in np.flatnonzero(self.is_bare & (self._claims < 0))[::-1].tolist():
            following = self._follows[heading] * (self.group_of != heading)
            if following.any():
                self._merge(int(following.argmax()), heading)

    def join_rare(self) -> None:
        """A group that few texts hold is no field, and goes to the field that is most like it."""
        texts = self._meetings.diagonal()
        least = min(_LEAST_FIELD * self._headed_texts, texts.max())
        is_field = ((texts >= least) & (self._words > 0)) | (self._claims >= 0)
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
            claimed = self._claims[alive] >= 0
            costs[np.outer(claimed, claimed) | np.eye(len(alive), dtype=np.bool_)] = np.inf
            if not np.isfinite(costs.min()):
                return
            one, other = sorted(np.unravel_index(costs.argmin(), costs.shape), key=lambda place: -shares[place])
            self._merge(alive[one], alive[other])

    def families(self) -> list[Family | int]:
        """The top of a tree over the groups, each given by its place in `alive`. Inner headings nest first."""
        alive = self.alive.tolist()
        nodes: dict[int, Family | int] = {place: place for place in range(len(alive))}
        under = {place: [place] for place in nodes}
        for inner, outer in sorted(self._inside.items(), key=lambda pair: pair[1] not in self._inside):
            child, parent = (alive.index(self.group_of[heading]) for heading in (inner, outer))
            if inner in alive and child != parent and child in nodes and parent in nodes:
                node = nodes[parent]
                members = node.members if isinstance(node, Family) else (node,)
                nodes[parent] = Family((*members, nodes.pop(child)), np.inf, outer)
                under[parent] += under.pop(child)

        relatedness, weights = self._all_relatedness(alive), np.sqrt(self._words[alive] + 1)

        def score(one: int, other: int) -> float:
            pairs = np.outer(weights[under[one]], weights[under[other]])
            return float(np.average(relatedness[np.ix_(under[one], under[other])], weights=pairs))

        refused: set[tuple[int, int]] = set()
        while len(nodes) > 2:
            pairs = [(one, other) for one in nodes for other in nodes if one < other and (one, other) not in refused]
            best, one, other = max(((score(*pair), *pair) for pair in pairs), default=(0, 0, 0))
            if best < _RELATED:
                break
            family = Family((*_members(nodes[one], best), *_members(nodes[other], best)), best)
            if family.depth > _MOST_PARENTS:
                refused.add((one, other))
                continue
            nodes[one] = family
            under[one] += under.pop(other)
            del nodes[other]
        return list(nodes.values())

    def _likeness(self, group: int, others: list[int]) -> Floats:
        means = self._products[group, others] / np.maximum(self._pairs[group, others], 1)
        own = np.maximum(self._products.diagonal() / np.maximum(self._pairs.diagonal(), 1), 1e-3)
        correlations = means / np.sqrt(own[group] * own[others])
        # Few sections give a rough correction, which shows as a correlation above 1.
        likeness: Floats = correlations / correlations.max(initial=1) + _WORDING * self._wording[group, others]
        return likeness

    def _rarer_texts(self, group: int, others: list[int]) -> Ints:
        return np.maximum(np.minimum(self._meetings[group, group], self._meetings[others, others]), 1)

    def _sameness(self, group: int, others: list[int]) -> Floats:
        meetings = self._meetings[group, others]
        overlap = meetings / self._rarer_texts(group, others)
        return np.where(overlap < _SIDE_BY_SIDE, self._likeness(group, others) - overlap, -np.inf)

    def _relatedness(self, group: int, others: list[int]) -> Floats:
        neighbouring = (self._follows[group, others] + self._follows[others, group]) / self._rarer_texts(group, others)
        return self._likeness(group, others) + _NEIGHBOURING * np.minimum(neighbouring, 1)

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
        self._holds[kept] |= self._holds[gone]
        self._meetings[kept] = self._meetings[:, kept] = self._holds[:, self._holds[kept]].sum(axis=1)
        self._words[kept] += self._words[gone]
        self._claims[kept] = max(self._claims[kept], self._claims[gone])
        self.group_of[self.group_of == gone] = kept


def _members(node: Family | int, score: float) -> tuple[Family | int, ...]:
    """What a node brings to a new parent: its members, if it is hardly any closer-knit."""
    return node.members if isinstance(node, Family) and node.score - score < _NEW_LEVEL else (node,)


def _centred_products(bags: Bags, numbers: Ints, documents: Ints, size: int) -> tuple[Floats, Floats]:
    """(headings, headings) twice: the sum of the products of their sections, and the number of those products.

    A section is a unit vector of features, less the mean section. Sections of one text share its subject, so only
    those of different texts are multiplied, which also keeps a section's own noise out of its heading's length.
    """
    chunks = np.flatnonzero(numbers >= 0)
    codes, section_of_chunk = np.unique(documents[chunks] * size + numbers[chunks], return_inverse=True)
    features = sparse.csr_array((bags.shares, bags.features, bags.rows), (bags.chunk_count, bags.feature_count))
    gather = sparse.csr_array((np.ones(len(chunks)), (section_of_chunk, chunks)), (len(codes), bags.chunk_count))
    sections = (gather @ features).tocoo()
    rarity = np.log((len(codes) + 1) / (np.bincount(sections.col, minlength=bags.feature_count) + 1))
    values = np.sqrt(sections.data) * rarity[sections.col]
    values /= np.sqrt(np.bincount(sections.row, values**2) + 1e-9)[sections.row]
    texts, headings = np.divmod(codes, size)

    def products(values: Floats, rows: Ints, columns: Ints) -> Floats:
        matrix = sparse.csr_array((values, (rows, columns)), (size, columns.max(initial=0) + 1))
        return np.asarray((matrix @ matrix.T).toarray())

    in_one_text = np.unique(texts[sections.row] * bags.feature_count + sections.col, return_inverse=True)[1]
    rows, counts = headings[sections.row], np.bincount(headings, minlength=size)
    sums = products(values, rows, sections.col) - products(values, rows, in_one_text)
    pairs = np.outer(counts, counts) - products(np.ones(len(codes)), headings, texts)
    means = sums.sum(axis=1) / np.maximum(pairs.sum(axis=1), 1)
    return sums - pairs * (means[:, None] + means - sums.sum() / max(pairs.sum(), 1)), pairs
