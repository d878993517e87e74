"""A model on disk: its card, and its arrays. Nothing is pickled."""

from dataclasses import fields
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np

from structurer.corpus.folder import damage_reported
from structurer.corpus.model_card import ModelCard
from structurer.induction.features import Vocabulary
from structurer.induction.landmarks import Landmarks
from structurer.induction.model import HeadingTagger, Model
from structurer.induction.taggers import ContextTagger, EntropyTagger, GuidedTagger, Tagger
from structurer.tags.partitions import GUIDED, HEADINGS

_ARRAYS_FILE = "model.npz"


def card_of(model: Model, model_id: str | None = None) -> ModelCard:
    """A model keeps the id of its fit when it is split, or forgets words."""
    if model_id is None:
        digest = blake2b(digest_size=6)
        for array in _arrays(model).values():
            digest.update(array.tobytes())
        model_id = digest.hexdigest()
    return ModelCard(model_id, model.summary, model.partitions)


def save_model(model: Model, model_id: str, directory: Path) -> None:
    np.savez(directory / _ARRAYS_FILE, **_arrays(model))
    card_of(model, model_id).save(directory)


def load_model(generation: Path) -> Model:
    with damage_reported(generation), (generation / _ARRAYS_FILE).open("rb") as file, np.load(file) as stored:
        card, arrays = ModelCard.load(generation), dict(stored)

        def tagger(partition: str) -> Tagger | GuidedTagger | HeadingTagger:
            own = {key.partition(".")[2]: arrays[key] for key in arrays if key.startswith(f"{partition}.")}
            if partition == HEADINGS:
                return HeadingTagger(**own)
            kind = GuidedTagger if partition == GUIDED else ContextTagger if "chain" in own else EntropyTagger
            return kind(**own)

        embeddings = card.summary.options.embeddings
        landmarks = Landmarks(embeddings, arrays["landmarks"], int(arrays["held"])) if embeddings else None
        words = arrays["words"].tobytes().decode().split()
        vocabulary = Vocabulary(words, arrays["pairs"], landmarks, arrays["openings"])
        return Model(
            card.summary, vocabulary, {name: tagger(name) for name in card.partitions.sizes}, card.partitions.splits
        )


def _arrays(model: Model) -> dict[str, Any]:
    words = np.frombuffer(" ".join(model.vocabulary.words).encode(), dtype=np.uint8)
    arrays: dict[str, Any] = {"words": words, "pairs": model.vocabulary.pairs, "openings": model.vocabulary.cues}
    if landmarks := model.vocabulary.landmarks:
        arrays |= {"landmarks": landmarks.vectors, "held": np.array(landmarks.held)}
    for partition, tagger in model.taggers.items():
        arrays.update({f"{partition}.{field.name}": getattr(tagger, field.name) for field in fields(tagger)})
    return arrays
