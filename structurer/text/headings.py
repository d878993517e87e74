"""The headings by which a corpus divides its texts, and the stretch of text that each governs."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from structurer.text.document import Body
from structurer.text.looks import (
    PLAIN,
    RUN_INTO_PARAGRAPH,
    Candidate,
    Look,
    bare_heading,
    end_of_list,
    find_candidates,
    heading_key,
    marked_candidates,
)
from structurer.text.words import words_of

MAX_HEADINGS = 255
"""A chunk's cluster is stored in one byte."""
_LEAST_TEXTS = 3
_COMMON = 0.05
"""The share of the texts that a common heading stands in."""
_LEAST_HEADED = 0.1
"""Headings are a habit of the corpus if common ones divide this share of its texts."""
_LEAST_FAINT = 0.01
_MOST_FAULTS = 0.15
"""The share of its uses in which a faint heading may behave as an item does."""
_LEAST_OUTERMOST = 0.25
"""A heading that stands inside no other in this share of its texts is a top one."""
_LEAST_INNER_TEXT = {False: 0.01, True: 0.05}
"""The share of the headed text that makes an inner heading a field, by whether it is run in."""
_LONGEST_PREAMBLE = 2.5
"""In mean section lengths. Labels that start later than this list the parts of one field, not the text's fields."""

_SPACE = re.compile(r"\s*")
_DIGITS = re.compile(r"\d+")
_VALUE = re.compile(r"[^\r\n]{1,50}(?<![.!?:,。])(?=\Z|\r?\n\s*+(?![-–*+•·\da-zà-ÿ]))")


class Section(NamedTuple):
    """A heading, and the text that it governs. Sections nest, and never cross."""

    start: int
    heading_end: int
    end: int
    number: int
    """From 1, the known heading that governs it: its own, or that of the section round it. 0 if there is none."""
    is_peer: bool
    """Whether it stands beside known headings as their equal, and so is likely to be one field."""


@dataclass(frozen=True)
class Headings:
    known: tuple[str, ...] = ()
    """The headings that name fields, as they are most often written, commonest first. Empty once forgotten."""
    inside: dict[int, int] = field(default_factory=dict)
    """For each inner heading, the one that it usually stands in. Both are numbered from 1."""
    listed: int = 0
    """So many of the first are a guide's, and count wherever they stand."""

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {heading_key(heading): number for number, heading in enumerate(self.known, start=1) if heading}

    def keeping(self, words: Container[str]) -> "Headings":
        """With only the headings that are made of these folded words. The others keep their numbers."""

        def is_kept(heading: str) -> bool:
            return all(_DIGITS.sub("0", word) in words for word in words_of(heading))

        return replace(self, known=tuple(heading if is_kept(heading) else "" for heading in self.known))

    def sections(self, body: Body) -> list[Section]:
        """In the order of their starts."""
        numbers = self.numbers
        if not numbers and not body.blocks:
            return []
        candidates = (
            find_candidates(body, numbers) if numbers else [each for each in marked_candidates(body) if each.is_marked]
        )
        looks = _heading_looks(body.text, candidates, numbers, {*map(heading_key, self.known[: self.listed])})
        known = numbers if looks else {}
        if numbers and not looks:
            # No heading is known here, but a text that sets several apart in one way has headings all the same.
            set_apart = Counter(each.look for each in candidates if each.rank < PLAIN and not each.look.is_run_in)
            looks = {look for look, count in set_apart.items() if count > 1}
        top_rank = min((look.rank for look in looks), default=0)
        sections = []
        for candidate, end, outer in _extents(body.text, candidates, known, looks):
            number = known.get(candidate.key, 0)
            is_peer = candidate.look in looks and (candidate.rank == top_rank or not candidate.look.is_run_in)
            if number or is_peer or candidate.is_marked:
                number = number or (0 if is_peer else known.get(outer, 0))
                sections.append(Section(candidate.start, candidate.end, end, number, is_peer))
        if not any(section.number or section.is_peer for section in sections):
            return sections
        # No heading ends the last section, but a list does: what follows it closes the whole text.
        last_end = end_of_list(body, sections[-1].heading_end)
        return [section._replace(end=min(section.end, last_end)) for section in sections]


