"""Headings: what looks like one, which of those a corpus uses as such, and the stretch of text that each governs."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import regex

from structurer.text.document import BlockKind, Body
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
_NUMBERING = re.compile(
    r"^\W*+(?:(?:\d{1,2}(?:\.\d{1,2})*[.)]?|[IVX]{1,4}[.)]|[A-Z][.)])\s+|[\d一二三四五六七八九十]{1,2}、)?"
)
_ASIDE = re.compile(r"(?<=\w)\s?\((?:\w|[\d/ -]+)\)")
_COLON_AFTER = re.compile(r"[ \xa0\u202f]*+[:：](?:\s?,)?")
_LABEL_END = re.compile(r":(?![/\\:\d=])(?:\s?,)?|：|—")
_LAST_BREAK = re.compile(r".*(?:[.!?:][\"”’)]*+[\s,]|[。！？；：\r\n])", re.DOTALL)
_BREAK_INSIDE = re.compile(rf"(?:{_LABEL_END.pattern}|[a-z]{{3}}\. ).")
_TOKEN = re.compile(r"\S+")
_LEAD = regex.compile(
    r"(?:\p{Lu}{3,}(?:[ /&,]+\p{Lu}{2,}){0,5}(?:\.| [-–])?(?= +\p{Lu}[\p{Ll} ])"
    r"|\p{Lu}\p{Ll}{2,}(?: \p{L}+){0,2}(?:\.| [-–])(?= +[\p{Lu}\d]))"
)
_LEAD_AFTER_STOP = regex.compile(rf"(?<=[.!?] ){_LEAD.pattern}")
_CAPITALS_BEFORE = regex.compile(r"(?<=[.!?] )\p{Lu}[\p{Lu} ]++\r?\n\Z")
_DIGITS = re.compile(r"\d+")
_SPACE = re.compile(r"\s*")
_VALUE = re.compile(r"[^\r\n]{1,50}(?<![.!?:,。])(?=\r?\n\s*+(?![-–*+•·\da-zà-ÿ]))")


class Section(NamedTuple):
    """A heading, and the text that it governs. Sections nest, and never cross."""

    start: int
    heading_end: int
    end: int
    number: int
    """From 1, the known heading that governs it: its own, or that of the section round it. 0 if there is none."""
    is_peer: bool
    """Whether it stands beside known headings as their equal, and so is likely to be one field."""


class _Look(NamedTuple):
    rank: int
    """A lower one governs a higher one."""
    has_colon: bool
    is_run_in: bool


class _Candidate(NamedTuple):
    start: int
    end: int
    key: str
    look: _Look
    is_faint: bool = False
    """Ordinary text often looks like this, so it is a heading only if its words are known for one."""

    @property
    def rank(self) -> int:
        return self.look.rank

    @property
    def is_marked(self) -> bool:
        return self.rank < _BOLD


def bare_heading(heading: str) -> str:
    """The heading's own words, with no number or marks round them."""
    words = _ASIDE.sub("", _NUMBERING.sub("", heading, count=1))
    return " ".join(words.split()).rstrip(" :：,.*=_~-–—】]■◆#")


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
        if not numbers and not body.blocks:
            return []
        candidates = _candidates(body, numbers) if numbers else [each for each in _marked(body) if each.is_marked]
        looks = _heading_looks(body.text, candidates, numbers)
        known = numbers if looks else {}
        if numbers and not looks:
            # No heading is known here, but a text that sets several apart in one way has headings all the same.
            set_apart = Counter(each.look for each in candidates if each.rank < _PLAIN and not each.look.is_run_in)
            looks = {look for look, count in set_apart.items() if count > 1}
        top_rank = min((look.rank for look in looks), default=0)
        sections = []
        for candidate, end, outer in _extents(body.text, candidates, known, looks):
            number = known.get(candidate.key, 0)
            is_peer = candidate.look in looks and (candidate.rank == top_rank or not candidate.look.is_run_in)
            if number or is_peer or candidate.is_marked:
                number = number or (0 if is_peer else known.get(outer, 0))
                sections.append(Section(candidate.start, candidate.end, end, number, is_peer))
        return sections


