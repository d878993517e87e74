"""The JSON half of a saved model: all that opening a corpus needs to know of it."""

import json
from dataclasses import dataclass
from pathlib import Path

import msgspec

from structurer.files import FORMAT_VERSION, check_format
from structurer.induction.options import FitSummary
from structurer.tags.partitions import Partitions

_CARD_FILE = "model.json"


@dataclass(frozen=True)
class ModelCard:
    id: str
    """A digest of the fitted arrays. A tag file names the model whose clusters it means."""
    summary: FitSummary
    partitions: Partitions

    def save(self, directory: Path) -> None:
        card = msgspec.to_builtins(self)
        # The sizes, splits and headings of the partitions stand at the top level.
        partitions = card.pop("partitions")
        card = {"format": FORMAT_VERSION, **card, "partitions": partitions.pop("sizes"), **partitions}
        (directory / _CARD_FILE).write_text(json.dumps(card, indent=1), encoding="utf-8")

    @classmethod
    def load(cls, directory: Path) -> "ModelCard":
        card = json.loads((directory / _CARD_FILE).read_bytes())
        check_format(card["format"], directory)
        return msgspec.convert({**card, "partitions": {**card, "sizes": card["partitions"]}}, cls, str_keys=True)
