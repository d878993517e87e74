"""People's judgements: a JSON object a line, in the corpus folder's judgements/, and what they come to together.

They name documents by id and passages by offsets, so no rebuild or edit touches them. A digest of the judged
text tells when an id has come to mean another text.
"""

import hashlib
import json
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import msgspec
import numpy as np

from structurer.corpus.corpus import Corpus
from structurer.corpus.store import encode_text
from structurer.errors import StructurerError
from structurer.evaluation.measures import kappa
from structurer.files import sync, write_atomically
from structurer.readers.decoding import saved_lines
from structurer.tags.tree import Tag

_FOLDER = "judgements"
_LOCK_WAIT_SECONDS = 30


@dataclass(frozen=True)
class TagJudgement:
    id: str
    start: int
    end: int
    label: str | None
    """A tag's name at the time, a label of the judge's own, or None for "none of them"."""
    judge: str
    tag_id: int | None = None
    digest: str = ""
    time: str = ""
    merged: tuple[int, ...] = ()
    """The ids of the tags that were then part of that tag."""
    offered: tuple[int, ...] = ()
    """The ids of the leaves that the judge could choose from."""

    @property
    def question(self) -> tuple[str, int, int]:
        return self.id, self.start, self.end

    @property
    def summary(self) -> str:
        return f"{self.label or 'none of them'} for {self.id}, characters {self.start} to {self.end}"

    def tag_in(self, corpus: Corpus) -> Tag | None:
        """The tag that the answer names now, through any renaming and merging."""
        if self.tag_id is not None and (tag := corpus.tag_by_id(self.tag_id)):
            return tag
        # A label of the judge's own never was a tag's name, so former names say nothing of it. A line without a
        # digest was written by hand, where names are all there is.
        is_own = self.tag_id is None and bool(self.digest)
        with suppress(StructurerError):
            if self.label:
                return corpus.tree.find(self.label) if is_own else corpus.find_tag(self.label)
        return None

    def leaves_in(self, corpus: Corpus, chunk: int) -> frozenset[int]:
        """The numbers of the leaves that the answer may mean now: none for a label that is not a tag.

        There are several if its tag has since been split or unmerged, or if its chunk now has a leaf that the judge
        could not choose.
        """
        tag = self.tag_in(corpus)
        if not tag:
            return frozenset()
        meant = _leaves_under(corpus, (tag.id, *self.merged))
        leaf = int(corpus.leaves[chunk])
        if self.offered and leaf not in _leaves_under(corpus, self.offered):
            return meant | {leaf}
        return meant

    def fits(self, text: str) -> bool:
        """Whether the document's text still holds the passage that was judged."""
        return 0 <= self.start < self.end <= len(text) and self.digest in ("", digest_of(text[self.start : self.end]))


@dataclass(frozen=True)
class SearchJudgement:
    topic: str
    id: str
    relevant: bool
    judge: str
    topics: str = ""
    """The name of the topics file."""
    need: str = ""
    digest: str = ""
    time: str = ""

    @property
    def question(self) -> tuple[str, str]:
        return self.topic, self.id

    @property
    def summary(self) -> str:
        return f"{self.id} is {'relevant' if self.relevant else 'not relevant'} to {self.topic}"

    def fits(self, text: str) -> bool:
        return self.digest in ("", digest_of(text))


J = TypeVar("J", TagJudgement, SearchJudgement)


def digest_of(text: str) -> str:
    return hashlib.blake2b(encode_text(text), digest_size=6).hexdigest()


