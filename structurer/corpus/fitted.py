"""What a folder remembers of the texts that its model was fitted on, so that it can forget the words of a few."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from structurer.arrays import Bools, Ints, distinct, owners_of
from structurer.corpus.folder import damage_reported
from structurer.induction.fit import fitting_sample
from structurer.text.document import Body, content_hash
from structurer.text.tokens import Tokens

_FILE = "fitted.npz"
FEW_TEXTS = 10
"""A word that more of the fitted texts held belongs to their kind of text, not to any of them."""


@dataclass(frozen=True)
class FittedTexts:
    hashes: Ints
    """Of those that have not been removed."""
    holders: Ints
    """For each of the model's words, how many of the texts held it."""
    holders_left: Ints
    markup: str
    """How they were read, and so how new texts are."""

    def without(self, hashes: Ints, holders: Ints) -> tuple["FittedTexts", Bools]:
        """Less some texts, with these holders among them; and the rare words that no text is left to hold."""
        left = self.holders_left - holders
        gone = (holders > 0) & (left <= 0) & (self.holders <= FEW_TEXTS)
        return replace(self, hashes=np.setdiff1d(self.hashes, hashes), holders_left=left), gone

    def save(self, generation: Path) -> None:
        np.savez(generation / _FILE, **vars(self))

    @classmethod
    def load(cls, generation: Path) -> "FittedTexts":
        with damage_reported(generation), (generation / _FILE).open("rb") as file, np.load(file) as stored:
            return cls(stored["hashes"], stored["holders"], stored["holders_left"], str(stored["markup"]))


def draw_sample(bodies_by_hash: Iterable[Body]) -> tuple[list[Body], Ints]:
    """The texts to fit on, and the hashes of the documents that they come from."""
    hashes = []

    def noted() -> Iterator[Body]:
        for body in bodies_by_hash:
            hashes.append(content_hash(body.text))
            yield body

    return fitting_sample(noted()), np.unique(np.array(hashes, dtype=np.int64))


def once_each(hashes: Ints, wanted: Ints) -> Bools:
    """Marks the first text that has each of the wanted hashes."""
    is_first = np.zeros(len(hashes), dtype=np.bool_)
    is_first[np.unique(hashes, return_index=True)[1]] = True
    return is_first & np.isin(hashes, wanted)


def count_holders(tokens: Tokens, word_numbers: Ints, counted: Bools, word_count: int) -> Ints:
    """For each of a model's words, how many of the counted texts hold it. `word_numbers` gives each token's."""
    owners = owners_of(tokens.token_offsets[tokens.chunk_offsets])
    chosen = counted[owners] & (word_numbers >= 0)
    uses = distinct(np.sort(owners[chosen] << 32 | word_numbers[chosen]))
    return np.bincount(uses & 0xFFFFFFFF, minlength=word_count)
