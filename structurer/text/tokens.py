"""A batch of texts as flat arrays of chunks and words."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import chain, count, pairwise
from typing import NamedTuple

import numpy as np

from structurer.arrays import Bools, Floats, Ints, offsets_of, owners_of, ranges, take_groups
from structurer.text.chunking import Chunker
from structurer.text.document import Block, BlockKind, Body
from structurer.text.headings import Section
from structurer.text.words import fold, spellings_in

_DIGITS = re.compile(r"\d+")
_BULLET = re.compile(r"[•▪●◦■►➢✓✔·]|[-–*+] ?[^\W\d]|\d\d?[.)] ")


class Gap(IntEnum):
    """What parts a chunk from the one before it. A text's first chunk starts a block."""

    SPACE = 0
    LINE = 1
    BLANK_LINE = 2
    ITEM = 3
    BLOCK = 4


@dataclass(frozen=True)
class Tokens:
    texts: Sequence[str]
    chunk_offsets: Ints
    """Document d has the chunks `chunk_offsets[d]:chunk_offsets[d + 1]`."""
    token_offsets: Ints
    """Chunk c has the tokens `token_offsets[c]:token_offsets[c + 1]`."""
    bounds: Ints
    """(chunks, 2): each chunk's start and end in its text."""
    spelling_ids: Ints
    """For each token, its place in `spellings`."""
    spellings: list[str]
    word_of_spelling: Ints
    words: list[str]
    """The folded words, sorted."""
    pieces: list[str]
    """The distinct stretches between white space, which keep the marks round their words."""
    piece_sizes: Ints
    """The number of words in each of `pieces`."""
    piece_ids: Ints
    """For each use of a piece, its place in `pieces`."""
    piece_offsets: Ints
    """Chunk c has the uses `piece_offsets[c]:piece_offsets[c + 1]`."""
    blocks: Sequence[Sequence[Block]]
    """Of each text."""
    is_heading: Bools
    heading_numbers: Ints
    """For each chunk, the known heading that governs it, from 1; or 0."""
    new_sections: Ints
    """For each chunk under an unknown heading that stands beside known ones, that heading's chunk; or -1."""

    @property
    def chunk_count(self) -> int:
        return len(self.token_offsets) - 1

    @cached_property
    def word_ids(self) -> Ints:
        """For each token, its place in `words`."""
        return self.word_of_spelling[self.spelling_ids]

    @cached_property
    def digitless(self) -> "Tokens":
        """The same tokens, with every run of digits in a word read as 0."""
        folded = [word if word.isalpha() else _DIGITS.sub("0", word) for word in self.words]
        words, places = _sorted_numbering(folded)
        return replace(self, words=words, word_of_spelling=places[self.word_of_spelling])

    @cached_property
    def first_copies(self) -> Ints:
        """For each chunk, the first chunk that has the same words, digits folded."""
        word_ids = self.digitless.word_ids
        words, spans = word_ids.tobytes(), pairwise((self.token_offsets * word_ids.itemsize).tolist())
        first: dict[bytes, int] = {}
        copies = (first.setdefault(words[start:end], chunk) for chunk, (start, end) in enumerate(spans))
        return np.fromiter(copies, np.int64)

    @property
    def chunk_weights(self) -> Floats:
        """One over each chunk's number of copies, so that boilerplate counts once."""
        return (1 / np.bincount(self.first_copies)[self.first_copies]).astype(np.float32)

    @cached_property
    def gaps(self) -> Ints:
        """The `Gap` before each chunk."""
        gaps, starts, space = [], self.bounds[:, 0].tolist(), Gap.SPACE.value
        for text, blocks, (first, last) in zip(self.texts, self.blocks, pairwise(self.chunk_offsets), strict=True):
            kinds = {block.start: block.kind for block in blocks if block.kind != BlockKind.BOLD}
            # Most chunks start with a letter, in a text of one line.
            is_plain = not kinds and "\n" not in text
            gaps += [
                space if is_plain and text[start].isalpha() else _gap_before(text, start, kinds.get(start))
                for start in starts[first:last]
            ]
        found = np.array(gaps, dtype=np.uint8)
        found[self.chunk_offsets[:-1][np.diff(self.chunk_offsets) > 0]] = Gap.BLOCK
        return found

    @cached_property
    def is_code(self) -> Bools:
        is_code = np.zeros(self.chunk_count, dtype=np.bool_)
        for document, blocks in enumerate(self.blocks):
            for block in blocks:
                if block.kind == BlockKind.CODE:
                    is_code[self.chunks_between(document, block.start, block.end)] = True
        return is_code

    @property
    def is_in_section(self) -> Bools:
        return (self.heading_numbers > 0) | (self.new_sections >= 0)

    @cached_property
    def is_in_headed_text(self) -> Bools:
        has_sections = np.diff(offsets_of(self.is_in_section)[self.chunk_offsets]) > 0
        return np.repeat(has_sections, np.diff(self.chunk_offsets))

    @cached_property
    def is_preamble(self) -> Bools:
        """The chunks before the first section, in the texts that have sections."""
        so_far = offsets_of(self.is_in_section)
        at_start = np.repeat(so_far[self.chunk_offsets[:-1]], np.diff(self.chunk_offsets))
        is_preamble: Bools = (so_far[1:] == at_start) & self.is_in_headed_text
        return is_preamble

    def chunks_between(self, document: int, start: int, end: int) -> slice:
        """The chunks that start in a stretch of a document's text."""
        first, last = self.chunk_offsets[document : document + 2]
        return slice(*(first + self.bounds[first:last, 0].searchsorted((start, end))).tolist())

    def select(self, kept: Bools) -> "Tokens":
        """The same documents with only some of their chunks."""
        chunks, places = np.flatnonzero(kept), offsets_of(kept)
        token_offsets, tokens = take_groups(self.token_offsets, chunks)
        piece_offsets, pieces = take_groups(self.piece_offsets, chunks)
        new_sections = self.new_sections[chunks]
        return replace(
            self,
            chunk_offsets=places[self.chunk_offsets],
            token_offsets=token_offsets,
            bounds=self.bounds[chunks],
            spelling_ids=self.spelling_ids[tokens],
            piece_ids=self.piece_ids[pieces],
            piece_offsets=piece_offsets,
            is_heading=self.is_heading[chunks],
            heading_numbers=self.heading_numbers[chunks],
            new_sections=np.where((new_sections >= 0) & kept[new_sections], places[new_sections], -1),
        )

    def chunk_texts(self) -> list[str]:
        owners = owners_of(self.chunk_offsets).tolist()
        return [self.texts[owner][start:end] for owner, (start, end) in zip(owners, self.bounds.tolist(), strict=True)]

    def folded_chunks(self) -> list[str]:
        """Each chunk as its folded words, with one space between them."""
        words = np.array(self.words, dtype=object)[self.word_ids].tolist()
        return [" ".join(words[start:end]) for start, end in pairwise(self.token_offsets.tolist())]

    def entropies(self) -> Floats:
        """The entropy, in bits, of the words of each chunk."""
        pairs, counts = np.unique(owners_of(self.token_offsets) << 32 | self.word_ids, return_counts=True)
        shares = counts / np.diff(self.token_offsets)[pairs >> 32]
        return np.bincount(pairs >> 32, -shares * np.log2(shares), self.chunk_count).astype(np.float32)


