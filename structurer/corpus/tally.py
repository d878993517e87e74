"""What a model made of some texts, in sums that serve any tree. Those of the fitted texts are kept with the model."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from structurer.arrays import Ints
from structurer.corpus.folder import damage_reported
from structurer.induction.tree import Tag

TALLY_FILE = "fitted.json"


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
                sums[f"{partition}.{number}"] = sums.get(f"{partition}.{number}", 0) + weight * value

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
        (directory / TALLY_FILE).write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def load(cls, directory: Path) -> "Tally":
        with damage_reported(directory):
            return cls(**json.loads((directory / TALLY_FILE).read_bytes()))
