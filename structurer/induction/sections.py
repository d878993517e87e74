"""Tags that follow headings.

Headings fix the tags of the chunks that they govern. The usual refinement then tags the rest, and learns from both.
"""

from dataclasses import replace
from itertools import count

import numpy as np

from structurer.arrays import Bools, Ints, positions_of
from structurer.errors import StructurerError, option
from structurer.induction.context import Context
from structurer.induction.guiding import claimed_headings, guide_fields, guide_tree, with_guide_notes
from structurer.induction.joining import Family, Groups
from structurer.induction.kernels.lanes import padded
from structurer.induction.model import HeadingTagger, Model
from structurer.induction.splitting import name_new_tags, split_tagger, with_split
from structurer.tags.edits import split
from structurer.tags.guide import Guide
from structurer.tags.partitions import FIELDS, HEADINGS, LeafFinder
from structurer.tags.tree import Cluster, Tag, Tree
from structurer.text.tokens import Tokens
from structurer.text.words import fold_case, is_unspaced, words_of
from structurer.text.xml_names import RESERVED_TAGS, unused_name, xml_name

_MOST_LEAVES = 24
_MOST_FREE = 8
_LEAST_FREE_SHARE = 0.02
_UNNAMED = 0.35
"""No heading names a cluster if it stands under headings less than this share of the times that it could."""
_ROUNDS = 3
_FINISHING_ROUNDS = 5
_OPEN_WEIGHT = 1.0
_FIX_FREE = False
_LONG_NAME_WORDS = 4