def learn_headings(bodies: Sequence[Body], wanted: Iterable[str] = ()) -> Headings:
    """The headings by which a corpus divides its texts, if it does. The `wanted` ones count wherever they occur."""
    texts = [(body.text, find_candidates(body, ())) for body in bodies]
    asked = set(map(heading_key, wanted))
    ordinary = _ordinary_text(texts) - asked
    texts = [(text, [each for each in candidates if each.key not in ordinary]) for text, candidates in texts]
    # Texts that set their headings apart are the better witnesses: they show which labels are only inner ones.
    for set_apart in (True, False):
        uses, headed_text = _count_uses(texts, asked, set_apart)
        top = {key for key, own in uses.items() if own.is_top}
        common = {key: uses[key] for key in top if uses[key].varied_texts >= _COMMON * len(texts)}
        # One plain label proves nothing: it takes two, or one that stands out.
        proofs = Counter(text for own in common.values() for text in [*own.outermost] * (1 + own.stands_out))
        headed = {text for text, count in proofs.items() if count > 1}
        if headed and len(headed) >= _LEAST_HEADED * len(texts):
            inner = {key for key in uses.keys() - top if uses[key].is_inner_field(len(headed), headed_text)}
            # A plain look alone proves little, so a rare heading must also be seen as the equal of common ones.
            proven = {key for key in top if uses[key].stands_out or len(uses[key].grandest & headed) >= _LEAST_TEXTS}
            top = proven | common.keys()
            break
    else:
        top = inner = set()
    present = {key for key in asked if key in uses and uses[key].spellings}
    keys = sorted(top | inner | present, key=lambda key: (key not in asked, -uses[key].texts, key))
    numbers = {key: number for number, key in enumerate(keys[:MAX_HEADINGS], start=1)}
    inside = {numbers[key]: numbers[outer] for key in numbers if key in inner and (outer := uses[key].outer) in numbers}
    return Headings(tuple(uses[key].spelling for key in numbers), inside, len(present))


def _ordinary_text(texts: list[tuple[str, list[Candidate]]]) -> set[str]:
    """The keys of the faint candidates that prove to be list items or short sentences.

    A heading has text on both sides, so it seldom touches another heading or the end, and it stands once in a text.
    """
    places: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for number, (_, candidates) in enumerate(texts):
        for place, candidate in enumerate(candidates):
            places[candidate.key].append((number, place))
    faint = {key for key, own in places.items() if 2 * sum(texts[n][1][p].is_faint for n, p in own) > len(own)}
    proven = {key for key, own in places.items() if len(own) >= _LEAST_TEXTS} - faint

    def touches(number: int, place: int) -> bool:
        text, candidates = texts[number]
        own, before, after = candidates[place], candidates[max(place - 1, 0) : place], candidates[place + 1 : place + 2]
        following = next((each.start for each in after if each.key in proven), len(text))
        # The first line may be a title.
        preceding = next((each.end for each in before if each.key in proven and each.start), None)
        is_last = _SPACE.fullmatch(text, own.end, following) is not None
        return is_last or (preceding is not None and _SPACE.fullmatch(text, preceding, own.start) is not None)

    for key in sorted(faint, key=lambda key: (-len(places[key]), key)):
        own, holders = places[key], len({number for number, _ in places[key]})
        if holders < max(_LEAST_TEXTS, _LEAST_FAINT * len(texts)):
            continue
        faults = len(own) - holders + sum(touches(*use) for use in own)
        text, first = texts[own[0][0]][0], texts[own[0][0]][1][own[0][1]]
        if first.look.is_run_in:
            spelling = text[first.start : first.end]
            if sum(spelling in other for other, _ in texts) > (1 + _MOST_FAULTS) * holders:
                continue  # It is mostly a sentence among others.
        if faults <= _MOST_FAULTS * len(own):
            proven.add(key)
    return faint - proven


def _count_uses(
    texts: list[tuple[str, list[Candidate]]], asked: set[str], set_apart: bool
) -> tuple[dict[str, "_Uses"], int]:
    """The uses of each recurring candidate, and the length of the texts that those divide."""
    holders = Counter(key for _, candidates in texts for key in {candidate.key for candidate in candidates})
    recurring = {key for key, count in holders.items() if count >= _LEAST_TEXTS or key in asked}
    uses: defaultdict[str, _Uses] = defaultdict(_Uses)
    headed_text = 0
    for number, (text, found) in enumerate(texts):
        candidates = _without_title(found, recurring)
        looks = _heading_looks(text, candidates, recurring, asked)
        if set_apart and all(look.rank >= PLAIN + RUN_INTO_PARAGRAPH for look in looks):
            continue
        for key in recurring.intersection(candidate.key for candidate in found):
            uses[key].texts += 1
        if looks:
            headed_text += len(text)
            for candidate, end, outer in _extents(text, candidates, recurring, looks):
                if candidate.key in recurring:
                    uses[candidate.key].add(number, text, candidate, end, outer)
                    if candidate.rank == min(looks).rank:
                        uses[candidate.key].grandest.add(number)
    return uses, headed_text


def _without_title(candidates: list[Candidate], recurring: Container[str]) -> list[Candidate]:
    """A line that stands above all the rest of a text divides nothing."""
    found = [candidate for candidate in candidates if candidate.key in recurring]
    if len(found) > 2 and not found[0].look.is_run_in and all(later.rank > found[0].rank for later in found[1:]):
        return [candidate for candidate in candidates if candidate != found[0]]
    return candidates


