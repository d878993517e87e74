"""Tags that follow a guide.

The ladder has already found what varies in the texts, at every grain. A guide only has to say which of its
tags each cluster stands for, which takes far less evidence than learning the tags from its hints alone. The
words of the hinted chunks then correct what the clusters get wrong.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from structurer.arrays import Bools, Floats, Ints, count_pairs, owners_of
from structurer.errors import StructurerError, option
from structurer.induction.evidence import tally_by_feature
from structurer.induction.features import Bags
from structurer.induction.kernels.lanes import padded
from structurer.induction.model import HeadingTagger, Model
from structurer.induction.names import propose_names
from structurer.induction.profile import Profile
from structurer.induction.taggers import Batch, GuidedTagger
from structurer.tags.guide import Guide, GuideTag
from structurer.tags.partitions import GUIDED, HEADINGS
from structurer.tags.tree import Cluster, Tag, Tree
from structurer.text.headings import Headings
from structurer.text.looks import heading_key
from structurer.text.tokens import Tokens, tokenise_chunks
from structurer.text.words import words_of

_COARSEST_RUNG = 4
_SEEDS_FOR_CLUSTERS = 50
_SEEDS_FOR_WORDS = 1000
"""All seeded chunks together count as this many judged ones."""
_WORD_STRENGTH = 0.8
_WORD_STRENGTH_ALONE = 2.5
"""For a tag that no cluster stands for, which has only its words to win chunks with."""
_NEIGHBOURS = 10
_EXAMPLE_WEIGHT = 3
"""An example counts as this many judged chunks, shared between its nearest neighbours."""
_SMOOTHING = 0.3
_MIXING_ROUNDS = 15
_TRUST = 0.3
"""In the likelihoods that weigh the rungs. Full trust would leave one rung, and a mean of several is better."""
_MOST_TRUSTED_CHUNKS = 100
_CLAIMED_CHUNKS = 50
"""The sections under a tag's headings together count as this many judged chunks."""
_LEAST_HINTED_SHARE = 1 / 3


@dataclass(frozen=True)
class Anchors:
    seeded: Bools
    """(chunks, leaves): whether the chunk holds one of the leaf's seeds."""
    shown: Floats
    """(chunks, leaves): the weight with which judgements, examples and headings give the chunk to the leaf."""
    judged: Floats
    """(chunks, leaves): the part of `shown` that comes from judgements."""
    has_heading: Bools
    """For each leaf, whether it claims a heading."""
    notes: list[str]


@dataclass(frozen=True)
class GuidedFields:
    """How a guide regroups the fields that headings gave."""

    size: int
    """The number of leaves: the guide's, then those that were found."""
    leaf_of_heading: Ints
    is_released: Bools
    """The headings whose sections hold several of the guide's leaves, and so must not govern them."""
    labels: Ints
    """For each chunk, the leaf that the guide's hints give it."""
    is_fixed: Bools
    """The chunks whose label no heading could teach."""
    anchors: Anchors


def check_guide(guide: Guide, tags: int | None) -> None:
    listed = len(guide.leaves)
    if tags is not None and tags < listed:
        raise StructurerError(f"The guide lists {listed} leaf tags, so {option('tags')} cannot be {tags}.")
    if listed < 2 and not guide.leaves_room and tags is None:
        raise StructurerError("The guide lists one tag. Add another, or a line '...' to let more be found.")


def follow_guide(model: Model, guide: Guide, tokens: Tokens) -> tuple[Model, Tree]:
    """The model with a guided partition, and the guide's tree over it. The texts include the judged ones."""
    chunks = model.chunks(tokens)
    anchors, ladder = _find_anchors(model, guide, tokens, chunks.bags, {}), model.ladder(chunks)
    of_the_cut = sum(range(2, model.summary.cut)) + np.arange(model.summary.cut)
    tagger = _estimate(model, guide, anchors, ladder, of_the_cut, chunks, tokens.chunk_weights)
    labels = tagger.posteriors(chunks, ladder).argmax(axis=1)
    tree = guide_tree(guide, tagger.cluster_count, GUIDED)
    names = propose_names(tree, Profile(tokens, labels, tagger.cluster_count), model.summary.options.embeddings)
    model = with_guide_notes(model, tree, anchors, labels)
    return replace(model, taggers={**model.taggers, GUIDED: tagger}), tree.renamed(names)


def claimed_headings(guide: Guide, headings: Headings) -> dict[int, int]:
    """The leaf of each known heading that the guide lists, or that equals a leaf's name or seed. Both are from 0."""
    claims: dict[int, int] = {}
    kinds = zip(*((leaf.headings, [leaf.name], leaf.seeds) for leaf in guide.leaves), strict=True)
    for kind in kinds:
        for leaf, hints in enumerate(kind):
            for number in filter(None, (headings.numbers.get(heading_key(hint)) for hint in hints)):
                claims.setdefault(number - 1, leaf)
    return claims


