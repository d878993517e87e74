"""Tags that follow headings.

Headings fix the tags of the chunks that they govern. The usual refinement then tags the rest, and learns from both.
"""

from collections.abc import Collection
from dataclasses import replace
from itertools import count

import numpy as np

from structurer.arrays import Bools, Floats, Ints, owners_of, positions_of, run_starts
from structurer.errors import StructurerError, option
from structurer.induction.context import Context
from structurer.induction.features import Bags
from structurer.induction.guiding import claimed_headings, guide_fields, guide_tree, with_guide_notes
from structurer.induction.joining import Family, Groups
from structurer.induction.kernels.lanes import padded
from structurer.induction.model import HeadingTagger, Model
from structurer.induction.splitting import name_new_tags, split_tagger, with_split
from structurer.induction.trees import Neighbours
from structurer.tags.edits import rewritten, split
from structurer.tags.guide import Guide
from structurer.tags.partitions import FIELDS, HEADINGS, LeafFinder
from structurer.tags.tree import Cluster, Tag, Tree
from structurer.text.headings import Headings
from structurer.text.tokens import Tokens
from structurer.text.words import fold_case, is_unspaced, words_of
from structurer.text.xml_names import RESERVED_TAGS, unused_name, xml_name

_MOST_LEAVES = 24
_MOST_UNNAMED = 8
_LEAST_UNNAMED_SHARE = 0.02
_SELDOM_GOVERNED = 0.35
"""No heading names a cluster if it stands under headings less than this share of the times that it could."""
_ROUNDS = 3
_FINISHING_ROUNDS = 8
_NEARLY_AS_COMMON = 0.7
_MOST_NAME_WORDS = 4


def follow_headings(model: Model, tokens: Tokens, guide: Guide | None = None) -> tuple[Model, Tree]:
    """The model with the partitions FIELDS and HEADINGS, and a named tree over them."""
    headings, wanted = model.summary.chunker.headings, model.summary.options.tags
    assert headings is not None
    if not np.diff(tokens.token_offsets)[~tokens.is_heading].any():
        raise StructurerError(f"These texts hold only headings. To tag those, set {option('headings')} to 'off'.")
    claims = claimed_headings(guide, headings) if guide else {}
    chunks = model.chunks(tokens)
    ladder = [rung.argmax(axis=1) for rung in model.ladder(chunks)]
    unnamed = _unnamed_fields(tokens, ladder[model.summary.cut - 2], ladder[-1])
    groups, unnamed = _find_fields(headings, tokens, chunks.bags, unnamed, claims, wanted)
    field_of_heading: Ints = np.searchsorted(groups.alive, groups.group_of)
    model, fields = _with_filled_fields(model, tokens, field_of_heading, unnamed)
    if guide:
        guided = guide_fields(model, guide, tokens, claims)
        field_of_heading, tree = guided.leaf_of_heading, guide_tree(guide, guided.size, FIELDS)
        governing = np.where(guided.is_released, -1, field_of_heading)
        model = _with_fields(model, tokens, guided.size, governing, guided.labels, guided.is_fixed)
        model = with_guide_notes(model, tree, guided.anchors, model.field_posteriors(tokens).argmax(axis=1))
        tree = _with_headings(tree, field_of_heading, headings, groups.heading_texts)
    else:
        tree = _tree(model, tokens, fields, groups, ladder[: model.summary.cut - 2])
        tree = _with_headings(tree, field_of_heading, headings, groups.heading_texts)
        tree = _with_named_parents(tree, np.bincount(fields, np.diff(tokens.token_offsets), len(tree.leaves)))
    summary = replace(model.summary, cut=len(tree.leaves), notes=(*model.summary.notes, _note(tokens, headings.known)))
    return _completed(replace(model, summary=summary), tree, tokens, wanted or 2)


def _note(tokens: Tokens, known: tuple[str, ...]) -> str:
    sizes = np.diff(tokens.token_offsets)
    share = sizes[tokens.heading_numbers > 0].sum() / sizes.sum()
    return f"The tags follow the texts' headings. {len(known):,} of them recur, and govern {share:.0%} of the words."


