import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from structurer.render.tiling import rows


def test_the_two_largest_share_the_first_row():
    assert rows(np.array([6.0, 6, 4, 3, 2, 2, 1]))[0] == 2


@given(st.lists(st.integers(0, 10**6), max_size=200), st.integers(1, 40))
def test_every_size_is_in_one_row(sizes, repeats):
    lengths = rows(np.repeat(np.array(sizes, np.float64), repeats))
    assert sum(lengths) == repeats * np.count_nonzero(sizes)
    assert 0 not in lengths


@pytest.mark.parametrize("side", [3, 8, 100, 240])
def test_equal_sizes_start_with_a_row_of_near_squares(side):
    assert rows(np.ones(side**2))[0] == pytest.approx(side, rel=0.15)
