"""What a model made of some texts, in sums that serve any tree, and how new texts differ from the fitted ones."""

from collections import Counter
from dataclasses import dataclass, field
from math import sqrt
from pathlib import Path

import msgspec
import numpy as np

from structurer.arrays import Ints
from structurer.corpus.folder import damage_reported
from structurer.induction.options import Method
from structurer.tags.tree import Tag, Tree

TALLY_FILE = "fitted.json"
_UNKNOWN_RISE = 0.10
_SHARE_SHIFT = 0.20
_CONFIDENCE_FALL = 0.10
_CHUNKS_TO_COMPARE = 100

# A model knows its own texts better than new ones of the same kind, and a few new texts differ by chance.
# Each of these allowances is divided by the square root of the sample's size.
_UNKNOWN_FOR_FITTED_DOCUMENTS = 0.5
_CONFIDENCE_FOR_FITTED_CHUNKS = {Method.CONTEXT: 1.5, Method.PAPER: 10}
_FOR_NEW_DOCUMENTS = 0.15


@dataclass
class Tally:
    documents: int = 0
    words: int = 0
    unknown_words: int = 0
    chunks: dict[str, float] = field(default_factory=dict)
    """By cluster, such as "P6.3"."""
    confidence: dict[str, float] = field(default_factory=dict)
    """By cluster, the sum of its chunks' probabilities."""

    def count(self, partition: str, clusters: Ints, confidence: Ints, weight: float = 1) -> None:
        """Add one column of a chunk table."""
        for sums, values in (
            (self.chunks, np.bincount(clusters)),
            (self.confidence, np.bincount(clusters, confidence) / 100),
        ):
            for number, value in enumerate(values[1:].tolist(), start=1):
                sums[f"{partition}.{number}"] = sums.get(f"{partition}.{number}", 0) + float(weight * value)

    def include(self, other: "Tally") -> None:
        self.documents += other.documents
        self.words += other.words
        self.unknown_words += other.unknown_words
        for sums, more in ((self.chunks, other.chunks), (self.confidence, other.confidence)):
            for cluster, value in more.items():
                sums[cluster] = sums.get(cluster, 0) + value

    def of(self, *tags: Tag) -> tuple[float, float]:
        """The number of chunks in these tags, and their mean confidence."""
        clusters = sorted(str(cluster) for tag in tags for cluster in tag.all_clusters)
        chunks = sum(self.chunks.get(cluster, 0) for cluster in clusters)
        return chunks, sum(self.confidence.get(cluster, 0) for cluster in clusters) / (chunks or 1)

    def save(self, directory: Path) -> None:
        (directory / TALLY_FILE).write_bytes(msgspec.json.encode(self))

    @classmethod
    def load(cls, directory: Path) -> "Tally":
        with damage_reported(directory):
            return msgspec.json.decode((directory / TALLY_FILE).read_bytes(), type=cls)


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


def measure_drift(tree: Tree, method: Method, fitted: Tally, new: Tally, unknown_words: Counter[str]) -> Drift:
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

    chance = _FOR_NEW_DOCUMENTS / sqrt(new.documents or 1)
    unknown_rise = _UNKNOWN_RISE + _UNKNOWN_FOR_FITTED_DOCUMENTS / sqrt(fitted.documents or 1) + chance
    confidence_fall = _CONFIDENCE_FALL + _CONFIDENCE_FOR_FITTED_CHUNKS[method] / sqrt(fitted_chunks or 1) + chance
    warnings = []
    if unknown.new > unknown.fitted + unknown_rise:
        warnings.append(f"{unknown.new:.0%} of the new words are unknown to the model, against {unknown.fitted:.0%}.")
    if chunks >= _CHUNKS_TO_COMPARE and shift > _SHARE_SHIFT + chance:
        warnings.append(f"The tags' shares have shifted by {shift:.0%}.")
    if chunks >= _CHUNKS_TO_COMPARE and confidence.new < confidence.fitted - confidence_fall:
        warnings.append(f"Mean confidence has fallen from {confidence.fitted:.2f} to {confidence.new:.2f}.")
    commonest = sorted(unknown_words, key=lambda word: (-unknown_words[word], word))[:10]
    return Drift(new.documents, round(chunks), unknown, commonest, confidence, shift, tags, warnings)
