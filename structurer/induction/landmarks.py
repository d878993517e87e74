"""Outside knowledge from a sentence-embedding model, as more features for the same two criteria.

A *landmark* is the mean vector of some similar chunks. Each chunk holds its nearest landmarks as it holds its
words, so chunks that mean the same share features even where they share no word.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from structurer.arrays import Floats, Ints
from structurer.errors import StructurerError

LANDMARKS = 256
NEAREST = 16
_FEW = 4
_CHUNKS_FOR_A_LANDMARK = 4
_REMEMBERED_VECTORS = 150_000


@dataclass(frozen=True)
class Landmarks:
    model: str
    """A name on the Hugging Face hub, or a folder."""
    vectors: Floats
    held: int
    """How many of them each chunk holds."""

    @classmethod
    def learn(cls, model: str, chunks: Sequence[str]) -> "Landmarks":
        """The chunks must come in random order."""
        vectors = embed(model, list(dict.fromkeys(chunks)))
        count = min(LANDMARKS, max(len(vectors) // _CHUNKS_FOR_A_LANDMARK, 2))
        means = vectors[np.linspace(0, len(vectors) - 1, count).astype(np.int64)]
        np.add.at(means, (vectors @ means.T).argmax(axis=1), vectors)
        held = max(count * NEAREST // LANDMARKS, min(count // 2, _FEW))
        return cls(model, means / np.linalg.norm(means, axis=1, keepdims=True), held)

    def sparing(self) -> "Landmarks":
        """For `context`, where many of these look-alike features would drown the order of the fields."""
        return replace(self, held=min(self.held, _FEW))

    def nearest(self, chunks: Sequence[str]) -> Ints:
        """(chunks, held): the landmarks that each chunk holds."""
        if not chunks:
            return np.empty((0, self.held), dtype=np.int64)
        vectors = embed(self.model, chunks)
        if vectors.shape[1] != self.vectors.shape[1]:
            raise StructurerError(f"{self.model} is not the embedding model that this corpus was built with.")
        return np.sort(np.argpartition(-vectors @ self.vectors.T, self.held, axis=1)[:, : self.held], axis=1)


def embed(model: str, texts: Sequence[str]) -> Floats:
    """(texts, dimensions): vectors of unit length."""
    return _embedder(model).embed(texts)


class _Embedder:
    """Remembers vectors, since a build meets its sample again when it tags the whole corpus."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._known: dict[str, Floats] = {}

    def embed(self, chunks: Sequence[str]) -> Floats:
        new = sorted(set(chunks) - self._known.keys())
        # A tokeniser refuses half a surrogate pair.
        readable = [chunk.encode("utf-8", "replace").decode() for chunk in new]
        fresh = dict(
            zip(new, self._model.encode(readable, normalize_embeddings=True, show_progress_bar=False), strict=True)
        )
        if len(self._known) < _REMEMBERED_VECTORS:
            self._known |= fresh
        return np.array([fresh[chunk] if chunk in fresh else self._known[chunk] for chunk in chunks])


@lru_cache(maxsize=1)
def _embedder(model: str) -> _Embedder:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise StructurerError(
            'Embeddings need an extra. In the project\'s folder: pip install ".[embeddings]"'
        ) from None
    try:
        return _Embedder(SentenceTransformer(model))
    except Exception as error:
        # The hub, the tokeniser and the weights each raise errors of their own.
        reason = str(error).strip().partition("\n")[0]
        raise StructurerError(f"The embedding model '{model}' cannot be loaded: {reason}") from error
