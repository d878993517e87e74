"""People's judgements: a JSON object a line, in the corpus folder's judgements/.

They name documents by id and passages by offsets, so no rebuild or edit touches them. A digest of the judged
text tells when an id has come to mean another text.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import MISSING, asdict, dataclass, fields
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from structurer.corpus.corpus import Corpus
from structurer.corpus.store import encode_text
from structurer.errors import StructurerError
from structurer.files import sync, write_atomically
from structurer.readers.decoding import saved_lines
from structurer.tags.tree import Tag

_FOLDER = "judgements"
_LOCK_WAIT_SECONDS = 30
Item = TypeVar("Item", bound=Hashable)
Answer = TypeVar("Answer", bound=Hashable)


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

    def tag_in(self, corpus: Corpus) -> Tag | None:
        """The tag that the answer means now, through any renaming and merging."""
        if self.tag_id is not None and (tag := corpus.tag_by_id(self.tag_id)):
            return tag
        with suppress(StructurerError):
            return corpus.find_tag(self.label) if self.label else None
        return None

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

    def fits(self, text: str) -> bool:
        return self.digest in ("", digest_of(text))


J = TypeVar("J", TagJudgement, SearchJudgement)


@dataclass(frozen=True)
class JudgementFile(Generic[J]):
    """Each change replaces the whole file in one step, under a lock of its own, so readers need none."""

    path: Path
    kind: type[J]

    def read(self) -> list[J]:
        return [judgement for _, judgement in self._lines()]

    def add(self, judgement: J) -> None:
        """It is on disk when this returns."""
        with self._changing() as lines:
            lines.append((json.dumps(asdict(judgement)), judgement))

    def remove_last(self, is_wanted: Callable[[J], bool]) -> J | None:
        with self._changing() as lines:
            places = [place for place, (_, judgement) in enumerate(lines) if is_wanted(judgement)]
            return lines.pop(places[-1])[1] if places else None

    @contextmanager
    def _changing(self) -> Iterator[list[tuple[str, J]]]:
        from filelock import FileLock, Timeout

        if not self.path.parent.is_dir():
            self.path.parent.mkdir(exist_ok=True)
            sync(self.path.parent.parent)
        try:
            lock = FileLock(self.path.parent / ".lock").acquire(_LOCK_WAIT_SECONDS, poll_interval=0.005)
        except Timeout:
            raise StructurerError(f"Another process is holding {self.path}. Nothing was saved.") from None
        with lock:
            lines = self._lines()
            yield lines
            write_atomically(self.path, "".join(f"{line}\n" for line, _ in lines))

    def _lines(self) -> list[tuple[str, J]]:
        """The text of each line is kept, so that a change preserves keys that others have added."""
        if not self.path.exists():
            return []
        numbered = [(number, line) for number, line in enumerate(saved_lines(self.path), start=1) if line.strip()]
        types = {field.name: field.type for field in fields(self.kind)}
        required = [field.name for field in fields(self.kind) if field.default is MISSING]
        lines = []
        for number, line in numbered:
            try:
                values = {name: value for name, value in json.loads(line).items() if name in types}
                if missing := [name for name in required if name not in values]:
                    raise TypeError(f"it has no '{missing[0]}'")
                for name, value in values.items():
                    if not isinstance(value, types[name]):  # type: ignore[arg-type]
                        raise TypeError(f"'{name}' cannot be {json.dumps(value)}")
                lines.append((line, self.kind(**values)))
            except (ValueError, TypeError, AttributeError, RecursionError) as error:
                is_torn = number == numbered[-1][0] and line.startswith("{") and "}" not in line[-2:]
                if not (is_torn and isinstance(error, json.JSONDecodeError)):
                    raise StructurerError(
                        f"{self.path}, line {number}, is not a judgement ({error}). Mend or delete that line."
                    ) from None
        return lines


class JudgedPassage(NamedTuple):
    id: str
    start: int
    end: int
    label: str


def tag_judgements(folder: str | Path) -> JudgementFile[TagJudgement]:
    return JudgementFile(Path(folder) / _FOLDER / "tags.jsonl", TagJudgement)


def search_judgements(folder: str | Path) -> JudgementFile[SearchJudgement]:
    return JudgementFile(Path(folder) / _FOLDER / "search.jsonl", SearchJudgement)


def judged_passages(folder: str | Path, text_of: Callable[[str], str | None] | None = None) -> list[JudgedPassage]:
    """The latest label of each judged passage, without those judged "none". The folder need not be built.

    Where it is, tags go by their present names. Given a way to find a document's text by its id, passages that
    the texts no longer hold are left out.
    """
    corpus = None
    with suppress(StructurerError):
        corpus = Corpus.open(folder)
    latest = {(answer.id, answer.start, answer.end): answer for answer in tag_judgements(folder).read()}
    return [
        JudgedPassage(*place, tag.name if corpus is not None and (tag := answer.tag_in(corpus)) else answer.label)
        for place, answer in latest.items()
        if answer.label and (text_of is None or answer.fits(text_of(answer.id) or ""))
    ]


def digest_of(text: str) -> str:
    return hashlib.blake2b(encode_text(text), digest_size=6).hexdigest()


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
        first, last = corpus.chunks.chunk_offsets[number : number + 2].tolist()
        bounds = corpus.chunks.bounds[first:last].tolist()
        shared = [min(end, judgement.end) - max(start, judgement.start) for start, end in bounds]
        if max(shared, default=0) > 0:
            yield first + shared.index(max(shared)), judgement