def judge_key(name: str) -> str:
    """Names that differ only in case, spacing or Unicode form are one judge."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def under_one_name(judgements: Iterable[J]) -> list[J]:
    """Each judge goes by the spelling that comes first."""
    spellings: dict[str, str] = {}
    return [replace(each, judge=spellings.setdefault(judge_key(each.judge), each.judge)) for each in judgements]


def _leaves_under(corpus: Corpus, tag_ids: Iterable[int]) -> frozenset[int]:
    tags = filter(None, map(corpus.tag_by_id, tag_ids))
    return frozenset(leaf for tag in tags for leaf in corpus.tree.leaf_numbers(tag))


@dataclass(frozen=True)
class JudgementFile(Generic[J]):
    """Each change replaces the whole file in one step, under a lock of its own, so readers need none."""

    path: Path
    kind: type[J]

    def read(self) -> list[J]:
        return under_one_name(judgement for _, judgement in self._lines())

    def save(self, judgements: Sequence[J], is_comparable: Callable[[J], bool] = lambda judgement: True) -> None:
        """Each takes the place of its judge's comparable answers to that question. On disk when this returns."""
        with self._changing() as lines:
            _drop(lines, judgements, is_comparable)
            lines += [(json.dumps(asdict(judgement)), judgement) for judgement in judgements]

    def take_back(self, judge: str, is_comparable: Callable[[J], bool] = lambda judgement: True) -> J | None:
        """Remove a judge's last comparable answer, and any earlier ones to the same question."""
        with self._changing() as lines:
            own = [each for _, each in lines if judge_key(each.judge) == judge_key(judge) and is_comparable(each)]
            _drop(lines, own[-1:], is_comparable)
            return own[-1] if own else None

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        if not self.path.parent.is_dir():
            self.path.parent.mkdir(exist_ok=True)
            sync(self.path.parent.parent)
        try:
            lock = FileLock(self.path.parent / ".lock").acquire(_LOCK_WAIT_SECONDS, poll_interval=0.005)
        except Timeout:
            raise StructurerError(f"Another process is holding {self.path}. Nothing was saved.") from None
        with lock:
            yield

    @contextmanager
    def _changing(self) -> Iterator[list[tuple[str, J]]]:
        with self.locked():
            lines = self._lines()
            yield lines
            write_atomically(self.path, "".join(f"{line}\n" for line, _ in lines))

    def _lines(self) -> list[tuple[str, J]]:
        """The text of each line is kept, so that a change preserves keys that others have added."""
        if not self.path.exists():
            return []
        numbered = [(number, line) for number, line in enumerate(saved_lines(self.path), start=1) if line.strip()]
        lines = []
        for number, line in numbered:
            try:
                # msgspec's own decoder refuses half a surrogate pair, which an id may hold.
                lines.append((line, msgspec.convert(json.loads(line), self.kind)))
            except (ValueError, msgspec.ValidationError, RecursionError) as error:
                is_torn = number == numbered[-1][0] and line.startswith("{") and "}" not in line[-2:]
                if not (is_torn and isinstance(error, json.JSONDecodeError)):
                    raise StructurerError(
                        f"{self.path}, line {number}, is not a judgement ({error}). Mend or delete that line."
                    ) from None
        return lines


def _drop(lines: list[tuple[str, J]], like: Sequence[J], is_comparable: Callable[[J], bool]) -> None:
    answered = {(judge_key(each.judge), each.question) for each in like}
    lines[:] = [
        (line, each)
        for line, each in lines
        if not ((judge_key(each.judge), each.question) in answered and is_comparable(each))
    ]


def tag_judgements(folder: str | Path) -> JudgementFile[TagJudgement]:
    return JudgementFile(Path(folder) / _FOLDER / "tags.jsonl", TagJudgement)


def search_judgements(folder: str | Path) -> JudgementFile[SearchJudgement]:
    return JudgementFile(Path(folder) / _FOLDER / "search.jsonl", SearchJudgement)


def in_documents(corpus: Corpus, judgements: Sequence[J]) -> list[tuple[int, J]]:
    """Those whose text is still there, each with its document's number."""
    numbers: dict[str, int] = corpus.store.numbers({judgement.id for judgement in judgements})
    texts = {d.id: d.text for d in corpus.store.documents(np.array([*numbers.values()], dtype=np.int64))}
    return [(numbers[j.id], j) for j in judgements if j.id in texts and j.fits(texts[j.id])]


