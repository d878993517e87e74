"""A field seldom comes back once left, which a first-order chain cannot say.

So a document is decoded again, with each entry into a tag weighed by whether the first pass entered that tag
elsewhere. The two *return weights* are the log factors for "nowhere else" and for "elsewhere too". They are
estimated, so that texts whose fields do alternate are left alone.
"""

import numpy as np

from structurer.arrays import Floats, Ints
from structurer.induction.chain import Decoding, decode

# The first pass was blind to returns and blurs them, so the measured effect is too small.
_STRENGTH = 1.5
_LARGEST_WEIGHT = 4


def decode_with_returns(
    evidence: Floats, entry_evidence: Floats, documents: Ints, weights: Floats, chain: Floats, return_weights: Floats
) -> Decoding:
    first_pass = decode(evidence, documents, weights, chain, np.exp(entry_evidence))
    if not return_weights.any():
        return first_pass
    alone, again = return_weights
    factors = np.exp(entry_evidence + alone + (again - alone) * _entered_elsewhere(first_pass.entries, documents))
    return decode(evidence, documents, weights, chain, factors)


def estimate_returns(decoding: Decoding, documents: Ints, weights: Floats, chain: Floats) -> Floats:
    """The log of the entries seen over those that the chain predicts, in each of the two cases."""
    tags = len(chain) - 1
    predicted = np.zeros_like(decoding.entries)
    switches = (chain[:tags, :tags] * (1 - np.eye(tags))).astype(np.float32)
    # Unlike a matrix product, einsum gives the same sums on any number of threads.
    predicted[1:, :tags] = np.einsum("cj,jk->ck", decoding.posteriors[:-1, :tags], switches)
    predicted[documents[:-1][np.diff(documents) > 0], :tags] = chain[tags, :tags]
    elsewhere = _entered_elsewhere(decoding.entries, documents)
    seen, expected = (_by_case(entries, elsewhere, weights) for entries in (decoding.entries, predicted))
    log_ratios = _STRENGTH * np.log((seen + 1) / (expected + 1))
    return np.clip(log_ratios, -_LARGEST_WEIGHT, _LARGEST_WEIGHT).astype(np.float32)


def _by_case(entries: Floats, elsewhere: Floats, weights: Floats) -> Floats:
    weighted = entries * weights[:, None]
    again = (weighted * elsewhere).sum()
    return np.array([max(weighted.sum() - again, 0), again])


def _entered_elsewhere(entries: Floats, documents: Ints) -> Floats:
    sizes = np.diff(documents)
    in_document = np.add.reduceat(entries, documents[:-1][sizes > 0]) if len(entries) else entries
    elsewhere: Floats = np.clip(np.repeat(in_document, sizes[sizes > 0], axis=0) - entries, 0, 1)
    return elsewhere
