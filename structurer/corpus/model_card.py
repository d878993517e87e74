"""The JSON half of a saved model: all that opening a corpus needs to know of it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from structurer.files import FORMAT_VERSION, check_format
from structurer.induction.flow import Rung
from structurer.induction.options import FitOptions, FitSummary, Method
from structurer.tags.partitions import Partitions
from structurer.tags.tree import Cluster
from structurer.text.chunking import Chunker

_CARD_FILE = "model.json"


@dataclass(frozen=True)
class ModelCard:
    id: str
    """A digest of the fitted arrays. A tag file names the model whose clusters it means."""
    summary: FitSummary
    partitions: Partitions

    def save(self, directory: Path) -> None:
        partitions = {"partitions": self.partitions.sizes, "splits": self.partitions.splits}
        card = json.dumps({"format": FORMAT_VERSION, **asdict(self), **partitions}, indent=1)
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
        return cls(card["id"], summary, Partitions(card["partitions"], splits))
