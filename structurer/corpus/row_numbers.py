"""Which of a store's ids are only row numbers, and so give way when their documents join another corpus."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from structurer.arrays import Ints
from structurer.corpus.store import Store
from structurer.text.document import Document


class NumberedStore(Store):
    """A store whose documents come back with `numbered` as it was written."""

    def documents(self, numbers: Ints | None = None) -> Iterator[Document]:
        numbers = np.arange(self.count) if numbers is None else numbers
        has_table = self._rows("SELECT 1 FROM sqlite_master WHERE name = 'numbered'")
        numbered = self._integers("SELECT group_concat(number) FROM numbered") if has_table else numbers[:0]
        for document, is_numbered in zip(super().documents(numbers), np.isin(numbers, numbered), strict=True):
            yield replace(document, numbered=True) if is_numbered else document
