"""Proposed names for the tags of a tree.

A leaf is named by the noun that most documents use there and seldom use elsewhere, with the word that usually stands
beside it or else the noun that best covers the other documents. A parent joins the chief nouns of its children.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations, product

import numpy as np

from structurer.arrays import Bools, Floats, Ints, distinct, owners_of, run_starts
from structurer.induction.landmarks import embed
from structurer.induction.options import Method
from structurer.induction.profile import Profile
from structurer.induction.trees import grow_tree
from structurer.tags.tree import Tag, Tree
from structurer.text.tokens import Tokens
from structurer.text.words import is_unspaced, words_of
from structurer.text.xml_names import RESERVED_TAGS, unused_name, xml_name

# A noun phrase usually follows these: English, French, Spanish, Italian, Portuguese, German, Dutch. All are folded.
_DETERMINERS = frozenset(
    """the a an our your my his her their its this these any no some each every of for with
    le la les l un une des du de d au aux ce cet cette ces son sa ses notre nos votre vos ton ta tes leur en
    el los las una del il lo gli della um uma der die das den dem ein eine einer het een""".split()  # noqa: SIM905
)
_CANDIDATES = 6
_COLLOCATION_SHARE = 0.4
"""A word joins the name if it stands beside the noun in this share of the noun's uses in the tag."""
_CANDIDATES_TO_EMBED = 40
_CHUNKS_TO_EMBED = 200
_LONG_LETTERS = 7
_OPENING_WEIGHT = 2
"""Writers say what a section is about in its first chunk."""
_COVERED_WEIGHT = 0.5
"""Of a section that holds a word that is already chosen."""
_LEAST_COVERAGE = 2 / 3
"""A long noun is a name by itself if this share of the sections hold it. A set phrase needs half as many."""


def named_tree(ladder: Sequence[Ints], tokens: Tokens, method: Method, embeddings: str | None = None) -> Tree:
    """The tree over the last of the labellings P2 … Pk of these tokens' chunks."""
    tree = grow_tree(ladder, tokens, method)
    leaf_of_cluster = np.argsort([leaf.clusters[0].number for leaf in tree.leaves])
    profile = Profile(tokens, leaf_of_cluster[ladder[-1]], len(tree.leaves))
    return tree.renamed(propose_names(tree, profile, embeddings))


def propose_names(tree: Tree, profile: Profile, embeddings: str | None = None) -> dict[int, str]:
    """Names by tag id, for the tags whose name is empty. They are valid, and differ from all others."""
    nouns = _Nouns(profile, embeddings)
    names = {tag.id: tag.name for tag in tree.tags if tag.name}
    # What each tag would lend to its parent's name, best first.
    keywords = {tag.id: words_of(tag.name, str)[::-1] for tag in tree.tags if tag.name}

    def settle(tag: Tag, proposals: Iterator[Sequence[str]]) -> None:
        taken = {*names.values(), *RESERVED_TAGS}
        valid = (xml_name(_joined(words)) for words in proposals if words)
        names[tag.id] = next((name for name in valid if name not in taken), unused_name("other", taken))

    def weight(tag: Tag) -> float:
        return float(profile.leaf_weights[tree.leaf_numbers(tag)].sum())

    for leaf in sorted((leaf for leaf in tree.leaves if not leaf.name), key=weight, reverse=True):
        number = tree.leaf_numbers(leaf).start
        chosen = nouns.best(number)
        keywords[leaf.id] = [*map(profile.spelling, chosen)]
        settle(leaf, ([*map(profile.spelling, words)] for words in nouns.proposals(number, chosen)))

    for parent in reversed(tree.tags):
        if parent.id not in names:
            heaviest = sorted(parent.children, key=weight, reverse=True)[:2]
            lent = [keywords[child.id] for child in parent.children if child in heaviest]
            keywords[parent.id] = [word for child in heaviest for word in keywords[child.id][:1]]
            pairs = sorted(product(*(enumerate(words) for words in lent)), key=lambda pair: sum(n for n, _ in pair))
            settle(parent, (list(dict.fromkeys(word for _, word in pair)) for pair in pairs))
    return {tag.id: names[tag.id] for tag in tree.tags if not tag.name}


