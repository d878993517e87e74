"""Sharing the ladder's clusters out between a guide's tags, by the chunks whose tag is shown."""

import numpy as np

from structurer.arrays import Floats, Ints, count_pairs

_SMOOTHING = 0.3
_ROUNDS = 15
_TRUST = 0.3
"""In the likelihoods that weigh the rungs. Full trust would leave one rung, and a mean of several is better."""
_MOST_TRUSTED_CHUNKS = 100


def mix_rungs(rungs: list[Floats], hinted: list[Floats], shown: Floats) -> Floats:
    """(clusters of all the rungs, tags): the share of each cluster, times the weight of its rung.

    A rung is (chunks, clusters) probabilities, with the (clusters, tags) support that seeds give it.
    A rung weighs more, the better it predicts each of the (chunks, tags) `shown` from the others.
    """
    chunks, tags = np.nonzero(shown)
    weights = shown[chunks, tags]
    overall = shown.sum(axis=0) + np.mean([support.sum(axis=0) for support in hinted], axis=0) + 1e-6
    smoothing = _SMOOTHING * overall / overall.sum()
    fits = [_mix(rung[chunks], tags, weights, support + smoothing) for rung, support in zip(rungs, hinted, strict=True)]
    trust = _TRUST * min(1, _MOST_TRUSTED_CHUNKS / (weights.sum() or 1))
    scores = trust * np.array([likelihood for _, likelihood in fits])
    odds = np.exp(scores - scores.max())
    return np.vstack([shares * weight for (shares, _), weight in zip(fits, odds / odds.mean(), strict=True)])


def _mix(clusters: Floats, tags: Ints, weights: Floats, prior: Floats) -> tuple[Floats, float]:
    """Each cluster's shares, by expectation–maximisation, and the leave-one-out log likelihood of the tags."""
    cluster_of_cell, tag_of_cell = (index.ravel() for index in np.meshgrid(np.arange(len(prior)), tags))
    support = np.ones_like(prior)
    for _ in range(_ROUNDS):
        credit = clusters * (support / support.sum(axis=1, keepdims=True)).T[tags]
        credit *= (weights / credit.sum(axis=1))[:, None]
        support = prior + count_pairs(cluster_of_cell, tag_of_cell, prior.shape, credit.ravel())
    held_out = clusters * np.maximum(support.T[tags] - credit, prior.T[tags]) / (support.sum(axis=1) - credit)
    return support / support.sum(axis=1, keepdims=True), float((weights * np.log(held_out.sum(axis=1))).sum())