def _gap_before(text: str, start: int, kind: str | None) -> Gap:
    if kind == BlockKind.ITEM or _BULLET.match(text, start):
        return Gap.ITEM
    if kind:
        return Gap.BLOCK
    before = text[max(0, start - 20) : start]
    breaks = before.count("\n", len(before.rstrip()))
    return Gap.BLANK_LINE if breaks > 1 else Gap.LINE if breaks else Gap.SPACE


def _sorted_numbering(words: list[str]) -> tuple[list[str], Ints]:
    """The distinct words, sorted, and the place of each word among them."""
    places = {word: place for place, word in enumerate(sorted(set(words)))}
    return list(places), np.fromiter(map(places.__getitem__, words), np.int64)


class Pieces(NamedTuple):
    """As `Tokens` has them. They are numbered in the order of their first uses."""

    pieces: list[str]
    ids: Ints
    offsets: Ints


Splitter = Callable[[Sequence[str], Ints, Ints], Pieces]


def split_pieces(texts: Sequence[str], chunk_offsets: Ints, bounds: Ints) -> Pieces:
    numbers: dict[str, int] = defaultdict(count().__next__)
    counts: list[int] = []

    def by_chunk() -> Iterator[list[str]]:
        for owner, start, end in zip(owners_of(chunk_offsets).tolist(), *bounds.T.tolist(), strict=True):
            own = texts[owner][start:end].split()
            counts.append(len(own))
            yield own

    ids = np.fromiter(map(numbers.__getitem__, chain.from_iterable(by_chunk())), np.int64)
    return Pieces(list(numbers), ids, offsets_of(counts))


