"""What a chunk's features say of its tag, measured against what its own document predicts."""

import numpy as np

from structurer.arrays import Floats, Ints
from structurer.induction.features import Bags
from structurer.induction.kernels import kernel
from structurer.induction.lanes import (
    LANES,
    add_to,
    aligned_zeros,
    load,
    log,
    maximum,
    padded,
    splat,
    store,
    unsigned,
)

PRIOR_STRENGTH = 0.3


class Tallies:
    """Observed and expected uses of each feature by each tag, given (chunks, padded tags) posteriors."""

    def __init__(self, bags: Bags, weights: Floats, posteriors: Floats, tags: int) -> None:
        width = posteriors.shape[1]
        self._bags, self._weights, self._posteriors, self._tags = bags, weights, posteriors, tags
        self._document_means = np.empty((len(bags.documents) - 1, width), dtype=np.float32)
        # Observed and expected lie side by side, so that a feature costs one cache line.
        self._table = aligned_zeros(bags.feature_count, 2 * width)
        sums = np.zeros((3, width), dtype=np.float32)
        _tally(*self._arrays(), sums)
        tag_weights, observed, expected = sums[:, :tags].astype(np.float64)
        self.tag_shares: Floats = tag_weights / tag_weights.sum()
        self._prior = padded(np.maximum(PRIOR_STRENGTH * tags * self.tag_shares, 1e-3), fill=1)
        self._offset = padded(np.log((observed + 1) / (expected + 1)))

    def held_out_evidence(self, scales: Floats) -> Floats:
        """(chunks, padded tags): each chunk's evidence, with its own part of the tallies left out."""
        evidence = np.empty_like(self._posteriors)
        ratios = aligned_zeros(int(np.diff(self._bags.rows).max(initial=0)), LANES)
        _held_out_evidence(*self._arrays(), self._prior, self._offset, scales, ratios, evidence)
        return evidence

    def feature_weights(self) -> Floats:
        """(features, tags): the evidence that one feature gives."""
        observed, expected = np.hsplit(self._table, 2)
        weights: Floats = np.log((observed + self._prior) / (expected + self._prior)) - self._offset
        return weights[:, : self._tags]

    def _arrays(self) -> tuple[Ints, Ints, Ints, Floats, Floats, Floats, Floats, Floats]:
        bags = self._bags
        matrix = bags.documents, bags.rows, bags.features, bags.shares
        return *matrix, self._weights, self._posteriors, self._document_means, self._table


def weigh(bags: Bags, values: Floats, feature_weights: Floats) -> Floats:
    """(chunks, padded tags): the sparse matrix that has these entry values, times (features, tags) weights."""
    table = padded(feature_weights)
    product = np.empty((bags.chunk_count, table.shape[1]), dtype=np.float32)
    _weigh(bags.rows, bags.features, values, table, product)
    return product


def tally_by_feature(bags: Bags, per_chunk: Floats) -> Floats:
    """(features, padded tags): the sum of (chunks, padded tags) values over each feature's chunks, by share."""
    table = aligned_zeros(bags.feature_count, per_chunk.shape[1])
    _tally_by_feature(bags.rows, bags.features, bags.shares, per_chunk, table)
    return table


@kernel
def _tally(
    documents: Ints,
    rows: Ints,
    features: Ints,
    shares: Floats,
    weights: Floats,
    posteriors: Floats,
    document_means: Floats,
    table: Floats,
    sums: Floats,
) -> None:
    width = posteriors.shape[1]
    for lane in range(0, width, LANES):
        tag_weights, all_observed, all_expected = splat(0), splat(0), splat(0)
        for document in range(len(documents) - 1):
            first, last = documents[document], documents[document + 1]
            mean = splat(0)
            for chunk in range(first, last):
                mean += load(posteriors, chunk, lane) / (last - first)
            store(document_means, document, lane, mean)
            for chunk in range(first, last):
                observed, expected = load(posteriors, chunk, lane) * weights[chunk], mean * weights[chunk]
                length = np.float32(0)
                for entry in range(unsigned(rows[chunk]), unsigned(rows[chunk + 1])):
                    feature, share = features[entry], shares[entry]
                    add_to(table, feature, lane, observed * share)
                    add_to(table, feature, width + lane, expected * share)
                    length += share
                tag_weights += observed
                all_observed += observed * length
                all_expected += expected * length
        store(sums, 0, lane, tag_weights)
        store(sums, 1, lane, all_observed)
        store(sums, 2, lane, all_expected)


@kernel
def _held_out_evidence(
    documents: Ints,
    rows: Ints,
    features: Ints,
    shares: Floats,
    weights: Floats,
    posteriors: Floats,
    document_means: Floats,
    table: Floats,
    priors: Floats,
    offsets: Floats,
    scales: Floats,
    ratios: Floats,
    evidence: Floats,
) -> None:
    width = posteriors.shape[1]
    for lane in range(0, width, LANES):
        prior, offset = load(priors, 0, lane), load(offsets, 0, lane)
        for document in range(len(documents) - 1):
            for chunk in range(documents[document], documents[document + 1]):
                own_observed = load(posteriors, chunk, lane) * weights[chunk]
                own_expected = load(document_means, document, lane) * weights[chunk]
                first, last = unsigned(rows[chunk]), unsigned(rows[chunk + 1])
                # Two short loops let the processor overlap many entries, which one long loop does not.
                for entry in range(first, last):
                    feature, share = features[entry], shares[entry]
                    observed = maximum(load(table, feature, lane) - own_observed * share, 0)
                    expected = maximum(load(table, feature, width + lane) - own_expected * share, 0)
                    store(ratios, entry - first, 0, (observed + prior) / (expected + prior))
                chunk_evidence = splat(0)
                for entry in range(first, last):
                    chunk_evidence += (log(load(ratios, entry - first, 0)) - offset) * shares[entry]
                store(evidence, chunk, lane, chunk_evidence * scales[chunk])


@kernel
def _weigh(rows: Ints, features: Ints, values: Floats, table: Floats, product: Floats) -> None:
    for lane in range(0, table.shape[1], LANES):
        for chunk in range(len(rows) - 1):
            chunk_sum = splat(0)
            for entry in range(unsigned(rows[chunk]), unsigned(rows[chunk + 1])):
                chunk_sum += load(table, features[entry], lane) * values[entry]
            store(product, chunk, lane, chunk_sum)


@kernel
def _tally_by_feature(rows: Ints, features: Ints, shares: Floats, per_chunk: Floats, table: Floats) -> None:
    for lane in range(0, table.shape[1], LANES):
        for chunk in range(len(rows) - 1):
            for entry in range(unsigned(rows[chunk]), unsigned(rows[chunk + 1])):
                add_to(table, features[entry], lane, load(per_chunk, chunk, lane) * shares[entry])
