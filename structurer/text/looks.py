"""What looks like a heading, in markup or in plain text. Only a corpus can tell which of these are headings."""

import re
from bisect import bisect_right
from collections.abc import Container, Iterator
from functools import lru_cache
from typing import NamedTuple

import regex

from structurer.text.document import BlockKind, Body
from structurer.text.words import words_of

_MAX_CHARACTERS = 80
_MAX_WORDS = 10
_MOST_OF_A_TEXT = 0.7

# Ranks 1 to 6 are the levels of markup. A look that is run into a paragraph adds 2, and one not in capitals 1.
_BOLD, PLAIN = 7, 11
RUN_INTO_PARAGRAPH = 2

_LINE = re.compile(r"\S[^\r\n]*")
_RULE = re.compile(r"[ \t]*\r?\n[ \t]*([-=~_*])\1{2,}[ \t]*(?=[\r\n]|$)")
_HASHES = re.compile(r"(#{1,6})[ \t]+\S")
_FRAMED = re.compile(r"(\*\*|__|={2,6}|-{2,}|■|◆)[ \t]*(?=[^\W_])[^*=■◆\r\n]{1,80}?\1[*=-]*+(?:[ \xa0]?[:：])?")
_BRACKETED = re.compile(r"【[^】\r\n]{1,30}】[:：]?")
_ITEM = re.compile(r"[-–—*+•▪●◦►➢✓✔·>|]")
_LIST_ITEM = re.compile(rf"{_ITEM.pattern}|\d\d?[.)]\s")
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
_BLANK_LINE = re.compile(r"\n\s*?\n")
_SPACE = re.compile(r"\s*")


class Look(NamedTuple):
    rank: int
    """A lower one governs a higher one."""
    has_colon: bool
    is_run_in: bool


class Candidate(NamedTuple):
    start: int
    end: int
    key: str
    look: Look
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


def find_candidates(body: Body, known: Container[str]) -> list[Candidate]:
    """In order, and apart. Where two overlap, the one of lower rank stays."""
    text = body.text
    unfit = [block for block in body.blocks if block.kind in (BlockKind.CODE, BlockKind.ITEM)]
    starts = [block.start for block in unfit]
    item_starts = {block.start for block in unfit if block.kind == BlockKind.ITEM}
    found = [*marked_candidates(body), *_lines(text, item_starts, known), *_labels(text, known)]
    found += [_candidate(text, *bracketed.span(), PLAIN) for bracketed in _BRACKETED.finditer(text)]
    kept: list[Candidate] = []
    for candidate in sorted(found, key=lambda candidate: (candidate.start, candidate.rank, -candidate.end)):
        block = bisect_right(starts, candidate.start) - 1
        heads_row = candidate.rank < PLAIN and text.startswith("\t", candidate.end)
        # A stray fence turns the rest of a Markdown text into code.
        is_swallowed = text.startswith("##", candidate.start) and candidate.key in known
        is_unfit = block >= 0 and candidate.start < unfit[block].end and not heads_row and not is_swallowed
        is_nameless = not candidate.key and not candidate.is_marked
        if not is_unfit and not is_nameless and (not kept or kept[-1].end <= candidate.start):
            kept.append(candidate)
    return kept


def end_of_list(body: Body, start: int) -> int:
    """Where the list that opens `text[start:]` ends, if paragraphs follow it and no other list; else the text's end."""
    text = body.text
    items = {block.start: block.end for block in body.blocks if block.kind == BlockKind.ITEM}
    lines = [line.span() for line in _LINE.finditer(text, start)]
    listed = [number for number, (first, _) in enumerate(lines) if first in items or _LIST_ITEM.match(text, first)]
    if len(listed) < 2 or listed[0] > 1:
        return len(text)
    first, end = lines[listed[-1]]
    blank_line = _BLANK_LINE.search(text, max(end, items.get(first, 0)))
    return blank_line.start() if blank_line else len(text)


