"""What the chunks of a tag have in common: discriminant words and typical chunks."""

from collections import Counter
from functools import cached_property

import numpy as np

from structurer.arrays import Bools, Floats, Ints, count_pairs, distinct, owners_of
from structurer.text.languages import stop_words_of
from structurer.text.tokens import Tokens
from structurer.text.words import fold_case

_SHORT_CHUNK_WORDS = 5
"""Added to each length, so that a chunk of two telling words does not pass for typical."""


class Profile:
    """The words of some chunks, counted for each leaf. A tag is given as the range of its leaf numbers."""

    def __init__(self, tokens: Tokens, leaves: Ints, leaf_count: int) -> None:
        self.tokens, self.leaves = tokens, leaves
        self.weights = tokens.chunk_weights
        self.leaf_weights = np.bincount(leaves, self.weights, leaf_count)
        self.chunk_of_token = owners_of(tokens.token_offsets)
        uses = distinct(np.sort(self.chunk_of_token << 32 | tokens.word_ids))
        self._use_chunks, self._use_words = uses >> 32, uses & 0xFFFFFFFF
        shape = len(tokens.words), leaf_count
        self.holders = count_pairs(self._use_words, leaves[self._use_chunks], shape, self.weights[self._use_chunks])
        """(words, leaves): the weight of the chunks that hold each word."""
        self.stop_words = stop_words_of(tokens.words, self.holders.sum(axis=1))

    def discrimination(self, tag: range) -> Floats:
        """For each word, n × log(rate inside / rate outside): high if frequent, and found mainly in the tag."""
        inside, weight = self.holders[:, tag].sum(axis=1), self.leaf_weights[tag].sum()
        outside, other_weight = self.holders.sum(axis=1) - inside, self.leaf_weights.sum() - weight
        share = (weight + 1) / (weight + other_weight + 2)
        scores: Floats = inside * np.log((inside + share) / (outside + 1 - share) * (1 - share) / share)
        return scores

    @cached_property
    def is_content_word(self) -> Bools:
        def has_content(word: str) -> bool:
            is_letter = len(word) == 1 and word.isascii()
            return word not in self.stop_words and not is_letter and not any(map(str.isdigit, word))

        return np.fromiter(map(has_content, self.tokens.words), np.bool_)

    def spelling(self, word: int) -> str:
        """The word as it is most often written, in lower case."""
        uses: Counter[str] = Counter()
        for spelling in np.flatnonzero(self.tokens.word_of_spelling == word):
            uses[fold_case(self.tokens.spellings[spelling])] += self._spelling_uses[spelling]
        return uses.most_common(1)[0][0]

    @cached_property
    def _spelling_uses(self) -> Ints:
        return np.bincount(self.tokens.spelling_ids)

    def discriminant_words(self, tag: range, count: int) -> list[str]:
        scores = self.discrimination(tag) * self.is_content_word
        return [self.spelling(word) for word in np.argsort(-scores, kind="stable")[:count] if scores[word] > 0]

    def typical_chunks(self, tag: range, count: int) -> list[int]:
        """The distinct chunks that are densest in the tag's discriminant words."""
        centroid = np.sqrt(np.maximum(self.discrimination(tag), 0)) * self.is_content_word
        sizes = np.diff(self.tokens.token_offsets)
        nearness = np.bincount(self._use_chunks, centroid[self._use_words], len(sizes)) / (sizes + _SHORT_CHUNK_WORDS)
        members = np.flatnonzero((self.leaves >= tag.start) & (self.leaves < tag.stop))
        chosen: dict[int, set[int]] = {}
        for chunk in members[np.argsort(-nearness[members], kind="stable")][: 50 * count].tolist():
            words = set(
                self.tokens.word_ids[self.tokens.token_offsets[chunk] : self.tokens.token_offsets[chunk + 1]].tolist()
            )
            # Near copies would show the reader nothing new.
            if len(chosen) < count and all(2 * len(words & other) < len(words) for other in chosen.values()):
                chosen[chunk] = words
        return list(chosen)