def guide_fields(model: Model, guide: Guide, tokens: Tokens, claims: dict[int, int]) -> GuidedFields:
    """A field goes whole to the leaf that claims one of its headings, or else to the one that most of it is like."""
    headings, chunks = model.taggers[HEADINGS], model.chunks(tokens)
    assert isinstance(headings, HeadingTagger)
    anchors, fields = _find_anchors(model, guide, tokens, chunks.bags, claims), model.field_posteriors(tokens)
    claimed = headings.fields[list(claims)]
    unclaimed = np.setdiff1d(np.arange(fields.shape[1]), claimed)
    tagger = _estimate(model, guide, anchors, [fields], unclaimed, chunks, tokens.chunk_weights)
    labels, size = tagger.posteriors(chunks, [fields]).argmax(axis=1), tagger.cluster_count
    held = count_pairs(fields.argmax(axis=1), labels, (fields.shape[1], size))
    leaf_of_field = held.argmax(axis=1)
    leaf_of_field[claimed] = list(claims.values())
    has_no_field = ~np.isin(np.arange(size), leaf_of_field)
    is_released = np.isin(headings.fields, held[:, has_no_field & held.any(axis=0)].argmax(axis=0))
    listed = {heading_key(heading) for leaf in guide.leaves for heading in leaf.headings}
    is_released &= [heading_key(heading) not in listed for heading in model.partitions.headings]

    has_no_heading = ~np.isin(np.arange(size), leaf_of_field[headings.fields[~is_released]])
    labels = np.where(has_no_field[labels], labels, leaf_of_field[fields.argmax(axis=1)])
    is_judged = anchors.judged.max(axis=1) > 0.5
    labels[is_judged] = anchors.judged[is_judged].argmax(axis=1)
    is_fixed = has_no_heading[labels] | is_judged
    return GuidedFields(size, leaf_of_field[headings.fields], is_released, labels, is_fixed, anchors)


def with_guide_notes(model: Model, tree: Tree, anchors: Anchors, labels: Ints) -> Model:
    """The model, saying which leaves the guide gave, and which of those hardly follow their hints."""
    notes, doubts = [*model.summary.notes, *anchors.notes], dict(model.summary.doubts)
    hinted = anchors.seeded | (anchors.shown > 0)
    for number, leaf in enumerate(tree.leaves[: hinted.shape[1]]):
        cluster, went = str(leaf.clusters[0]), labels[hinted[:, number]] == number
        if number not in labels:
            notes.append(f"No chunk went to {leaf.name}. Give it more seeds or examples.")
            doubts[cluster] = "No chunk went to it."
        elif len(went) and went.mean() < _LEAST_HINTED_SHARE:
            doubts[cluster] = f"Only {went.mean():.0%} of the chunks that the guide points to went to it."
    paths = tuple(tree.path(leaf) for leaf in tree.leaves if leaf.guided)
    summary = replace(model.summary, cut=len(tree.leaves), notes=tuple(notes), guided=paths, doubts=doubts)
    return replace(model, summary=summary)


def _estimate(
    model: Model, guide: Guide, anchors: Anchors, ladder: list[Floats], candidates: Ints, chunks: Batch, weights: Floats
) -> GuidedTagger:
    """The `candidates`, counted through all of `ladder`, are the clusters that may become tags of their own."""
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
    free = _free_clusters(model, guide, support, clusters.sum(axis=0), candidates, anchors.has_heading)

    hints = _SEEDS_FOR_WORDS * seeds + anchors.shown
    predicted = np.einsum("ck,kt->ct", clusters, mixing)
    predicted *= (hints.sum(axis=1) / predicted.sum(axis=1))[:, None]
    has_cluster = np.isin(np.arange(mixing.shape[1]), mixing[mixing.any(axis=1)].argmax(axis=1))
    strength = np.where(has_cluster, _WORD_STRENGTH, _WORD_STRENGTH_ALONE)
    word_weights = strength * np.log((_by_feature(chunks, hints) + 1) / (_by_feature(chunks, predicted) + 1))
    return GuidedTagger(mixing.astype(np.float32), word_weights.astype(np.float32), free)


def _free_clusters(
    model: Model, guide: Guide, support: Floats, sizes: Floats, candidates: Ints, has_field: Bools
) -> Ints:
    """The clusters that become tags of their own: those candidates that the guide says least about."""
    listed, wanted = support.shape[1], model.summary.options.tags
    # A leaf takes the candidate that supports it most, unless its headings already give it a field.
    own = support[candidates]
    takes_one = own.any(axis=0) & ~has_field
    free = np.setdiff1d(candidates, candidates[own.argmax(axis=0)[takes_one]]) if len(candidates) else candidates
    room = wanted - listed if wanted else len(free) * guide.leaves_room
    return np.sort(free[np.argsort(support[free].sum(axis=1) / sizes[free], kind="stable")[:room]])


def _scaled(values: Floats, total: float) -> Floats:
    scaled: Floats = values * (total / (values.sum() or 1))
    return scaled


