"""Refining tags by the `context` method, which finds the fields of documents and not their subjects."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from structurer.arrays import Floats, Ints, owners_of
from structurer.induction.chain import Decoding, decode, estimate_chain, estimate_returns, sticky_chain
from structurer.induction.evidence import FeatureUses, estimate_entries
from structurer.induction.kernels.lanes import padded
from structurer.induction.taggers import POSITION_BANDS, Batch, ContextTagger, sureness, with_fixed_tags

POSITION_STRENGTH = 0.3
_SMALL_TAG = 0.02
"""Of the mean tag's size: what `balance` adds to every tag, so that an empty one gains a finite amount."""
_LEAST_KEPT = 0.6
"""The share of its chunks that finishing must leave each tag."""
# A model that learnt from its own tags is far too sure of them.
_SOFTENING = 0.23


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

    chunks: Batch
    weights: Floats
    fixed: Ints | None = None
    """For each chunk its tag, where that is known, and -1 elsewhere."""

    @cached_property
    def scales(self) -> Floats:
        return self.chunks.scales * self._strength

    @property
    def mean_length(self) -> float:
        """Of a document, in chunks."""
        return len(self.weights) / self._document_count

    @property
    def _document_count(self) -> int:
        return len(self.chunks.bags.chunk_offsets) - 1

    @property
    def _strength(self) -> np.float32:
        """In a short text, a chunk is much of what its own document predicts, which hides part of its evidence."""
        return np.float32(0.9 * (1 + 3 / self.mean_length))

    def head(self, chunk_count: int) -> "Context":
        """The first documents, up to the one that holds this many chunks."""
        chunk_offsets = self.chunks.bags.chunk_offsets
        chunks = self.chunks.head(min(int(np.searchsorted(chunk_offsets, chunk_count)), len(chunk_offsets) - 1))
        kept = slice(chunks.bags.chunk_count)
        return Context(chunks, self.weights[kept], None if self.fixed is None else self.fixed[kept])

    def start(self, labels: Ints, tags: int) -> State:
        return State(padded(np.eye(tags))[labels], sticky_chain(tags, self.mean_length))

    def refine(self, state: State, rounds: int, balance: float = 0) -> State:
        """`balance`, from 0 to 1, takes back that much of the chain's preference for large tags."""
        for _ in range(rounds):
            state = State.after(self.round(state, balance)[1])
        return state

    def round(self, state: State, balance: float = 0) -> tuple[FeatureUses, Decoding]:
        uses = self._uses(state)
        evidence = uses.held_out_evidence(self.scales)
        if balance:
            evidence -= padded(balance * np.log(uses.tag_shares * state.tags + _SMALL_TAG))
        evidence = with_fixed_tags(evidence, self.fixed)
        return uses, decode(evidence, self.chunks.bags.chunk_offsets, self.weights, state.chain)

    def tagger(self, state: State, finishing_rounds: int = 0) -> ContextTagger:
        """Finishing rounds add position, entries and returns. Used any earlier, those would make tags of their own."""
        chunk_offsets, cues = self.chunks.bags.chunk_offsets, self.chunks.bags.cues
        uses = self._uses(state)
        tagger = ContextTagger(
            feature_weights=np.empty((0, state.tags), dtype=np.float32),
            position_weights=self._position_weights(state),
            chain=state.chain,
            return_weights=np.zeros(2, dtype=np.float32),
            entry_weights=np.zeros((cues.feature_count, state.tags), dtype=np.float32),
            softening=np.array(_SOFTENING * sureness(self._document_count), dtype=np.float32),
        )
        least_sizes = _LEAST_KEPT * np.bincount(state.labels, minlength=state.tags)
        for done in range(finishing_rounds):
            evidence = uses.held_out_evidence(self.scales)
            decoding = tagger.decode_evidence(evidence, self.chunks, self.weights, self.fixed)
            # Where the words say little, the chain hands the small tags' chunks to the large ones, round by round.
            if done > 1 and (np.bincount(decoding.posteriors.argmax(axis=1), minlength=state.tags) < least_sizes).any():
                break
            state = State.after(decoding)
            uses = self._uses(state)
            tagger = replace(
                tagger,
                position_weights=self._position_weights(state),
                chain=state.chain,
                return_weights=estimate_returns(decoding, chunk_offsets, self.weights, tagger.chain),
                entry_weights=estimate_entries(decoding, cues, self.weights, state.tags),
            )
        return replace(tagger, feature_weights=uses.feature_weights() * self._strength)

    def gain(self, state: State) -> float:
        """How far the score is above that of one tag, for each unit of chunk weight."""
        return float((state.score - self._one_tag_score) / self.weights.sum())

    def contrast(self, state: State) -> float:
        """The mean evidence that a chunk has for its tag: how well the tags tell apart the chunks of one document."""
        evidence = self._uses(state).held_out_evidence(self.scales)
        return float(np.average((evidence * state.posteriors).sum(axis=1), weights=self.weights))

    def persistence(self, state: State) -> float:
        """How often a chunk has the tag of the one before it: 0 as by chance, 1 always."""
        labels, owners = state.labels, owners_of(self.chunks.bags.chunk_offsets)
        by_chance = ((np.bincount(labels) / len(labels)) ** 2).sum()
        same = (labels[1:] == labels[:-1])[owners[1:] == owners[:-1]].mean()
        return float((same - by_chance) / max(1 - by_chance, 1e-9))

    def order(self, state: State) -> float:
        """The share of the variance of the chunks' positions that their tags explain."""
        bands, labels = self.chunks.bands, state.labels
        means = np.bincount(labels, bands) / np.maximum(np.bincount(labels), 1)
        return float(means[labels].var() / (bands.var() or 1))

    @cached_property
    def _one_tag_score(self) -> float:
        return replace(self, fixed=None).refine(self.start(np.zeros(len(self.weights), dtype=np.int64), 1), 2).score

    def _uses(self, state: State) -> FeatureUses:
        return FeatureUses(self.chunks.bags, self.weights, state.posteriors, state.tags)

    def _position_weights(self, state: State) -> Floats:
        columns = state.posteriors.T[: state.tags]
        table = np.stack([np.bincount(self.chunks.bands, self.weights * c, POSITION_BANDS) for c in columns], 1) + 1
        independent = table.sum(axis=1, keepdims=True) * table.sum(axis=0) / table.sum()
        weights: Floats = (POSITION_STRENGTH * np.log(table / independent)).astype(np.float32)
        return weights
