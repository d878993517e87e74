"""A person's judgements for the two tests: the next question, an answer, and undo.

All progress is in the corpus folder, so a new object carries on where any other stopped. No question gives away
what the system answered.
"""

import getpass
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from structurer.api.evaluate import topic_runs, topics_path
from structurer.api.query import open_engine
from structurer.corpus.corpus import Corpus
from structurer.errors import StructurerError, did_you_mean
from structurer.evaluation.judgements import (
    SearchJudgement,
    TagJudgement,
    digest_of,
    in_chunks,
    in_documents,
    search_judgements,
    tag_judgements,
)
from structurer.evaluation.relevance import TopicSet, relevance_by_judges
from structurer.evaluation.tag_test import NONE, PAPER_SAMPLE, ChunkSample
from structurer.evaluation.topics import Topic, read_qrels, read_topics
from structurer.query.engine import Engine, EngineName
from structurer.query.keywords import Keywords
from structurer.reporting import SILENT, Reporter

MAX_NAME_CHARACTERS = 100


@dataclass(frozen=True)
class TagQuestion:
    id: str
    text: str
    """The whole document, of which `start:end` is to be judged."""
    start: int
    end: int
    choices: list[str]
    """The paths of the leaves, then the labels that judges have made, oldest first."""
    done: int
    total: int


@dataclass(frozen=True)
class SearchQuestion:
    topic: str
    need: str
    id: str
    text: str
    highlights: list[tuple[int, int]]
    """Every use of the keywords, whatever its tag."""
    done: int
    total: int


class TagJudging:
    def __init__(self, corpus: Corpus, judge: str | None = None, *, size: int = PAPER_SAMPLE, seed: int = 0) -> None:
        """Judges who use the same size and seed get the same sample. The judge is the login name by default."""
        if size < 1 or seed < 0:
            raise StructurerError(f"--size must be 1 or more and --seed 0 or more, not {size} and {seed}.")
        self.corpus, self.judge, self.file = corpus, _judge_name(judge), tag_judgements(corpus.folder.path)
        self._sample = ChunkSample(corpus.leaves, size, seed)

    def next(self) -> TagQuestion | None:
        """None once the sample is complete. Passages whose answer has since been split are asked again."""
        answers, chunks = self.file.read(), self.corpus.chunks
        own = {(a.id, a.start, a.end): a for a in answers if a.judge == self.judge}
        judged = [*in_chunks(self.corpus, [*own.values()])]
        vague = [(chunk, [a.start, a.end]) for chunk, a in judged if (tag := a.tag_in(self.corpus)) and tag.children]
        missing = [(chunk, chunks.bounds[chunk].tolist()) for chunk in self._sample.missing({c for c, _ in judged})]
        if not (vague or missing):
            return None
        chunk, (start, end) = (vague or missing)[0]
        [document] = self.corpus.store.documents(chunks.document_of_chunk[[chunk]])
        choices = [*map(self.corpus.tree.path, self.corpus.tree.leaves), *self._own_labels(answers)]
        done, total = len(judged) - len(vague), len(judged) + len(missing)
        return TagQuestion(document.id, document.text, start, end, choices, done, total)

    def record(self, id: str, start: int, end: int, label: str | None) -> TagJudgement:
        """Save an answer: a leaf's name or path, any other label, or None for "none of them"."""
        text = _text_of(self.corpus, id)
        if not 0 <= start < end <= len(text):
            raise StructurerError(f"Document '{id}' has {len(text):,} characters, so no passage {start}:{end}.")
        label = None if label is None else _name(label, "A label")
        if label and label.lower().strip("()") == NONE.strip("()"):
            label = None
        tag = TagJudgement(id, start, end, label, self.judge).tag_in(self.corpus)
        if tag and tag.children:
            raise StructurerError(f"'{tag.name}' is a parent. Choose one of its leaves.")
        if label and not tag:
            label = next((own for own in self._own_labels(self.file.read()) if own.lower() == label.lower()), label)
        name, tag_id = (tag.name, tag.id) if tag else (label, None)
        answer = TagJudgement(id, start, end, name, self.judge, tag_id, digest_of(text[start:end]), _now())
        self.file.add(answer)
        return answer

    def undo(self) -> TagJudgement | None:
        """Take back this judge's last answer, if there is one."""
        return self.file.remove_last(lambda answer: answer.judge == self.judge)

    def _own_labels(self, answers: list[TagJudgement]) -> list[str]:
        distinct = {(answer.label, answer.tag_id): answer for answer in answers}.values()
        return [*dict.fromkeys(a.label for a in distinct if a.label and not a.tag_in(self.corpus))]


