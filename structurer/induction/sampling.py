"""Which texts a model is fitted on, and in what order. Neither depends on the order of the input."""

from collections.abc import Iterable
from hashlib import blake2b

FITTED_CHARACTERS = 8_000_000
"""About 80,000 sentences."""


def content_hash(text: str) -> int:
    """A signed 64-bit number, as SQLite stores them."""
    digest = blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def fitting_sample(texts_by_hash: Iterable[str], characters: int = FITTED_CHARACTERS) -> list[str]:
    """The first texts that are not blank, until they hold enough characters."""
    sample = []
    for text in texts_by_hash:
        if text.strip():
            # No one text may fill the sample.
            sample.append(text[: FITTED_CHARACTERS // 20])
            characters -= len(sample[-1])
            if characters <= 0:
                break
    return sample
