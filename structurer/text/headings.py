"""Headings: what looks like one, which of those a corpus uses as such, and the stretch of text that each governs."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from structurer.text.document import Body
from structurer.text.words import words_of

MAX_HEADINGS = 255
"""A chunk's cluster is stored in one byte."""
_MAX_CHARACTERS = 80
_MAX_WORDS = 10
_LEAST_TEXTS = 3
_COMMON = 0.05
_LEAST_HEADED = 0.1
"""Headings are a habit of the corpus if this share of its texts has a common one."""
_LEAST_OUTERMOST = 0.25
_LEAST_INNER_TEXT = {False: 0.01, True: 0.05}
"""The share of the headed text that makes an inner heading a field, by whether it is run in."""
_LONGEST_PREAMBLE = 2.5
"""In mean section lengths. Labels that start later than this list the parts of one field, not the text's fields."""

# Ranks 1 to 6 are the levels of markup. A look that is run into a paragraph adds 2, and one not in capitals 1.
_BOLD, _PLAIN = 7, 11
_RUN_INTO_PARAGRAPH = 2

_LINE = re.compile(r"\S[^\r\n]*")
_RULE = re.compile(r"[ \t]*\r?\n[ \t]*([-=~_*])\1{2,}[ \t]*(?=[\r\n]|$)")
_HASHES = re.compile(r"(#{1,6})[ \t]+\S")
_FRAMED = re.compile(
    r"(\*\*|__|={2,6}|-{2,}|【|■|◆)[ \t]*(?=[^\W_])[^*=】■◆\r\n]{1,80}?(?:\1|】)[*=-]*+(?:[ \xa0]?[:：])?"
)
_ITEM = re.compile(r"[-–—*+•▪●◦►➢✓✔·>|]")
_NUMBERING = re.compile(r"^\W*+(?:(?:\d{1,2}(?:\.\d{1,2})*[.)]?|[IVX]{1,4}[.)]|[A-Z][.)])\s+)?")
_ASIDE = re.compile(r"(?<=\w)\s*\([^()]*\)")
_COLON_AFTER = re.compile(r"[ \xa0\u202f]*+[:：](?:\s?,)?")
_LABEL_END = re.compile(r":(?![/\\:\d=])(?:\s?,)?|：|—")
_LAST_BREAK = re.compile(r".*(?:[.!?:][\"”’)]*+[\s,]|[。！？；：\r\n])", re.DOTALL)
_TOKEN = re.compile(r"\S+")
_LEAD = re.compile(
    r"(?:[A-ZÀ-Þ]{3,}(?:[ /&,]+[A-ZÀ-Þ]{2,}){0,5}(?:\.| [-–])?(?= +[A-ZÀ-Þ][a-zà-ÿ ])"
    r"|[A-ZÀ-Þ][a-zà-ÿ]{2,}(?: [A-Za-zÀ-ÿ]+){0,2}(?:\.| [-–])(?= +[A-ZÀ-Þ\d]))"
)
_LEAD_AFTER_STOP = re.compile(rf"(?<=[.!?] ){_LEAD.pattern}")
_DIGITS = re.compile(r"\d+")
_SPACE = re.compile(r"\s*")
_VALUE = re.compile(r"[^\r\n]{1,60}(?<![.!?:。])(?=\r?\n\s*+(?![-–*+•·\d]))")


class Section(NamedTuple):
    """A heading, and the text that it governs. Sections nest, and never cross."""

    start: int
    heading_end: int
    end: int
    number: int
    """From 1, the known heading that governs it: its own, or that of the section round it. 0 if there is none."""
    is_peer: bool
    """Whether it stands beside known headings as their equal, and so is likely to be one field."""


class _Candidate(NamedTuple):
    start: int
    end: int
    key: str
    rank: int
    """A lower one governs a higher one."""
    ending: str
    """Its last mark, which is part of its look."""
    is_run_in: bool

    @property
    def look(self) -> tuple[int, str, bool]:
        return self.rank, self.ending, self.is_run_in

    @property
    def is_marked(self) -> bool:
        return self.rank < _BOLD

    @property
    def is_faint(self) -> bool:
        """Ordinary text often looks like this, so only a known heading counts."""
        return self.rank >= _PLAIN and self.is_run_in and self.ending != ":"


def bare_heading(heading: str) -> str:
    """The heading's own words, with no number, aside or marks round them."""
    words = _ASIDE.sub("", _NUMBERING.sub("", heading, count=1))
    return " ".join(words.split()).rstrip(" :：,.*=_-–—】]■◆#")


