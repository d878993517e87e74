"""The order of tags in a document, as a Markov chain."""

from dataclasses import dataclass

import numpy as np

from structurer.arrays import Floats, Ints
from structurer.induction.kernels.chain import forward_backward
from structurer.induction.kernels.lanes import padded

STAY = 0.8
_UNSEEN_STEPS = 6
"""The most that smoothing adds to all the steps from one tag."""
# The first pass was blind to returns and blurs them, so the measured effect is too small.
_RETURN_STRENGTH = 1.5
_LARGEST_RETURN_WEIGHT = 4


@dataclass(frozen=True)
class Decoding:
    posteriors: Floats
    """(chunks, padded tags)"""
    entries: Floats
    """(chunks, padded tags): the probability that a run of the tag starts at the chunk."""
    score: float
    """The weighted sum of the log normalisers."""
    steps: Floats
    """The weighted expected count of each of the chain's steps."""


def sticky_chain(tags: int, mean_length: float) -> Floats:
    """A chain with no preferred order.

    A chain is a (tags + 1, tags + 1) matrix of step probabilities. Its last row starts a document and its
    last column ends one.
    """
    steps = np.full((tags + 1, tags + 1), (1 - STAY) / max(tags - 1, 1))
    np.fill_diagonal(steps, STAY)
    steps[:, -1] = 1 / max(mean_length - 1, 0.01)
    steps[-1] = 1
    return _normalised(steps)


def estimate_chain(steps: Floats) -> Floats:
    return _normalised(steps + min(1, _UNSEEN_STEPS / len(steps)))


def _normalised(steps: Floats) -> Floats:
    steps[-1, -1] = 0
    chain: Floats = steps / steps.sum(axis=1, keepdims=True)
    return chain


def decode(
    evidence: Floats, chunk_offsets: Ints, weights: Floats, chain: Floats, entry_factors: Floats | None = None
) -> Decoding:
    """Forward–backward over each document, with `evidence` as (chunks, padded tags) log emissions.

    `entry_factors`, of the same shape, multiply the probability that a run of each tag starts at each chunk.
    """
    tags, width = len(chain) - 1, evidence.shape[1]
    switches = chain * (1 - np.eye(tags + 1))
    tables = padded(switches[:, :tags]), padded(switches[:tags].T), padded(chain.diagonal()[:tags])
    factors = np.ones_like(evidence) if entry_factors is None else entry_factors
    posteriors, entries, emissions = (np.empty_like(evidence) for _ in range(3))
    flows, scratch = np.zeros((tags + 3, width), dtype=np.float32), np.empty((3, width), dtype=np.float32)
    score = forward_backward(
        evidence, factors, chunk_offsets, weights, *tables, posteriors, entries, flows, emissions, scratch
    )
    steps = np.zeros_like(chain)
    steps[tags, :tags], steps[:tags, tags], stays = flows[tags:, :tags]
    steps[:tags, :tags] = flows[:tags, :tags] * switches[:tags, :tags] + np.diag(stays * chain.diagonal()[:tags])
    return Decoding(posteriors, entries, score, steps)


def decode_with_returns(
    evidence: Floats,
    entry_evidence: Floats,
    chunk_offsets: Ints,
    weights: Floats,
    chain: Floats,
    return_weights: Floats,
) -> Decoding:
    first_pass = decode(evidence, chunk_offsets, weights, chain, np.exp(entry_evidence))
    if not return_weights.any():
        return first_pass
    alone, again = return_weights
    factors = np.exp(entry_evidence + alone + (again - alone) * _entered_elsewhere(first_pass.entries, chunk_offsets))
    return decode(evidence, chunk_offsets, weights, chain, factors)


def estimate_returns(decoding: Decoding, chunk_offsets: Ints, weights: Floats, chain: Floats) -> Floats:
    """The log of the entries seen over those that the chain predicts, in each of the two cases."""
    tags = len(chain) - 1
    predicted = np.zeros_like(decoding.entries)
    switches = (chain[:tags, :tags] * (1 - np.eye(tags))).astype(np.float32)
    # Unlike a matrix product, einsum gives the same sums on any number of threads.
    predicted[1:, :tags] = np.einsum("cj,jk->ck", decoding.posteriors[:-1, :tags], switches)
    predicted[chunk_offsets[:-1][np.diff(chunk_offsets) > 0], :tags] = chain[tags, :tags]
    elsewhere = _entered_elsewhere(decoding.entries, chunk_offsets)
    seen, expected = (_by_case(entries, elsewhere, weights) for entries in (decoding.entries, predicted))
    log_ratios = _RETURN_STRENGTH * np.log((seen + 1) / (expected + 1))
    return np.clip(log_ratios, -_LARGEST_RETURN_WEIGHT, _LARGEST_RETURN_WEIGHT).astype(np.float32)


def _by_case(entries: Floats, elsewhere: Floats, weights: Floats) -> Floats:
    weighted = entries * weights[:, None]
    again = (weighted * elsewhere).sum()
    return np.array([max(weighted.sum() - again, 0), again])


def _entered_elsewhere(entries: Floats, chunk_offsets: Ints) -> Floats:
    sizes = np.diff(chunk_offsets)
    in_document = np.add.reduceat(entries, chunk_offsets[:-1][sizes > 0]) if len(entries) else entries
    elsewhere: Floats = np.clip(np.repeat(in_document, sizes[sizes > 0], axis=0) - entries, 0, 1)
    return elsewhere
