"""Dividing a leaf: one more partition in the model, which covers that leaf's chunks only."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from structurer.arrays import Bools, Ints
from structurer.induction.entropy import best_of_starts
from structurer.induction.model import Model
from structurer.induction.names import propose_names
from structurer.induction.options import FitOptions
from structurer.induction.profile import Profile
from structurer.induction.taggers import EntropyTagger
from structurer.tags.tree import Cluster, Tree
from structurer.text.tokens import Tokens
from structurer.text.xml_names import unused_name

_STARTS = 10


def split_tagger(
    model: Model, tokens: Tokens, members: Bools, parts: int, seed: int = 0, like: Ints | None = None
) -> EntropyTagger | None:
    """A tagger that divides the member chunks into parts, none empty; None if they do not divide so.

    The parts are found by the entropy criterion, or learnt from `like`, which gives each member's part from 0.
    """
    chunks, word_count = model.chunks(tokens), len(model.vocabulary.words)
    rows = np.flatnonzero(members)
    rows = rows[np.sort(np.unique(tokens.first_copies[rows], return_index=True)[1])]
    rows = rows[chunks.bags.word_counts(rows, word_count).lengths > 0]
    if len(rows) < parts:
        return None
    counts = chunks.bags.word_counts(rows, word_count)
    labels = best_of_starts(counts, parts, _STARTS, seed).labels if like is None else like[rows]
    by_word = EntropyTagger.estimate(counts, labels, parts).log_frequencies
    # The other features, which follow the words in the vocabulary, weigh nothing.
    tagger = EntropyTagger(np.pad(by_word, ((0, len(model.vocabulary) - word_count), (0, 0))))
    sizes = np.bincount(tagger.posteriors(chunks)[rows].argmax(axis=1), minlength=parts)
    return tagger if sizes.all() else None


def with_split(model: Model, within: tuple[Cluster, ...], tagger: EntropyTagger) -> tuple[Model, list[Cluster]]:
    """The model with one more split, and the clusters that the split makes."""
    name = f"S{len(model.splits) + 1}"
    model = replace(model, taggers={**model.taggers, name: tagger}, splits={**model.splits, name: within})
    return model, [Cluster(name, number) for number in range(1, tagger.cluster_count + 1)]


def name_new_tags(tree: Tree, tokens: Tokens, leaves: Ints, options: FitOptions, taken: Iterable[str] = ()) -> Tree:
    """With names proposed for the tags that have none. `leaves` gives the leaf number of each chunk."""
    unnamed = [tag for tag in tree.tags if not tag.name]
    proposed = propose_names(tree, Profile(tokens, leaves, len(tree.leaves)), options.embeddings) if unnamed else {}
    names, taken = {}, {*taken, *(tag.name for tag in tree.tags)}
    for tag in unnamed:
        names[tag.id] = unused_name(proposed[tag.id], taken)
        taken.add(names[tag.id])
    return tree.renamed(names)
