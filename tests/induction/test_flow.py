"""Flow graphs worked by hand. A row gives a number of chunks, then their cluster at P2, P3 …, from 1."""

import numpy as np
import pytest

from structurer.induction.flow import Rung, cluster_stabilities, flow_graph, stable_cut
from structurer.induction.trees import grow_tree, tree_of_sources
from structurer.text.tokens import tokenise_chunks


def ladder_of(*rows):
    table = np.array(rows)
    return list(np.repeat(table[:, 1:] - 1, table[:, 0], axis=0).T)


def shape(*rows, weights=None):
    """Leaves as their origin, parents as (origin, children). The texts hold the cut's clusters in order."""
    ladder = ladder_of(*rows)
    tree = tree_of_sources(ladder, np.ones(len(ladder[0])) if weights is None else weights, ladder[-1] / 100)

    def outline(tag):
        return (tag.origin_text, [*map(outline, tag.children)]) if tag.children else tag.origin_text

    assert [str(leaf.clusters[0]) for leaf in sorted(tree.leaves, key=lambda leaf: leaf.id)] == [
        f"P{len(ladder) + 1}.{number}" for number in range(1, len(ladder) + 2)
    ]
    return [*map(outline, tree.roots)]


def test_two_clusters_are_two_tags():
    assert shape([5, 1], [5, 2]) == ["1 (P2)", "2 (P2)"]


def test_a_chain_of_identical_clusters_is_clipped():
    assert shape([9, 1, 1, 1], [5, 2, 2, 2], [3, 2, 3, 3], [3, 2, 3, 4]) == [
        "1 (P2)",
        ("2 (P2)", ["2 (P3)", ("3 (P3)", ["3 (P4)", "4 (P4)"])]),
    ]


@pytest.mark.parametrize(
    ("from_the_third", "second_root"),
    [
        (4, ("2 (P2)", ["2 (P4)", "3 (P4)", "4 (P4)"])),
        (3, ("2 (P2)", [("2 (P3)", ["2 (P4)", "3 (P4)"]), "3 (P3)"])),
    ],
)
def test_a_third_of_a_cluster_merges_its_sources(from_the_third, second_root):
    rows = [9, 1, 1, 1], [9, 2, 2, 2], [8, 2, 2, 3], [from_the_third, 2, 3, 3], [9, 2, 3, 4]
    assert shape(*rows) == ["1 (P2)", second_root]


def test_sources_go_by_weight():
    rows = [20, 1, 1], [9, 2, 2], [8, 1, 3], [3, 2, 3]
    assert shape(*rows) == [("1 (P2)", ["1 (P3)", "3 (P3)"]), "2 (P2)"]
    boilerplate = np.repeat([1, 1, 1 / 8, 1], [20, 9, 8, 3])
    assert shape(*rows, weights=boilerplate) == ["1 (P2)", ("2 (P2)", ["2 (P3)", "3 (P3)"])]


def test_a_graph_shaped_like_the_papers():
    """Two parents with two children each, one of them a merger that is no cluster of any rung."""
    assert shape(
        # P2 P3 P4 P5 P6 P7 P8
        [10, 1, 1, 1, 1, 1, 1, 1],
        [10, 1, 1, 1, 1, 1, 7, 2],
        [20, 1, 1, 2, 2, 2, 2, 3],
        [10, 2, 2, 3, 3, 3, 3, 4],
        [5, 2, 2, 3, 3, 4, 4, 5],
        [5, 2, 2, 3, 4, 4, 4, 5],
        [10, 2, 2, 3, 4, 5, 5, 6],
        [10, 2, 3, 4, 5, 6, 6, 7],
        [10, 2, 3, 4, 5, 6, 6, 8],
    ) == [
        ("1 (P2)", [("1 (P4)", ["1 (P7)", "7 (P7)"]), "2 (P4)"]),
        ("2 (P2)", [("2 (P3)", ["3 (P6)", "4 (P6)", "5 (P6)"]), ("3 (P3)", ["7 (P8)", "8 (P8)"])]),
    ]


def test_a_merger_names_all_its_sources():
    beside_a_sibling = [9, 1, 1, 1, 1], [9, 1, 1, 2, 2], [5, 1, 1, 2, 3], [5, 1, 1, 1, 3], [9, 1, 1, 3, 4]
    merged = shape(*beside_a_sibling, [9, 2, 2, 4, 5], [1, 2, 3, 4, 5])[0]
    assert merged == ("1 (P2)", [("1,2 (P4)", ["1 (P5)", "2 (P5)", "3 (P5)"]), "3 (P4)"])


def test_parts_that_follow_each_other_get_a_parent_although_the_ladder_pairs_them_otherwise():
    # Every text is an opening, then two fields of two alternating parts. P3 pairs the first parts, and the second ones.
    p5 = np.tile([0, 0, 1, 2, 1, 2, 3, 4, 3, 4], 20)
    ladder = [np.array(clusters)[p5] for clusters in ([0, 1, 1, 1, 1], [0, 1, 2, 1, 2], [0, 1, 2, 1, 3], range(5))]
    tokens = tokenise_chunks(["abcdefghij"] * 20, [[(start, start + 1) for start in range(10)]] * 20)
    opening, fields = grow_tree(ladder, tokens, "context").roots
    assert (opening.origin_text, fields.origin_text) == ("1 (P2)", "2 (P2)")
    assert [field.origin_text for field in fields.children] == ["2,3 (P5)", "4,5 (P5)"]


def test_edges_count_chunks_and_give_stability():
    edges = flow_graph(ladder_of([9, 1, 1], [1, 2, 1], [4, 2, 2], [3, 1, 3], [3, 2, 3]))
    assert [step.tolist() for step in edges] == [[[12, 8]], [[9, 0, 3], [1, 4, 3]]]
    assert cluster_stabilities(edges[1]).tolist() == [0.9, 1, 0.5]


@pytest.mark.parametrize(("stabilities", "cut"), [([1, 0.9, 0.6, 0.85, 0.7], 5), ([1, 0.6, 0.8, 0.7], 4), ([1], 2)])
def test_the_paper_cuts_at_the_deepest_stable_rung_or_the_most_stable(stabilities, cut):
    assert stable_cut([Rung(k, 0, stability) for k, stability in enumerate(stabilities, 2)]).clusters == cut