@lru_cache(maxsize=1 << 14)
def heading_key(heading: str) -> str:
    """The same for all spellings of one heading. "Day 1" and "Day 2" are one heading."""
    return " ".join(word for word in words_of(bare_heading(heading)) if not word.isdigit())


@dataclass(frozen=True)
class Headings:
    known: tuple[str, ...] = ()
    """The headings that name fields, as they are most often written, commonest first. Empty once forgotten."""
    inside: dict[int, int] = field(default_factory=dict)
    """For each inner heading, the one that it usually stands in. Both are numbered from 1."""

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
        candidates = _candidates(body, numbers) if numbers else list(filter(lambda c: c.is_marked, _marked(body)))
        sections = []
        peers = _peers(body.text, candidates, numbers)
        top_rank = min((rank for rank, _, _ in peers), default=0)
        for candidate, end, outer in _extents(body.text, candidates, numbers if peers else (), peers):
            number = numbers.get(candidate.key, 0) if peers else 0
            is_peer = candidate.rank == top_rank and candidate.look in peers
            if number or is_peer or candidate.is_marked:
                sections.append(Section(candidate.start, candidate.end, end, number or numbers.get(outer, 0), is_peer))
        return sections


def learn_headings(bodies: Sequence[Body], wanted: Iterable[str] = ()) -> Headings:
    """The headings by which a corpus divides its texts, if it does. The `wanted` ones count wherever they occur."""
    texts = [(body.text, _candidates(body, ())) for body in bodies]
    asked = set(map(heading_key, wanted))
    # Texts that set their headings apart are the better witnesses: they show which labels are only inner ones.
    for set_apart in (True, False):
        uses, headed_text = _count_uses(texts, asked, set_apart)
        top = {key for key, own in uses.items() if own.is_top}
        common = [uses[key].outermost for key in top if uses[key].varied_texts >= _COMMON * len(texts)]
        headed = set().union(*common)
        if len(headed) >= _LEAST_HEADED * len(texts) and common:
            inner = {key for key in uses.keys() - top if uses[key].is_inner_field(len(headed), headed_text)}
            # A plain look alone proves little, so a rare heading must also be seen beside common ones.
            top = {key for key in top if uses[key].stands_out or len(uses[key].outermost & headed) >= _LEAST_TEXTS}
            break
    else:
        top = inner = set()
    present = {key for key in asked if key in uses and uses[key].spellings}
    keys = sorted(top | inner | present, key=lambda key: (key not in asked, -uses[key].texts, key))
    numbers = {key: number for number, key in enumerate(keys[:MAX_HEADINGS], start=1)}
    inside = {numbers[key]: numbers[outer] for key in numbers if key in inner and (outer := uses[key].outer) in numbers}
    return Headings(tuple(uses[key].spelling for key in numbers), inside)


def _count_uses(
    texts: list[tuple[str, list[_Candidate]]], asked: set[str], set_apart: bool
) -> tuple[dict[str, "_Uses"], int]:
    """The uses of each recurring candidate, and the length of the texts that those divide."""
    holders = Counter(key for _, candidates in texts for key in {candidate.key for candidate in candidates})
    recurring = {key for key, count in holders.items() if count >= _LEAST_TEXTS or key in asked}
    uses: defaultdict[str, _Uses] = defaultdict(_Uses)
    headed_text = 0
    for number, (text, candidates) in enumerate(texts):
        peers = _peers(text, candidates, recurring)
        if set_apart and all(rank >= _PLAIN + _RUN_INTO_PARAGRAPH for rank, _, _ in peers):
            continue
        for key in recurring.intersection(candidate.key for candidate in candidates):
            uses[key].texts += 1
        if peers:
            headed_text += len(text)
            for candidate, end, outer in _extents(text, candidates, recurring, peers):
                if candidate.key in recurring:
                    uses[candidate.key].add(number, text, candidate, end, outer)
    return uses, headed_text


