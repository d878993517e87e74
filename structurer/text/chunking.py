"""Texts to chunks. The chunks and the white space between them rebuild the text exactly."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from statistics import fmean, pstdev

from structurer.errors import StructurerError, did_you_mean, option
from structurer.text.document import Block, BlockKind, Body
from structurer.text.headings import Headings, Section, learn_headings
from structurer.text.phrases import phrase_cuts
from structurer.text.sentences import learn_openers, learn_wrap_width, sentence_cuts

MAX_CHUNK_CHARACTERS = 2000
_TEXTS_TO_CHOOSE_A_MARK = 1000
_CANDIDATE_MARKS = ".,;:!?/|\n。，"
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_LINE_END = re.compile(r"[\r\n]+")
_UP_TO_LAST_SPACE = re.compile(r".*\s", re.DOTALL)


@dataclass(frozen=True)
class Chunker:
    marks: str | None = None
    """Cut after any of these characters; None cuts sentences, list items and paragraphs."""
    openers: dict[str, float] = field(default_factory=dict)
    """As `learn_openers` gives them."""
    wrap_width: int | None = None
    """The width at which the corpus's lines are wrapped, if they are."""
    headings: Headings | None = None
    """None takes no notice of headings, even those of markup."""
    phrases: bool = False
    """Cut phrases, for short records whose fields share one sentence."""

    @property
    def knows_headings(self) -> bool:
        return bool(self.headings and self.headings.known) and not self.phrases

    def cut(self, body: Body) -> tuple[list[tuple[int, int]], list[Section]]:
        """The start and end of each chunk, and the text's sections. A heading is a chunk of its own."""
        text, blocks = body
        sections = self.headings.sections(body) if self.headings and not self.phrases else []
        bounds: list[tuple[int, int]] = []
        if not blocks and not sections:
            _append_pieces(bounds, text, 0, len(text), self._cuts(text, 0, len(text)))
            return bounds, sections

        edges = {edge for block in blocks if block.kind != BlockKind.BOLD for edge in (block.start, block.end)}
        edges.update(edge for section in sections for edge in (section.start, section.heading_end, section.end))
        headings = {section.start for section in sections}
        code = {block.start for block in blocks if block.kind == BlockKind.CODE}
        for start, end in pairwise(sorted({0, len(text), *edges})):
            cuts: Iterable[int] = ()
            if start in code and self.marks is None:
                cuts = (line.end() for line in _LINE_END.finditer(text, start, end))
            elif start not in headings:
                cuts = self._cuts(text, start, end)
            _append_pieces(bounds, text, start, end, cuts)
        return bounds, sections

    def bounds(self, text: str, blocks: tuple[Block, ...] = ()) -> list[tuple[int, int]]:
        return self.cut(Body(text, blocks))[0]

    def chunks(self, text: str, blocks: tuple[Block, ...] = ()) -> list[str]:
        return [text[start:end] for start, end in self.bounds(text, blocks)]

    def _cuts(self, text: str, start: int, end: int) -> Iterator[int]:
        if self.phrases:
            return phrase_cuts(text, start, end)
        if self.marks is None:
            return sentence_cuts(text, start, end, self.openers, self.wrap_width)
        # A mark between two digits belongs to a number.
        marks = re.compile(rf"(?!(?<=\d)[.,:]\d)[{re.escape(self.marks)}]+")
        return (mark.end() for mark in marks.finditer(text, start, end))


def _append_pieces(bounds: list[tuple[int, int]], text: str, start: int, end: int, cuts: Iterable[int]) -> None:
    """The chunks of `text[start:end]`."""
    earlier, scanned = len(bounds), start
    for cut in chain(cuts, [end]):
        piece = text[start:cut].lstrip() if scanned == start else ""
        # Most pieces start with a word, and end at their cut. A run of bare marks is not copied again at each cut.
        if piece[:1].isalpha() and len(piece) <= MAX_CHUNK_CHARACTERS and not piece[-1].isspace():
            bounds.append((cut - len(piece), cut))
            start = cut
        # Marks with no word among them stay with a neighbour.
        elif _LETTER_OR_DIGIT.search(text, scanned, cut):
            _append_trimmed(bounds, text, start, cut)
            start = cut
        scanned = cut
    if text[start:end].strip():
        _append_trimmed(bounds, text, bounds.pop()[0] if len(bounds) > earlier else start, end)


def _append_trimmed(bounds: list[tuple[int, int]], text: str, start: int, end: int) -> None:
    piece = text[start:end]
    start, end = end - len(piece.lstrip()), start + len(piece.rstrip())
    while end - start > MAX_CHUNK_CHARACTERS:
        head = _UP_TO_LAST_SPACE.match(text, start, start + MAX_CHUNK_CHARACTERS)
        cut = head.end() if head else start + MAX_CHUNK_CHARACTERS
        bounds.append((start, start + len(text[start:cut].rstrip())))
        start = cut
        while text[start].isspace():
            start += 1
    bounds.append((start, end))


def check_chunking(split: str) -> None:
    if split not in ("sentences", "flattest") and (not split or _LETTER_OR_DIGIT.search(split.replace(r"\n", "\n"))):
        raise StructurerError(
            f"{option('split')} takes 'sentences', 'flattest' or punctuation marks such as '.;', not '{split}'."
            + did_you_mean(split, ["sentences", "flattest"])
        )


def choose_chunker(split: str, bodies: Sequence[Body], headings: bool = False, wanted: Iterable[str] = ()) -> Chunker:
    """The chunker that `split` names, fitted to the texts. The `wanted` headings count however seldom they occur."""
    check_chunking(split)
    texts = [body.text for body in bodies]
    known = learn_headings(bodies, wanted) if headings else None
    if split == "sentences":
        width = learn_wrap_width(texts)
        chunks = (chunk for body in bodies for chunk in Chunker(wrap_width=width).chunks(*body))
        return Chunker(None, learn_openers(chunks), width, known)
    marks = flattest_mark(texts[:_TEXTS_TO_CHOOSE_A_MARK]) if split == "flattest" else split.replace(r"\n", "\n")
    return Chunker(marks, headings=known)


def flattest_mark(texts: Sequence[str]) -> str:
    """Of the marks that cut most texts, the one whose chunk lengths have the lowest coefficient of variation."""
    texts = [text for text in texts if text.strip()]
    variation = {}
    for mark in _CANDIDATE_MARKS:
        chunked = [Chunker(mark).bounds(text) for text in texts]
        cut_texts = sum(len(bounds) > 1 and mark in text for text, bounds in zip(texts, chunked, strict=True))
        if 2 * cut_texts > len(texts):
            lengths = [end - start for bounds in chunked for start, end in bounds]
            variation[mark] = pstdev(lengths) / fmean(lengths)
    if not variation:
        raise StructurerError(f"No punctuation mark cuts most of these texts. Set {option('split')} to 'sentences'.")
    return min(variation, key=variation.__getitem__)
