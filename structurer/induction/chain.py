"""The order of tags in a document, as a Markov chain."""

from dataclasses import dataclass

import numpy as np

from structurer.arrays import Floats, Ints
from structurer.induction.kernels import kernel
from structurer.induction.lanes import LANES, add_to, exp, load, maximum, minimum, padded, splat, store, total

STAY = 0.8
_LEAST_EVIDENCE = -40.0
"""Below a chunk's best tag; the floor keeps float32 products away from zero."""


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
    return _normalised(steps + 1)


def _normalised(steps: Floats) -> Floats:
    steps[-1, -1] = 0
    chain: Floats = steps / steps.sum(axis=1, keepdims=True)
    return chain


def decode(
    evidence: Floats, documents: Ints, weights: Floats, chain: Floats, entry_factors: Floats | None = None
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
    score = _decode(evidence, factors, documents, weights, *tables, posteriors, entries, flows, emissions, scratch)
    steps = np.zeros_like(chain)
    steps[tags, :tags], steps[:tags, tags], stays = flows[tags:, :tags]
    steps[:tags, :tags] = flows[:tags, :tags] * switches[:tags, :tags] + np.diag(stays * chain.diagonal()[:tags])
    return Decoding(posteriors, entries, score, steps)


@kernel
def _decode(
    evidence: Floats,
    factors: Floats,
    documents: Ints,
    weights: Floats,
    switch_from: Floats,
    switch_to: Floats,
    stay: Floats,
    posteriors: Floats,
    entries: Floats,
    flows: Floats,
    emissions: Floats,
    scratch: Floats,
) -> float:
    """The last row of `switch_from` starts a document, and that of `switch_to` ends one.

    `flows` receives the expected switches, then starts, ends and stays; the first and the last are still to be
    multiplied by their probabilities.
    """
    tags, width = len(switch_from) - 1, evidence.shape[1]
    starts, ends, stays = tags, tags + 1, tags + 2  # rows of `flows`
    later, staying, switching = 0, 1, 2  # rows of `scratch`
    score = 0.0
    for document in range(len(documents) - 1):
        first, last = documents[document], documents[document + 1] - 1
        if last < first:
            continue
        for chunk in range(first, last + 1):
            peak = evidence[chunk, 0]
            for tag in range(1, tags):
                peak = max(peak, evidence[chunk, tag])
            normaliser = np.float32(0)
            for lane in range(0, width, LANES):
                entering, remaining = load(switch_from, tags, lane), splat(0)
                if chunk > first:
                    entering, remaining = splat(0), load(stay, 0, lane) * load(posteriors, chunk - 1, lane)
                    for tag in range(tags):
                        entering += load(switch_from, tag, lane) * posteriors[chunk - 1, tag]
                entering = entering * load(factors, chunk, lane)
                emission = exp(minimum(maximum(load(evidence, chunk, lane) - peak, _LEAST_EVIDENCE), 0))
                store(emissions, chunk, lane, emission)
                store(entries, chunk, lane, entering * emission)
                store(posteriors, chunk, lane, (entering + remaining) * emission)
                normaliser += total(load(posteriors, chunk, lane))
            for lane in range(0, width, LANES):
                store(emissions, chunk, lane, load(emissions, chunk, lane) / normaliser)
                store(entries, chunk, lane, load(entries, chunk, lane) / normaliser)
                store(posteriors, chunk, lane, load(posteriors, chunk, lane) / normaliser)
            score += weights[chunk] * (np.log(normaliser) + peak)

        ending = np.float32(0)
        for lane in range(0, width, LANES):
            ending += total(load(posteriors, last, lane) * load(switch_to, tags, lane))
        score += weights[last] * np.log(ending)
        for lane in range(0, width, LANES):
            store(scratch, later, lane, load(switch_to, tags, lane) / ending)
        for chunk in range(last, first - 1, -1):
            for lane in range(0, width, LANES):
                future = load(scratch, later, lane)
                store(posteriors, chunk, lane, load(posteriors, chunk, lane) * future)
                store(entries, chunk, lane, load(entries, chunk, lane) * future)
                store(scratch, staying, lane, future * load(emissions, chunk, lane))
                store(scratch, switching, lane, load(scratch, staying, lane) * load(factors, chunk, lane))
            if chunk == first:
                break
            for lane in range(0, width, LANES):
                stayed, switched = load(scratch, staying, lane), load(scratch, switching, lane) * weights[chunk]
                add_to(flows, stays, lane, stayed * weights[chunk] * load(posteriors, chunk - 1, lane))
                future = stayed * load(stay, 0, lane)
                for tag in range(tags):
                    future += load(switch_to, tag, lane) * scratch[switching, tag]
                    add_to(flows, tag, lane, switched * posteriors[chunk - 1, tag])
                store(scratch, later, lane, future)
        for lane in range(0, width, LANES):
            add_to(flows, starts, lane, load(posteriors, first, lane) * weights[first])
            add_to(flows, ends, lane, load(posteriors, last, lane) * weights[last])
    return score
