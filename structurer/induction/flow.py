"""The flow of chunks from rung to rung: its stability, and where the paper cuts the ladder."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from structurer.arrays import Floats, Ints, count_pairs

STABLE_SHARE = 0.85
LOWEST_CUT = 3
"""P2 is stable by construction, and does not compete."""


@dataclass(frozen=True)
class Rung:
    clusters: int
    score: float
    """The gain over one tag for `context`; the mutual information of word and cluster for `paper`."""
    stability: float
    """That of its least stable cluster."""

    @property
    def is_stable(self) -> bool:
        return self.stability >= STABLE_SHARE


def flow_graph(ladder: Sequence[Ints]) -> list[Floats]:
    """For the labels of P2 … PK, the (k − 1, k) counts of chunks that go from P(k − 1) to Pk."""
    steps = enumerate(pairwise([np.zeros_like(ladder[0]), *ladder]), start=2)
    return [count_pairs(before, after, (clusters - 1, clusters)) for clusters, (before, after) in steps]


def cluster_stabilities(edges: Floats) -> Floats:
    """For each cluster of a rung, the share of its chunks that its largest incoming edge carries."""
    shares: Floats = edges.max(axis=0) / np.maximum(edges.sum(axis=0), 1)
    return shares


def measure_rungs(ladder: Sequence[Ints], scores: Sequence[float]) -> list[Rung]:
    """For the labels and the scores of P2 … PK."""
    return [
        Rung(edges.shape[1], score, float(cluster_stabilities(edges).min()))
        for edges, score in zip(flow_graph(ladder), scores, strict=True)
    ]


def stable_cut(rungs: Sequence[Rung], lowest: int = LOWEST_CUT) -> Rung:
    """From P`lowest` on, the deepest stable rung, or else the most stable."""
    contenders = rungs[lowest - 2 :] or rungs[-1:]
    stable = [rung for rung in contenders if rung.is_stable]
    return stable[-1] if stable else max(contenders, key=lambda rung: rung.stability)
