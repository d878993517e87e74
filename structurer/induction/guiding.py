"""Tags that follow a guide.

The ladder has already found what varies in the texts, at every grain. A guide only has to say which of its
tags each cluster stands for, which takes far less evidence than learning the tags from its hints alone. The
words of the hinted chunks then correct what the clusters get wrong.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from structurer.arrays import Floats, Ints
from structurer.errors import StructurerError
from structurer.induction.anchors import Anchors, find_anchors
from structurer.induction.evidence import tally_by_feature
from structurer.induction.guide import Guide, GuideTag
from structurer.induction.lanes import padded
from structurer.induction.mixing import mix_rungs
from structurer.induction.model import GUIDED, Model
from structurer.induction.names import propose_names
from structurer.induction.profile import Profile
from structurer.induction.taggers import Chunks, GuidedTagger
from structurer.induction.tree import Cluster, Tag, Tree
from structurer.text.tokens import Tokens, tokenise_chunks

_COARSEST_RUNG = 4
_SEEDS_FOR_CLUSTERS = 50
_SEEDS_FOR_WORDS = 1000
"""All seeded chunks together count as this many judged ones."""
_WORD_STRENGTH = 0.8
_WORD_STRENGTH_ALONE = 2.5
"""For a tag that no cluster stands for, which has only its words to win chunks with."""


def check_guide(guide: Guide, tags: int | None) -> None:
    listed = len(guide.leaves)
    if tags is not None and tags < listed:
        raise StructurerError(f"The guide lists {listed} leaf tags, so --tags cannot be {tags}.")
    if listed < 2 and not guide.leaves_room and tags is None:
        raise StructurerError("The guide lists one tag. Add another, or a line '...' to let more be found.")


def follow_guide(model: Model, guide: Guide, tokens: Tokens) -> tuple[Model, Tree]:
    """The model with a guided partition, and the guide's tree over it. The texts include the judged ones."""
    chunks, leaves = model.chunks(tokens), guide.leaves
    examples = [example for leaf in leaves for example in leaf.examples]
    example_bags = model.vocabulary.bags(tokenise_chunks(examples, [[(0, len(example))] for example in examples]))
    anchors = find_anchors(guide, tokens, chunks.bags, example_bags)
    if not anchors.seeded.any() and not anchors.shown.any():
        cause = "Nothing in the guide matches these texts. Give its tags seed words, examples or judgements."
        raise StructurerError(" ".join([cause, *anchors.notes[:3]]))

    ladder = model.posteriors(chunks)
    tagger = _estimate(model, guide, anchors, ladder, chunks, tokens.chunk_weights)
    labels = tagger.posteriors(chunks, ladder).argmax(axis=1)
    tree = _tree(guide, tagger.cluster_count)
    names = propose_names(tree, Profile(tokens, labels, tagger.cluster_count))
    notes = [*model.summary.notes, *anchors.notes]
    for leaf, size in zip(leaves, np.bincount(labels, minlength=len(leaves)), strict=False):
        if not size:
            notes.append(f"No chunk went to {leaf.name}. Give it more seeds or examples.")
    paths = tuple(tree.path(leaf) for leaf in tree.leaves if leaf.guided)
    summary = replace(model.summary, cut=tagger.cluster_count, notes=tuple(notes), guided=paths)
    return replace(model, summary=summary, taggers={**model.taggers, GUIDED: tagger}), tree.renamed(names)


def _estimate(
    model: Model, guide: Guide, anchors: Anchors, ladder: list[Floats], chunks: Chunks, weights: Floats
) -> GuidedTagger:
    seeds = anchors.seeded * (weights / np.maximum(anchors.seeded.sum(axis=1), 1))[:, None]
    # Frequent seeds are weaker signs than their number says, and rare ones stronger.
    seeds = _scaled(seeds / np.sqrt(seeds.sum(axis=0) + 1), 1)
    clusters = np.hstack(ladder).astype(np.float64)
    by_chance = np.outer(np.einsum("ck,c->k", clusters, weights) / weights.sum(), seeds.sum(axis=0))
    excess = np.maximum(np.einsum("ck,ct->kt", clusters, seeds) - by_chance, 0)
    hinted = _scaled(excess, _SEEDS_FOR_CLUSTERS * len(ladder))
    rung_of = np.repeat(np.arange(2, len(ladder) + 2), [rung.shape[1] for rung in ladder])
    used = range(min(_COARSEST_RUNG, rung_of[-1]), rung_of[-1] + 1)
    mixing = np.zeros_like(hinted)
    mixing[rung_of >= used[0]] = mix_rungs(ladder[used[0] - 2 :], [hinted[rung_of == k] for k in used], anchors.shown)
    support = hinted + np.einsum("ck,ct->kt", clusters, anchors.shown)
    free = _free_clusters(model, guide, support, clusters.sum(axis=0), rung_of)

    hints = _SEEDS_FOR_WORDS * seeds + anchors.shown
    predicted = np.einsum("ck,kt->ct", clusters, mixing)
    predicted *= (hints.sum(axis=1) / predicted.sum(axis=1))[:, None]
    has_cluster = np.isin(np.arange(mixing.shape[1]), mixing[mixing.any(axis=1)].argmax(axis=1))
    strength = np.where(has_cluster, _WORD_STRENGTH, _WORD_STRENGTH_ALONE)
    word_weights = strength * np.log((_by_feature(chunks, hints) + 1) / (_by_feature(chunks, predicted) + 1))
    return GuidedTagger(mixing.astype(np.float32), word_weights.astype(np.float32), free)


def _free_clusters(model: Model, guide: Guide, support: Floats, sizes: Floats, rung_of: Ints) -> Ints:
    """The clusters that become tags of their own: those of the cut that the guide says least about."""
    listed, wanted = support.shape[1], model.summary.options.tags
    candidates = np.flatnonzero(rung_of == model.summary.cut)
    claimed = candidates[support[candidates].argmax(axis=0)[support[candidates].any(axis=0)]]
    free = np.setdiff1d(candidates, claimed)
    room = wanted - listed if wanted else len(free) * guide.leaves_room
    return np.sort(free[np.argsort(support[free].sum(axis=1) / sizes[free], kind="stable")[:room]])


def _scaled(values: Floats, total: float) -> Floats:
    scaled: Floats = values * (total / (values.sum() or 1))
    return scaled


def _by_feature(chunks: Chunks, per_chunk: Floats) -> Floats:
    return tally_by_feature(chunks.bags, padded(per_chunk))[:, : per_chunk.shape[1]]


def _tree(guide: Guide, leaf_count: int) -> Tree:
    """Leaf n is cluster n. The tags that were found follow the guide's, with no name yet."""
    numbers, parent_ids = iter(range(1, leaf_count + 1)), count(leaf_count + 1)

    def leaf(name: str, number: int) -> Tag:
        return Tag(number, name, clusters=(Cluster(GUIDED, number),), guided=bool(name))

    def grown(tags: tuple[GuideTag, ...]) -> Iterator[Tag]:
        for tag in tags:
            if tag.children:
                yield Tag(next(parent_ids), tag.name, tuple(grown(tag.children)), guided=True)
            else:
                yield leaf(tag.name, next(numbers))

    return Tree((*grown(guide.tags), *(leaf("", number) for number in numbers)))
