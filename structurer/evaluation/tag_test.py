"""Test 1: how often a chunk's tag is the one that it should have."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from structurer.arrays import Bools, Floats, Ints, count_pairs, highest
from structurer.corpus.corpus import Corpus
from structurer.errors import StructurerError
from structurer.evaluation.judgements import Agreement, JudgeScore, TagJudgement, Verdicts, in_chunks
from structurer.evaluation.measures import f1, majority, nmi, share
from structurer.evaluation.true_fields import TrueFields
from structurer.tags.tree import Tree

NONE = "(none)"
BY_MAJORITY = "Each leaf stands for the true field that most of its words have, in place of a person naming the tags."
PAPER_SAMPLE = 102


@dataclass(frozen=True)
class TagScore:
    name: str
    """A tag's path or, among `TagEvaluation.label_scores`, a true label."""
    stands_for: list[str]
    """The true labels that are right for the tag or, for a label, the leaves for which it is right."""
    tagged: int
    true: int
    right: int
    precision: float | None
    recall: float | None
    f1: float | None

    @classmethod
    def of(cls, name: str, stands_for: list[str], tagged: float, true: float, right: float) -> "TagScore":
        precision, recall = share(right, tagged), share(right, true)
        return cls(name, stands_for, int(tagged), int(true), int(right), precision, recall, f1(precision, recall))


@dataclass(frozen=True)
class TagEvaluation:
    judged_by: str
    engine: str
    unit: str
    """What is counted: "words" or "chunks"."""
    tags: list[TagScore]
    """Every parent and leaf, parents first."""
    label_scores: list[TagScore]
    """For each true field or label of a judge's own, all its leaves taken together."""
    leaves: list[str]
    labels: list[str]
    confusion: list[list[int]]
    """(leaves, labels)"""
    nmi: float
    accuracy: float
    notes: list[str]
    judges: list[JudgeScore] = field(default_factory=list)
    """Where there are several."""
    agreement: list[Agreement] = field(default_factory=list)


Label = frozenset[int] | str | None
"""The leaves that an answer may mean, a true field or a judge's own label, or "none of them"."""


@dataclass(frozen=True)
class Reference:
    """What the tags are compared with."""

    judged_by: str
    unit: str
    labels: Sequence[Label]
    confusion: Floats
    notes: list[str]


def field_reference(truth: TrueFields, leaves: Ints) -> Reference:
    confusion = truth.confusion(leaves, len(truth.corpus.tree.leaves))
    return Reference("the true fields that came with the texts", "words", truth.names, confusion, [BY_MAJORITY])


def score_against_judges(
    corpus: Corpus, judgements: Sequence[TagJudgement], leaves: Ints, engine: str
) -> TagEvaluation:
    found = [*in_chunks(corpus, judgements)]
    if not found:
        raise StructurerError(f"The judged passages are no longer in {corpus.folder.path}. Judge its tags again.")
    leaf_of = {answer.question: int(leaves[chunk]) for chunk, answer in found}
    votes: list[tuple[tuple[str, int, int], str, Label]] = [
        (answer.question, answer.judge, answer.leaves_in(corpus, chunk) or answer.label or None)
        for chunk, answer in found
    ]

    def score(verdicts: Verdicts[tuple[str, int, int], Label]) -> TagEvaluation:
        answers = [(leaf_of[question], label) for question, label in verdicts.answers.items()]
        notes = [*verdicts.notes(len(judgements) - len(found))]
        return score_tags(corpus.tree, _judged_reference(corpus.tree, answers, verdicts.credit, notes), engine)

    together, judges = Verdicts.of(votes), []
    if len(together.judges) > 1:
        for judge, count in together.judges.items():
            own = score(Verdicts.of(vote for vote in votes if vote[1] == judge))
            judges.append(JudgeScore(judge, count, {"NMI": own.nmi, "accuracy": own.accuracy}))
    return replace(score(together), judges=judges, agreement=together.agreement())


def _judged_reference(tree: Tree, answers: list[tuple[int, Label]], judged_by: str, notes: list[str]) -> Reference:
    """From each judged chunk's leaf and verdict."""
    given = {label for _, label in answers}
    tags = sorted(
        (label for label in given if isinstance(label, frozenset)), key=lambda s: (min(s), -len(s), sorted(s))
    )
    own = sorted(label for label in given if isinstance(label, str))
    labels: list[Label] = [*tags, *own, *(given & {None})]
    rows, columns = np.array([(leaf, labels.index(label)) for leaf, label in answers]).T
    if own:
        notes.append("A leaf that no judge chose stands for a judge's own label, if that is its most frequent answer.")
    if any(len(label) > 1 for label in tags):
        notes.append(
            "Some answers were given before a split, an undone merge or a new tag, so the leaves concerned have no "
            "figures. `judge tags` asks again."
        )
    return Reference(judged_by, "chunks", labels, count_pairs(rows, columns, (len(tree.leaves), len(labels))), notes)


