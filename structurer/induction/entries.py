"""How a chunk opens tells whether it enters a field or goes on with one: "The aim…" against "It also…"."""

import numpy as np

from structurer.arrays import Floats
from structurer.induction.chain import Decoding
from structurer.induction.evidence import tally_by_feature, weigh
from structurer.induction.features import Bags

_STRENGTH = 0.3
_PRIOR = 3


def entry_evidence(openings: Bags, entry_weights: Floats) -> Floats:
    """(chunks, padded tags): the log factor on a run of each tag starting at each chunk."""
    return weigh(openings, openings.shares, entry_weights)


def estimate_entries(decoding: Decoding, openings: Bags, weights: Floats, tags: int) -> Floats:
    """(openings, tags): the log odds that a chunk with the opening starts its run, against any chunk of the tag."""
    entering = tally_by_feature(openings, decoding.entries * weights[:, None])[:, :tags]
    holding = tally_by_feature(openings, decoding.posteriors * weights[:, None])[:, :tags]
    rate = entering.sum(axis=0) / (holding.sum(axis=0) + 1e-6)
    staying = np.maximum(holding - entering, 0)
    ratios = (entering + _PRIOR) / (holding * rate + _PRIOR) * (holding * (1 - rate) + _PRIOR) / (staying + _PRIOR)
    log_odds: Floats = _STRENGTH * np.log(ratios)
    return log_odds
