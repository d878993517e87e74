"""Proposed names for the tags of a tree.

A leaf is named by its most telling noun, with a second word where one belongs to it. A parent joins the
chief nouns of its children.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, combinations, product

import numpy as np

from structurer.arrays import Bools, Floats, Ints, positions_of
from structurer.induction.flow import grow_tree
from structurer.induction.profile import Profile
from structurer.tags.tree import Tag, Tree
from structurer.text.tokens import Tokens
from structurer.text.words import is_unspaced, words_of
from structurer.text.xml_names import RESERVED_TAGS, unused_name, xml_name

_CANDIDATES = 6
_HEADING_BONUS = 6
_HEADING_SHARE = 0.4
"""A heading names the tag if it scores this share of the best word's score."""
_TIED_SHARE = 0.7
"""Of the headings that score this share of the best one's score, one that ends a set phrase says most."""
_COLLOCATION_SHARE = 0.3
"""A word joins the name if it stands beside the noun in this share of the noun's uses in the tag."""
_STEM_LETTERS = 5
# What follows these is usually a noun phrase: English, French, Spanish, Italian, Portuguese, German, Dutch.
_DETERMINERS = """
    the a an our your my his her their its this these any no some each every of for with
    le la les l un une des du de d au aux ce cet cette ces son sa ses notre nos votre vos ton ta tes leur en
    el los las una del il lo gli della um uma der die das den dem ein eine einer het een
"""
# Nouns that writers use as headings, in the singular, in English and then French.
_HEADINGS = """
    access accessory accommodation activity address admission advantage aim allergy ambience amenity analysis
    appearance application approach architecture assembly atmosphere audience availability award background
    battery bedroom benefit biography booking budget cancellation capacity care cast cause certification
    character cleaning climate company compatibility compensation composition conclusion condition
    construction contact context contraindication contribution cooking cost course culture damage deadline decor
    degree delivery departure deposit description design diagnosis dimension direction discussion dosage
    dose drink duration duty education eligibility ending engine entertainment environment equipment evaluation
    examination excursion experience experiment exterior facility fee finding food funding goal guarantee
    history host implication indication ingredient installation instruction insurance interaction interior
    itinerary language layout liability limitation location maintenance material meal medication menu method
    mission music neighborhood neighbourhood nutrition objective option origin outcome overview packaging parking
    participant payment performance plot policy precaution preparation prerequisite price privacy problem
    procedure profile prognosis purpose qualification refund registration requirement
    responsibility result risk role rule safety salary schedule service setting shipping skill
    specification staff storage story summary supplement surroundings symptom task team termination transit
    transport transportation treatment usage verdict warning warranty

    acces accueil activite adresse ambiance analyse animation annulation assurance avantage cadre candidature
    chambre competence composition confort conservation contexte cuisson delai depart diplome duree entreprise
    entretien environnement equipe equipement formalite formation garantie hebergement histoire horaire intrigue
    itineraire livraison localisation logement loisir materiau methode objectif paiement posologie poste prestation
    prix profil quartier recrutement reglement regle remuneration repas responsabilite restauration resultat
    salaire securite situation tarif traitement
"""
DETERMINERS = frozenset(_DETERMINERS.split())
HEADINGS = frozenset(_HEADINGS.split())


def named_tree(ladder: Sequence[Ints], tokens: Tokens) -> Tree:
    """The tree over the last of the labellings P2 … Pk of these tokens' chunks."""
    tree = grow_tree(ladder, tokens.chunk_weights, positions_of(tokens.chunk_offsets, np.diff(tokens.token_offsets)))
    leaf_of_cluster = np.argsort([leaf.clusters[0].number for leaf in tree.leaves])
    return tree.renamed(propose_names(tree, Profile(tokens, leaf_of_cluster[ladder[-1]], len(tree.leaves))))


def propose_names(tree: Tree, profile: Profile) -> dict[int, str]:
    """Names by tag id, for the tags whose name is empty. They are valid, and differ from all others."""
    nouns = _Nouns(profile)
    names = {tag.id: tag.name for tag in tree.tags if tag.name}
    # What each tag would lend to its parent's name, best first.
    keywords = {tag.id: words_of(tag.name, str)[::-1] for tag in tree.tags if tag.name}

    def settle(tag: Tag, proposals: Iterator[Sequence[str]]) -> None:
        taken = {*names.values(), *RESERVED_TAGS}
        valid = (xml_name(_joined(words)) for words in proposals if words)
        names[tag.id] = next((name for name in valid if name not in taken), unused_name("other", taken))

    unnamed = {leaf.id: nouns.scores(tree.leaf_numbers(leaf)) for leaf in tree.leaves if not leaf.name}
    for leaf in sorted(tree.leaves, key=lambda leaf: -unnamed[leaf.id].max(initial=0) if leaf.id in unnamed else 0):
        if leaf.id in unnamed:
            phrases = nouns.phrases(tree.leaf_numbers(leaf), unnamed[leaf.id])
            keywords[leaf.id] = [noun for noun, _ in phrases]
            settle(leaf, _leaf_proposals(phrases))

    def weight(tag: Tag) -> float:
        return float(profile.leaf_weights[tree.leaf_numbers(tag)].sum())

    for parent in reversed(tree.tags):
        if parent.id not in names:
            heaviest = sorted(parent.children, key=weight, reverse=True)[:2]
            lent = [keywords[child.id] for child in parent.children if child in heaviest]
            keywords[parent.id] = [word for child in heaviest for word in keywords[child.id][:1]]
            pairs = sorted(product(*(enumerate(words) for words in lent)), key=lambda pair: sum(n for n, _ in pair))
            settle(parent, (list(dict.fromkeys(word for _, word in pair)) for pair in pairs))
    return {tag.id: names[tag.id] for tag in tree.tags if not tag.name}