@dataclass
class _Uses:
    """What a corpus shows of one recurring candidate."""

    texts: int = 0
    count: int = 0
    filled: int = 0
    bare: int = 0
    run_in: int = 0
    valued: int = 0
    marked_or_bold: int = 0
    characters: int = 0
    outermost: set[int] = field(default_factory=set)
    """The texts in which no other stands round it."""
    grandest: set[int] = field(default_factory=set)
    """The texts in which no other has a grander look."""
    openings: set[str] = field(default_factory=set)
    """What follows it. A line of boilerplate is always followed by the same words, and a heading is not."""
    outers: Counter[str] = field(default_factory=Counter)
    spellings: Counter[str] = field(default_factory=Counter)

    def add(self, document: int, text: str, candidate: Candidate, end: int, outer: str) -> None:
        opening = text[candidate.end : min(end, candidate.end + 200)].strip()
        self.count += 1
        is_bare = candidate.rank >= PLAIN and not candidate.look.has_colon
        self.bare += is_bare
        self.filled += bool(opening) or not is_bare
        self.run_in += candidate.look.is_run_in
        self.marked_or_bold += candidate.rank < PLAIN
        self.valued += _value_of(text, candidate) is not None
        self.characters += end - candidate.end
        self.openings.add(opening)
        self.spellings[bare_heading(text[candidate.start : candidate.end])] += 1
        if outer:
            self.outers[outer] += 1
        else:
            self.outermost.add(document)

    @property
    def is_top(self) -> bool:
        is_often_outermost = len(self.outermost) >= max(_LEAST_TEXTS, _LEAST_OUTERMOST * self.texts)
        # A bare word that fills several lines of one text is an answer, such as "Yes".
        return is_often_outermost and 2 * self.filled >= self.count and self.bare <= 1.2 * self.texts

    @property
    def stands_out(self) -> bool:
        return 2 * self.marked_or_bold > self.count

    @property
    def varied_texts(self) -> int:
        # A label's value may be one of a few: "Type: Part time".
        if 2 * self.valued > self.count and len(self.openings) > 1:
            return len(self.outermost)
        return min(len(self.outermost), 2 * len(self.openings))

    def is_inner_field(self, headed_texts: int, headed_text: int) -> bool:
        is_large = self.characters >= _LEAST_INNER_TEXT[2 * self.run_in > self.count] * headed_text
        return is_large and len(self.openings) >= max(_LEAST_TEXTS, _COMMON * headed_texts) and bool(self.outers)

    @property
    def outer(self) -> str:
        """The heading that it stands in more often than not, if any."""
        return next((key for key, count in self.outers.most_common(1) if 2 * count > self.count), "")

    @property
    def spelling(self) -> str:
        return min(self.spellings, key=lambda spelling: (-self.spellings[spelling], spelling))


def _heading_looks(text: str, candidates: list[Candidate], known: Container[str], listed: Container[str]) -> set[Look]:
    """The looks of a text's known headings; none if those do not divide the text."""
    found = [candidate for candidate in candidates if candidate.key in known]
    if found and all(each.rank >= PLAIN and each.look.is_run_in and each.key not in listed for each in found):
        preamble = found[0].start
        # A block of labels with values may close a text, as it may open one.
        is_block = all(_value_of(text, each) and text[each.start - 1] == "\n" for each in found[1:])
        is_late = preamble > _LONGEST_PREAMBLE * (len(text) - preamble) / len(found)
        if len(found) < 2 or (is_late and not is_block):
            return set()
    return {candidate.look for candidate in found}


def _value_of(text: str, candidate: Candidate) -> re.Match[str] | None:
    """The rest of a label's line, if that is a short value."""
    return _VALUE.match(text, candidate.end) if candidate.look.is_run_in else None


def _extents(
    text: str, candidates: list[Candidate], known: Container[str], looks: set[Look]
) -> list[tuple[Candidate, int, str]]:
    """Each candidate that counts here, the end of its section, and the key of the known heading round it."""
    counted = [c for c in candidates if c.is_marked or c.key in known or (c.look in looks and not c.is_faint)]
    # What stands right under a known heading leads into its section, as "You will:" does.
    lead_ins = {
        candidate
        for before, candidate in pairwise(counted)
        if before.key in known and candidate.key not in known and not text[before.end : candidate.start].strip()
    }
    counted = [candidate for candidate in counted if candidate.is_marked or candidate not in lead_ins]
    ends, outers = [len(text)] * len(counted), [""] * len(counted)
    opened: list[int] = []
    for place, candidate in enumerate(counted):
        while opened and (counted[opened[-1]].rank >= candidate.rank or ends[opened[-1]] < len(text)):
            closed = opened.pop()
            ends[closed] = min(ends[closed], candidate.start)
        if opened:
            around = counted[opened[-1]].key
            outers[place] = around if around in known else outers[opened[-1]]
        # "Salary: 40,000" says nothing of the lines below it.
        if value := _value_of(text, candidate):
            following = counted[place + 1].start if place + 1 < len(counted) else len(text)
            ends[place] = min(value.end(), following)
        opened.append(place)
    return list(zip(counted, ends, outers, strict=True))
