"""Texts to a model and a named tree."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from structurer.errors import StructurerError, option
from structurer.induction.doubts import doubts_about, mixture_notes
from structurer.induction.flow import LOWEST_CUT, measure_rungs, stable_cut
from structurer.induction.guiding import check_guide, follow_guide
from structurer.induction.kernels.compiling import compiling_reported
from structurer.induction.kernels.pieces import compiled_pieces
from structurer.induction.ladder import Climber, Ladder
from structurer.induction.landmarks import Landmarks
from structurer.induction.model import Model
from structurer.induction.names import named_tree
from structurer.induction.options import FitOptions, FitSummary, Method
from structurer.induction.sections import follow_headings
from structurer.reporting import SILENT, Reporter
from structurer.tags.guide import Guide
from structurer.tags.tree import Tree
from structurer.text.chunking import Chunker, choose_chunker
from structurer.text.document import Body
from structurer.text.tokens import Tokens, tokenise

LEAST_DISTINCT_CHUNKS = 4
FITTED_CHARACTERS = 8_000_000
"""About 80,000 sentences."""
_FEWEST_SUBJECTS = 5
"""A lower rung is stable more often, but its subjects are too wide to search in."""
_TEXTS_TO_TELL_RECORDS = 300
_RECORD_WORDS = 60
_LEAST_PHRASES = 4
_PHRASE_WORDS = 5.5


def fit(
    bodies: Sequence[Body], options: FitOptions, reporter: Reporter = SILENT, guide: Guide | None = None
) -> tuple[Model, Tree]:
    """`bodies` is what `fitting_sample` returns: the search for tags looks at the first texts."""
    if guide:
        check_guide(guide, options.tags)
        bodies = [*bodies, *sorted({judged.body for judged in guide.judged}.difference(bodies))]
        options = replace(options, rungs=max(options.rungs, len(guide.leaves)))
    seeks_headings = options.headings == "auto" and options.method != Method.PAPER
    listed = [heading for leaf in guide.leaves for heading in leaf.headings] if guide else []
    usual = choose_chunker(options.split, bodies, seeks_headings, listed)
    with compiling_reported(reporter):
        for chunker in _chunkers_to_try(usual, bodies, options):
            tokens = tokenise(bodies, chunker, compiled_pieces)
            ladder = _climb(tokens, chunker, options, reporter, guide)
            if not ladder.fault:
                break
    _check_reach(ladder, options)

    labels = [rung.labels for rung in ladder.rungs]
    rungs = tuple(measure_rungs(labels, [rung.score for rung in ladder.rungs]))
    lowest = min(_FEWEST_SUBJECTS if ladder.fault else LOWEST_CUT, rungs[-1].clusters)
    cut = options.tags or ladder.cut or stable_cut(rungs, lowest).clusters
    notes = _chunking_notes(chunker, options)
    if not chunker.knows_headings:
        notes += _fault_notes(ladder)
    if not guide and not chunker.knows_headings:
        if ladder.method == Method.PAPER and not options.tags and not rungs[cut - 2].is_stable:
            notes.append(f"No rung from P{lowest} on is stable, so the cut is at the most stable one, P{cut}.")
        notes += mixture_notes(labels[cut - 2], tokens)

    summary = FitSummary(options, ladder.method, chunker, rungs, cut, tuple(notes), doubts=doubts_about(ladder))
    model = Model(summary, ladder.vocabulary, {f"P{k}": rung.tagger for k, rung in enumerate(ladder.rungs, start=2)})
    if chunker.knows_headings:
        return follow_headings(model, tokens, guide)
    if guide:
        return follow_guide(model, guide, tokens)
    return model, named_tree(labels[: cut - 1], tokens, ladder.method, options.embeddings)


def _chunkers_to_try(chunker: Chunker, bodies: Sequence[Body], options: FitOptions) -> list[Chunker]:
    """Short texts that are mostly short phrases may be records, whose fields stand inside one sentence."""
    if options.split != "sentences" or options.method == Method.PAPER or chunker.knows_headings or not bodies:
        return [chunker]
    first = bodies[:_TEXTS_TO_TELL_RECORDS]
    words = np.array([len(body.text.split()) for body in first])
    if np.median(words) > _RECORD_WORDS:
        return [chunker]
    finer = Chunker(phrases=True)
    sentences, phrases = (np.array([len(each.bounds(*body)) for body in first]) for each in (chunker, finer))
    are_short = np.median(phrases) >= _LEAST_PHRASES and words.sum() <= _PHRASE_WORDS * phrases.sum()
    return [finer, chunker] if are_short and phrases.sum() >= 1.5 * sentences.sum() else [chunker]


def _climb(tokens: Tokens, chunker: Chunker, options: FitOptions, reporter: Reporter, guide: Guide | None) -> Ladder:
    _check_enough_text(tokens, options)
    landmarks = None
    if options.embeddings is not None:
        with reporter.stage("Embedding chunks"):
            landmarks = Landmarks.learn(options.embeddings, tokens.chunk_texts())
    return Climber(tokens, landmarks, options, reporter, bool(guide), chunker.phrases).climb()


def _chunking_notes(chunker: Chunker, options: FitOptions) -> list[str]:
    if chunker.phrases:
        return [
            "The texts look like short records, so they are cut into phrases, at commas, colons and brackets too. "
            f"To cut at other marks, set {option('split')}."
        ]
    return [f"The flattest mark is {chunker.marks!r}."] if options.split == "flattest" else []


def _fault_notes(ladder: Ladder) -> list[str]:
    if not ladder.fault:
        return []
    if ladder.method == Method.CONTEXT:
        return [f"{ladder.fault}, so these tags may mean nothing. Leave out {option('method')} to look for subjects."]
    return [
        f"{ladder.fault}, so the method falls back to the paper's entropy criterion, whose tags may follow subjects "
        f"rather than fields. To turn the fall-back off, set {option('method')} to 'context'."
    ]


def _check_enough_text(tokens: Tokens, options: FitOptions) -> None:
    distinct = len(np.unique(tokens.first_copies[np.diff(tokens.token_offsets) > 0]))
    needed = max(LEAST_DISTINCT_CHUNKS, options.tags or 0)
    if distinct < needed:
        fewer = f", or ask for fewer {option('tags')}" if distinct >= LEAST_DISTINCT_CHUNKS else ""
        raise StructurerError(
            f"Too little text to learn from: it takes at least {needed} different chunks (sentences or list "
            f"items), and the texts hold {distinct}. Give more texts, ideally a few hundred{fewer}."
        )


def _check_reach(ladder: Ladder, options: FitOptions) -> None:
    reach = len(ladder.rungs) + 1
    if reach >= (options.tags or 2):
        return
    ways_out = ["more texts that share words (ideally a few hundred)"]
    ways_out += [f"{option('tags')} {reach}"] if reach > 1 else []
    ways_out += [f"{option('method')} paper"] if ladder.method == Method.CONTEXT else []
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
