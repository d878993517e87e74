"""How new texts differ, in a model's eyes, from those it was fitted on."""

from collections import Counter
from dataclasses import dataclass

from structurer.api.shards import Shard
from structurer.corpus.corpus import Corpus
from structurer.corpus.tally import Tally
from structurer.induction.tree import Tree

_UNKNOWN_RISE = 0.10
_SHARE_SHIFT = 0.20
_CONFIDENCE_FALL = 0.10
_CHUNKS_TO_COMPARE = 100


@dataclass(frozen=True)
class Change:
    fitted: float
    new: float


@dataclass(frozen=True)
class TagDrift:
    path: str
    share: Change
    """Of all chunks."""
    confidence: Change


@dataclass(frozen=True)
class Drift:
    documents: int
    chunks: int
    unknown_words: Change
    """The share of running words that the model lacks. Even fitted texts have some: it keeps no rare word."""
    commonest_unknown: list[str]
    confidence: Change
    shift: float
    """The share of new chunks that would have to change tag for the shares to be as fitted."""
    tags: list[TagDrift]
    warnings: list[str]


@dataclass(frozen=True)
class Applied:
    corpus: Corpus
    drift: Drift
    replaced: int = 0


@dataclass(frozen=True)
class Sharded:
    folder: str
    shards: list[Shard]
    drift: Drift
    """Over all the shards."""


def measure_drift(tree: Tree, fitted: Tally, new: Tally, unknown_words: Counter[str]) -> Drift:
    def change(before: float, after: float) -> Change:
        return Change(round(before, 4), round(after, 4))

    (fitted_chunks, fitted_confidence), (chunks, new_confidence) = fitted.of(*tree.roots), new.of(*tree.roots)
    tags = []
    for leaf in tree.leaves:
        before, after = fitted.of(leaf), new.of(leaf)
        share = change(before[0] / (fitted_chunks or 1), after[0] / (chunks or 1))
        tags.append(TagDrift(tree.path(leaf), share, change(before[1], after[1])))
    unknown = change(*(tally.unknown_words / (tally.words or 1) for tally in (fitted, new)))
    confidence = change(fitted_confidence, new_confidence)
    shift = round(sum(abs(tag.share.new - tag.share.fitted) for tag in tags) / 2, 4) if chunks else 0

    warnings = []
    if unknown.new > unknown.fitted + _UNKNOWN_RISE:
        warnings.append(f"{unknown.new:.0%} of the new words are unknown to the model, against {unknown.fitted:.0%}.")
    if chunks >= _CHUNKS_TO_COMPARE and shift > _SHARE_SHIFT:
        warnings.append(f"The tags' shares have shifted by {shift:.0%}.")
    if chunks >= _CHUNKS_TO_COMPARE and confidence.new < confidence.fitted - _CONFIDENCE_FALL:
        warnings.append(f"Mean confidence has fallen from {confidence.fitted:.2f} to {confidence.new:.2f}.")
    commonest = sorted(unknown_words, key=lambda word: (-unknown_words[word], word))[:10]
    return Drift(new.documents, round(chunks), unknown, commonest, confidence, shift, tags, warnings)
