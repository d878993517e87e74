"""A corpus at a glance: its tree, with words and typical chunks, and its ladder."""

from dataclasses import dataclass

import numpy as np

from structurer.corpus.corpus import Corpus
from structurer.corpus.sample import CorpusSample
from structurer.induction.flow import Rung
from structurer.tags.tree import Tag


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


@dataclass(frozen=True)
class Description:
    documents: int
    chunks: int
    method: str
    cut: int | None
    """The rung that the tags come from; None if they follow a guide."""
    notes: list[str]
    tags: list[TagDescription]
    rungs: list[Rung]


def describe(corpus: Corpus, *, words: int = 8, examples: int = 2) -> Description:
    """Sizes count every chunk. Words and typical chunks come from a sample of the documents."""
    tree, summary = corpus.tree, corpus.card.summary
    sample = CorpusSample(corpus)
    chunk_texts = sample.tokens.chunk_texts()
    leaf_sizes = np.bincount(corpus.leaves, minlength=len(tree.leaves))

    def describe_tag(tag: Tag) -> TagDescription:
        leaves = tree.leaf_numbers(tag)
        chunks = int(leaf_sizes[leaves].sum())
        return TagDescription(
            id=tag.id,
            name=tag.name,
            path=tree.path(tag),
            origin=tag.origin_text,
            chunks=chunks,
            share=chunks / max(len(corpus.chunks), 1),
            words=sample.profile.discriminant_words(leaves, words),
            typical=[chunk_texts[chunk] for chunk in sample.profile.typical_chunks(leaves, examples)],
            children=[describe_tag(child) for child in tag.children],
        )

    return Description(
        documents=len(corpus),
        chunks=len(corpus.chunks),
        method=summary.method.value,
        cut=corpus.card.partitions.cut_of(tree),
        notes=list(summary.notes),
        tags=[describe_tag(root) for root in tree.roots],
        rungs=list(summary.rungs),
    )