@dataclass
class _Uses:
    """What a corpus shows of one recurring candidate."""

    texts: int = 0
    count: int = 0
    filled: int = 0
    run_in: int = 0
    stands_out: bool = False
    characters: int = 0
    outermost: set[int] = field(default_factory=set)
    """The texts in which no other stands round it."""
    openings: set[str] = field(default_factory=set)
    """What follows it. A line of boilerplate is always followed by the same words, and a heading is not."""
    outers: Counter[str] = field(default_factory=Counter)
    spellings: Counter[str] = field(default_factory=Counter)

    def add(self, document: int, text: str, candidate: _Candidate, end: int, outer: str) -> None:
        opening = text[candidate.end : min(end, candidate.end + 200)].strip()
        self.count += 1
        self.filled += bool(opening) or candidate.rank < _PLAIN or candidate.ending == ":"
        self.run_in += candidate.is_run_in
        self.stands_out |= candidate.rank < _PLAIN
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
        return is_often_outermost and 2 * self.filled >= self.count

    @property
    def varied_texts(self) -> int:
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


def _peers(text: str, candidates: list[_Candidate], known: Container[str]) -> set[tuple[int, str, bool]]:
    """The looks of a text's known headings; none if those do not divide the text."""
    found = [candidate for candidate in candidates if candidate.key in known]
    if found and all(candidate.rank >= _PLAIN + _RUN_INTO_PARAGRAPH for candidate in found):
        preamble = found[0].start
        if len(found) < 2 or preamble > _LONGEST_PREAMBLE * (len(text) - preamble) / len(found):
            return set()
    return {candidate.look for candidate in found}


def _extents(
    text: str, candidates: list[_Candidate], known: Container[str], peers: set[tuple[int, str, bool]]
) -> list[tuple[_Candidate, int, str]]:
    """Each candidate that counts here, the end of its section, and the key of the known heading round it."""
    counted = [c for c in candidates if c.is_marked or c.key in known or (c.look in peers and not c.is_faint)]
    ends, outers = [len(text)] * len(counted), [""] * len(counted)
    opened: list[int] = []
    for place, candidate in enumerate(counted):
        # A heading with no text of its own takes in an unknown one that follows it.
        adopted = (
            place > 0 and candidate.key not in known and not text[counted[place - 1].end : candidate.start].strip()
        )
        while opened and (counted[opened[-1]].rank + (not adopted) > candidate.rank or ends[opened[-1]] < len(text)):
            closed = opened.pop()
            ends[closed] = min(ends[closed], candidate.start)
        if opened:
            around = counted[opened[-1]].key
            outers[place] = around if around in known else outers[opened[-1]]
        # "Salary: 40,000" says nothing of the lines below it.
        if candidate.is_run_in and (value := _VALUE.match(text, candidate.end)):
            following = counted[place + 1].start if place + 1 < len(counted) else len(text)
            ends[place] = min(value.end(), following)
        opened.append(place)
    return list(zip(counted, ends, outers, strict=True))


def _candidates(body: Body, known: Container[str]) -> list[_Candidate]:
    """In order, and apart. Where two overlap, the one of lower rank stays."""
    text = body.text
    unfit = [block for block in body.blocks if block.kind in ("code", "item")]
    starts = [block.start for block in unfit]
    item_starts = {block.start for block in unfit if block.kind == "item"}
    found = [*_marked(body), *_lines(text, item_starts), *_labels(text, known)]
    kept: list[_Candidate] = []
    for candidate in sorted(found, key=lambda candidate: (candidate.start, candidate.rank, -candidate.end)):
        block = bisect_right(starts, candidate.start) - 1
        is_unfit = block >= 0 and candidate.start < unfit[block].end
        if candidate.key and not is_unfit and (not kept or kept[-1].end <= candidate.start):
            kept.append(candidate)
    return kept


def _candidate(text: str, start: int, end: int, rank: int) -> _Candidate:
    """`rank` is a level of markup, or the first rank of the bold or the plain looks."""
    heading = text[start:end]
    is_run_in = not _gap_after(text, end)
    if rank >= _BOLD:
        # Where a text is one paragraph, its first label is no grander than the others.
        opens_paragraph = _breaks_before(text, start) > 1 if start else "\n\n" in text or "\n\r\n" in text
        rank += _RUN_INTO_PARAGRAPH * (is_run_in and not opens_paragraph) + (not heading.isupper())
    ending = heading.rstrip(", *_")[-1:].replace("：", ":").replace("—", ":")
    is_short = len(heading) <= _MAX_CHARACTERS and heading.count(" ") < _MAX_WORDS
    key = heading_key(heading) if is_short or rank < _BOLD else ""
    return _Candidate(start, end, key, rank, ending if ending == ":" and rank >= _PLAIN else "", is_run_in)