def _leaf_proposals(phrases: list[tuple[str, list[str]]]) -> Iterator[Sequence[str]]:
    nouns = [noun for noun, _ in phrases]
    best = phrases[0][1] if phrases else []
    stands_alone = len(best) > 1 or any(is_heading(word) for word in words_of(" ".join(best)))
    return chain([best] * stands_alone, combinations(nouns, 2), (phrase for _, phrase in phrases))


def _joined(words: Sequence[str]) -> str:
    return ("" if all(len(word) == 1 and is_unspaced(word) for word in words) else "-").join(words)


class _Nouns:
    """Finds nouns with no tagger: they follow a determiner, and end their phrase."""

    def __init__(self, profile: Profile) -> None:
        self._profile, tokens = profile, profile.tokens
        self._words, self._ids = tokens.words, tokens.word_ids
        starts = np.zeros(len(self._ids) + 1, dtype=np.bool_)
        starts[tokens.token_offsets] = True
        self._is_first, self._is_last = starts[:-1], starts[1:]
        self._uses = np.maximum(np.bincount(self._ids, minlength=len(self._words)), 1)
        self._is_heading = np.fromiter(map(is_heading, self._words), np.bool_)

    def scores(self, tag: range) -> Floats:
        """How good a name each word would be."""
        profile = self._profile
        discrimination = np.maximum(profile.discrimination(tag), 0)
        share_inside = profile.holders[:, tag].sum(axis=1) / np.maximum(profile.holders.sum(axis=1), 1e-9)
        scores: Floats = discrimination * share_inside * self._fitness
        return scores

    def phrases(self, tag: range, scores: Floats) -> list[tuple[str, list[str]]]:
        """The best words with different stems, each with the phrase that it usually stands in."""
        chosen: list[int] = []
        for word in np.argsort(-scores, kind="stable")[: 5 * _CANDIDATES].tolist():
            if scores[word] > 0 and not any(_same_stem(self._words[word], self._words[other]) for other in chosen):
                chosen.append(word)
        headings = [word for word in chosen if self._is_heading[word]]
        if headings and scores[headings[0]] >= _HEADING_SHARE * scores[chosen[0]]:
            tied = (word for word in headings if scores[word] >= _TIED_SHARE * scores[headings[0]])
            heading = next((word for word in tied if self._phrase(word, tag)[0] != word), headings[0])
            chosen.sort(key=lambda word: word != heading)
        spelling = self._profile.spelling
        return [(spelling(word), [*map(spelling, self._phrase(word, tag))]) for word in chosen[:_CANDIDATES]]

    def _phrase(self, word: int, tag: range) -> list[int]:
        profile, uses = self._profile, np.flatnonzero(self._ids == word)
        uses = uses[np.isin(profile.leaves[profile.chunk_of_token[uses]], tag)]
        weights = profile.weights[profile.chunk_of_token[uses]]
        phrase, least = [word], _COLLOCATION_SHARE * weights.sum()
        for step, at_edge in ((-1, self._is_first), (1, self._is_last)):
            inner = ~at_edge[uses]
            beside = np.bincount(self._ids[uses[inner] + step], weights[inner], len(self._words))
            beside *= profile.is_content_word & (np.arange(len(beside)) != word)
            if beside.max() > max(least, 1):
                phrase, least = [word, int(beside.argmax())][::step], beside.max()
        return phrase

    @cached_property
    def _fitness(self) -> Floats:
        content = self._profile.is_content_word
        is_determiner = np.fromiter((word in DETERMINERS for word in self._words), np.bool_)
        after_determiner = self._follows(is_determiner[self._ids])
        in_noun_phrase = after_determiner + 0.5 * self._follows(after_determiner & content[self._ids])
        letters = np.fromiter(map(len, self._words), np.int64)
        # Published stop lists hold long adjectives too, which end no phrase.
        ends_phrase = self._is_last | np.roll((~content & (letters <= 5))[self._ids], -1)
        is_capitalised = np.fromiter((spelling.istitle() for spelling in self._profile.tokens.spellings), np.bool_)
        proper = self._rate(is_capitalised[self._profile.tokens.spelling_ids] & ~self._is_first)
        noun = (0.03 + np.minimum(self._rate(in_noun_phrase), 0.4)) * (0.1 + np.minimum(self._rate(ends_phrase), 0.6))
        fitness = np.where(self._is_heading, _HEADING_BONUS * np.maximum(noun, 0.15), noun * (1.1 - proper) * content)
        return np.where((letters >= 3) | np.fromiter(map(is_unspaced, self._words), np.bool_), fitness, 0)

    def _follows(self, marked: Bools) -> Bools:
        return np.roll(marked, 1) & ~self._is_first

    def _rate(self, per_token: Bools | Floats) -> Floats:
        return np.bincount(self._ids, per_token, len(self._words)) / self._uses


def _same_stem(one: str, other: str) -> bool:
    letters = min(_STEM_LETTERS, len(one), len(other))
    return one[:letters] == other[:letters]


def is_heading(word: str) -> bool:
    return any(form in HEADINGS for form in (word, word.removesuffix("s"), word.removesuffix("ies") + "y"))
