"""Saved judgements, found again in the corpus as it is now."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from structurer.corpus.corpus import Corpus
from structurer.corpus.judgements import J, TagJudgement

Item = TypeVar("Item", bound=Hashable)
Answer = TypeVar("Answer", bound=Hashable)


@dataclass(frozen=True)
class Verdicts(Generic[Item, Answer]):
    answers: dict[Item, Answer]
    judges: Counter[str]
    """How many items each has judged."""
    disputed: int

    @classmethod
    def of(cls, votes: Iterable[tuple[Item, str, Answer]]) -> "Verdicts[Item, Answer]":
        """From (item, judge, answer), oldest first. Each judge's last answer votes, and the latest breaks a tie."""
        ballots: dict[Item, dict[str, Answer]] = {}
        for item, judge, answer in votes:
            ballot = ballots.setdefault(item, {})
            ballot.pop(judge, None)
            ballot[judge] = answer
        return cls(
            {item: Counter(reversed(ballot.values())).most_common(1)[0][0] for item, ballot in ballots.items()},
            Counter(judge for ballot in ballots.values() for judge in ballot),
            sum(len(set(ballot.values())) > 1 for ballot in ballots.values()),
        )

    @property
    def credit(self) -> str:
        return ", ".join(f"{judge} ({count:,} judged)" for judge, count in self.judges.most_common())

    def notes(self, lost: int) -> Iterator[str]:
        if self.disputed:
            yield f"Items on which judges differ: {self.disputed:,}. The majority counts, or else the latest answer."
        if lost:
            yield f"Judgements left out, as their text has changed or left the corpus: {lost:,}."


def in_documents(corpus: Corpus, judgements: Sequence[J]) -> list[tuple[int, J]]:
    """Those whose text is still there, each with its document's number."""
    numbers: dict[str, int] = corpus.store.numbers({judgement.id for judgement in judgements})
    texts = {d.id: d.text for d in corpus.store.documents(np.array([*numbers.values()], dtype=np.int64))}
    return [(numbers[j.id], j) for j in judgements if j.id in texts and j.fits(texts[j.id])]


def in_chunks(corpus: Corpus, judgements: Sequence[TagJudgement]) -> Iterator[tuple[int, TagJudgement]]:
    """Each with the chunk that holds most of its passage, since a rebuild may cut the texts differently."""
    for number, judgement in in_documents(corpus, judgements):
        first, last = corpus.chunks.documents[number : number + 2].tolist()
        bounds = corpus.chunks.bounds[first:last].tolist()
        shared = [min(end, judgement.end) - max(start, judgement.start) for start, end in bounds]
        if max(shared, default=0) > 0:
            yield first + shared.index(max(shared)), judgement