def _by_feature(chunks: Batch, per_chunk: Floats) -> Floats:
    return tally_by_feature(chunks.bags, padded(per_chunk))[:, : per_chunk.shape[1]]


def guide_tree(guide: Guide, leaf_count: int, partition: str) -> Tree:
    """Leaf n is cluster n. The tags that were found follow the guide's, with no name yet."""
    numbers, parent_ids = iter(range(1, leaf_count + 1)), count(leaf_count + 1)

    def leaf(name: str, number: int) -> Tag:
        return Tag(number, name, clusters=(Cluster(partition, number),), guided=bool(name))

    def grown(tags: tuple[GuideTag, ...]) -> Iterator[Tag]:
        for tag in tags:
            if tag.children:
                yield Tag(next(parent_ids), tag.name, tuple(grown(tag.children)), guided=True)
            else:
                yield leaf(tag.name, next(numbers))

    return Tree((*grown(guide.tags), *(leaf("", number) for number in numbers)))


def _find_anchors(model: Model, guide: Guide, tokens: Tokens, bags: Bags, claims: dict[int, int]) -> Anchors:
    leaves, notes = guide.leaves, []
    examples = [example for leaf in leaves for example in leaf.examples]
    example_bags = model.vocabulary.bags(tokenise_chunks(examples, [[(0, len(example))] for example in examples]))
    known = model.summary.chunker.headings or Headings()
    seeded = np.zeros((tokens.chunk_count, len(leaves)), dtype=np.bool_)
    shown, judged = np.zeros(seeded.shape), np.zeros(seeded.shape)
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
        unknown = (heading for heading in leaf.headings if heading_key(heading) not in known.numbers)
        notes += [f"The heading '{heading}' of {leaf.name} was not found as a heading." for heading in unknown]
        governed = np.isin(tokens.heading_numbers, [heading + 1 for heading in claims if claims[heading] == column])
        shown[governed, column] += _CLAIMED_CHUNKS / max(governed.sum(), 1)

    columns = {leaf.name: column for column, leaf in enumerate(leaves)}
    documents = {text: number for number, text in enumerate(tokens.texts)}
    for (text, _), start, end, tag in guide.judged:
        first, last = tokens.chunk_offsets[documents[text] : documents[text] + 2]
        starts, ends = tokens.bounds[first:last].T
        overlap = np.maximum(np.minimum(ends, end) - np.maximum(starts, start), 0)
        judged[first:last, columns[tag]] += overlap / (ends - starts)
    if not seeded.any() and not shown.any() and not judged.any():
        cause = "Nothing in the guide matches these texts. Give its tags seed words, examples or judgements."
        raise StructurerError(" ".join([cause, *notes[:3]]))
    return Anchors(seeded, shown + judged, judged, np.isin(np.arange(len(leaves)), list(claims.values())), notes)


def _holders(seed: str, tokens: Tokens) -> Ints:
    """The chunks that hold the seed's words in a row."""
    words, chunk_of = words_of(seed), owners_of(tokens.token_offsets)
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


def mix_rungs(rungs: list[Floats], hinted: list[Floats], shown: Floats) -> Floats:
    """(clusters of all the rungs, tags): the share of each cluster, times the weight of its rung.

    A rung is (chunks, clusters) probabilities, with the (clusters, tags) support that seeds give it.
    A rung weighs more, the better it predicts each of the (chunks, tags) `shown` from the others.
    """
    chunks, tags = np.nonzero(shown)
    weights = shown[chunks, tags]
    overall = shown.sum(axis=0) + np.mean([support.sum(axis=0) for support in hinted], axis=0) + 1e-6
    smoothing = _SMOOTHING * overall / overall.sum()
    fits = [_mix(rung[chunks], tags, weights, support + smoothing) for rung, support in zip(rungs, hinted, strict=True)]
    trust = _TRUST * min(1, _MOST_TRUSTED_CHUNKS / (weights.sum() or 1))
    scores = trust * np.array([likelihood for _, likelihood in fits])
    odds = np.exp(scores - scores.max())
    return np.vstack([shares * weight for (shares, _), weight in zip(fits, odds / odds.mean(), strict=True)])


def _mix(clusters: Floats, tags: Ints, weights: Floats, prior: Floats) -> tuple[Floats, float]:
    """Each cluster's shares, by expectation–maximisation, and the leave-one-out log likelihood of the tags."""
    cluster_of_cell, tag_of_cell = (index.ravel() for index in np.meshgrid(np.arange(len(prior)), tags))
    support = np.ones_like(prior)
    for _ in range(_MIXING_ROUNDS):
        credit = clusters * (support / support.sum(axis=1, keepdims=True)).T[tags]
        credit *= (weights / credit.sum(axis=1))[:, None]
        support = prior + count_pairs(cluster_of_cell, tag_of_cell, prior.shape, credit.ravel())
    held_out = clusters * np.maximum(support.T[tags] - credit, prior.T[tags]) / (support.sum(axis=1) - credit)
    return support / support.sum(axis=1, keepdims=True), float((weights * np.log(held_out.sum(axis=1))).sum())
