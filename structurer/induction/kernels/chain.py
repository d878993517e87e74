"""Forward–backward over the chunks of each document."""

import numpy as np

from structurer.arrays import Floats, Ints
from structurer.induction.kernels.compiling import kernel
from structurer.induction.kernels.lanes import LANES, add_to, exp, load, maximum, minimum, splat, store, total

_LEAST_EVIDENCE = -40.0
"""Below a chunk's best tag; the floor keeps float32 products away from zero."""


@kernel
def forward_backward(
    evidence: Floats,
    factors: Floats,
    chunk_offsets: Ints,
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
    for document in range(len(chunk_offsets) - 1):
        first, last = chunk_offsets[document], chunk_offsets[document + 1] - 1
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