def score_tags(tree: Tree, reference: Reference, engine: str) -> TagEvaluation:
    labels, confusion = reference.labels, reference.confusion
    names = [_name(tree, label) for label in labels]
    is_right = _right_answers(reference)
    tags = []
    for tag in tree.tags:
        under = [*tree.leaf_numbers(tag)]
        own = is_right[under].any(axis=0)
        counts = confusion[under].sum(), confusion[:, own].sum(), confusion[under][:, own].sum()
        score = TagScore.of(tree.path(tag), [names[column] for column in np.flatnonzero(own)], *counts)
        is_unknown = any(isinstance(label, frozenset) and label & {*under} and label - {*under} for label in labels)
        tags.append(replace(score, precision=None, recall=None, f1=None) if is_unknown else score)
    leaves = [leaf.name for leaf in tree.leaves]
    label_scores = []
    for column, label in enumerate(labels):
        if isinstance(label, str):
            rows = np.flatnonzero(is_right[:, column])
            counts = confusion[rows].sum(), confusion[:, column].sum(), confusion[rows, column].sum()
            label_scores.append(TagScore.of(label, [leaves[row] for row in rows], *counts))
    return TagEvaluation(
        reference.judged_by,
        engine,
        reference.unit,
        tags,
        label_scores,
        leaves,
        names,
        confusion.astype(np.int64).tolist(),
        nmi(confusion),
        share(confusion[is_right].sum(), confusion.sum()) or 0.0,
        reference.notes,
    )


def _name(tree: Tree, label: Label) -> str:
    if not isinstance(label, frozenset):
        return label or NONE
    whole = [tag.name for tag in tree.tags if label == {*tree.leaf_numbers(tag)}]
    return whole[-1] if whole else " or ".join(tree.leaves[leaf].name for leaf in sorted(label))


def _right_answers(reference: Reference) -> Bools:
    """(leaves, labels). A tag is right for the leaves under it; a leaf with no such label takes its majority."""
    is_right = np.zeros(reference.confusion.shape, dtype=np.bool_)
    for column, label in enumerate(reference.labels):
        if isinstance(label, frozenset):
            is_right[[*label], column] = True
    for leaf, column in enumerate(majority(reference.confusion).tolist()):
        if column >= 0 and isinstance(reference.labels[column], str) and not is_right[leaf].any():
            is_right[leaf, column] = True
    return is_right


def quotas(sizes: Ints, total: int) -> Ints:
    """Shares of `total` in proportion to `sizes`, rounded by largest remainder."""
    whole: Ints
    whole, remainders = np.divmod(sizes * total, max(int(sizes.sum()), 1))
    whole[np.argsort(-remainders, kind="stable")[: total - whole.sum()]] += 1
    return whole


class ChunkSample:
    def __init__(self, leaves: Ints, is_heading: Bools, size: int, seed: int) -> None:
        """Headings are never drawn: they name their own tags, so they would flatter the test."""
        self._leaves, self._lots = leaves, np.random.default_rng(seed).random(len(leaves))
        members = [np.flatnonzero((leaves == leaf) & ~is_heading) for leaf in range(leaves.max(initial=0) + 1)]
        self.size = min(size, sum(map(len, members)))
        self._quotas = quotas(np.array([*map(len, members)]), self.size)
        pairs = zip(members, self._quotas.tolist(), strict=True)
        self._drawn = [own[highest(-self._lots[own], quota)] if quota else own[:0] for own, quota in pairs]

    def missing(self, judged: Collection[int]) -> list[int]:
        """The chunks that complete the sample, in an order that tells nothing of their leaves.

        Judged chunks count towards the leaf that they are in now, so the sample outlives rebuilds and edits.
        """
        known = np.array([*judged], dtype=np.int64)
        needed = np.maximum(self._quotas - np.bincount(self._leaves[known], minlength=len(self._quotas)), 0)
        wanted = [int(c) for own, n in zip(self._drawn, needed, strict=True) for c in own[~np.isin(own, known)][:n]]
        return sorted(wanted, key=self._lots.__getitem__)[: max(self.size - len(judged), 0)]