def _gap_after(text: str, offset: int) -> int:
    """The line breaks between the offset and the next word; 2 at the end of the text."""
    space = _SPACE.match(text, offset)
    assert space is not None
    return 2 if space.end() == len(text) else space.group().count("\n") or space.group().count("\r")


def _breaks_before(text: str, offset: int) -> int:
    before = text[max(0, offset - 20) : offset]
    return before[len(before.rstrip()) :].count("\n")


def _marked(body: Body) -> Iterator[_Candidate]:
    for block in body.blocks:
        if block.kind == "heading":
            yield _candidate(body.text, block.start, block.end, min(max(block.level, 1), _BOLD - 1))
        elif block.kind == "bold":
            colon = _COLON_AFTER.match(body.text, block.end)
            # A bold name that opens a sentence is no heading.
            if colon or _gap_after(body.text, block.end) or not body.text[block.end :][:9].lstrip(" ,")[:1].islower():
                yield _candidate(body.text, block.start, colon.end() if colon else block.end, _BOLD)
            elif body.text[block.end - 1] in ":：":
                yield _candidate(body.text, block.start, block.end, _BOLD)


def _lines(text: str, item_starts: Container[int]) -> Iterator[_Candidate]:
    """Headings that fill a line or open one."""
    lines = [(line.start(), line.group().rstrip()) for line in _LINE.finditer(text)]
    after_heading = after_fragment = False
    for number, (start, line) in enumerate(lines):
        end = start + len(line)
        is_fragment = len(line) <= _MAX_CHARACTERS and line[-1] not in ".,;。"
        found = None
        if is_fragment and (hashes := _HASHES.match(line)):
            found = _candidate(text, start, end, len(hashes[1]))
        elif is_fragment and (rule := _RULE.match(text, end)):
            found = _candidate(text, start, end, _BOLD)._replace(end=rule.end())
        elif framed := _FRAMED.match(line):
            found = _candidate(text, start, start + framed.end(), _BOLD)
        elif _ITEM.match(line) or (number + 1 == len(lines) > 1 and is_fragment):
            pass
        elif is_fragment and len(lines) > 1 and not _LABEL_END.search(line[:-1]):
            next_start, next_line = lines[number + 1]
            stands_out = line[-1] in ":：" or line.isupper()
            leads_list = next_start in item_starts or bool(_ITEM.match(next_line))
            # One of a run of short lines is an item, and one right under a heading is what that heading is about.
            is_apart = not after_fragment or _breaks_before(text, start) > 1
            if stands_out or leads_list or (is_apart and not after_heading and not line[0].islower()):
                found = _candidate(text, start, end, _PLAIN)
        elif lead := _LEAD.match(line):
            found = _candidate(text, start, start + lead.end(), _PLAIN)
            # Only a line that opens with such a label is searched for more, as they look like short sentences.
            for later in _LEAD_AFTER_STOP.finditer(line, lead.end() + 2):
                yield _candidate(text, start + later.start(), start + later.end(), _PLAIN)
        if found:
            yield found
        after_heading = found is not None and not found.is_run_in and number > 0
        after_fragment = is_fragment and not _LABEL_END.search(line[:-1]) and number > 0


def _labels(text: str, known: Container[str]) -> Iterator[_Candidate]:
    """Headings that end in a colon or a dash, anywhere in a line."""
    for mark in _LABEL_END.finditer(text):
        reach = max(0, mark.start() - _MAX_CHARACTERS)
        boundary = _LAST_BREAK.match(text, reach, mark.start())
        tokens = list(_TOKEN.finditer(text, boundary.end() if boundary else reach, mark.start()))
        is_in_brackets = text.rfind("(", reach, mark.start()) > text.rfind(")", reach, mark.start())
        if not tokens or is_in_brackets:
            continue
        first = tokens[0].start()
        opens_line = not first or _breaks_before(text, first) > 0
        if opens_line and _ITEM.match(text, first):
            continue
        # A text that lost its line breaks has labels with no stop before them.
        later = [token.start() for token in tokens[1:] if token[0][0].isupper() and mark.start() - token.start() > 3]
        whole = [first] if boundary or not reach else []
        starts = [start for start in (*whole, *later) if known and heading_key(text[start : mark.end()]) in known]
        starts += [start for start in (*whole, *later) if text[start : mark.start()].isupper()]
        if opens_line or (len(tokens) <= _MAX_WORDS // 2 and not text[first].islower()):
            starts += whole
        if starts:
            yield _candidate(text, starts[0], mark.end(), _PLAIN)