def follow_headings(model: Model, tokens: Tokens, guide: Guide | None = None) -> tuple[Model, Tree]:
    """The model with the partitions FIELDS and HEADINGS, and a named tree over them."""
    headings, wanted = model.summary.chunker.headings, model.summary.options.tags
    assert headings is not None
    batch = model.chunks(tokens)
    claims = claimed_headings(guide, headings) if guide else {}
    groups = Groups(headings, tokens, batch.bags)
    groups.join_synonyms(claims)
    groups.join_rare()
    ladder = model.ladder(batch)
    room = max(wanted - len(groups.alive), wanted // 4, 1) if wanted else _MOST_FREE
    free = _free_fields(tokens, ladder[model.summary.cut - 2].argmax(axis=1), ladder[-1].argmax(axis=1), room)
    groups.join_down_to((wanted or _MOST_LEAVES) - (int(free.max()) + 1))

    field_of_heading = np.searchsorted(groups.alive, groups.group_of)
    start = np.where(free >= 0, len(groups.alive) + free, -1)
    size = len(groups.alive) + int(free.max()) + 1
    model = _with_fields(model, tokens, size, field_of_heading, start, (free >= 0) & _FIX_FREE)
    if guide:
        guided = guide_fields(model, guide, tokens, claims)
        field_of_heading, tree = guided.leaf_of_heading, guide_tree(guide, guided.size, FIELDS)
        governing = np.where(guided.is_released, -1, field_of_heading)
        model = _with_fields(model, tokens, guided.size, governing, guided.labels, guided.is_fixed)
        model = with_guide_notes(model, tree, guided.anchors, model.field_posteriors(tokens).argmax(axis=1))
    else:
        tree = _tree(model, tokens, groups)
    tree = _with_headings(tree, field_of_heading, headings.known, groups.is_bare)
    summary = replace(model.summary, cut=len(tree.leaves), notes=(*model.summary.notes, _note(tokens, headings.known)))
    return _split_up_to(replace(model, summary=summary), tree, tokens, wanted or 2)


def _note(tokens: Tokens, known: tuple[str, ...]) -> str:
    sizes = np.diff(tokens.token_offsets)
    share = sizes[tokens.heading_numbers > 0].sum() / sizes.sum()
    return f"The tags follow the texts' headings: {len(known):,} recur, and they govern {share:.0%} of the words."


def _free_fields(tokens: Tokens, cut: Ints, top: Ints, most: int) -> Ints:
    """For each chunk, its field among those that no heading names, largest first; or -1.

    Such a field is a cluster of the ladder that stays outside the sections, although texts with headings could hold it.
    """
    words = np.diff(tokens.token_offsets) * ~tokens.is_heading
    is_open = (tokens.heading_numbers == 0) & (tokens.new_sections < 0)
    governed_so_far = np.concatenate([[0], np.cumsum(~is_open)])[tokens.chunk_offsets]
    in_headed_text = np.repeat(np.diff(governed_so_far) > 0, np.diff(tokens.chunk_offsets))
    could = np.bincount(top, words) * words[in_headed_text].sum() / words.sum()
    is_free = is_open & (np.bincount(top, words * ~is_open) < _UNNAMED * could)[top]
    sizes = np.bincount(cut, words * is_free)
    kept = [
        cluster for cluster in np.argsort(-sizes, kind="stable") if sizes[cluster] >= _LEAST_FREE_SHARE * words.sum()
    ]
    field_of_cluster = np.full(len(sizes), -1)
    field_of_cluster[kept[:most]] = np.arange(len(kept[:most]))
    return np.where(is_free, field_of_cluster[cut], -1)


def _with_fields(
    model: Model, tokens: Tokens, size: int, field_of_heading: Ints, start: Ints, is_fixed: Bools
) -> Model:
    """Fit the fields. A chunk that no heading governs starts in its field of `start`, if that is not -1."""
    headings = HeadingTagger(field_of_heading)
    governed = headings.fields_of(tokens)
    start = np.where(governed >= 0, governed, start)
    # Headings are left out, so that the model knows a field by its text and finds it where it has no heading.
    is_text = ~tokens.is_heading
    text, start, fixed = (
        tokens.select(is_text),
        start[is_text],
        np.where((governed >= 0) | is_fixed, start, -1)[is_text],
    )
    weights = (text.chunk_weights * np.where(start >= 0, 1, _OPEN_WEIGHT)).astype(np.float32)
    context = Context(model.chunks(text), weights, fixed)
    state = replace(context.start(np.maximum(start, 0), size), posteriors=padded(np.eye(size + 1)[start, :size]))
    tagger = context.tagger(context.refine(state, _ROUNDS), _FINISHING_ROUNDS)
    return replace(model, taggers={**model.taggers, FIELDS: tagger, HEADINGS: headings})


def _tree(model: Model, tokens: Tokens, groups: Groups) -> Tree:
    """Field n is the leaf with the id n. Siblings come in the order in which they stand in the texts."""
    size, labels = model.taggers[FIELDS].cluster_count, model.field_posteriors(tokens).argmax(axis=1)
    chunk_counts = np.bincount(labels, minlength=size)
    positions = np.bincount(labels, positions_of(tokens.chunk_offsets, np.diff(tokens.token_offsets)), size)
    parent_ids = count(size + 1)

    def place(tag: Tag) -> float:
        fields = [leaf.id - 1 for leaf in tag.leaves]
        return float(positions[fields].sum() / max(chunk_counts[fields].sum(), 1))

    def grown(nodes: tuple[Family | int, ...]) -> tuple[Tag, ...]:
        return tuple(sorted(map(tag_of, nodes), key=place))

    def tag_of(node: Family | int) -> Tag:
        if not isinstance(node, Family):
            return Tag(node + 1, "", clusters=(Cluster(FIELDS, node + 1),))
        name = "" if node.outer is None else _name_of(model.partitions.headings[node.outer])
        # An outer heading with text of its own names the leaf that holds that text.
        suffix = "-section" if name and not groups.is_bare[node.outer] else ""
        return Tag(next(parent_ids), name + suffix, grown(node.members))

    return Tree(grown((*groups.families(), *range(len(groups.alive), size))))


def _with_headings(tree: Tree, field_of_heading: Ints, known: tuple[str, ...], is_bare: Bools) -> Tree:
    """Each leaf with its headings' clusters and, unless it has a name, that of its commonest heading."""
    taken = {*RESERVED_TAGS, *(tag.name for tag in tree.tags)}

    def completed(tag: Tag) -> Tag:
        if tag.children:
            return replace(tag, children=tuple(map(completed, tag.children)))
        own = np.flatnonzero(field_of_heading == tag.id - 1).tolist()
        name = tag.name
        if own and not name:
            names = [_name_of(known[heading]) for heading in sorted(own, key=is_bare.__getitem__)]
            short = [name for name in names[:2] if name.count("-") < _LONG_NAME_WORDS]
            name = next((name for name in (*short, *names) if name not in taken), unused_name(names[0], taken))
            taken.add(name)
        return replace(tag, name=name, clusters=(*tag.clusters, *(Cluster(HEADINGS, heading + 1) for heading in own)))

    return Tree(tuple(map(completed, tree.roots)))


def _name_of(heading: str) -> str:
    words = words_of(heading, fold_case)
    return xml_name(("" if all(map(is_unspaced, words)) else "-").join(words))


def _split_up_to(model: Model, tree: Tree, tokens: Tokens, wanted: int) -> tuple[Model, Tree]:
    """Name the tags that have no name. Where the headings give too few leaves, divide the largest by their words."""
    while True:
        leaves = LeafFinder(tree, model.partitions).leaves(model.assign(tokens)[0])
        tree = name_new_tags(tree, tokens, leaves, model.summary.options)
        missing = wanted - len(tree.leaves)
        if missing <= 0:
            return model, tree
        sizes = np.bincount(leaves, tokens.chunk_weights, len(tree.leaves))
        for number in np.argsort(-sizes, kind="stable").tolist():
            parts = min(missing + 1, max(2, round(wanted * sizes[number] / sizes.sum())))
            if tagger := split_tagger(model, tokens, leaves == number, parts, model.summary.options.seed):
                model, clusters = with_split(model, tree.leaves[number].clusters, tagger)
                tree = split(tree, tree.leaves[number], clusters, count(max(tree.by_id) + 1))
                break
        else:
            raise StructurerError(f"These texts do not divide into {wanted} tags. Ask for fewer {option('tags')}.")
