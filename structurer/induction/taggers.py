"""A tagger gives every chunk, fitted or new, its probability for each cluster of one rung."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from structurer.arrays import Floats, Ints, positions_of
from structurer.induction.chain import Decoding, decode_with_returns
from structurer.induction.entropy import Counts
from structurer.induction.evidence import entry_evidence, weigh
from structurer.induction.features import Bags
from structurer.induction.kernels.lanes import padded

TEMPER = 0.4
TEMPER_EXPONENT = 0.3
POSITION_BANDS = 10
_WORD_SMOOTHING = 0.05
_HALF_SURE_DOCUMENTS = 40
_RULED_OUT = -40


@dataclass(frozen=True)
class Batch:
    """What a tagger sees of a batch of documents."""

    bags: Bags
    word_offsets: Ints
    """Chunk c has the words `word_offsets[c]:word_offsets[c + 1]`, known to the model or not."""

    @cached_property
    def scales(self) -> Floats:
        """Features are far from independent, so the evidence of a long chunk is scaled down."""
        lengths = weigh(self.bags, self.bags.shares, np.ones((self.bags.feature_count, 1), dtype=np.float32))[:, 0]
        return (TEMPER / np.maximum(lengths, 1) ** TEMPER_EXPONENT).astype(np.float32)

    @cached_property
    def bands(self) -> Ints:
        """The tenth of its document that each chunk stands in."""
        positions = positions_of(self.bags.chunk_offsets, np.diff(self.word_offsets))
        return (positions * POSITION_BANDS).astype(np.int64)

    def head(self, documents: int) -> "Batch":
        bags = self.bags.head(documents)
        return Batch(bags, self.word_offsets[: bags.chunk_count + 1])


@dataclass(frozen=True)
class EntropyTagger:
    """A chunk goes to the cluster whose word frequencies code it best."""

    log_frequencies: Floats
    """(words, clusters)"""

    @classmethod
    def estimate(cls, counts: Counts, labels: Ints, clusters: int) -> "EntropyTagger":
        table = counts.by_cluster(labels, clusters) + _WORD_SMOOTHING
        return cls(np.log(table / table.sum(axis=0)).astype(np.float32))

    def scaled(self, strengths: Floats) -> "EntropyTagger":
        """A tagger for which each word counts this many times."""
        return EntropyTagger((self.log_frequencies * strengths[:, None]).astype(np.float32))

    @property
    def cluster_count(self) -> int:
        return int(self.log_frequencies.shape[1])

    def posteriors(self, chunks: Batch) -> Floats:
        """(chunks, clusters)"""
        bags, clusters = chunks.bags, self.cluster_count
        scores = weigh(bags, bags.counts.astype(np.float32), self.log_frequencies)[:, :clusters]
        return _softmax(scores * chunks.scales[:, None])


@dataclass(frozen=True)
class ContextTagger:
    """Evidence from features and position, smoothed by the order that tags usually come in."""

    feature_weights: Floats
    """(features, tags)"""
    position_weights: Floats
    """(POSITION_BANDS, tags)"""
    chain: Floats
    return_weights: Floats
    entry_weights: Floats
    """(cues, tags)"""
    softening: Floats
    """The power that the chain's probabilities are raised to. It changes no tag, only the confidence."""

    @property
    def cluster_count(self) -> int:
        return len(self.chain) - 1

    def decode(self, chunks: Batch, fixed: Ints | None = None) -> Decoding:
        bags = chunks.bags
        evidence = weigh(bags, bags.shares, self.feature_weights) * chunks.scales[:, None]
        return self.decode_evidence(evidence, chunks, np.ones(bags.chunk_count, dtype=np.float32), fixed)

    def decode_evidence(self, evidence: Floats, chunks: Batch, weights: Floats, fixed: Ints | None) -> Decoding:
        """Given the (chunks, padded tags) evidence of the features, add the rest and follow the chain."""
        bags = chunks.bags
        evidence = with_fixed_tags(evidence + padded(self.position_weights)[chunks.bands], fixed)
        entering = entry_evidence(bags.cues, self.entry_weights)
        return decode_with_returns(evidence, entering, bags.chunk_offsets, weights, self.chain, self.return_weights)

    def posteriors(self, chunks: Batch, fixed: Ints | None = None) -> Floats:
        """(chunks, tags). `fixed` gives each chunk's tag where that is known, and -1 elsewhere."""
        odds = self.decode(chunks, fixed).posteriors[:, : self.cluster_count] ** self.softening
        shares: Floats = odds / odds.sum(axis=1, keepdims=True)
        return shares


def sureness(document_count: int) -> float:
    """From 0 to 1: what a model's log odds are worth, if it learnt from this many documents."""
    return document_count / (document_count + _HALF_SURE_DOCUMENTS)


def with_fixed_tags(evidence: Floats, fixed: Ints | None) -> Floats:
    """The evidence, changed in place to rule out all other tags for the chunks whose `fixed` tag is not -1."""
    if fixed is not None:
        known = np.flatnonzero(fixed >= 0)
        evidence[known] = _RULED_OUT
        evidence[known, fixed[known]] = 0
    return evidence


@dataclass(frozen=True)
class GuidedTagger:
    """A guide's tags, as mixtures of the ladder's clusters, corrected by features."""

    mixing: Floats
    """(clusters of all rungs, the guide's leaves)"""
    feature_weights: Floats
    """(features, the guide's leaves)"""
    free: Ints
    """The clusters, as rows of `mixing`, that are tags of their own, after the guide's."""

    @property
    def cluster_count(self) -> int:
        return int(self.mixing.shape[1] + len(self.free))

    def posteriors(self, chunks: Batch, ladder: Sequence[Floats]) -> Floats:
        """(chunks, tags), given the posteriors of P2 … PK."""
        clusters = np.hstack(ladder)
        evidence = weigh(chunks.bags, chunks.bags.shares, self.feature_weights)[:, : self.mixing.shape[1]]
        mixed = np.einsum("ck,kt->ct", clusters, self.mixing) + 1e-9
        guided = _softmax(np.log(mixed) + evidence * chunks.scales[:, None])
        free = clusters[:, self.free]
        return np.hstack([guided * np.maximum(1 - free.sum(axis=1, keepdims=True), 0), free])


def _softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=1, keepdims=True)
    return shares


Tagger = EntropyTagger | ContextTagger
