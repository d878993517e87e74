"""A corpus at a glance: its tree, with words and typical chunks, and its ladder."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from structurer.arrays import Ints, distinct
from structurer.corpus.corpus import Corpus, as_corpus
from structurer.corpus.sample import first_documents
from structurer.errors import option, whole_number
from structurer.induction.flow import Rung
from structurer.induction.profile import Profile
from structurer.tags.partitions import HEADINGS, is_merger
from structurer.tags.tree import Tag

_SAMPLED_CHUNKS = 20_000


@dataclass(frozen=True)
class HeadingUse:
    heading: str
    documents: int
    chunks: int


@dataclass(frozen=True)
class TagDescription:
    id: int
    name: str
    path: str
    origin: str
    chunks: int
    share: float
    """Of the corpus's chunks."""
    words: list[str]
    typical: list[str]
    children: list["TagDescription"]
    headings: list[HeadingUse]
    """Of a leaf, or of one that was split; the commonest first."""
    headed_share: float
    """Of its chunks, those that a heading gave it."""
    doubts: list[str]
    """Why a leaf may not be a real field."""


@dataclass(frozen=True)
class Description:
    documents: int
    chunks: int
    method: str
    cut: int | None
    """The rung that the tags come from; None if they follow a guide or headings."""
    notes: list[str]
    tags: list[TagDescription]
    rungs: list[Rung]


def describe(corpus: Corpus | str | Path, *, words: int = 8, examples: int = 2) -> Description:
    """Sizes count every chunk. Words and typical chunks come from a sample of the documents."""
    words, examples = whole_number(option("words"), words, 0), whole_number(option("examples"), examples, 0)
    corpus = as_corpus(corpus)
    tree, summary, partitions = corpus.tree, corpus.card.summary, corpus.card.partitions
    sample = first_documents(corpus.store, corpus.chunks, corpus.store.numbers_by_hash(), _SAMPLED_CHUNKS)
    profile = Profile(sample.tokens, corpus.leaves[sample.rows], len(tree.leaves))
    chunk_texts = sample.tokens.chunk_texts()
    leaf_sizes = np.bincount(corpus.leaves, minlength=len(tree.leaves))
    uses, headed_sizes = _heading_uses(corpus)

    def describe_tag(tag: Tag) -> TagDescription:
        leaves = tree.leaf_numbers(tag)
        chunks = int(leaf_sizes[leaves].sum())
        inner = {cluster for child in tag.children for cluster in partitions.headings_of(child)}
        own = [uses[cluster.number - 1] for cluster in partitions.headings_of(tag) if cluster not in inner]
        return TagDescription(
            id=tag.id,
            name=tag.name,
            path=tree.path(tag),
            origin=tag.origin_text,
            chunks=chunks,
            share=chunks / max(len(corpus.chunks), 1),
            words=profile.discriminant_words(leaves, words),
            typical=[chunk_texts[chunk] for chunk in profile.typical_chunks(leaves, examples)],
            children=[describe_tag(child) for child in tag.children],
            headings=sorted(
                (use for use in own if use.heading and (use.chunks or not len(corpus))), key=lambda use: -use.documents
            ),
            headed_share=float(headed_sizes[leaves].sum()) / max(chunks, 1),
            doubts=doubts_of(corpus, tag),
        )

    return Description(
        documents=len(corpus),
        chunks=len(corpus.chunks),
        method=summary.method.value,
        cut=partitions.cut_of(tree),
        notes=list(summary.notes),
        tags=[describe_tag(root) for root in tree.roots],
        rungs=list(summary.rungs),
    )


def doubts_of(corpus: Corpus, tag: Tag) -> list[str]:
    """The fit's doubts about a leaf's cluster. They do not hold for what a person has merged it with."""
    doubts = corpus.card.summary.doubts
    if is_merger(tag.clusters):
        return []
    return [doubts[str(cluster)] for cluster in tag.clusters if str(cluster) in doubts]


def _heading_uses(corpus: Corpus) -> tuple[list[HeadingUse], Ints]:
    """Those of each heading; and for each leaf, the number of chunks that headings gave it."""
    partitions, leaf_count = corpus.card.partitions, len(corpus.tree.leaves)
    if HEADINGS not in partitions.used_by(corpus.tree):
        return [], np.zeros(leaf_count, dtype=np.int64)
    column = corpus.chunks.clusters[:, list(partitions.sizes).index(HEADINGS)]
    rows, count = np.flatnonzero(column), len(partitions.headings)
    headings = column[rows].astype(np.int64) - 1
    pairs = distinct(np.sort(corpus.chunks.document_of_chunk[rows].astype(np.int64) * count + headings))
    counts = (np.bincount(each, minlength=count).tolist() for each in (pairs % count, headings))
    uses = [HeadingUse(*use) for use in zip(partitions.headings, *counts, strict=True)]
    return uses, np.bincount(corpus.leaves[rows], minlength=leaf_count)
