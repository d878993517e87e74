"""The order of tags in a document, as a Markov chain."""

from dataclasses import dataclass

import numpy as np

from structurer.arrays import Floats, Ints
from structurer.induction.lanes import LANES, exp, kernel, load, maximum, padded, splat, store, total

STAY = 0.8
_LEAST_EVIDENCE = -40.0
"""Below a chunk's best tag; the floor keeps float32 products away from zero."""


@dataclass(frozen=True)
class Decoding:
    posteriors: Floats
    """(chunks, padded tags)"""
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
    return _normalised(steps + 1)


def _normalised(steps: Floats) -> Floats:
    steps[-1, -1] = 0
    chain: Floats = steps / steps.sum(axis=1, keepdims=True)
    return chain


def decode(evidence: Floats, documents: Ints, weights: Floats, chain: Floats) -> Decoding:
    """Forward–backward over each document. `evidence` holds log emissions, and is overwritten."""
    tags = len(chain) - 1
    forward, backward = padded(chain[:, :tags]), padded(chain[:tags].T)
    posteriors, flows = np.empty_like(evidence), np.zeros((tags + 2, evidence.shape[1]), dtype=np.float32)
    scratch = np.empty((2, evidence.shape[1]), dtype=np.float32)
    normalisers = np.empty(len(evidence), dtype=np.float32)
    score = _decode(evidence, documents, weights, forward, backward, posteriors, flows, normalisers, scratch)
    steps = np.zeros_like(chain)
    steps[:tags, :tags] = flows[:tags, :tags] * chain[:tags, :tags]
    steps[tags, :tags], steps[:tags, tags] = flows[tags:, :tags]
    return Decoding(posteriors, score, steps)


@kernel
def _decode(
    emissions: Floats,
    documents: Ints,
    weights: Floats,
    forward: Floats,
    backward: Floats,
    posteriors: Floats,
    flows: Floats,
    normalisers: Floats,
    scratch: Floats,
) -> float:
    """`forward` is the chain less its last column, `backward` the transpose of the chain less its last row.

    `flows` receives the expected steps (still to be multiplied by their probabilities), starts and ends.
    """
    tags, width = len(forward) - 1, emissions.shape[1]
    later, weighted = 0, 1  # rows of `scratch`
    score = 0.0
    for document in range(len(documents) - 1):
        first, last = documents[document], documents[document + 1] - 1
        if last < first:
            continue
        for chunk in range(first, last + 1):
            peak = emissions[chunk, 0]
            for tag in range(1, tags):
                peak = max(peak, emissions[chunk, tag])
            normaliser = np.float32(0)
            for lane in range(0, width, LANES):
                reach = load(forward, tags, lane)
                if chunk > first:
                    reach = splat(0)
                    for tag in range(tags):
                        reach += load(forward, tag, lane) * posteriors[chunk - 1, tag]
                below_peak = maximum(load(emissions, chunk, lane) - peak, _LEAST_EVIDENCE)
                emission = exp(0 - maximum(0 - below_peak, 0))
                store(emissions, chunk, lane, emission)
                store(posteriors, chunk, lane, reach * emission)
                normaliser += total(reach * emission)
            for lane in range(0, width, LANES):
                store(posteriors, chunk, lane, load(posteriors, chunk, lane) / normaliser)
            normalisers[chunk] = normaliser
            score += weights[chunk] * (np.log(normaliser) + peak)

        ending = np.float32(0)
        for lane in range(0, width, LANES):
            ending += total(load(posteriors, last, lane) * load(backward, tags, lane))
        score += weights[last] * np.log(ending)
        for lane in range(0, width, LANES):
            store(scratch, later, lane, load(backward, tags, lane) / ending)
        for chunk in range(last, first - 1, -1):
            for lane in range(0, width, LANES):
                future = load(scratch, later, lane)
                store(posteriors, chunk, lane, load(posteriors, chunk, lane) * future)
                store(scratch, weighted, lane, future * load(emissions, chunk, lane) / normalisers[chunk])
            if chunk == first:
                break
            for lane in range(0, width, LANES):
                arrival = load(scratch, weighted, lane) * weights[chunk]
                future = splat(0)
                for tag in range(tags):
                    future += load(backward, tag, lane) * scratch[weighted, tag]
                    store(flows, tag, lane, load(flows, tag, lane) + arrival * posteriors[chunk - 1, tag])
                store(scratch, later, lane, future)
        for lane in range(0, width, LANES):
            for row, chunk in ((tags, first), (tags + 1, last)):
                store(flows, row, lane, load(flows, row, lane) + load(posteriors, chunk, lane) * weights[chunk])
    return score
