"""A model on disk: its card, and its arrays. Nothing is pickled."""

from dataclasses import asdict
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np

from structurer.corpus.model_card import ModelCard
from structurer.induction.features import Vocabulary
from structurer.induction.model import Model
from structurer.induction.taggers import ContextTagger, EntropyTagger, Tagger

_ARRAYS_FILE = "model.npz"


def save_model(model: Model, directory: Path) -> ModelCard:
    words = np.frombuffer(" ".join(model.vocabulary.words).encode(), dtype=np.uint8)
    arrays: dict[str, Any] = {"words": words, "pairs": model.vocabulary.pairs}
    for partition, tagger in model.taggers.items():
        arrays.update({f"{partition}.{name}": array for name, array in asdict(tagger).items()})
    np.savez(directory / _ARRAYS_FILE, **arrays)

    digest = blake2b(digest_size=6)
    for array in arrays.values():
        digest.update(array.tobytes())
    partitions = {partition: tagger.cluster_count for partition, tagger in model.taggers.items()}
    card = ModelCard(digest.hexdigest(), model.summary, partitions)
    card.save(directory)
    return card


def load_model(directory: Path) -> Model:
    card = ModelCard.load(directory)
    with np.load(directory / _ARRAYS_FILE) as arrays:

        def tagger(partition: str) -> Tagger:
            own = {key.partition(".")[2]: arrays[key] for key in arrays if key.startswith(f"{partition}.")}
            return ContextTagger(**own) if "chain" in own else EntropyTagger(**own)

        vocabulary = Vocabulary(arrays["words"].tobytes().decode().split(), arrays["pairs"])
        return Model(card.summary, vocabulary, {partition: tagger(partition) for partition in card.partitions})