def _candidate(text: str, start: int, end: int, rank: int, is_faint: bool = False) -> Candidate:
    """`rank` is a level of markup, or the first rank of the bold or the plain looks."""
    heading = text[start:end]
    is_run_in = not _gap_after(text, end) or (rank >= PLAIN and start > 0 and not _breaks_before(text, start))
    if rank >= _BOLD:
        opens_paragraph = not start or _breaks_before(text, start) > 1
        if opens_paragraph and rank == PLAIN:
            # Where one paragraph is most of a text, its first label is no grander than the others.
            blank_line = _BLANK_LINE.search(text, start)
            opens_paragraph = (blank_line.start() if blank_line else len(text)) - start < _MOST_OF_A_TEXT * len(text)
        rank += RUN_INTO_PARAGRAPH * (is_run_in and not opens_paragraph) + (not heading.isupper())
    has_colon = rank >= PLAIN and heading.rstrip(", ").endswith((":", "："))
    is_short = len(heading) <= _MAX_CHARACTERS and heading.count(" ") < _MAX_WORDS
    key = heading_key(heading) if is_short or rank < _BOLD else ""
    return Candidate(start, end, key, Look(rank, has_colon, is_run_in), is_faint)


def _gap_after(text: str, offset: int) -> int:
    """The line breaks between the offset and the next word; 2 at the end of the text."""
    space = _SPACE.match(text, offset)
    assert space is not None
    return 2 if space.end() == len(text) else space.group().count("\n") or space.group().count("\r")


def _breaks_before(text: str, offset: int) -> int:
    before = text[max(0, offset - 20) : offset]
    return before[len(before.rstrip()) :].count("\n")


def marked_candidates(body: Body) -> Iterator[Candidate]:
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


def _lines(text: str, item_starts: Container[int], known: Container[str]) -> Iterator[Candidate]:
    """Headings that fill a line or open one."""
    lines = [(line.start(), line.group().rstrip()) for line in _LINE.finditer(text)]
    after_heading = after_fragment = after_lone_fragment = False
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
        elif is_fragment and number + 1 == len(lines):
            found = _candidate(text, start, end, PLAIN, is_faint=True) if number else None
        elif is_fragment:
            next_start, next_line = lines[number + 1]
            leads_list = next_start in item_starts or bool(_ITEM.match(next_line))
            hugs_its_text = _breaks_before(text, start) > _gap_after(text, end) and not after_lone_fragment
            # One of a run of short lines is an item, and one right under a heading is what that heading is about.
            starts_run = not (after_heading or after_fragment)
            if line[-1] in ":：" or line.isupper() or leads_list or (hugs_its_text and not line[0].islower()):
                found = _candidate(text, start, end, PLAIN)
            elif not line[0].islower() or heading_key(line) in known:
                stands_alone = starts_run and _breaks_before(text, start) > 1 and not _is_fragment(next_line)
                found = _candidate(text, start, end, PLAIN, is_faint=not stands_alone)
        elif lead := _LEAD.match(line):
            found = _candidate(text, start, start + lead.end(), PLAIN, is_faint=True)
            # Only a line that opens with such a label is searched for more, as they look like short sentences.
            for later in _LEAD_AFTER_STOP.finditer(line, lead.end() + 2):
                yield _candidate(text, start + later.start(), start + later.end(), PLAIN, is_faint=True)
        if found:
            yield found
        # A text's first line may be its title, which stands right above the first heading.
        after_heading = found is not None and not found.look.is_run_in and not found.is_faint and number > 0
        after_fragment = is_fragment and number > 0
        after_lone_fragment = after_fragment and _breaks_before(text, start) > 1


def _is_fragment(line: str) -> bool:
    """Whether a line is short, and neither a sentence nor a label with its text."""
    return len(line) <= _MAX_CHARACTERS and line[-1] not in ".,;。" and not _BREAK_INSIDE.search(line)


def _labels(text: str, known: Container[str]) -> Iterator[Candidate]:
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
        is_capitals = opens_line and text[first : mark.start()].isupper()
        if is_capitals and (wrapped := _CAPITALS_BEFORE.search(text, reach, first)):
            starts.insert(0, wrapped.start())
        if starts:
            yield _candidate(text, starts[0], mark.end(), PLAIN, is_faint=mark.group() == "—")
