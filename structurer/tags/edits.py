"""Edits of a tree. Each gives a new tree whose leaves hold the same chunks between them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from structurer.errors import StructurerError
from structurer.tags.tree import Cluster, Tag, Tree
from structurer.text.xml_names import tag_name_fault

TOP = 0
"""The id that stands for the parent of the roots."""


def rewritten(tree: Tree, rewrite: Callable[[Tag], Iterable[Tag]]) -> Tree:
    """Each tag, children first, gives way to what `rewrite` makes of it. Parents that are left empty go."""

    def visit(tags: Sequence[Tag]) -> tuple[Tag, ...]:
        made = (new for tag in tags for new in rewrite(replace(tag, children=visit(tag.children))))
        return tuple(tag for tag in made if tag.children or tag.clusters)

    return Tree(visit(tree.roots))


def check_name(tree: Tree, name: str, freed: Iterable[Tag] = ()) -> None:
    """`freed` are the tags that give up their names in this edit."""
    if fault := tag_name_fault(name):
        raise StructurerError(fault)
    if name in {tag.name for tag in tree.tags} - {tag.name for tag in freed}:
        raise StructurerError(f"There is already a tag '{name}'. Choose another name, or merge the two.")


def renamed(tree: Tree, tag: Tag, name: str) -> Tree:
    check_name(tree, name, [tag])
    return tree.renamed({tag.id: name})


def merged(tree: Tree, tags: Sequence[Tag], name: str | None = None) -> Tree:
    """One leaf for all that the tags hold. It has the id, the place and by default the name of the first."""
    tags = _outermost(tags)
    gone = {inner.id: inner for tag in tags for inner in tag.walk()}
    if len(gone) < 2:
        raise StructurerError("A merge takes two different tags or more, or one parent.")
    if name is not None:
        check_name(tree, name, gone.values())
    first, clusters = tags[0], tuple(sorted(cluster for tag in tags for cluster in tag.all_clusters))
    leaf = Tag(first.id, first.name if name is None else name, (), clusters, first.origin if len(tags) == 1 else ())
    return rewritten(tree, lambda tag: [leaf] if tag.id == leaf.id else [] if tag.id in gone else [tag])


def moved(tree: Tree, tags: Sequence[Tag], parent: Tag | None, new_parents: Sequence[Tag] = ()) -> Tree:
    """With the tags last under `parent`, or at the top. `new_parents` are nested in between, outermost first."""
    tags = _outermost(tags)
    if parent and not parent.children:
        raise StructurerError(
            f"'{parent.name}' is a leaf, and only a parent holds tags. Merge them, or move both under a new name."
        )
    if parent and (holder := next((tag for tag in tags if parent in tag.walk()), None)):
        raise StructurerError(f"'{holder.name}' cannot be moved under itself.")
    arriving, leaving = tuple(tags), {tag.id for tag in tags}
    for new in reversed(new_parents):
        check_name(Tree((*tree.roots, *arriving)), new.name)
        arriving = (replace(new, children=arriving),)

    def rewrite(tag: Tag) -> list[Tag]:
        if parent and tag.id == parent.id:
            return [replace(tag, children=tag.children + arriving)]
        return [] if tag.id in leaving else [tag]

    roots = rewritten(tree, rewrite).roots
    return Tree(roots if parent else roots + arriving)


def with_cluster(tree: Tree, cluster: Cluster, leaf: Tag) -> Tree:
    """The cluster leaves its leaf for this one. A leaf that the tree lacks is put after the one that held it."""

    def rewrite(tag: Tag) -> list[Tag]:
        others = tuple(own for own in tag.clusters if own != cluster)
        if tag.id == leaf.id:
            return [replace(tag, clusters=tuple(sorted((*others, cluster))))]
        if cluster in tag.clusters and leaf.id not in tree.by_id:
            return [replace(tag, clusters=others), replace(leaf, clusters=(cluster,))]
        return [replace(tag, clusters=others)]

    return rewritten(tree, rewrite)


def split(tree: Tree, leaf: Tag, parts: Sequence[Cluster], ids: Iterable[int]) -> Tree:
    """The leaf becomes the parent of one unnamed leaf for each part."""
    children = tuple(Tag(id_, "", clusters=(part,)) for part, id_ in zip(parts, ids, strict=False))
    return rewritten(tree, lambda tag: [replace(tag, children=children, clusters=()) if tag.id == leaf.id else tag])


def parent_ids(tree: Tree) -> dict[int, int]:
    return {root.id: TOP for root in tree.roots} | {child.id: tag.id for tag in tree.tags for child in tag.children}


def _outermost(tags: Sequence[Tag]) -> list[Tag]:
    """Each once, less those that stand inside another."""
    inner = {inner.id for tag in tags for child in tag.children for inner in child.walk()}
    return list({tag.id: tag for tag in tags if tag.id not in inner}.values())
