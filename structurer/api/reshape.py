"""The edits that read the texts again: splitting a leaf, and cutting the ladder at another rung."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from structurer.api.edit import locked, saved
from structurer.arrays import Ints
from structurer.corpus.corpus import Corpus
from structurer.corpus.model_file import card_of
from structurer.corpus.sample import FITTED_CHUNKS, first_documents, holders_of
from structurer.corpus.splits import Splitting, recorded_splits
from structurer.errors import StructurerError, option, whole_number
from structurer.induction.splitting import name_new_tags
from structurer.induction.trees import grow_tree
from structurer.reporting import SILENT, Reporter
from structurer.tags import edits
from structurer.tags.carrying import drafts_of, leaves_within, spare_ids
from structurer.tags.partitions import HEADINGS, LeafFinder, is_merger
from structurer.tags.tree import MAX_TAGS, Tag, Tree


def split_tag(
    corpus: Corpus | str | Path,
    tag: str,
    parts: int | None = None,
    *,
    names: Sequence[str] = (),
    seed: int = 0,
    reporter: Reporter = SILENT,
) -> Corpus:
    """Cluster the chunks of a leaf again, in two parts by default. It becomes their parent, and keeps its name.

    `names` name the parts, the largest first. The split joins the model, so new texts are divided likewise.
    """
    names, seed = [names] if isinstance(names, str) else names, whole_number(option("seed"), seed, 0)
    parts = whole_number(option("parts", "--into"), max(len(names), 2) if parts is None else parts, 2, MAX_TAGS)
    if len(names) > parts:
        raise StructurerError(f"A split into {parts} parts takes at most a name for each, not {len(names)}.")
    with locked(corpus) as corpus:
        tags = corpus.tag_state()
        leaf = tags.tree.find(tag)
        if leaf.children:
            raise StructurerError(f"'{leaf.name}' is a parent. Split one of its leaves, or merge it into one first.")
        splitting = Splitting(corpus.generation, corpus.store)
        if not (tagger := splitting.find(leaf.clusters, parts, seed)):
            raise StructurerError(f"'{leaf.name}' has too few different chunks to fill {parts} parts.")
        clusters = splitting.add(leaf.clusters, tagger, reporter)
        model, table = splitting.model, splitting.table
        holders = holders_of(corpus.store, table, splitting.members(leaf.clusters))
        sample = first_documents(corpus.store, table, holders, FITTED_CHUNKS)

        sizes = np.bincount(table.clusters[:, -1], minlength=parts + 1)
        clusters.sort(key=lambda cluster: -sizes[cluster.number])
        tags.card, tags.history.splits = card_of(model, corpus.card.id), recorded_splits(model)
        tree = edits.split(tags.tree, leaf, clusters, tags.history.new_ids())
        leaves = LeafFinder(tree, model.partitions).leaves(table.clusters[sample.rows])
        tree = name_new_tags(tree, sample.tokens, leaves, model.summary.options, tags.history.owners(tags.tree))
        children = tree.by_id[leaf.id].children
        drafts = tags.drafts | {child.id: drafts_of(tree)[child.id] for child in children}
        tree = tree.renamed({child.id: "" for child in children[: len(names)]})
        for child, name in zip(children, names, strict=False):
            tree = edits.renamed(tree, child, name)
        tags.change(f"split {leaf.name} into {parts}", tree, drafts)

        with corpus.folder.new_generation() as generation:
            splitting.write(generation)
            if not corpus.is_current():
                raise StructurerError("The tag file was saved while the split ran, and is left as saved. Split again.")
            tags.write(generation)
        return Corpus.open(corpus.folder.path)


def recut_tags(corpus: Corpus | str | Path, leaves: int, *, reporter: Reporter = SILENT) -> Corpus:
    """Grow the tree again with so many leaves, from the stored ladder. Matching tags keep their ids and names."""
    leaves = whole_number(option("leaves", "N"), leaves, 0)
    with locked(corpus) as corpus:
        top = len(corpus.card.summary.rungs) + 1
        if not 2 <= leaves <= top:
            message = f"This corpus's ladder has from 2 to {top} tags, not {leaves}."
            if top < leaves <= MAX_TAGS:
                message += f" For more, split a leaf, or build again with {option('tags')} {leaves}."
            raise StructurerError(message)
        sample = first_documents(corpus.store, corpus.chunks, corpus.store.numbers_by_hash(), FITTED_CHUNKS)
        tags = corpus.tag_state()
        if not len(sample.rows):
            raise StructurerError(f"{corpus.folder.path} holds no text to grow a tree from. Add some first.")
        tokens, clusters = sample.tokens, corpus.chunks.clusters[sample.rows]

        def leaves_in(tree: Tree) -> Ints:
            return LeafFinder(tree, tags.card.partitions).leaves(clusters)

        ladder = [clusters[:, column].astype(np.int64) - 1 for column in range(leaves - 1)]
        tree = grow_tree(ladder, tokens, corpus.card.summary.method)
        old_leaves = leaves_in(tags.tree)
        for number, old in enumerate(tags.tree.leaves):
            if is_merger(old.clusters) and tags.is_named(old):
                tree = _grouped(tree, leaves_within(old_leaves == number, tree, leaves_in(tree)))
        tree = name_new_tags(tree, tokens, leaves_in(tree), corpus.card.summary.options)
        had_headings = HEADINGS in tags.card.partitions.used_by(tags.tree)
        remarks = tags.carry(f"recut at {leaves}", tree, old_leaves, leaves_in, keep_proposed=True)
        if had_headings:
            remarks.append(
                "The ladder takes no notice of headings. For tags that follow them, undo this, "
                f"and build the folder again with {option('tags')} {leaves}."
            )
        corpus = saved(tags, corpus)
    for remark in remarks:
        reporter.note(remark)
    return corpus


def _grouped(tree: Tree, leaves: list[Tag]) -> Tree:
    """With a parent over just these leaves, to carry the name of the merged leaf that held them."""
    ids = {leaf.id for leaf in leaves}
    if len(ids) < 2 or any({leaf.id for leaf in tag.leaves} == ids for tag in tree.tags):
        return tree
    parent = Tag(next(spare_ids(tree)), "group")
    return edits.moved(tree, leaves, None, [parent]).renamed({parent.id: ""})