def _find_fields(
    headings: Headings, tokens: Tokens, bags: Bags, unnamed: Ints, claimed: Collection[int], wanted: int | None
) -> tuple[Groups, Ints]:
    """The headings in their fields; and for each chunk, its field among the `unnamed` ones that are kept, or -1."""

    def joined(unnamed: Ints) -> Groups:
        groups = Groups(headings, tokens, bags, unnamed)
        groups.join_synonyms(claimed)
        groups.join_rare()
        return groups

    groups = joined(unnamed)
    kept = groups.new_fields()
    # The parts of a preamble may each seem new, while the whole is a field that other texts give a heading.
    opening = [field for field in kept if _opens_texts(tokens, unnamed == field)]
    if opening and not joined(np.where(tokens.is_preamble, 0, -1)).new_fields():
        kept = [field for field in kept if field not in opening]
    room = min(max(wanted - len(groups.alive), wanted // 4, 1), wanted - 1) if wanted else _MOST_UNNAMED
    groups.join_down_to((wanted or _MOST_LEAVES) - len(kept[:room]))
    return groups, _places_among(kept[:room], unnamed)


def _unnamed_fields(tokens: Tokens, cut: Ints, top: Ints) -> Ints:
    """For each chunk, its field among those that no heading seems to name, largest first; or -1.

    Such a field is the part of a cluster of the cut whose finer clusters, at the top rung, stay outside the sections.
    """
    # Every text counts the same, or a few long ones of another kind would make a field.
    words, documents = np.diff(tokens.token_offsets) * ~tokens.is_heading, owners_of(tokens.chunk_offsets)
    words = words / np.maximum(np.bincount(documents, words), 1)[documents]
    is_governed = tokens.is_in_section
    headed_words = words[tokens.is_in_headed_text].sum()
    could_be_governed = np.bincount(top, words) * headed_words / words.sum()
    is_unnamed = ~is_governed & (np.bincount(top, words * is_governed) < _SELDOM_GOVERNED * could_be_governed)[top]
    is_unnamed &= (np.bincount(cut, words * is_unnamed) >= _LEAST_UNNAMED_SHARE * words.sum())[cut]

    # The ladder may have missed a small field that opens the texts.
    preamble = words[tokens.is_preamble].sum()
    is_missed = 2 * words[tokens.is_preamble & is_unnamed].sum() < preamble
    if is_missed and preamble >= _LEAST_UNNAMED_SHARE * headed_words:
        cut, is_unnamed = np.where(tokens.is_preamble, cut.max() + 1, cut), is_unnamed | tokens.is_preamble
    sizes = np.bincount(cut, words * is_unnamed)
    by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    return _places_among(by_size.tolist(), np.where(is_unnamed, cut, -1))


def _places_among(kept: list[int], labels: Ints) -> Ints:
    """Each label's place among the kept ones, or -1."""
    places = np.full(int(labels.max()) + 2, -1)
    places[kept] = np.arange(len(kept))
    return places[labels]


def _with_filled_fields(model: Model, tokens: Tokens, field_of_heading: Ints, unnamed: Ints) -> tuple[Model, Ints]:
    """The model, and each chunk's field. An unnamed field that wins no chunk is left out."""
    named = int(field_of_heading.max()) + 1
    size, labels = named + int(unnamed.max()) + 1, np.where(unnamed >= 0, named + unnamed, -1)
    fitted = _with_fields(model, tokens, size, field_of_heading, labels, unnamed >= 0)
    fields = fitted.field_posteriors(tokens).argmax(axis=1)
    filled = np.unique(fields[fields >= named]) - named
    if named + len(filled) == size:
        return fitted, fields
    return _with_filled_fields(model, tokens, field_of_heading, _places_among(filled.tolist(), unnamed))


def _with_fields(
    model: Model, tokens: Tokens, size: int, field_of_heading: Ints, labels: Ints, is_fixed: Bools
) -> Model:
    """Fit `size` fields. A chunk that no heading governs starts with its label, unless that is -1."""
    headings = HeadingTagger(field_of_heading)
    governed = headings.fields_of(tokens)
    labels = np.where(governed >= 0, governed, labels)
    fixed = np.where((governed >= 0) | is_fixed, labels, -1)
    # Headings are left out, so that the model knows a field by its text and finds it where it has no heading.
    is_text = ~tokens.is_heading
    tokens, labels, fixed = tokens.select(is_text), labels[is_text], fixed[is_text]
    context = Context(model.chunks(tokens), tokens.chunk_weights, fixed)
    state = replace(context.start(np.maximum(labels, 0), size), posteriors=_first_posteriors(labels, size, tokens))
    tagger = context.tagger(context.refine(state, _ROUNDS), _FINISHING_ROUNDS)
    return replace(model, taggers={**model.taggers, FIELDS: tagger, HEADINGS: headings})


def _first_posteriors(labels: Ints, size: int, tokens: Tokens) -> Floats:
    """A chunk with no label says nothing yet or, in a headed text, counts for all the fields that can go on.

    Or the prose beside "Type: Part time" would go to that field, which has the least evidence against any word.
    """
    posteriors = (labels[:, None] == np.arange(size)) + 1e-6
    owners, is_known = owners_of(tokens.chunk_offsets), labels >= 0
    goes_on = is_known & ~run_starts(labels) & ~run_starts(owners)
    shares = np.bincount(labels[goes_on], minlength=size) / max(int(is_known.sum()), 1)
    posteriors[~is_known & tokens.is_in_headed_text] += shares
    return padded(posteriors)


def _tree(model: Model, tokens: Tokens, fields: Ints, groups: Groups, rungs: list[Ints]) -> Tree:
    """Field n is the leaf with the id n. Siblings come in the order in which they stand in the texts."""
    size = model.taggers[FIELDS].cluster_count
    chunk_counts = np.bincount(fields, minlength=size)
    positions = np.bincount(fields, positions_of(tokens.chunk_offsets, np.diff(tokens.token_offsets)), size)
    parent_ids, neighbours = count(size + 1), Neighbours(fields, size, rungs, tokens)

    def place(tag: Tag) -> float:
        own = [leaf.id - 1 for leaf in tag.leaves]
        return float(positions[own].sum() / max(chunk_counts[own].sum(), 1))

    def grown(nodes: tuple[Family | int, ...]) -> tuple[Tag, ...]:
        return tuple(sorted(map(tag_of, nodes), key=place))

    def tag_of(node: Family | int) -> Tag:
        if not isinstance(node, Family):
            return Tag(node + 1, "", clusters=(Cluster(FIELDS, node + 1),))
        name = "" if node.outer is None else _name_of(model.partitions.headings[node.outer])
        # An outer heading with text of its own names the leaf that holds that text.
        is_taken = node.outer is not None and (not groups.is_bare[node.outer] or name in RESERVED_TAGS)
        return Tag(next(parent_ids), f"{name}-section" if is_taken else name, grown(node.members))

    def family_of(members: list[Family | int]) -> Family | int:
        return Family(tuple(members), np.inf)

    def paired(leaves: list[int]) -> list[Family | int]:
        return neighbours.paired({leaf: leaf for leaf in leaves}, family_of)

    unnamed = range(len(groups.alive), size)
    opening = [field for field in unnamed if _opens_texts(tokens, fields == field)]
    others = [field for field in unnamed if field not in opening]
    preamble, rest = map(paired, (opening, others))
    # The parts of a preamble belong together.
    return Tree(grown((*groups.families(), *([family_of(preamble)] if len(preamble) > 1 else preamble), *rest)))


def _opens_texts(tokens: Tokens, members: Bools) -> bool:
    """Whether, in the texts that have sections, these chunks mostly stand before the first."""
    return bool(2 * (members & tokens.is_preamble).sum() > (members & tokens.is_in_headed_text).sum())


def _with_headings(tree: Tree, field_of_heading: Ints, headings: Headings, texts: Ints) -> Tree:
    """Each leaf with its headings' clusters and, unless it has a name, that of one of its commonest headings."""
    taken = {*RESERVED_TAGS, *(tag.name for tag in tree.tags)}

    def completed(tag: Tag) -> list[Tag]:
        own, name = np.flatnonzero(field_of_heading == tag.id - 1).tolist(), tag.name
        if own and not name:
            outer = [heading for heading in own if headings.inside.get(heading + 1, 0) - 1 not in own] or own
            common = [heading for heading in outer if texts[heading] >= _NEARLY_AS_COMMON * texts[outer].max()]
            common.sort(key=lambda heading: (len(words_of(headings.known[heading])), -texts[heading]))
            names = [_name_of(headings.known[heading]) for heading in (*common, *own)]
            name = next((name for name in names if name not in taken), unused_name(names[0], taken))
            taken.add(name)
        return [replace(tag, name=name, clusters=(*tag.clusters, *(Cluster(HEADINGS, number + 1) for number in own)))]

    return rewritten(tree, completed)


def _with_named_parents(tree: Tree, sizes: Ints) -> Tree:
    """A parent takes a word that its two largest leaves share, or both their names, or that of the larger."""
    names: dict[int, str] = {}
    taken = {*RESERVED_TAGS, *(tag.name for tag in tree.tags)}
    for parent in (tag for tag in tree.tags if tag.children and not tag.name):
        largest = sorted(parent.leaves, key=lambda leaf: -sizes[leaf.id - 1])[:2]
        if not all(leaf.name for leaf in largest):
            continue
        one, other = (leaf.name.split("-") for leaf in parent.leaves if leaf in largest)
        shared = "-".join(word for word in one if word in other and len(word) > 4)
        both, group = "-".join([*one, *other]), f"{largest[0].name}-group"
        is_even = sizes[largest[0].id - 1] < 4 * sizes[largest[1].id - 1]
        proposals = [shared, both] if is_even and len(one) + len(other) < _MOST_NAME_WORDS else [shared]
        fitting = (xml_name(name) for name in (*proposals, group, both) if name and xml_name(name) not in taken)
        names[parent.id] = next(fitting, unused_name(group, taken))
        taken.add(names[parent.id])
    return tree.renamed(names)


def _name_of(heading: str) -> str:
    words = [word for word in words_of(heading, fold_case) if not word.isdigit()]
    return xml_name(("" if all(map(is_unspaced, words)) else "-").join(words))


def _completed(model: Model, tree: Tree, tokens: Tokens, wanted: int) -> tuple[Model, Tree]:
    """Name the tags that have no name. While there are too few leaves, divide the largest by its words."""
    while len(tree.leaves) < wanted or not all(tag.name for tag in tree.tags):
        leaves = LeafFinder(tree, model.partitions).leaves(model.assign(tokens)[0])
        tree = name_new_tags(tree, tokens, leaves, model.summary.options)
        if len(tree.leaves) < wanted:
            model, tree = _with_largest_split(model, tree, tokens, leaves, wanted)
    return model, tree


def _with_largest_split(model: Model, tree: Tree, tokens: Tokens, leaves: Ints, wanted: int) -> tuple[Model, Tree]:
    sizes = np.bincount(leaves, tokens.chunk_weights, len(tree.leaves))
    for number in np.argsort(-sizes, kind="stable").tolist():
        parts = min(wanted - len(tree.leaves) + 1, max(2, round(wanted * sizes[number] / sizes.sum())))
        if tagger := split_tagger(model, tokens, leaves == number, parts, model.summary.options.seed):
            model, clusters = with_split(model, tree.leaves[number].clusters, tagger)
            return model, split(tree, tree.leaves[number], clusters, count(max(tree.by_id) + 1))
    raise StructurerError(f"These texts do not divide into {wanted} tags. Ask for fewer {option('tags')}.")
