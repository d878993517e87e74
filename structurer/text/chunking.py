"""Texts to chunks. The chunks and the white space between them rebuild the text exactly."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from statistics import fmean, pstdev

from structurer.errors import StructurerError, did_you_mean
from structurer.text.sentences import learn_openers, sentence_cuts

MAX_CHUNK_CHARACTERS = 2000
_TEXTS_TO_CHOOSE_A_MARK = 1000
_CANDIDATE_MARKS = ".,;:!?/|\n。，"
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_UP_TO_LAST_SPACE = re.compile(r".*\s", re.DOTALL)


@dataclass(frozen=True)
class Chunker:
    marks: str | None = None
    """Cut after any of these characters; None cuts sentences, list items and paragraphs."""
    openers: dict[str, float] = field(default_factory=dict)
    """As `learn_openers` gives them."""

    def bounds(self, text: str) -> list[tuple[int, int]]:
        """The start and end of each chunk."""
        bounds: list[tuple[int, int]] = []
        start = scanned = 0
        for cut in chain(self._cuts(text), [len(text)]):
            # Marks with no word among them stay with a neighbour.
            if _LETTER_OR_DIGIT.search(text, scanned, cut):
                _append_trimmed(bounds, text, start, cut)
                start = cut
            scanned = cut
        if text[start:].strip():
            _append_trimmed(bounds, text, bounds.pop()[0] if bounds else start, len(text))
        return bounds

    def chunks(self, text: str) -> list[str]:
        return [text[start:end] for start, end in self.bounds(text)]

    def _cuts(self, text: str) -> Iterator[int]:
        if self.marks is None:
            return sentence_cuts(text, self.openers)
        # A mark between two digits belongs to a number.
        marks = f"[{re.escape(self.marks)}]"
        return (mark.end() for mark in re.finditer(rf"(?!(?<=\d)[.,:]\d){marks}+", text))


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
            f"--split takes 'sentences', 'flattest' or punctuation marks such as '.;', not '{split}'."
            + did_you_mean(split, ["sentences", "flattest"])
        )


def choose_chunker(split: str, texts: Sequence[str]) -> Chunker:
    """The chunker that `--split` names, fitted to the texts."""
    check_chunking(split)
    if split == "sentences":
        return Chunker(openers=learn_openers(chain.from_iterable(map(Chunker().chunks, texts))))
    if split == "flattest":
        return Chunker(flattest_mark(texts[:_TEXTS_TO_CHOOSE_A_MARK]))
    return Chunker(split.replace(r"\n", "\n"))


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
        raise StructurerError("No punctuation mark cuts most of these texts. Try --split sentences.")
    return min(variation, key=variation.__getitem__)