def learn_headings(bodies: Sequence[Body], wanted: Iterable[str] = ()) -> Headings:
    """The headings by which a corpus divides its texts, if it does. The `wanted` ones count wherever they occur."""
    texts = [(body.text, _candidates(body, ())) for body in bodies]
    asked = set(map(heading_key, wanted))
    # Texts that set their headings apart are the better witnesses: they show which labels are only inner ones.
    for set_apart in (True, False):
        uses, headed_text = _count_uses(texts, asked, set_apart)
        top = {key for key, own in uses.items() if own.is_top}
        common = [uses[key] for key in top if uses[key].varied_texts >= _COMMON * len(texts)]
        # One plain label proves nothing: it takes two, or one that stands out.
        proofs = Counter(text for own in common for text in [*own.outermost] * (1 + own.stands_out))
        headed = {text for text, count in proofs.items() if count > 1}
        if headed and len(headed) >= _LEAST_HEADED * len(texts):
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
        looks = _heading_looks(text, candidates, recurring)
        if set_apart and all(look.rank >= _PLAIN + _RUN_INTO_PARAGRAPH for look in looks):
            continue
        for key in recurring.intersection(candidate.key for candidate in candidates):
            uses[key].texts += 1
        if looks:
            headed_text += len(text)
            for candidate, end, outer in _extents(text, candidates, recurring, looks):
                if candidate.key in recurring:
                    uses[candidate.key].add(number, text, candidate, end, outer)
    return uses, headed_text


@dataclass
class _Uses:
    """What a corpus shows of one recurring candidate."""

    texts: int = 0
    count: int = 0
    filled: int = 0
    bare: int = 0
    run_in: int = 0
    marked_or_bold: int = 0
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
        is_bare = candidate.rank >= _PLAIN and not candidate.look.has_colon
        self.bare += is_bare
        self.filled += bool(opening) or not is_bare
        self.run_in += candidate.look.is_run_in
        self.marked_or_bold += candidate.rank < _PLAIN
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


def _heading_looks(text: str, candidates: list[_Candidate], known: Container[str]) -> set[_Look]:
    """The looks of a text's known headings; none if those do not divide the text."""
    found = [candidate for candidate in candidates if candidate.key in known]
    if found and all(candidate.rank >= _PLAIN and candidate.look.is_run_in for candidate in found):
        preamble = found[0].start
        if len(found) < 2 or preamble > _LONGEST_PREAMBLE * (len(text) - preamble) / len(found):
            return set()
    return {candidate.look for candidate in found}


def _extents(
    text: str, candidates: list[_Candidate], known: Container[str], looks: set[_Look]
) -> list[tuple[_Candidate, int, str]]:
    """Each candidate that counts here, the end of its section, and the key of the known heading round it."""
    counted = [c for c in candidates if c.is_marked or c.key in known or (c.look in looks and not c.is_faint)]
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
        if candidate.look.is_run_in and (value := _VALUE.match(text, candidate.end)):
            following = counted[place + 1].start if place + 1 < len(counted) else len(text)
            ends[place] = min(value.end(), following)
        opened.append(place)
    return list(zip(counted, ends, outers, strict=True))


def _candidates(body: Body, known: Container[str]) -> list[_Candidate]:
    """In order, and apart. Where two overlap, the one of lower rank stays."""
    text = body.text
    unfit = [block for block in body.blocks if block.kind in (BlockKind.CODE, BlockKind.ITEM)]
    starts = [block.start for block in unfit]
    item_starts = {block.start for block in unfit if block.kind == BlockKind.ITEM}
    found = [*_marked(body), *_lines(text, item_starts, known), *_labels(text, known)]
    kept: list[_Candidate] = []
    for candidate in sorted(found, key=lambda candidate: (candidate.start, candidate.rank, -candidate.end)):
        block = bisect_right(starts, candidate.start) - 1
        heads_row = candidate.rank < _PLAIN and text.startswith("\t", candidate.end)
        # A stray fence turns the rest of a Markdown text into code.
        is_swallowed = text.startswith("##", candidate.start) and candidate.key in known
        is_unfit = block >= 0 and candidate.start < unfit[block].end and not heads_row and not is_swallowed
        is_nameless = not candidate.key and not candidate.is_marked
        if not is_unfit and not is_nameless and (not kept or kept[-1].end <= candidate.start):
            kept.append(candidate)
    return kept


