import numpy as np
import pytest
from scipy import sparse

from structurer import StructurerError, entropy_clusters, entropy_hierarchy


def test_two_blocks_by_hand():
    found = entropy_clusters([[2, 0], [0, 0], [0, 1], [0, 1]], 2)
    first, empty, third, fourth = found.labels
    assert (empty, third, first + third) == (-1, fourth, 1)
    assert found.information == pytest.approx(np.log(2))


@pytest.fixture(scope="module")
def families():
    """Four kinds of row, in two pairs that share columns."""
    kinds = np.arange(200) % 4
    rates = np.hstack([3 * np.eye(2)[kinds // 2].repeat(5, axis=1), 2 * np.eye(4)[kinds].repeat(5, axis=1)])
    return np.random.default_rng(0).poisson(rates), kinds


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.coo_array, lambda m: sparse.csc_array(m * 1.0)])
def test_any_form_of_matrix_gives_the_planted_clusters(families, form):
    matrix, kinds = families
    assert len(set(zip(entropy_clusters(form(matrix), 4).labels, kinds, strict=True))) == 4


def test_the_hierarchy_finds_the_planted_pairs(families):
    matrix, kinds = families
    hierarchy = entropy_hierarchy(sparse.csr_array(np.vstack([matrix, np.zeros(30)])), rungs=4)
    kind_of = {f"cluster-{label}": kind for label, kind in zip(hierarchy.labels[4], kinds, strict=False)}
    assert (hierarchy.cut, hierarchy.labels[4][-1]) == (4, -1)
    assert sorted(sorted(kind_of[leaf.name] for leaf in root.leaves) for root in hierarchy.tree().roots) == [
        [0, 1],
        [2, 3],
    ]


@pytest.mark.parametrize("matrix", [[[0.5], [1]], [[-1], [1]], [[np.nan], [1]], [["a"], ["b"]], [[1], [0]], [1, 2]])
def test_what_is_not_enough_counts_is_refused(matrix):
    with pytest.raises(StructurerError, match="counts"):
        entropy_clusters(matrix, 2)
