"""Texts to a model and a named tree."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from structurer.arrays import Ints, count_pairs, owners_of
from structurer.errors import StructurerError
from structurer.induction.flow import gain_cut, measure_rungs, stable_cut
from structurer.induction.guiding import check_guide, follow_guide
from structurer.induction.kernels.compiling import compiling_reported
from structurer.induction.ladder import Climber, Ladder
from structurer.induction.landmarks import Landmarks
from structurer.induction.model import Model
from structurer.induction.names import named_tree
from structurer.induction.options import FitOptions, FitSummary, Method
from structurer.induction.sections import follow_headings
from structurer.reporting import SILENT, Reporter
from structurer.tags.guide import Guide
from structurer.tags.tree import Tree
from structurer.text.chunking import choose_chunker
from structurer.text.document import Body
from structurer.text.tokens import Tokens, tokenise

LEAST_DISTINCT_CHUNKS = 4
FITTED_CHARACTERS = 8_000_000
"""About 80,000 sentences."""
_LEAST_CHUNKS = 3
_APART = 0.3
"""Two tags keep apart if they meet in a document less than this share of the times that chance would have them."""
_LEAST_MEETINGS = 10


def fit(
    bodies: Sequence[Body], options: FitOptions, reporter: Reporter = SILENT, guide: Guide | None = None
) -> tuple[Model, Tree]:
    """`bodies` is what `fitting_sample` returns: the ladder screens candidates on the first texts."""
    if guide:
        check_guide(guide, options.tags)
        bodies = [*bodies, *sorted({judged.body for judged in guide.judged}.difference(bodies))]
        options = replace(options, rungs=max(options.rungs, len(guide.leaves)))
    seeks_headings = options.headings == "auto" and options.method != Method.PAPER
    listed = [heading for leaf in guide.leaves for heading in leaf.headings] if guide else []
    chunker = choose_chunker(options.split, bodies, seeks_headings, listed)
    tokens = tokenise(bodies, chunker)
    _check_enough_text(tokens, options)
    landmarks = None
    if options.embeddings is not None:
        with reporter.stage("Embedding chunks"):
            landmarks = Landmarks.learn(options.embeddings, tokens.chunk_texts())
    with compiling_reported(reporter):
        ladder = Climber(tokens, landmarks, options, reporter, every_rung_counts=bool(guide)).climb()
    _check_reach(ladder, options)

    labels = [rung.labels for rung in ladder.rungs]
    rungs = tuple(measure_rungs(labels, [rung.score for rung in ladder.rungs]))
    notes = [f"The flattest mark is {chunker.marks!r}."] if options.split == "flattest" else []
    if ladder.fell_back and not chunker.knows_headings:
        notes.append(
            f"{ladder.fell_back}, so the method falls back to the paper's entropy criterion, whose tags may follow "
            "subjects rather than fields. --method context turns the fall-back off."
        )
    if options.tags:
        cut = options.tags
    elif ladder.method == Method.CONTEXT:
        cut = gain_cut([rung.score for rung in rungs]) or rungs[-1].clusters
    else:
        cut = stable_cut(rungs).clusters
        if not rungs[cut - 2].is_stable and not guide and not chunker.knows_headings:
            notes.append(f"No rung from P3 on is stable, so the cut is at the most stable one, P{cut}.")
    if not guide and not chunker.knows_headings:
        notes += whole_document_notes(labels[cut - 2], tokens)

    summary = FitSummary(options, ladder.method, chunker, rungs, cut, tuple(notes))
    model = Model(summary, ladder.vocabulary, {f"P{k}": rung.tagger for k, rung in enumerate(ladder.rungs, start=2)})
    if chunker.knows_headings:
        return follow_headings(model, tokens, guide)
    return (
        follow_guide(model, guide, tokens)
        if guide
        else (model, named_tree(labels[: cut - 1], tokens, options.embeddings))
    )


def _check_enough_text(tokens: Tokens, options: FitOptions) -> None:
    distinct = len(np.unique(tokens.first_copies[np.diff(tokens.token_offsets) > 0]))
    needed = max(LEAST_DISTINCT_CHUNKS, options.tags or 0)
    if distinct < needed:
        fewer = ", or ask for fewer --tags" if distinct >= LEAST_DISTINCT_CHUNKS else ""
        raise StructurerError(
            f"Too little text to learn from: it takes at least {needed} different chunks (sentences or list "
            f"items), and the texts hold {distinct}. Give more texts, ideally a few hundred{fewer}."
        )


def _check_reach(ladder: Ladder, options: FitOptions) -> None:
    reach = len(ladder.rungs) + 1
    if reach >= (options.tags or 2):
        return
    ways_out = ["more texts that share words (ideally a few hundred)"]
    ways_out += [f"--tags {reach}"] if reach > 1 else []
    ways_out += ["--method paper"] if ladder.method == Method.CONTEXT else []
    raise StructurerError(
        f"Too little to learn from: these texts do not divide into {options.tags or 2} tags. "
        f"Try {', or '.join(ways_out)}."
    )


def fitting_sample(bodies_by_hash: Iterable[Body], characters: int = FITTED_CHARACTERS) -> list[Body]:
    """The first texts that are not blank, until they hold enough characters."""
    sample = []
    for text, blocks in bodies_by_hash:
        if text.strip():
            # No one text may fill the sample.
            end = min(len(text), FITTED_CHARACTERS // 20)
            kept = (block._replace(end=min(block.end, end)) for block in blocks if block.start < end)
            sample.append(Body(text[:end], tuple(kept)))
            characters -= end
            if characters <= 0:
                break
    return sample


def whole_document_notes(labels: Ints, tokens: Tokens) -> list[str]:
    """A note if the tags fall into groups that hardly ever share a document."""
    tags, lengths = int(labels.max()) + 1, np.diff(tokens.chunk_offsets)
    chunk_counts = count_pairs(owners_of(tokens.chunk_offsets), labels, (len(lengths), tags))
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
