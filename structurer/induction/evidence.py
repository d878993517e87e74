"""What a chunk's features say of its tag, measured against what its own document predicts."""

import numpy as np

from structurer.arrays import Floats, Ints
from structurer.induction.chain import Decoding
from structurer.induction.features import Bags
from structurer.induction.kernels.bags import sparse_product, sum_held_out_evidence, sum_uses, transposed_product
from structurer.induction.kernels.lanes import (
    LANES,
    aligned_zeros,
    padded,
)

PRIOR_STRENGTH = 0.1
_ENTRY_STRENGTH = 0.3
_GAP_STRENGTH = 1.0
"""A chunk has several cues from its words, which say much the same, but only one gap."""
_ENTRY_PRIOR = 3


class FeatureUses:
    """Observed and expected uses of each feature by each tag, given (chunks, padded tags) posteriors."""

    def __init__(self, bags: Bags, weights: Floats, posteriors: Floats, tags: int) -> None:
        width = posteriors.shape[1]
        self._bags, self._weights, self._posteriors, self._tags = bags, weights, posteriors, tags
        self._document_means = np.empty((len(bags.chunk_offsets) - 1, width), dtype=np.float32)
        # Observed and expected lie side by side, so that a feature costs one cache line.
        self._table = aligned_zeros(bags.feature_count, 2 * width)
        sums = np.zeros((3, width), dtype=np.float32)
        sum_uses(*self._arrays(), sums)
        tag_weights, observed, expected = sums[:, :tags].astype(np.float64)
        self.tag_shares: Floats = tag_weights / tag_weights.sum()
        self._prior = padded(np.maximum(PRIOR_STRENGTH * tags * self.tag_shares, 1e-3), fill=1)
        self._offset = padded(np.log((observed + 1) / (expected + 1)))

    def held_out_evidence(self, scales: Floats) -> Floats:
        """(chunks, padded tags): each chunk's evidence, with its own part of the tallies left out."""
        evidence = np.empty_like(self._posteriors)
        ratios = aligned_zeros(int(np.diff(self._bags.rows).max(initial=0)), LANES)
        sum_held_out_evidence(*self._arrays(), self._prior, self._offset, scales, ratios, evidence)
        return evidence

    def feature_weights(self) -> Floats:
        """(features, tags): the evidence that one feature gives."""
        observed, expected = np.hsplit(self._table, 2)
        weights: Floats = np.log((observed + self._prior) / (expected + self._prior)) - self._offset
        return weights[:, : self._tags]

    def of_commonest(self, count: int) -> tuple[Floats, Floats]:
        """(tags, features) twice: the observed and the expected uses of the commonest features."""
        observed, expected = (half[:, : self._tags] for half in np.hsplit(self._table, 2))
        commonest = np.argsort(-observed.sum(axis=1), kind="stable")[:count]
        return observed[commonest].T.copy(), expected[commonest].T.copy()

    def _arrays(self) -> tuple[Ints, Ints, Ints, Floats, Floats, Floats, Floats, Floats]:
        bags = self._bags
        matrix = bags.chunk_offsets, bags.rows, bags.features, bags.shares
        return *matrix, self._weights, self._posteriors, self._document_means, self._table


def weigh(bags: Bags, values: Floats, feature_weights: Floats) -> Floats:
    """(chunks, padded tags): the sparse matrix that has these cell values, times (features, tags) weights."""
    table = padded(feature_weights)
    product = np.empty((bags.chunk_count, table.shape[1]), dtype=np.float32)
    sparse_product(bags.rows, bags.features, values, table, product)
    return product


def tally_by_feature(bags: Bags, per_chunk: Floats) -> Floats:
    """(features, padded tags): the sum of (chunks, padded tags) values over each feature's chunks, by share."""
    table = aligned_zeros(bags.feature_count, per_chunk.shape[1])
    transposed_product(bags.rows, bags.features, bags.shares, per_chunk, table)
    return table


def entry_evidence(cues: Bags, entry_weights: Floats) -> Floats:
    """(chunks, padded tags): the log factor on a run of each tag starting at each chunk."""
    return weigh(cues, cues.shares, entry_weights)


def estimate_entries(decoding: Decoding, cues: Bags, weights: Floats, tags: int) -> Floats:
    """(cues, tags): the log odds that a chunk with the cue starts its run, against any chunk of the tag."""
    entering = tally_by_feature(cues, decoding.entries * weights[:, None])[:, :tags]
    holding = tally_by_feature(cues, decoding.posteriors * weights[:, None])[:, :tags]
    rate = entering.sum(axis=0) / (holding.sum(axis=0) + 1e-6)
    staying = np.maximum(holding - entering, 0)
    ratios = (
        (entering + _ENTRY_PRIOR)
        / (holding * rate + _ENTRY_PRIOR)
        * (holding * (1 - rate) + _ENTRY_PRIOR)
        / (staying + _ENTRY_PRIOR)
    )
    strengths = np.full((len(ratios), 1), _ENTRY_STRENGTH, dtype=np.float32)
    strengths[list(cues.gap_cues)] = _GAP_STRENGTH
    log_odds: Floats = strengths * np.log(ratios)
    return log_odds