def in_chunks(corpus: Corpus, judgements: Sequence[TagJudgement]) -> Iterator[tuple[int, TagJudgement]]:
    """Each with the chunk that holds most of its passage, since a rebuild may cut the texts differently."""
    for number, judgement in in_documents(corpus, judgements):
        first, last = corpus.chunks.chunk_offsets[number : number + 2].tolist()
        bounds = corpus.chunks.bounds[first:last].tolist()
        shared = [min(end, judgement.end) - max(start, judgement.start) for start, end in bounds]
        if max(shared, default=0) > 0:
            yield first + shared.index(max(shared)), judgement


Item = TypeVar("Item", bound=Hashable)
Answer = TypeVar("Answer", bound=Hashable)


@dataclass(frozen=True)
class Agreement:
    """Of two judges, on the questions that both answered."""

    judge: str
    other: str
    both_judged: int
    same: float
    """The share with the same answer."""
    kappa: float | None
    """Cohen's. None where both always gave one and the same answer."""


@dataclass(frozen=True)
class JudgeScore:
    """A test's main figures on one judge's answers alone."""

    judge: str
    judged: int
    figures: dict[str, float | None]


@dataclass(frozen=True)
class Verdicts(Generic[Item, Answer]):
    ballots: dict[Item, dict[str, Answer]]
    """By question, each judge's answer."""

    @classmethod
    def of(cls, votes: Iterable[tuple[Item, str, Answer]]) -> "Verdicts[Item, Answer]":
        """From (question, judge, answer), oldest first. Each judge's last answer votes."""
        ballots: dict[Item, dict[str, Answer]] = {}
        for item, judge, answer in votes:
            ballots.setdefault(item, {})[judge] = answer
        return cls(ballots)

    @property
    def answers(self) -> dict[Item, Answer]:
        """The majority's. A tie goes by a lot that the question fixes: leaving the hard ones out would flatter."""
        answers = {}
        for item, ballot in self.ballots.items():
            lots = {digest_of(f"{item} {judge_key(judge)}"): answer for judge, answer in ballot.items()}
            answers[item] = Counter(lots[lot] for lot in sorted(lots)).most_common(1)[0][0]
        return answers

    @property
    def judges(self) -> dict[str, int]:
        """How many questions each has answered, the busiest first."""
        counts = Counter(judge for ballot in self.ballots.values() for judge in ballot)
        return dict(sorted(counts.items(), key=lambda entry: (-entry[1], judge_key(entry[0]))))

    @property
    def credit(self) -> str:
        return ", ".join(f"{judge} ({count:,} judged)" for judge, count in self.judges.items())

    def agreement(self) -> list[Agreement]:
        found = []
        for one, other in combinations(self.judges, 2):
            pairs = [(each[one], each[other]) for each in self.ballots.values() if one in each and other in each]
            if pairs:
                found.append(Agreement(one, other, len(pairs), *kappa(pairs)))
        return found

    def notes(self, lost: int) -> Iterator[str]:
        if disputed := sum(len(set(ballot.values())) > 1 for ballot in self.ballots.values()):
            yield f"Items on which judges differ: {disputed:,}. The majority counts, and a tie goes by a fixed lot."
        if lost:
            yield f"Judgements left out, as their text has changed or left the corpus: {lost:,}."


class JudgedPassage(NamedTuple):
    id: str
    start: int
    end: int
    label: str


def judged_passages(folder: str | Path, text_of: Callable[[str], str | None] | None = None) -> list[JudgedPassage]:
    """The verdict on each judged passage, without those judged "none". The folder need not be built.

    Where it is, tags go by their present names, and answers for tags that have since been unmerged are left out.
    Given a way to find a document's text by its id, so are passages that the texts no longer hold.
    """
    corpus = None
    with suppress(StructurerError):
        corpus = Corpus.open(folder)

    def label_of(answer: TagJudgement) -> str | None:
        if corpus is None or not (tag := answer.tag_in(corpus)):
            return answer.label
        return tag.name if _leaves_under(corpus, answer.merged) <= _leaves_under(corpus, [tag.id]) else None

    answers = [each for each in tag_judgements(folder).read() if text_of is None or each.fits(text_of(each.id) or "")]
    verdicts = Verdicts.of((answer.question, answer.judge, label_of(answer)) for answer in answers)
    return [JudgedPassage(*place, label) for place, label in verdicts.answers.items() if label]
