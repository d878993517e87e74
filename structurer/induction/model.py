"""A fitted model: a vocabulary, and a tagger for every partition."""

from dataclasses import dataclass, field, replace

import numpy as np

from structurer.arrays import Bools, Floats, Ints, owners_of
from structurer.induction.features import Vocabulary
from structurer.induction.joining import wording_likeness
from structurer.induction.kernels.compiling import in_parallel
from structurer.induction.kernels.likeliest import RANKS, likeliest
from structurer.induction.options import FitSummary
from structurer.induction.taggers import Batch, ContextTagger, GuidedTagger, Tagger
from structurer.tags.partitions import FIELDS, GUIDED, HEADINGS, Partitions
from structurer.tags.tree import Cluster
from structurer.text.tokens import Tokens

_WORDING_STRENGTH = 4
"""The log odds that a new heading gives a field, if its words are those of one of the field's headings."""


@dataclass(frozen=True)
class HeadingTagger:
    """A chunk's cluster is the known heading that governs it, if any."""

    fields: Ints
    """For each heading, its cluster of FIELDS, from 0; or -1 if a guide divides its sections."""

    @property
    def cluster_count(self) -> int:
        return len(self.fields)

    def fields_of(self, tokens: Tokens) -> Ints:
        """For each chunk, the field that a heading gives it, or -1."""
        return np.append(-1, self.fields)[tokens.heading_numbers]


@dataclass(frozen=True)
class Model:
    summary: FitSummary
    vocabulary: Vocabulary
    taggers: dict[str, Tagger | GuidedTagger | HeadingTagger]
    """By partition: "P2" … "PK"; then "F" and "H" with headings, or else "G" with a guide; then "S1", "S2" …"""
    splits: dict[str, tuple[Cluster, ...]] = field(default_factory=dict)
    """The clusters that each split divides."""

    @property
    def partitions(self) -> Partitions:
        headings = self.summary.chunker.headings
        sizes = {name: tagger.cluster_count for name, tagger in self.taggers.items()}
        return Partitions(sizes, self.splits, headings.known if headings and HEADINGS in sizes else ())

    def forgetting(self, gone: Bools) -> "Model":
        """The same model with no trace of some of the vocabulary's words."""
        known, chunker = self.vocabulary.words, self.summary.chunker
        # No text can hold a word with a question mark.
        words = [f"?{number}" if gone[number] else word for number, word in enumerate(known)]
        forgotten = set(known).difference(words)
        openers = {word: share for word, share in chunker.openers.items() if word not in forgotten}
        headings = chunker.headings and chunker.headings.keeping(set(words))
        summary = replace(self.summary, chunker=replace(chunker, openers=openers, headings=headings))
        return replace(self, summary=summary, vocabulary=replace(self.vocabulary, words=words))

    def chunks(self, tokens: Tokens) -> Batch:
        return Batch(self.vocabulary.bags(tokens), tokens.token_offsets)

    def ladder(self, chunks: Batch) -> list[Floats]:
        """For each rung, (chunks, clusters) probabilities."""
        return self._posteriors(self.partitions.rungs, chunks)

    def field_posteriors(self, tokens: Tokens, chunks: Batch | None = None) -> Floats:
        """(chunks, fields), of a model that follows headings. `chunks` saves work, if it is at hand."""
        tagger, headings = self.taggers[FIELDS], self.taggers[HEADINGS]
        assert isinstance(tagger, ContextTagger)
        assert isinstance(headings, HeadingTagger)
        if chunks is not None and not tokens.is_heading.any():
            return tagger.posteriors(chunks)
        fixed, is_text = headings.fields_of(tokens), ~tokens.is_heading
        posteriors = np.full((tokens.chunk_count, tagger.cluster_count), 1 / tagger.cluster_count, dtype=np.float32)
        posteriors[is_text] = tagger.posteriors(self.chunks(tokens.select(is_text)), fixed[is_text])
        posteriors[fixed >= 0] = np.eye(tagger.cluster_count)[fixed[fixed >= 0]]
        # A heading that governs nothing goes with the chunk after it or, at the end of its text, the one before.
        documents = np.append(owners_of(tokens.chunk_offsets), -1)
        for heading in np.flatnonzero(tokens.is_heading & (fixed < 0))[::-1].tolist():
            neighbour = heading + 1 if documents[heading + 1] == documents[heading] else heading - 1
            if documents[neighbour] == documents[heading]:
                posteriors[heading] = posteriors[neighbour]
        self._pool_new_sections(posteriors, tokens, headings)
        return posteriors

    def _pool_new_sections(self, posteriors: Floats, tokens: Tokens, headings: HeadingTagger) -> None:
        """The section of an unknown heading is one field, chosen by its text and by the heading's own words."""
        members = np.flatnonzero(tokens.new_sections >= 0)
        starts, sections = np.unique(tokens.new_sections[members], return_inverse=True)
        if not len(starts):
            return
        words = np.diff(tokens.token_offsets)[members] * ~tokens.is_heading[members]
        odds = np.full((len(starts), posteriors.shape[1]), 1e-3)
        np.add.at(odds, sections, posteriors[members] * words[:, None])
        documents = owners_of(tokens.chunk_offsets)
        spelt = [tokens.texts[documents[chunk]][slice(*tokens.bounds[chunk])] for chunk in starts]
        likeness = wording_likeness(spelt, self.partitions.headings)
        for number in range(posteriors.shape[1]):
            odds[:, number] *= np.exp(_WORDING_STRENGTH * likeness[:, headings.fields == number].max(axis=1, initial=0))
        posteriors[members] = (odds / odds.sum(axis=1, keepdims=True))[sections]

    def _posteriors(self, partitions: list[str], chunks: Batch) -> list[Floats]:
        taggers = [tagger for name in partitions if isinstance(tagger := self.taggers[name], Tagger)]
        return in_parallel(lambda tagger: tagger.posteriors(chunks), taggers)

    def _ranked(self, tokens: Tokens) -> dict[str, tuple[Ints, Ints]]:
        chunks, rungs = self.chunks(tokens), self.partitions.rungs
        plain = [*rungs, *self.splits]
        posteriors = dict(zip(plain, self._posteriors(plain, chunks), strict=True))
        if isinstance(guided := self.taggers.get(GUIDED), GuidedTagger):
            posteriors[GUIDED] = guided.posteriors(chunks, [posteriors[rung] for rung in rungs])
        ranked = {partition: likeliest(own) for partition, own in posteriors.items()}
        if isinstance(headings := self.taggers.get(HEADINGS), HeadingTagger):
            # FIELDS and HEADINGS together put each chunk in exactly one cluster.
            is_governed = (headings.fields_of(tokens) >= 0)[:, None]
            clusters, percents = likeliest(self.field_posteriors(tokens, chunks))
            ranked[FIELDS] = clusters * ~is_governed, percents * ~is_governed
            only_first = (is_governed & (np.arange(RANKS) == 0)).astype(np.uint8)
            ranked[HEADINGS] = only_first * tokens.heading_numbers[:, None], only_first * np.uint8(100)
        return ranked

    def rank(self, tokens: Tokens) -> tuple[Ints, Ints]:
        """(chunks, partitions, ranks) twice: the likeliest clusters, from 1, and their probabilities in percent."""
        ranked = map(self._ranked(tokens).__getitem__, self.taggers)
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
