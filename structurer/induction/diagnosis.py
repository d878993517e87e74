"""Noticing tags that sort the documents, by language or template, and are no fields of them."""

import numpy as np

from structurer.arrays import Ints, count_pairs, owners_of
from structurer.text.tokens import Tokens

_LEAST_CHUNKS = 3
_APART = 0.3
"""Two tags keep apart if they meet in a document less than this share of the times that chance would have them."""
_LEAST_MEETINGS = 10


def whole_document_notes(labels: Ints, tokens: Tokens) -> list[str]:
    """A note if the tags fall into groups that hardly ever share a document."""
    tags, lengths = int(labels.max()) + 1, np.diff(tokens.documents)
    chunk_counts = count_pairs(owners_of(tokens.documents), labels, (len(lengths), tags))
    # A stray chunk does not put a tag in a long document.
    holds = (chunk_counts > 0.05 * lengths[:, None])[lengths >= _LEAST_CHUNKS].astype(np.int64)
    by_chance = np.outer(holds.sum(axis=0), holds.sum(axis=0)) / max(len(holds), 1)
    meetings = holds.T @ holds
    linked = (meetings > _APART * by_chance) | np.eye(tags, dtype=np.bool_)
    for _ in range(tags.bit_length()):
        linked = linked @ linked
    if by_chance[~linked].sum() < 2 * _LEAST_MEETINGS:
        return []
    return [
        f"The tags fall into {len(np.unique(linked, axis=0))} groups that hardly ever share a document, so they "
        "follow whole documents (a language, a template or a subject) and not only fields. To get fields alone, "
        "build each kind of text by itself."
    ]