class SearchJudging:
    def __init__(
        self,
        corpus: Corpus,
        topics: str | Path | None = None,
        judge: str | None = None,
        *,
        only: Collection[str] = (),
        unjudged: bool = False,
        engine: str | Engine = EngineName.EMBEDDED,
        reporter: Reporter = SILENT,
    ) -> None:
        """Pool the hits of both queries of every topic, or of those whose ids are in `only`.

        With `unjudged`, leave out what the qrels or another judge already cover.
        """
        self.corpus, self.judge, self.file = corpus, _judge_name(judge), search_judgements(corpus.folder.path)
        path = topics_path(corpus, topics)
        every = {topic.id: topic for topic in read_topics(path)}
        chosen = [_topic(every, id_) for id_ in dict.fromkeys(only or every)]
        self._set = TopicSet.of(corpus, path.stem, chosen)
        self._topics = {topic.id: topic for topic in self._set.topics}
        self._pool: list[tuple[str, int]] = []
        with open_engine(corpus, engine, reporter=reporter) as opened:
            for topic in self._set.topics:
                numbers = np.unique(np.concatenate([run.documents for run in topic_runs(opened, topic) if run]))
                lots = [digest_of(f"{topic.id} {id_}") for id_ in corpus.store.ids(numbers)]
                self._pool += [(topic.id, number) for _, number in sorted(zip(lots, numbers.tolist(), strict=True))]
        if unjudged:
            self._leave_out_judged(path.with_suffix(".qrels"))

    def next(self) -> SearchQuestion | None:
        """None once every pool is judged."""
        own = [answer for answer in self._set.answers(self.file.read()) if answer.judge == self.judge]
        judged = {(answer.topic, number) for number, answer in in_documents(self.corpus, own)}
        missing = [item for item in self._pool if item not in judged]
        if not missing:
            return None
        topic, total = self._topics[missing[0][0]], len(self._pool)
        [document] = self.corpus.store.documents(np.array([missing[0][1]]))
        highlights = Keywords.parse(topic.keywords).highlights(document.text) if topic.keywords else []
        return SearchQuestion(topic.id, topic.need, document.id, document.text, highlights, total - len(missing), total)

    def record(self, topic: str, id: str, relevant: bool) -> SearchJudgement:
        """Save whether a document meets a topic's need."""
        need, digest = _topic(self._topics, topic).need, digest_of(_text_of(self.corpus, id))
        answer = SearchJudgement(topic, id, bool(relevant), self.judge, self._set.name, need, digest, _now())
        self.file.add(answer)
        return answer

    def undo(self) -> SearchJudgement | None:
        """Take back this judge's last answer about these topics, if there is one."""
        return self.file.remove_last(lambda answer: answer.judge == self.judge and bool(self._set.answers([answer])))

    def _leave_out_judged(self, qrels: Path) -> None:
        others = [answer for answer in self._set.answers(self.file.read()) if answer.judge != self.judge]
        known = relevance_by_judges(self.corpus, self._set, read_qrels(qrels) if qrels.exists() else None, others)
        covered = {(judged.topic.id, number) for judged in known.topics for number in judged.documents.tolist()}
        self._pool = [item for item in self._pool if item not in covered]


def _topic(topics: dict[str, Topic], id_: str) -> Topic:
    if id_ not in topics:
        raise StructurerError(f"There is no topic '{id_}'.{did_you_mean(id_, topics)} Topics: {', '.join(topics)}.")
    return topics[id_]


def _text_of(corpus: Corpus, id_: str) -> str:
    numbers = corpus.store.numbers([id_])
    if not numbers:
        raise StructurerError(f"There is no document '{id_}'.")
    return next(corpus.store.documents(np.array([*numbers.values()]))).text


def _judge_name(judge: str | None) -> str:
    try:
        return _name(getpass.getuser() if judge is None else judge, "A judge's name")
    except (KeyError, OSError):
        raise StructurerError("There is no login name. Say who judges with --judge NAME.") from None


def _name(text: str, what: str) -> str:
    name = " ".join(text.split())
    if not 0 < len(name) <= MAX_NAME_CHARACTERS:
        raise StructurerError(f"{what} has 1 to {MAX_NAME_CHARACTERS} characters, not {len(name):,}.")
    return name


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
