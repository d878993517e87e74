"""Proposed names for the tags of a tree."""

from collections.abc import Sequence

import numpy as np

from structurer.arrays import Ints, positions_of
from structurer.induction.profile import Profile
from structurer.induction.tree import Tree, grow_tree
from structurer.text.tokens import Tokens
from structurer.text.xml_names import unused_name, xml_name


def named_tree(ladder: Sequence[Ints], tokens: Tokens) -> Tree:
    """The tree over the last of the labellings P2 … Pk of these tokens' chunks."""
    tree = grow_tree(ladder, tokens.chunk_weights, positions_of(tokens.documents, np.diff(tokens.chunks)))
    leaf_of_cluster = np.argsort([leaf.clusters[0].number for leaf in tree.leaves])
    return tree.renamed(propose_names(tree, Profile(tokens, leaf_of_cluster[ladder[-1]], len(tree.leaves))))


def propose_names(tree: Tree, profile: Profile) -> dict[int, str]:
    """Names by tag id, for the tags that have none."""
    names: dict[int, str] = {}
    for tag in tree.tags:
        names[tag.id] = unused_name(
            xml_name("-".join(profile.discriminant_words(tree.leaf_numbers(tag), 2))), names.values()
        )
    return names