def _candidate(text: str, start: int, end: int, rank: int, is_faint: bool = False) -> _Candidate:
    """`rank` is a level of markup, or the first rank of the bold or the plain looks."""
    heading = text[start:end]
    is_run_in = not _gap_after(text, end) or (rank >= _PLAIN and start > 0 and not _breaks_before(text, start))
    if rank >= _BOLD:
        # Where a text is one paragraph, its first label is no grander than the others.
        opens_paragraph = _breaks_before(text, start) > 1 if start else "\n\n" in text or "\n\r\n" in text
        rank += _RUN_INTO_PARAGRAPH * (is_run_in and not opens_paragraph) + (not heading.isupper())
    has_colon = rank >= _PLAIN and heading.rstrip(", ").endswith((":", "："))
    is_short = len(heading) <= _MAX_CHARACTERS and heading.count(" ") < _MAX_WORDS
    key = heading_key(heading) if is_short or rank < _BOLD else ""
    return _Candidate(start, end, key, _Look(rank, has_colon, is_run_in), is_faint)


def _gap_after(text: str, offset: int) -> int:
    """The line breaks between the offset and the next word; 2 at the end of the text."""
    space = _SPACE.match(text, offset)
    assert space is not None
    return 2 if space.end() == len(text) else space.group().count("\n") or space.group().count("\r")


def _breaks_before(text: str, offset: int) -> int:
    before = text[max(0, offset - 20) : offset]
    return before[len(before.rstrip()) :].count("\n")


def _marked(body: Body) -> Iterator[_Candidate]:
    text = body.text
    for start, end, kind, level in body.blocks:
        if kind == BlockKind.HEADING:
            yield _candidate(text, start, end, min(max(level, 1), _BOLD - 1))
        elif kind == BlockKind.BOLD:
            if colon := _COLON_AFTER.match(text, end):
                yield _candidate(text, start, colon.end(), _BOLD)
            elif text[end - 1] in ":：" or _gap_after(text, end) or text[end : end + 9].lstrip()[:1].isupper():
                # Writers also stress whole sentences.
                yield _candidate(text, start, end, _BOLD, is_faint=text[end - 1] in ".!")


def _lines(text: str, item_starts: Container[int], known: Container[str]) -> Iterator[_Candidate]:
    """Headings that fill a line or open one."""
    lines = [(line.start(), line.group().rstrip()) for line in _LINE.finditer(text)]
    after_heading = after_fragment = False
    for number, (start, line) in enumerate(lines):
        end, found = start + len(line), None
        is_fragment = _is_fragment(line)
        if len(line) <= _MAX_CHARACTERS and (hashes := _HASHES.match(line)):
            found = _candidate(text, start, end, len(hashes[1]))
        elif is_fragment and (rule := _RULE.match(text, end)):
            found = _candidate(text, start, end, _BOLD)._replace(end=rule.end())
        elif framed := _FRAMED.match(line):
            found = _candidate(text, start, start + framed.end(), _BOLD)
        elif _ITEM.match(line):
            pass
        elif is_fragment and number + 1 < len(lines):
            next_start, next_line = lines[number + 1]
            leads_list = next_start in item_starts or bool(_ITEM.match(next_line))
            hugs_its_text = _breaks_before(text, start) > _gap_after(text, end)
            # One of a run of short lines is an item, and one right under a heading is what that heading is about.
            starts_run = not (after_heading or after_fragment or line[0].islower())
            if line[-1] in ":：" or line.isupper() or leads_list or (hugs_its_text and not line[0].islower()):
                found = _candidate(text, start, end, _PLAIN)
            elif starts_run or (known and heading_key(line) in known):
                stands_alone = _breaks_before(text, start) > 1 and not _is_fragment(next_line)
                found = _candidate(text, start, end, _PLAIN, is_faint=not stands_alone)
        elif lead := _LEAD.match(line):
            found = _candidate(text, start, start + lead.end(), _PLAIN, is_faint=True)
            # Only a line that opens with such a label is searched for more, as they look like short sentences.
            for later in _LEAD_AFTER_STOP.finditer(line, lead.end() + 2):
                yield _candidate(text, start + later.start(), start + later.end(), _PLAIN, is_faint=True)
        if found:
            yield found
        # A text's first line may be its title, which stands right above the first heading.
        after_heading = found is not None and not found.look.is_run_in and number > 0
        after_fragment = is_fragment and number > 0


def _is_fragment(line: str) -> bool:
    """Whether a line is short, and neither a sentence nor a label with its text."""
    return len(line) <= _MAX_CHARACTERS and line[-1] not in ".,;。" and not _BREAK_INSIDE.search(line)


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
        # A label in capitals may have been wrapped.
        if (
            opens_line
            and (wrapped := _CAPITALS_BEFORE.search(text, reach, first))
            and text[first : mark.start()].isupper()
        ):
            starts.insert(0, wrapped.start())
        if starts:
            yield _candidate(text, starts[0], mark.end(), _PLAIN, is_faint=mark.group() == "—")
