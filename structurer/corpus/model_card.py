"""The JSON half of a saved model: all that opening a corpus needs to know of it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from structurer.corpus.folder import FORMAT_VERSION, check_format
from structurer.induction.flow import Rung
from structurer.induction.options import FitOptions, Method
from structurer.induction.summary import FitSummary
from structurer.induction.tree import Cluster, Tree
from structurer.text.chunking import Chunker

_CARD_FILE = "model.json"


@dataclass(frozen=True)
class ModelCard:
    id: str
    """A digest of the fitted arrays. A tag file names the model whose clusters it means."""
    summary: FitSummary
    partitions: dict[str, int]
    """The number of clusters of each partition, in the order of the chunk table's columns."""
    splits: dict[str, tuple[Cluster, ...]] = field(default_factory=dict)
    """For the partitions that are splits, the clusters that they divide."""

    def partitions_of(self, tree: Tree) -> list[str]:
        """The rung that a tree is cut at, then the splits that it uses, directly or through later ones."""
        used = {cluster.partition for leaf in tree.leaves for cluster in leaf.clusters}
        for split, within in reversed(self.splits.items()):
            used.update(cluster.partition for cluster in within if split in used)
        return [partition for partition in self.partitions if partition in used]

    def cut_of(self, tree: Tree) -> int | None:
        """The rung that a tree is cut at, or None if it follows a guide."""
        partition = self.partitions_of(tree)[0]
        return self.partitions[partition] if partition.startswith("P") else None

    def save(self, directory: Path) -> None:
        card = json.dumps({"format": FORMAT_VERSION, **asdict(self)}, indent=1)
        (directory / _CARD_FILE).write_text(card, encoding="utf-8")

    @classmethod
    def load(cls, directory: Path) -> "ModelCard":
        card = json.loads((directory / _CARD_FILE).read_bytes())
        check_format(card["format"], directory)
        fit = card["summary"]
        summary = FitSummary(
            FitOptions(**fit["options"]),
            Method(fit["method"]),
            Chunker(**fit["chunker"]),
            tuple(Rung(**rung) for rung in fit["rungs"]),
            fit["cut"],
            tuple(fit["notes"]),
            tuple(fit["guided"]),
        )
        splits = {split: tuple(Cluster(*each) for each in within) for split, within in card["splits"].items()}
        return cls(card["id"], summary, card["partitions"], splits)
