"""A batch of texts as flat arrays of chunks and words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from structurer.arrays import Bools, Floats, Ints, offsets_of, owners_of, ranges
from structurer.text.chunking import Chunker
from structurer.text.document import Body
from structurer.text.words import WORD, fold

_DIGITS = re.compile(r"\d+")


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

    @property
    def is_heading(self) -> Bools:
        return np.zeros(self.chunk_count, dtype=np.bool_)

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


class _Numbering(dict[str, int]):
    def __missing__(self, key: str) -> int:
        self[key] = number = len(self)
        return number


def _sorted_numbering(words: list[str]) -> tuple[list[str], Ints]:
    """The distinct words, sorted, and the place of each word among them."""
    places = {word: place for place, word in enumerate(sorted(set(words)))}
    return list(places), np.fromiter(map(places.__getitem__, words), np.int64)


def tokenise(bodies: Sequence[Body], chunker: Chunker) -> Tokens:
    texts = [body.text for body in bodies]
    return tokenise_chunks(texts, [chunker.bounds(text) for text in texts])


def tokenise_chunks(texts: Sequence[str], bounds: Sequence[Sequence[Sequence[int]]]) -> Tokens:
    """Tokenise texts whose chunk bounds are known."""
    # Splitting at spaces is many times faster than matching words, so only each distinct piece is matched.
    pieces = _Numbering()
    piece_ids: list[int] = []
    piece_offsets = [0]
    for text, text_bounds in zip(texts, bounds, strict=True):
        for start, end in text_bounds:
            piece_ids += map(pieces.__getitem__, text[start:end].split())
            piece_offsets.append(len(piece_ids))

    spellings = _Numbering()
    piece_words = [WORD.findall(piece) for piece in pieces]
    piece_spellings = np.fromiter(map(spellings.__getitem__, chain.from_iterable(piece_words)), np.int64)
    piece_sizes = np.fromiter(map(len, piece_words), np.int64)
    used = np.array(piece_ids, dtype=np.int64)

    words, word_of_spelling = _sorted_numbering([fold(spelling) for spelling in spellings])
    return Tokens(
        texts=texts,
        chunk_offsets=offsets_of([len(text_bounds) for text_bounds in bounds]),
        token_offsets=offsets_of(piece_sizes[used])[piece_offsets],
        bounds=np.fromiter(chain.from_iterable(chain.from_iterable(bounds)), np.int64).reshape(-1, 2),
        spelling_ids=piece_spellings[ranges(offsets_of(piece_sizes)[used], piece_sizes[used])],
        spellings=list(spellings),
        word_of_spelling=word_of_spelling,
        words=words,
    )
