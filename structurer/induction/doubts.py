"""What a user should be told before trusting the tags."""

from collections.abc import Sequence

import numpy as np

from structurer.arrays import Bools, Floats, Ints, count_pairs, offsets_of, owners_of
from structurer.induction.entropy import Counts, refine, x_log_x
from structurer.induction.ladder import Ladder
from structurer.induction.options import Method
from structurer.tags.tree import Cluster
from structurer.text.tokens import Tokens

_LEAST_CONFIDENCE = 0.45
_LEAST_AGREEMENT = 0.5

_COMPARED_TEXTS = 1000
_COMPARED_WORDS = 300
_ODD_SHARE = 0.05
_LEAST_TEXTS_OF_A_KIND = 10
_KINDS_APART = 0.25
"""Of what it takes to name a text's kind, the share that one common word gives. Two languages give about 0.8."""

_LEAST_CHUNKS = 3
_TAGS_APART = 0.3
"""Two tags keep apart if they meet in a document less than this share of the times that chance would have them."""
_LEAST_MEETINGS = 10


def doubts_about(ladder: Ladder) -> dict[str, str]:
    """For a cluster such as "P6.3", why it may be no real field."""
    doubts = {}
    for clusters, rung in enumerate(ladder.rungs, start=2):
        was_retried = clusters <= len(ladder.retried) + 1
        agreements = _agreements(rung.labels, clusters, ladder.retried) if was_retried else np.ones(clusters)
        for number, (confidence, agreement) in enumerate(zip(rung.confidence, agreements, strict=True), start=1):
            reasons = [f"{ladder.fault}."] if ladder.fault and ladder.method == Method.CONTEXT else []
            if confidence < _LEAST_CONFIDENCE:
                reasons.append(f"Its chunks have a mean confidence of only {confidence:.0%}.")
            if agreement < _LEAST_AGREEMENT:
                reasons.append("A second search, on a smaller sample, found no tag like it.")
            if reasons:
                doubts[str(Cluster(f"P{clusters}", number))] = " ".join(reasons)
    return doubts


def _agreements(labels: Ints, clusters: int, retried: Sequence[Ints]) -> Floats:
    """For each cluster, the F1 of its best match in any of the other labellings."""
    best = np.zeros(clusters)
    for other in retried:
        labelled = np.flatnonzero(other >= 0)
        shared = count_pairs(labels[labelled], other[labelled], (clusters, int(other.max()) + 1))
        sizes = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0)
        best = np.maximum(best, (2 * shared / np.maximum(sizes, 1)).max(axis=1))
    return best


def mixture_notes(labels: Ints, tokens: Tokens) -> list[str]:
    """A note if the corpus holds several kinds of text, as its words or its tags show."""
    way_out = "To get fields alone, build each kind of text by itself."
    if kinds := _two_kinds(tokens):
        return [f"The texts seem to be of several kinds or languages: {kinds}. {way_out}"]
    if (groups := _groups_of_tags(labels, tokens)) > 1:
        return [
            f"The tags fall into {groups} groups that hardly ever share a document, so they follow whole documents "
            f"(a language, a template or a subject) and not only fields. {way_out}"
        ]
    return []


def _two_kinds(tokens: Tokens) -> str:
    """Describes two groups of texts that differ even in their commonest words, if there are such."""
    if len(tokens.texts) < 2 * _LEAST_TEXTS_OF_A_KIND:
        return ""
    counts, words, is_odd = _common_words(tokens)
    random = np.random.default_rng(0)
    # From random halves the criterion misses a small kind.
    for start in (is_odd.astype(np.int64), *random.integers(2, size=(3, counts.row_count))):
        partition = refine(counts, start, 2, random)
        sizes, uses = np.bincount(partition.labels, minlength=2), counts.by_cluster(partition.labels, 2)
        entropy = -x_log_x(uses.sum(axis=0) / max(uses.sum(), 1)).sum()
        by_chance = counts.word_count / max(uses.sum(), 1)
        if sizes.min() >= _LEAST_TEXTS_OF_A_KIND and partition.information - by_chance > _KINDS_APART * entropy:
            few = int(sizes.argmin())
            lean = np.argsort(uses[:, 1 - few] / sizes[1 - few] - uses[:, few] / sizes[few], kind="stable")
            rare, usual = (", ".join(f"'{words[word]}'" for word in own[:3]) for own in (lean, lean[::-1]))
            return f"about {sizes[few] / sizes.sum():.0%} use words such as {rare}, and the others {usual}"
    return ""


def _common_words(tokens: Tokens) -> tuple[Counts, list[str], Bools]:
    """Which common words each of the first texts holds; those words; and the odd texts, which hold fewest of them.

    The commonest words of the odd texts count too, or a small kind would have none.
    """
    offsets, known = tokens.token_offsets[tokens.chunk_offsets[: _COMPARED_TEXTS + 1]], tokens.words
    texts, words = np.divmod(np.unique(owners_of(offsets) * len(known) + tokens.word_ids[: offsets[-1]]), len(known))

    def commonest_of(uses: Ints, count: int) -> Ints:
        return np.argsort(-np.bincount(uses, minlength=len(known)), kind="stable")[:count]

    commonest = commonest_of(words, _COMPARED_WORDS)
    held, common = (np.bincount(texts, each, len(offsets) - 1) for each in (None, np.isin(words, commonest)))
    shares = (common + 1) / (held + 1)
    is_odd = shares <= np.quantile(shares, _ODD_SHARE)
    commonest = np.union1d(commonest, commonest_of(words[is_odd[texts]], _COMPARED_WORDS // 3))
    places = np.full(len(known), -1)
    places[commonest] = np.arange(len(commonest))
    kept = places[words] >= 0
    rows, columns = offsets_of(np.bincount(texts[kept], minlength=len(offsets) - 1)), places[words[kept]]
    counts = Counts(rows, columns.astype(np.uint32), np.ones(len(columns), dtype=np.int32), len(commonest))
    return counts, [known[word] for word in commonest], is_odd


def _groups_of_tags(labels: Ints, tokens: Tokens) -> int:
    """The number of groups of tags that hardly ever share a document."""
    tags, lengths = int(labels.max()) + 1, np.diff(tokens.chunk_offsets)
    chunk_counts = count_pairs(owners_of(tokens.chunk_offsets), labels, (len(lengths), tags))
    # A stray chunk does not put a tag in a long document.
    holds = (chunk_counts > 0.05 * lengths[:, None])[lengths >= _LEAST_CHUNKS].astype(np.int64)
    by_chance = np.outer(holds.sum(axis=0), holds.sum(axis=0)) / max(len(holds), 1)
    linked = (holds.T @ holds > _TAGS_APART * by_chance) | np.eye(tags, dtype=np.bool_)
    for _ in range(tags.bit_length()):
        linked = linked @ linked
    return len(np.unique(linked, axis=0)) if by_chance[~linked].sum() >= 2 * _LEAST_MEETINGS else 1