def tokenise(bodies: Sequence[Body], chunker: Chunker, split: Splitter = split_pieces) -> Tokens:
    cuts = [chunker.cut(body) for body in bodies]
    tokens = tokenise_chunks([body.text for body in bodies], [bounds for bounds, _ in cuts], split)
    for document, (_, sections) in enumerate(cuts):
        for section in sections:
            _mark_section(tokens, document, section)
    return replace(tokens, blocks=[body.blocks for body in bodies])


def _mark_section(tokens: Tokens, document: int, section: Section) -> None:
    """An inner section comes after the one round it, and so has the last word."""
    chunks = tokens.chunks_between(document, section.start, section.end)
    tokens.is_heading[tokens.chunks_between(document, section.start, section.heading_end)] = True
    tokens.heading_numbers[chunks] = section.number
    if section.number or section.is_peer:
        tokens.new_sections[chunks] = -1 if section.number else chunks.start


def tokenise_chunks(
    texts: Sequence[str], bounds: Sequence[Sequence[Sequence[int]]], split: Splitter = split_pieces
) -> Tokens:
    """Tokenise texts whose chunk bounds are known."""
    chunk_offsets = offsets_of([len(text_bounds) for text_bounds in bounds])
    all_bounds = np.fromiter(chain.from_iterable(chain.from_iterable(bounds)), np.int64).reshape(-1, 2)
    # Splitting at spaces is many times faster than matching words, so only each distinct piece is matched.
    pieces, used, piece_offsets = split(texts, chunk_offsets, all_bounds)

    spellings: dict[str, int] = defaultdict(count().__next__)
    piece_words = [[piece] if piece.isascii() and piece.isalnum() else spellings_in(piece) for piece in pieces]
    piece_spellings = np.fromiter(map(spellings.__getitem__, chain.from_iterable(piece_words)), np.int64)
    piece_sizes = np.fromiter(map(len, piece_words), np.int64)
    used_sizes = piece_sizes.take(used)

    words, word_of_spelling = _sorted_numbering([fold(spelling) for spelling in spellings])
    chunk_count = len(piece_offsets) - 1
    return Tokens(
        texts=texts,
        chunk_offsets=chunk_offsets,
        token_offsets=offsets_of(used_sizes)[piece_offsets],
        bounds=all_bounds,
        spelling_ids=piece_spellings.take(ranges(offsets_of(piece_sizes).take(used), used_sizes)),
        spellings=list(spellings),
        word_of_spelling=word_of_spelling,
        words=words,
        pieces=pieces,
        piece_sizes=piece_sizes,
        piece_ids=used,
        piece_offsets=piece_offsets,
        blocks=[()] * len(texts),
        is_heading=np.zeros(chunk_count, dtype=np.bool_),
        heading_numbers=np.zeros(chunk_count, dtype=np.uint8),
        new_sections=np.full(chunk_count, -1),
    )
