"""Part of a corpus, tokenised again: enough to say what its tags hold, or to divide one."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from structurer.arrays import Ints, take_groups
from structurer.corpus.corpus import Corpus
from structurer.induction.profile import Profile
from structurer.text.tokens import tokenise_chunks

SAMPLED_CHUNKS = 20_000


class CorpusSample:
    def __init__(self, corpus: Corpus, chunks: int = SAMPLED_CHUNKS, among: Ints | None = None) -> None:
        """The first documents, by hash or as `among` lists them, that hold so many chunks between them."""
        numbers = corpus.store.numbers_by_hash() if among is None else among
        self.numbers = numbers[: np.searchsorted(np.cumsum(corpus.chunks.chunk_counts[numbers]), chunks) + 1]
        offsets, self.rows = take_groups(corpus.chunks.chunk_offsets, self.numbers)
        bounds = corpus.chunks.bounds[self.rows].tolist()
        self._corpus = corpus
        texts = [document.text for document in corpus.store.documents(self.numbers)]
        self.tokens = tokenise_chunks(texts, [bounds[a:b] for a, b in pairwise(offsets.tolist())])

    @cached_property
    def profile(self) -> Profile:
        return Profile(self.tokens, self._corpus.assignments(self.rows)[0], len(self._corpus.tree.leaves))
