"""Texts to a model and a named tree."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from structurer.errors import StructurerError
from structurer.induction.diagnosis import whole_document_notes
from structurer.induction.flow import gain_cut, measure_rungs, stable_cut
from structurer.induction.guide import Guide
from structurer.induction.guiding import check_guide, follow_guide
from structurer.induction.kernels import compiling_reported
from structurer.induction.ladders import Climber, Ladder
from structurer.induction.landmarks import Landmarks
from structurer.induction.model import Model
from structurer.induction.names import named_tree
from structurer.induction.options import FitOptions, Method
from structurer.induction.summary import FitSummary
from structurer.induction.tree import Tree
from structurer.reporting import SILENT, Reporter
from structurer.text.chunking import choose_chunker
from structurer.text.tokens import Tokens, tokenise

LEAST_DISTINCT_CHUNKS = 4


def fit(
    texts: Sequence[str], options: FitOptions, reporter: Reporter = SILENT, guide: Guide | None = None
) -> tuple[Model, Tree]:
    """`texts` is what `fitting_sample` returns: the ladder screens candidates on the first texts."""
    if guide:
        check_guide(guide, options.tags)
        texts = [*texts, *sorted({judged.text for judged in guide.judged}.difference(texts))]
        options = replace(options, rungs=max(options.rungs, len(guide.leaves)))
    chunker = choose_chunker(options.split, texts)
    tokens = tokenise(texts, chunker)
    _check_enough_text(tokens, options)
    landmarks = None
    if options.embeddings is not None:
        with reporter.stage("Embedding chunks"):
            landmarks = Landmarks.learn(options.embeddings, tokens.chunk_texts())
    with compiling_reported(reporter):
        ladder = Climber(tokens, landmarks, options, reporter, every_rung_counts=bool(guide)).climb()
    _check_reach(ladder, options)

    labels = [step.labels for step in ladder.steps]
    rungs = tuple(measure_rungs(labels, [step.score for step in ladder.steps]))
    notes = [f"The flattest mark is {chunker.marks!r}."] if options.split == "flattest" else []
    if ladder.fell_back:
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
        if not rungs[cut - 2].is_stable and not guide:
            notes.append(f"No rung from P3 on is stable, so the cut is at the most stable one, P{cut}.")
    if not guide:
        notes += whole_document_notes(labels[cut - 2], tokens)

    summary = FitSummary(options, ladder.method, chunker, rungs, cut, tuple(notes))
    model = Model(summary, ladder.vocabulary, {f"P{k}": step.tagger for k, step in enumerate(ladder.steps, start=2)})
    return follow_guide(model, guide, tokens) if guide else (model, named_tree(labels[: cut - 1], tokens))


def _check_enough_text(tokens: Tokens, options: FitOptions) -> None:
    distinct = len(np.unique(tokens.first_copies[np.diff(tokens.chunks) > 0]))
    needed = max(LEAST_DISTINCT_CHUNKS, options.tags or 0)
    if distinct < needed:
        fewer = ", or ask for fewer --tags" if distinct >= LEAST_DISTINCT_CHUNKS else ""
        raise StructurerError(
            f"Too little text to learn from: it takes at least {needed} different chunks (sentences or list "
            f"items), and the texts hold {distinct}. Give more texts, ideally a few hundred{fewer}."
        )


def _check_reach(ladder: Ladder, options: FitOptions) -> None:
    reach = len(ladder.steps) + 1
    if reach >= (options.tags or 2):
        return
    ways_out = ["more texts that share words (ideally a few hundred)"]
    ways_out += [f"--tags {reach}"] if reach > 1 else []
    ways_out += ["--method paper"] if ladder.method == Method.CONTEXT else []
    raise StructurerError(
        f"Too little to learn from: these texts do not divide into {options.tags or 2} tags. "
        f"Try {', or '.join(ways_out)}."
    )
