"""The chunks of a sample that a guide points to."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from structurer.arrays import Bools, Floats, Ints, owners_of
from structurer.induction.features import Bags
from structurer.induction.guide import Guide
from structurer.text.tokens import Tokens
from structurer.text.words import words_of

_NEIGHBOURS = 10
_EXAMPLE_WEIGHT = 3
"""An example counts as this many judged chunks, shared between its nearest neighbours."""


@dataclass(frozen=True)
class Anchors:
    seeded: Bools
    """(chunks, leaves): whether the chunk holds one of the leaf's seeds."""
    shown: Floats
    """(chunks, leaves): the weight with which judgements and examples give the chunk to the leaf."""
    notes: list[str]


def find_anchors(guide: Guide, tokens: Tokens, bags: Bags, example_bags: Bags) -> Anchors:
    """`example_bags` has a row for each example of the guide, in order."""
    leaves, notes = guide.leaves, []
    seeded = np.zeros((tokens.chunk_count, len(leaves)), dtype=np.bool_)
    shown = np.zeros(seeded.shape)
    nearest = iter(_nearest_chunks(bags, example_bags))
    for column, leaf in enumerate(leaves):
        for seed in leaf.seeds:
            holders = _holders(seed, tokens)
            seeded[holders, column] = True
            if not len(holders):
                notes.append(f"The seed '{seed}' of {leaf.name} never occurs in the texts that were fitted.")
        for example in leaf.examples:
            neighbours = next(nearest)
            shown[neighbours, column] += _EXAMPLE_WEIGHT / _NEIGHBOURS
            if not len(neighbours):
                notes.append(f"The example '{example}' of {leaf.name} shares no word with the texts.")

    columns = {leaf.name: column for column, leaf in enumerate(leaves)}
    documents = {text: number for number, text in enumerate(tokens.texts)}
    for text, start, end, tag in guide.judged:
        first, last = tokens.documents[documents[text] : documents[text] + 2]
        starts, ends = tokens.bounds[first:last].T
        overlap = np.maximum(np.minimum(ends, end) - np.maximum(starts, start), 0)
        shown[first:last, columns[tag]] += overlap / (ends - starts)
    return Anchors(seeded, shown, notes)


def _holders(seed: str, tokens: Tokens) -> Ints:
    """The chunks that hold the seed's words in a row."""
    words, chunk_of = words_of(seed), owners_of(tokens.chunks)
    starts = np.arange(max(len(chunk_of) - len(words) + 1, 0))
    for step, word in enumerate(words):
        is_prefix = seed.endswith("*") and step == len(words) - 1
        low, high = (bisect_left(tokens.words, bound) for bound in (word, word + ("\U0010ffff" if is_prefix else "\0")))
        found = tokens.word_ids[starts + step]
        starts = starts[(found >= low) & (found < high)]
    holders: Ints = chunk_of[starts[chunk_of[starts] == chunk_of[starts + len(words) - 1]]]
    return holders


def _nearest_chunks(bags: Bags, examples: Bags) -> list[Ints]:
    """For each example, by cosine over features weighted by their rarity."""
    chunk_of = owners_of(bags.rows)
    rarity = np.log1p(bags.chunk_count / (np.bincount(bags.features, minlength=bags.feature_count) + 1)) ** 2
    norms = np.sqrt(np.bincount(chunk_of, rarity[bags.features], bags.chunk_count)) + 1
    nearest = []
    for example in range(examples.chunk_count):
        shared = np.isin(bags.features, examples.features[examples.rows[example] : examples.rows[example + 1]])
        nearness = np.bincount(chunk_of[shared], rarity[bags.features[shared]], bags.chunk_count) / norms
        best = np.argsort(-nearness, kind="stable")[:_NEIGHBOURS]
        nearest.append(best[nearness[best] > 0])
    return nearest
