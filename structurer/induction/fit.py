"""Texts to a model and a named tree."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple, TypeVar

import numpy as np

from structurer.arrays import Ints
from structurer.errors import StructurerError
from structurer.induction.context import Context
from structurer.induction.context_ladder import ContextRung, context_ladder
from structurer.induction.entropy import Counts
from structurer.induction.entropy_ladder import entropy_ladder
from structurer.induction.features import Bags, Vocabulary
from structurer.induction.flow import Rung, cluster_stabilities, flow_graph, gain_cut, stable_cut
from structurer.induction.model import Model
from structurer.induction.names import named_tree
from structurer.induction.options import FitOptions, Method
from structurer.induction.summary import FitSummary
from structurer.induction.taggers import Chunks, EntropyTagger, Tagger
from structurer.induction.threads import in_parallel
from structurer.induction.tree import Tree
from structurer.reporting import SILENT, Reporter
from structurer.text.chunking import choose_chunker
from structurer.text.tokens import Tokens, tokenise

LEAST_GAIN = 0.15
LEAST_DISTINCT_CHUNKS = 4
_CONTEXT_MIN_CHUNKS = 4
_PAPER_MIN_CHUNKS = 2
_TEXTS_TO_CHOOSE_A_MARK = 1000
_Rung = TypeVar("_Rung")


class _Step(NamedTuple):
    tagger: Tagger
    score: float
    labels: Ints


class _Ladder(NamedTuple):
    method: Method
    vocabulary: Vocabulary
    steps: list[_Step]


def fit(texts: Sequence[str], options: FitOptions, reporter: Reporter = SILENT) -> tuple[Model, Tree]:
    """`texts` is what `fitting_sample` returns: the ladder screens candidates on the first texts."""
    chunker = choose_chunker(options.split, texts[:_TEXTS_TO_CHOOSE_A_MARK])
    tokens = tokenise(texts, chunker)
    _check_enough_text(tokens, options)
    notes = [f"The flattest mark is {chunker.marks!r}."] if options.split == "flattest" else []

    ladder = None
    if options.method != Method.PAPER:
        ladder = _fit_context(tokens, options, reporter)
        if options.method is None and (reason := _reason_to_fall_back(ladder, options)):
            notes.append(
                f"{reason}, so the tags come from the paper's entropy criterion and may follow subjects "
                "rather than fields. --method context turns this fall-back off."
            )
            ladder = None
    ladder = ladder or _fit_paper(tokens, options, reporter)
    _check_reach(ladder, options)

    labels = [step.labels for step in ladder.steps]
    rungs = tuple(
        Rung(edges.shape[1], step.score, float(cluster_stabilities(edges).min()))
        for step, edges in zip(ladder.steps, flow_graph(labels), strict=True)
    )
    if options.tags:
        cut = options.tags
    elif ladder.method == Method.CONTEXT:
        cut = _automatic_cut(ladder.steps)
    else:
        chosen = stable_cut(rungs)
        cut = chosen.clusters
        if not chosen.is_stable:
            notes.append(f"No rung from P3 on is stable, so the cut is at the most stable one, P{cut}.")

    summary = FitSummary(options, ladder.method, chunker, rungs, cut, tuple(notes))
    taggers = {f"P{rung.clusters}": step.tagger for rung, step in zip(rungs, ladder.steps, strict=True)}
    return Model(summary, ladder.vocabulary, taggers), named_tree(labels[: cut - 1], tokens)


def _fit_context(tokens: Tokens, options: FitOptions, reporter: Reporter) -> _Ladder:
    vocabulary = Vocabulary.learn(tokens, _CONTEXT_MIN_CHUNKS, with_pairs=True)
    chunks = Chunks(vocabulary.bags(tokens), tokens.chunks)
    context = Context(chunks, tokens.chunk_weights)
    ladder = context_ladder(context, tokens.first_copies, len(vocabulary.words), options.seed, options.tags or 0)
    rungs: list[ContextRung] = []
    for rung in _up_to_the_top(ladder, options, reporter):
        rungs.append(rung)
        cut = gain_cut([rung.gain for rung in rungs])
        if options.method is None and cut and rungs[cut - 2].gain < LEAST_GAIN:
            break
    with reporter.stage("Finishing tags"):
        steps = in_parallel(lambda rung: _step(rung.tagger(), rung.gain, chunks), rungs)
    return _Ladder(Method.CONTEXT, vocabulary, list(takewhile(_fills_every_cluster, steps)))


def _fit_paper(tokens: Tokens, options: FitOptions, reporter: Reporter) -> _Ladder:
    vocabulary = Vocabulary.learn(tokens, _PAPER_MIN_CHUNKS, with_pairs=False)
    chunks = Chunks(vocabulary.bags(tokens), tokens.chunks)
    counts = distinct_counts(tokens, chunks.bags)
    ladder = entropy_ladder(counts, options.seed) if counts.row_count > 1 else []
    steps = [
        _step(EntropyTagger.estimate(counts, partition.labels, clusters), partition.information, chunks)
        for clusters, partition in enumerate(_up_to_the_top(ladder, options, reporter), start=2)
    ]
    return _Ladder(Method.PAPER, vocabulary, list(takewhile(_fills_every_cluster, steps)))


def distinct_counts(tokens: Tokens, words: Bags) -> Counts:
    """What `paper` clusters: each distinct chunk that holds a known word."""
    distinct = np.unique(tokens.first_copies)
    return words.word_counts(distinct[np.diff(words.rows)[distinct] > 0], words.feature_count)


def _up_to_the_top(ladder: Iterable[_Rung], options: FitOptions, reporter: Reporter) -> Iterator[_Rung]:
    with reporter.stage("Finding tags", options.top_rung - 1) as advance:
        for rung in islice(ladder, options.top_rung - 1):
            advance(1)
            yield rung


def _step(tagger: Tagger, score: float, chunks: Chunks) -> _Step:
    return _Step(tagger, score, tagger.posteriors(chunks).argmax(axis=1))


def _fills_every_cluster(step: _Step) -> bool:
    return bool(np.bincount(step.labels, minlength=step.tagger.cluster_count).all())


def _automatic_cut(steps: list[_Step]) -> int:
    return gain_cut([step.score for step in steps]) or len(steps) + 1


def _reason_to_fall_back(ladder: _Ladder, options: FitOptions) -> str | None:
    gain = ladder.steps[_automatic_cut(ladder.steps) - 2].score if ladder.steps else 0
    if gain < LEAST_GAIN:
        return f"These texts show little sign of recurring fields (gain {max(gain, 0):.2f}, under {LEAST_GAIN})"
    if len(ladder.steps) + 1 < (options.tags or 0):
        return f"The context method can fill only {len(ladder.steps) + 1} tags here"
    return None


def _check_enough_text(tokens: Tokens, options: FitOptions) -> None:
    distinct = len(np.unique(tokens.first_copies[np.diff(tokens.chunks) > 0]))
    needed = max(LEAST_DISTINCT_CHUNKS, options.tags or 0)
    if distinct < needed:
        fewer = ", or ask for fewer --tags" if distinct >= LEAST_DISTINCT_CHUNKS else ""
        raise StructurerError(
            f"Too little text to learn from: it takes at least {needed} different chunks (sentences or list "
            f"items), and the texts hold {distinct}. Give more texts, ideally a few hundred{fewer}."
        )


def _check_reach(ladder: _Ladder, options: FitOptions) -> None:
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