def _joined(words: Sequence[str]) -> str:
    return ("" if all(len(word) == 1 and is_unspaced(word) for word in words) else "-").join(words)


class _Nouns:
    """The words that could name each leaf. A *section* is all that one document has in one leaf."""

    def __init__(self, profile: Profile, embeddings: str | None) -> None:
        self._profile, self._embeddings, tokens = profile, embeddings, profile.tokens
        self._words, self._ids = tokens.words, tokens.word_ids
        starts = np.zeros(len(self._ids) + 1, dtype=np.bool_)
        starts[tokens.token_offsets] = True
        self._is_first, self._is_last = starts[:-1], starts[1:]
        self._uses = np.maximum(np.bincount(self._ids, minlength=len(self._words)), 1)
        self._leaf_of_token = profile.leaves[profile.chunk_of_token]
        self._document_of_token = owners_of(tokens.chunk_offsets)[profile.chunk_of_token]
        self._fitness = self._noun_likeness()
        stems = [word.removesuffix("s") if fit else "" for word, fit in zip(self._words, self._fitness, strict=True)]
        self._stems = np.unique(stems, return_inverse=True)[1]
        opens = run_starts(profile.leaves) | run_starts(owners_of(tokens.chunk_offsets))
        self._token_weights = (profile.weights * np.where(opens, _OPENING_WEIGHT, 1))[profile.chunk_of_token]

    def best(self, leaf: int) -> list[int]:
        """Words of different stems. Each is the best for the sections that hold none of those before it."""
        profile, stem_count = self._profile, len(self._words)
        inside = np.flatnonzero(self._leaf_of_token == leaf)
        holders = profile.holders[:, leaf]
        by_stem, everywhere = (np.bincount(self._stems, each, stem_count) for each in (holders, profile.holders.sum(1)))
        share = profile.leaf_weights[leaf] / profile.leaf_weights.sum()
        ownership = np.maximum(by_stem / (everywhere + 2) - share, 0)
        # The word stands for its stem, in its commonest form.
        order = np.lexsort((-holders, self._stems))
        word_of_stem = order[run_starts(self._stems[order])]
        merit = ownership[: len(word_of_stem)] * self._fitness[word_of_stem]

        pairs, places = np.unique(
            self._document_of_token[inside] << 32 | self._stems[self._ids[inside]], return_inverse=True
        )
        documents, stems, weights = pairs >> 32, pairs & 0xFFFFFFFF, np.zeros(len(pairs))
        np.maximum.at(weights, places, self._token_weights[inside])
        if self._embeddings and len(inside):
            candidates = np.argsort(-np.bincount(stems, weights, len(merit)) * merit)[:_CANDIDATES_TO_EMBED]
            nearness = np.zeros(len(merit))
            nearness[candidates] = self._nearness(self._embeddings, word_of_stem[candidates], leaf)
            merit *= nearness**3
        chosen: list[int] = []
        for _ in range(_CANDIDATES):
            scores = np.bincount(stems, weights, len(merit)) * merit
            if not scores.any():
                break
            stem = int(scores.argmax())
            chosen.append(int(word_of_stem[stem]))
            merit[stem] = 0
            weights[np.isin(documents, documents[stems == stem])] *= _COVERED_WEIGHT
        return chosen

    def proposals(self, leaf: int, chosen: list[int]) -> Iterator[Sequence[int]]:
        phrases = [self._phrase(word, leaf) for word in chosen]
        coverage = self._coverage(chosen[0], leaf) if chosen else 0
        if coverage >= _LEAST_COVERAGE / 2 and len(phrases[0]) > 1:
            yield phrases[0]
        if coverage >= _LEAST_COVERAGE and len(self._words[chosen[0]]) >= _LONG_LETTERS:
            yield chosen[:1]
        yield from combinations(chosen, 2)
        yield from phrases

    def _nearness(self, model: str, words: Ints, leaf: int) -> Floats:
        """How near each word's meaning is to that of the leaf's chunks, and not just to that of the corpus."""
        profile, texts = self._profile, self._chunk_texts
        own, every = (
            embed(model, [texts[chunk] for chunk in chunks[:: len(chunks) // _CHUNKS_TO_EMBED + 1]]).mean(axis=0)
            for chunks in (np.flatnonzero(profile.leaves == leaf), np.arange(len(texts)))
        )
        nearness: Floats = np.maximum(embed(model, [*map(profile.spelling, words)]) @ (own - every / 2), 0.01)
        return nearness

    @cached_property
    def _chunk_texts(self) -> list[str]:
        return self._profile.tokens.chunk_texts()

    def _coverage(self, word: int, leaf: int) -> float:
        inside = self._leaf_of_token == leaf
        holding = inside & (self._stems[self._ids] == self._stems[word])
        return len(distinct(self._document_of_token[holding])) / len(distinct(self._document_of_token[inside]))

    def _phrase(self, word: int, leaf: int) -> list[int]:
        profile, uses = self._profile, np.flatnonzero((self._ids == word) & (self._leaf_of_token == leaf))
        weights = profile.weights[profile.chunk_of_token[uses]]
        phrase, least = [word], _COLLOCATION_SHARE * weights.sum()
        for step, at_edge in ((-1, self._is_first), (1, self._is_last)):
            inner = ~at_edge[uses]
            beside = np.bincount(self._ids[uses[inner] + step], weights[inner], len(self._words))
            beside *= (self._fitness > 0) & (np.arange(len(beside)) != word)
            if beside.max() > max(least, 1):
                phrase, least = [word, int(beside.argmax())][::step], beside.max()
        return phrase

    def _noun_likeness(self) -> Floats:
        """With no tagger: a common noun follows a determiner, ends its phrase, and has no capital of its own."""
        tokens, content = self._profile.tokens, self._profile.is_content_word
        letters = np.fromiter(map(len, self._words), np.int64)
        is_determiner = np.fromiter((word in _DETERMINERS for word in self._words), np.bool_)
        after_determiner = self._follows(is_determiner[self._ids])
        in_phrase = self._rate(after_determiner + 0.5 * self._follows(after_determiner & content[self._ids]))
        ends_phrase = self._rate(self._is_last | np.roll((~content & (letters <= 5))[self._ids], -1))
        has_capital = np.fromiter((spelling.istitle() for spelling in tokens.spellings), np.bool_)[tokens.spelling_ids]
        capitals = self._rate(has_capital & ~self._is_first)
        noun = (0.03 + np.minimum(in_phrase, 0.4)) * (0.1 + np.minimum(ends_phrase, 0.6))
        # Published stop lists hold nouns too, such as "results".
        is_listed_noun = (letters >= _LONG_LETTERS) & (self._rate(after_determiner) > 0.25) & (ends_phrase > 0.4)
        is_alpha = np.fromiter(map(str.isalpha, self._words), np.bool_)
        is_long = (letters >= 3) | np.fromiter(map(is_unspaced, self._words), np.bool_)
        # Where most nouns have a capital, as in German, one without is no noun.
        is_noun_like = after_determiner & content[self._ids]
        capitalises_nouns = has_capital[is_noun_like].sum() > 0.5 * is_noun_like.sum()
        common = 0.1 + self._rate(has_capital) if capitalises_nouns else 1.1 - capitals
        # A word for a whole kind of things ("transportation") tends to be longer than those for the things ("bus").
        generality = np.clip(letters, 4, 11) ** 0.7
        fitness: Floats = noun**0.7 * generality * common * (content | (is_listed_noun & is_alpha)) * is_long
        return fitness

    def _follows(self, marked: Bools) -> Bools:
        return np.roll(marked, 1) & ~self._is_first

    def _rate(self, per_token: Bools | Floats) -> Floats:
        return np.bincount(self._ids, per_token, len(self._words)) / self._uses
