"""A fitted model: a vocabulary, and a tagger for every rung and every split."""

from dataclasses import dataclass, field, replace

import numpy as np

from structurer.arrays import Bools, Floats, Ints
from structurer.induction.features import Vocabulary
from structurer.induction.kernels.compiling import in_parallel
from structurer.induction.kernels.likeliest import likeliest
from structurer.induction.options import FitSummary
from structurer.induction.taggers import Batch, GuidedTagger, Tagger
from structurer.tags.partitions import GUIDED, Partitions
from structurer.tags.tree import Cluster
from structurer.text.tokens import Tokens


@dataclass(frozen=True)
class Model:
    summary: FitSummary
    vocabulary: Vocabulary
    taggers: dict[str, Tagger | GuidedTagger]
    """By partition: "P2" … "PK", then "G" if a guide was followed, then the splits "S1", "S2" …"""
    splits: dict[str, tuple[Cluster, ...]] = field(default_factory=dict)
    """The clusters that each split divides."""

    @property
    def partitions(self) -> Partitions:
        return Partitions({name: tagger.cluster_count for name, tagger in self.taggers.items()}, self.splits)

    def forgetting(self, gone: Bools) -> "Model":
        """The same model with no trace of some of the vocabulary's words."""
        known, chunker = self.vocabulary.words, self.summary.chunker
        # No text can hold a word with a question mark.
        words = [f"?{number}" if gone[number] else word for number, word in enumerate(known)]
        forgotten = set(known).difference(words)
        openers = {word: share for word, share in chunker.openers.items() if word not in forgotten}
        summary = replace(self.summary, chunker=replace(chunker, openers=openers))
        return replace(self, summary=summary, vocabulary=replace(self.vocabulary, words=words))

    def chunks(self, tokens: Tokens) -> Batch:
        return Batch(self.vocabulary.bags(tokens), tokens.token_offsets)

    def posteriors(self, chunks: Batch) -> list[Floats]:
        """For each partition, (chunks, clusters)."""
        plain = [tagger for tagger in self.taggers.values() if not isinstance(tagger, GuidedTagger)]
        posteriors = in_parallel(lambda tagger: tagger.posteriors(chunks), plain)
        if isinstance(guided := self.taggers.get(GUIDED), GuidedTagger):
            rungs = len(self.summary.rungs)
            posteriors.insert(rungs, guided.posteriors(chunks, posteriors[:rungs]))
        return posteriors

    def rank(self, tokens: Tokens) -> tuple[Ints, Ints]:
        """(chunks, partitions, ranks) twice: the likeliest clusters, from 1, and their probabilities in percent."""
        ranked = map(likeliest, self.posteriors(self.chunks(tokens)))
        clusters, percents = (np.stack(columns, axis=1) for columns in zip(*ranked, strict=True))
        columns = list(self.taggers)
        for split, within in self.splits.items():
            inside, outer_percent = np.zeros(len(clusters), dtype=np.bool_), np.zeros(len(clusters))
            for partition, number in within:
                held = clusters[:, columns.index(partition), 0] == number
                inside |= held
                outer_percent[held] = percents[held, columns.index(partition), 0]
            column = columns.index(split)
            clusters[:, column] *= inside[:, None]
            percents[:, column] = np.rint(percents[:, column] * outer_percent[:, None] / 100)
        return clusters, percents

    def assign(self, tokens: Tokens) -> tuple[Ints, Ints]:
        """(chunks, partitions) twice: each chunk's cluster, from 1, and its probability in percent."""
        clusters, percents = self.rank(tokens)
        return clusters[..., 0], percents[..., 0]
