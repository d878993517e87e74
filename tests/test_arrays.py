import numpy as np

from structurer import arrays


def test_pairs_are_counted_alike_in_parts(monkeypatch):
    rows, columns = np.random.default_rng(0).integers(0, [[3], [4]], (2, 1000))
    monkeypatch.setattr(arrays, "_CACHED_ITEMS", 64)
    expected = [[np.count_nonzero((rows == a) & (columns == b)) for b in range(4)] for a in range(3)]
    assert arrays.count_pairs(rows, columns, (3, 4)).tolist() == expected
