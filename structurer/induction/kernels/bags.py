"""Filling and multiplying the sparse matrix of chunks and their features."""

import numpy as np

from structurer.arrays import Floats, Ints
from structurer.induction.kernels.compiling import kernel
from structurer.induction.kernels.lanes import LANES, add_to, load, log, maximum, splat, store, unsigned

_SCRAMBLER = 0x2545F4914F6CDD1D


@kernel
def fill_bags(
    slots: Ints,
    chunks: Ints,
    chunk_offsets: Ints,
    last_cell: Ints,
    holders: Ints,
    rows: Ints,
    features: Ints,
    counts: Ints,
    shares: Floats,
) -> None:
    """Fill the last four arrays from `slots`, which holds a feature or -1. The two before are scratch space."""
    used = 0
    for document in range(len(chunk_offsets) - 1):
        first = used
        for chunk in range(chunk_offsets[document], chunk_offsets[document + 1]):
            for slot in range(chunks[chunk], chunks[chunk + 1]):
                feature = slots[slot]
                if feature < 0:
                    continue
                if last_cell[feature] >= rows[chunk]:
                    counts[last_cell[feature]] += 1
                    continue
                holders[feature] = holders[feature] + 1 if last_cell[feature] >= first else 1
                last_cell[feature] = used
                features[used], counts[used] = feature, 1
                used += 1
            rows[chunk + 1] = used
        for cell in range(first, used):
            shares[cell] = 1 / holders[features[cell]]


@kernel
def sum_uses(
    chunk_offsets: Ints,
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
        for document in range(len(chunk_offsets) - 1):
            first, last = chunk_offsets[document], chunk_offsets[document + 1]
            mean = splat(0)
            for chunk in range(first, last):
                mean += load(posteriors, chunk, lane) / (last - first)
            store(document_means, document, lane, mean)
            for chunk in range(first, last):
                observed, expected = load(posteriors, chunk, lane) * weights[chunk], mean * weights[chunk]
                length = np.float32(0)
                for cell in range(unsigned(rows[chunk]), unsigned(rows[chunk + 1])):
                    feature, share = features[cell], shares[cell]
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
def sum_held_out_evidence(
    chunk_offsets: Ints,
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
        for document in range(len(chunk_offsets) - 1):
            for chunk in range(chunk_offsets[document], chunk_offsets[document + 1]):
                own_observed = load(posteriors, chunk, lane) * weights[chunk]
                own_expected = load(document_means, document, lane) * weights[chunk]
                first, last = unsigned(rows[chunk]), unsigned(rows[chunk + 1])
                # Two short loops let the processor overlap many cells, which one long loop does not.
                for cell in range(first, last):
                    feature, share = features[cell], shares[cell]
                    observed = maximum(load(table, feature, lane) - own_observed * share, 0)
                    expected = maximum(load(table, feature, width + lane) - own_expected * share, 0)
                    store(ratios, cell - first, 0, (observed + prior) / (expected + prior))
                chunk_evidence = splat(0)
                for cell in range(first, last):
                    chunk_evidence += (log(load(ratios, cell - first, 0)) - offset) * shares[cell]
                store(evidence, chunk, lane, chunk_evidence * scales[chunk])


@kernel
def sparse_product(rows: Ints, features: Ints, values: Floats, table: Floats, product: Floats) -> None:
    for lane in range(0, table.shape[1], LANES):
        for chunk in range(len(rows) - 1):
            chunk_sum = splat(0)
            for cell in range(unsigned(rows[chunk]), unsigned(rows[chunk + 1])):
                chunk_sum += load(table, features[cell], lane) * values[cell]
            store(product, chunk, lane, chunk_sum)


@kernel
def transposed_product(rows: Ints, features: Ints, shares: Floats, per_chunk: Floats, table: Floats) -> None:
    for lane in range(0, table.shape[1], LANES):
        for chunk in range(len(rows) - 1):
            for cell in range(unsigned(rows[chunk]), unsigned(rows[chunk + 1])):
                add_to(table, features[cell], lane, load(per_chunk, chunk, lane) * shares[cell])


@kernel
def find_codes(codes: Ints, known: Ints, slots: Ints, places: Ints) -> None:
    """Fill `places` with each code's place among the `known`, or -1. `slots`, all -1, becomes their hash table."""
    mask = len(slots) - 1
    for place in range(len(known)):
        slot = (known[place] * _SCRAMBLER >> 32) & mask
        while slots[slot] >= 0:
            slot = (slot + 1) & mask
        slots[slot] = place
    for item in range(len(codes)):
        slot = (codes[item] * _SCRAMBLER >> 32) & mask
        while slots[slot] >= 0 and known[slots[slot]] != codes[item]:
            slot = (slot + 1) & mask
        places[item] = slots[slot]
