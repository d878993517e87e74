"""The chunks of Test 1: drawn at random, in proportion to the size of each leaf."""

from collections.abc import Collection

import numpy as np

from structurer.arrays import Ints

PAPER_SAMPLE = 102


def quotas(sizes: Ints, total: int) -> Ints:
    """Shares of `total` in proportion to `sizes`, rounded by largest remainder."""
    whole: Ints
    whole, remainders = np.divmod(sizes * total, max(int(sizes.sum()), 1))
    whole[np.argsort(-remainders, kind="stable")[: total - whole.sum()]] += 1
    return whole


class ChunkSample:
    def __init__(self, leaves: Ints, size: int, seed: int) -> None:
        self.size = min(size, len(leaves))
        self._leaves, self._quotas = leaves, quotas(np.bincount(leaves), self.size)
        self._lots = np.random.default_rng(seed).random(len(leaves))
        order = np.argsort(self._lots)
        self._drawn = [order[leaves[order] == leaf][:quota] for leaf, quota in enumerate(self._quotas)]

    def missing(self, judged: Collection[int]) -> list[int]:
        """The chunks that complete the sample, in an order that tells nothing of their leaves.

        Judged chunks count towards the leaf that they are in now, so the sample outlives rebuilds and edits.
        """
        known = np.array([*judged], dtype=np.int64)
        needed = np.maximum(self._quotas - np.bincount(self._leaves[known], minlength=len(self._quotas)), 0)
        wanted = [int(c) for own, n in zip(self._drawn, needed, strict=True) for c in own[~np.isin(own, known)][:n]]
        return sorted(wanted, key=self._lots.__getitem__)[: max(self.size - len(judged), 0)]
