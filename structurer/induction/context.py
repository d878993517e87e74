"""Refining tags by the `context` method, which finds the fields of documents and not their subjects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from structurer.arrays import Floats, Ints
from structurer.induction.chain import Decoding, decode, estimate_chain, sticky_chain
from structurer.induction.entries import entry_evidence, estimate_entries
from structurer.induction.evidence import Tallies
from structurer.induction.lanes import padded
from structurer.induction.returns import decode_with_returns, estimate_returns
from structurer.induction.taggers import POSITION_BANDS, Chunks, ContextTagger

POSITION_STRENGTH = 0.3
# A model that learnt from its own tags is far too sure of them.
_SOFTENING = np.array(0.25, dtype=np.float32)


@dataclass(frozen=True)
class State:
    posteriors: Floats
    """(chunks, padded tags)"""
    chain: Floats
    score: float = -np.inf

    @classmethod
    def after(cls, decoding: Decoding) -> "State":
        return cls(decoding.posteriors, estimate_chain(decoding.steps), decoding.score)

    @property
    def tags(self) -> int:
        return len(self.chain) - 1

    @cached_property
    def labels(self) -> Ints:
        labels: Ints = self.posteriors.argmax(axis=1)
        return labels


@dataclass(frozen=True)
class Context:
    """The chunks that are being fitted, with their weights."""

    chunks: Chunks
    weights: Floats

    def head(self, chunk_count: int) -> "Context":
        """The first documents, up to the one that holds this many chunks."""
        documents = self.chunks.bags.documents
        chunks = self.chunks.head(min(int(np.searchsorted(documents, chunk_count)), len(documents) - 1))
        return Context(chunks, self.weights[: chunks.bags.chunk_count])

    def start(self, labels: Ints, tags: int) -> State:
        mean_length = len(labels) / (len(self.chunks.bags.documents) - 1)
        return State(padded(np.eye(tags))[labels], sticky_chain(tags, mean_length))

    def refine(self, state: State, rounds: int) -> State:
        for _ in range(rounds):
            evidence = self._tallies(state).held_out_evidence(self.chunks.scales)
            state = State.after(decode(evidence, self.chunks.bags.documents, self.weights, state.chain))
        return state

    def tagger(self, state: State, finishing_rounds: int = 0) -> ContextTagger:
        """Finishing rounds add position, entries and returns. Used any earlier, those would make tags of their own."""
        documents, openings = self.chunks.bags.documents, self.chunks.bags.openings
        returns = np.zeros(2, dtype=np.float32)
        entries = np.zeros((openings.feature_count, state.tags), dtype=np.float32)
        for _ in range(finishing_rounds):
            evidence = self._tallies(state).held_out_evidence(self.chunks.scales)
            evidence += padded(self._position_weights(state))[self.chunks.bands]
            entering = entry_evidence(openings, entries)
            decoding = decode_with_returns(evidence, entering, documents, self.weights, state.chain, returns)
            returns = estimate_returns(decoding, documents, self.weights, state.chain)
            entries = estimate_entries(decoding, openings, self.weights, state.tags)
            state = State.after(decoding)
        feature_weights = self._tallies(state).feature_weights()
        return ContextTagger(feature_weights, self._position_weights(state), state.chain, returns, entries, _SOFTENING)

    def gain(self, state: State) -> float:
        """How far the score is above that of one tag, for each unit of chunk weight."""
        return float((state.score - self._one_tag_score) / self.weights.sum())

    def order(self, state: State) -> float:
        """The share of the variance of the chunks' positions that their tags explain."""
        bands, labels = self.chunks.bands, state.labels
        means = np.bincount(labels, bands) / np.maximum(np.bincount(labels), 1)
        return float(means[labels].var() / (bands.var() or 1))

    @cached_property
    def _one_tag_score(self) -> float:
        return self.refine(self.start(np.zeros(len(self.weights), dtype=np.int64), 1), 2).score

    def _tallies(self, state: State) -> Tallies:
        return Tallies(self.chunks.bags, self.weights, state.posteriors, state.tags)

    def _position_weights(self, state: State) -> Floats:
        columns = state.posteriors.T[: state.tags]
        table = np.stack([np.bincount(self.chunks.bands, self.weights * c, POSITION_BANDS) for c in columns], 1) + 1
        independent = table.sum(axis=1, keepdims=True) * table.sum(axis=0) / table.sum()
        weights: Floats = (POSITION_STRENGTH * np.log(table / independent)).astype(np.float32)
        return weights
