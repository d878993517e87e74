"""A fitted model: a vocabulary, and a tagger for every rung."""

from dataclasses import dataclass

import numpy as np

from structurer.arrays import Ints
from structurer.induction.features import Vocabulary
from structurer.induction.summary import FitSummary
from structurer.induction.taggers import Chunks, Tagger
from structurer.induction.threads import in_parallel
from structurer.text.tokens import Tokens


@dataclass(frozen=True)
class Model:
    summary: FitSummary
    vocabulary: Vocabulary
    taggers: dict[str, Tagger]
    """By partition: "P2" … "PK"."""

    def assign(self, tokens: Tokens) -> tuple[Ints, Ints]:
        """(chunks, partitions) twice: each chunk's cluster, from 1, and its probability in percent."""
        chunks = Chunks(self.vocabulary.bags(tokens), tokens.chunks)

        def choose(tagger: Tagger) -> tuple[Ints, Ints]:
            posteriors = tagger.posteriors(chunks)
            best = posteriors.argmax(axis=1)
            return best + 1, np.rint(100 * posteriors[np.arange(len(best)), best])

        clusters, confidence = zip(*in_parallel(choose, self.taggers.values()), strict=True)
        return np.stack(clusters, axis=1).astype(np.uint8), np.stack(confidence, axis=1).astype(np.uint8)
