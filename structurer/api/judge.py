"""A person's judgements for the two tests: the next question, an answer, and undo.

All progress is in the corpus folder, so a new object carries on where any other stopped. No question gives away
what the system answered.
"""

import getpass
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from structurer.api.runs import Corpora, Experiment, as_corpora, shipped_topics, topics_path
from structurer.api.search import search
from structurer.corpus.corpus import Corpus, as_corpus
from structurer.errors import StructurerError, listed, option
from structurer.evaluation.judgements import (
    J,
    SearchJudgement,
    TagJudgement,
    digest_of,
    in_chunks,
    in_documents,
    judge_key,
    search_judgements,
    tag_judgements,
)
from structurer.evaluation.relevance import relevance_by_judges
from structurer.evaluation.tag_test import NONE, PAPER_SAMPLE, ChunkSample
from structurer.evaluation.topics import TOPICS_FILE, Topic, parse_topics, read_topics, topic_lines, topics_with_ids
from structurer.files import write_atomically
from structurer.query.engine import Engine, EngineName
from structurer.query.search import parse_keywords
from structurer.readers.decoding import saved_lines
from structurer.reporting import SILENT, Reporter
from structurer.tags.tree import Tag, ids_named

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
    def __init__(
        self, corpus: Corpus | str | Path, judge: str | None = None, *, size: int = PAPER_SAMPLE, seed: int = 0
    ) -> None:
        """Judges who use the same size and seed get the same sample. The judge is the login name by default."""
        if size < 1 or seed < 0:
            raise StructurerError(
                f"{option('size')} must be 1 or more and {option('seed')} 0 or more, not {size} and {seed}."
            )
        self.corpus = as_corpus(corpus)
        self.file = tag_judgements(self.corpus.folder.path)
        self.judge = _judge_name(judge, self.file.read())
        self._sample = ChunkSample(self.corpus.leaves, self.corpus.chunks.is_heading, size, seed)
        self._taken_back: list[TagJudgement] = []

    def next(self) -> TagQuestion | None:
        """None once the sample is complete. A passage whose answer may now mean several leaves is asked again."""
        corpus, answers = self.corpus, self.file.read()
        own = {answer.question: answer for answer in _given_by(self.judge, answers)}
        judged = [*in_chunks(corpus, [*own.values()])]
        undone = [*in_chunks(corpus, [answer for answer in self._taken_back if answer.question not in own])]
        vague = [(chunk, answer) for chunk, answer in judged if len(answer.leaves_in(corpus, chunk)) > 1]
        missing = self._sample.missing({chunk for chunk, _ in judged + undone})
        waiting = [(chunk, [answer.start, answer.end]) for chunk, answer in undone + vague]
        waiting += [(chunk, corpus.chunks.bounds[chunk].tolist()) for chunk in missing]
        if not waiting:
            return None
        chunk, (start, end) = waiting[0]
        [document] = corpus.store.documents(corpus.chunks.document_of_chunk[[chunk]])
        choices = [*map(corpus.tree.path, corpus.tree.leaves), *self._own_labels(answers)]
        done = len(judged) - len(vague)
        return TagQuestion(document.id, document.text, start, end, choices, done, done + len(waiting))

    def record(self, id: str, start: int, end: int, label: str | None) -> TagJudgement:
        """Save an answer, in place of any earlier one: a leaf's name or path, any other label, or None for "none"."""
        text = _text_of(self.corpus, id)
        if not 0 <= start < end <= len(text):
            raise StructurerError(f"Document '{id}' has {len(text):,} characters, so no passage {start}:{end}.")
        answer = TagJudgement(id, int(start), int(end), None, self.judge, None, digest_of(text[start:end]), _now())
        meant = None if label is None else self._meant(_name(label, "A label"))
        if isinstance(meant, Tag):
            if meant.children:
                raise StructurerError(f"'{meant.name}' is a parent. Choose one of its leaves.")
            history, tree = self.corpus.tag_state().history, self.corpus.tree
            merged = tuple(lost for lost in history.heirs if history.follow(lost, tree) == meant)
            offered = tuple(leaf.id for leaf in tree.leaves)
            answer = replace(answer, label=meant.name, tag_id=meant.id, merged=merged, offered=offered)
        else:
            answer = replace(answer, label=meant)
        self.file.save([answer])
        return answer

    def undo(self) -> TagJudgement | None:
        """Take back this judge's last answer, if there is one, and return it. `next` then asks that question."""
        answer = self.file.take_back(self.judge)
        self._taken_back = [answer] if answer else []
        return answer

    def _meant(self, label: str) -> Tag | str | None:
        tree = self.corpus.tree
        if label.lower().strip("()") == NONE.strip("()"):
            return None
        if tree.has(label):
            return tree.find(label)
        if own := [own for own in self._own_labels(self.file.read()) if own.lower() == label.lower()]:
            return own[0]
        # A tag may be renamed while its question is on show. The name of a tag that is gone is free again.
        former = self.corpus.tag_state().history.paths
        renamed = ids_named(label, ((id_, path.split("/")) for path, id_ in former.items() if id_ in tree.by_id))
        return tree.by_id[renamed[-1]] if renamed else label

    def _own_labels(self, answers: list[TagJudgement]) -> list[str]:
        distinct = {(answer.label, answer.tag_id): answer for answer in answers}.values()
        return [*dict.fromkeys(a.label for a in distinct if a.label and not a.tag_in(self.corpus))]


class SearchJudging:
    def __init__(
        self,
        corpus: Corpora,
        topics: str | Path | None = None,
        judge: str | None = None,
        *,
        only: Collection[str] = (),
        runs: Sequence[str | Path] = (),
        depth: int | None = None,
        unjudged: bool = False,
        engine: str | Engine = EngineName.EMBEDDED,
        reporter: Reporter = SILENT,
    ) -> None:
        """Pool the hits of every topic, or of those whose ids are in `only`, from each build and each file in `runs`.

        With `depth`, pool only that many from the top of each run. With `unjudged`, leave out what the qrels or
        another judge already cover. Answers are saved in the first corpus's folder.
        """
        if depth is not None and depth < 1:
            raise StructurerError(f"{option('depth')} must be 1 or more, not {depth}.")
        corpora = as_corpora(corpus)
        self.corpus, self.file = corpora[0], search_judgements(corpora[0].folder.path)
        self.judge = _judge_name(judge, self.file.read())
        path = topics_path(self.corpus, topics)
        every = read_topics(path)
        self._experiment = Experiment(corpora, topics_with_ids(every, _several(only)) if only else every, path, runs)
        self._set = self._experiment.topics
        self._taken_back: list[SearchJudgement] = []
        self._pool: list[tuple[str, int]] = []
        found = self._experiment.runs(engine, reporter, ranked=depth is not None)
        for topic, own in zip(self._set.topics, found, strict=True):
            marked = [*self.corpus.store.numbers(topic.relevant + topic.irrelevant).values()] if depth else []
            tops = [run.documents[~np.isin(run.documents, marked)][:depth] for run in own.values()]
            numbers = np.unique(np.concatenate(tops))
            lots = [digest_of(f"{topic.id} {id_}") for id_ in self.corpus.store.ids(numbers)]
            self._pool += [(topic.id, number) for _, number in sorted(zip(lots, numbers.tolist(), strict=True))]
        if unjudged:
            self._leave_out_judged()

    def next(self) -> SearchQuestion | None:
        """None once every pool is judged."""
        own = _given_by(self.judge, self._experiment.answers())
        judged = {(answer.topic, number) for number, answer in in_documents(self.corpus, own)}
        undone = [(answer.topic, number) for number, answer in in_documents(self.corpus, self._taken_back)]
        questions = dict.fromkeys(undone + self._pool)
        missing = [item for item in questions if item not in judged]
        if not missing:
            return None
        [topic], total = topics_with_ids(self._set.topics, [missing[0][0]]), len(questions)
        [document] = self.corpus.store.documents(np.array([missing[0][1]]))
        keywords = topic.keywords and parse_keywords(self.corpus, topic.keywords, topic.exact, topic.stem)
        highlights = keywords.highlights(document.text) if keywords else []
        return SearchQuestion(topic.id, topic.need, document.id, document.text, highlights, total - len(missing), total)

    def record(self, topic: str, id: str, relevant: bool) -> SearchJudgement:
        """Save whether a document meets a topic's need, in place of any earlier answer."""
        [found], digest = topics_with_ids(self._set.topics, [topic]), digest_of(_text_of(self.corpus, id))
        answer = SearchJudgement(topic, id, bool(relevant), self.judge, self._set.name, found.need, digest, _now())
        self.file.save([answer], self._set.is_about)
        return answer

    def undo(self) -> SearchJudgement | None:
        """Take back this judge's last answer about these topics, and return it. `next` then asks that question."""
        answer = self.file.take_back(self.judge, self._set.is_about)
        self._taken_back = [answer] if answer else []
        return answer

    def _leave_out_judged(self) -> None:
        others = [answer for answer in self._experiment.answers() if not _given_by(self.judge, [answer])]
        known = relevance_by_judges(self.corpus, self._set, self._experiment.qrels(), others)
        covered = {(judged.topic.id, number) for judged in known.topics for number in judged.documents.tolist()}
        self._pool = [item for item in self._pool if item not in covered]


def save_topic(
    corpus: Corpus | str | Path,
    id: str,
    query: str,
    *,
    need: str,
    tags: Sequence[str] = (),
    not_in: Sequence[str] = (),
    where: Sequence[str] = (),
    exact: bool = False,
    stem: bool = False,
    relevant: Sequence[str] = (),
    irrelevant: Sequence[str] = (),
    judge: str | None = None,
    topics: str | Path | None = None,
) -> Topic:
    """Add a search to the folder's topics.ini, or to the file `topics`, and save its marks as the judge's answers."""
    corpus = as_corpus(corpus)
    path, file = Path(topics or corpus.folder.path / TOPICS_FILE), search_judgements(corpus.folder.path)
    if (str(topics) in shipped_topics() and not path.is_file()) or path in shipped_topics().values():
        raise StructurerError(f"The shipped set '{path.stem}' takes no new topics. Save them in a file of your own.")
    if not need.strip():
        raise StructurerError(f"A topic must have a {option('need')}: what is wanted, in words. Judges read it.")
    if id.split() != [id] or len(id) > MAX_NAME_CHARACTERS:
        raise StructurerError(
            f"A topic's id is one word of up to {MAX_NAME_CHARACTERS} characters, not {listed([id])}."
        )
    tags, not_in, relevant, irrelevant = map(_several, (tags, not_in, relevant, irrelevant))
    where = tuple(condition.strip() for condition in _several(where))
    # The search checks the query, the tags, the conditions and the marks.
    search(
        corpus,
        query,
        tag=tags,
        not_in=not_in,
        where=where,
        exact=exact,
        stem=stem,
        need=need,
        relevant=relevant,
        irrelevant=irrelevant,
    )
    topic = Topic(
        id, " ".join(need.split()), " ".join(query.split()), tags,
        not_in=not_in, where=where, exact=bool(exact), stem=bool(stem), relevant=relevant, irrelevant=irrelevant,
    ).with_present_names(corpus)  # fmt: skip
    lines = [*topic_lines([topic])]
    if parse_topics(lines, path) != [topic]:
        raise StructurerError(
            "A topics file cannot hold this search. Put a word that starts with # or ; in double quotes."
        )
    marks = dict.fromkeys(relevant, True) | dict.fromkeys(irrelevant, False)
    name = _judge_name(judge, file.read()) if marks else ""
    answers = [
        SearchJudgement(id, marked, is_right, name, path.stem, topic.need, digest_of(_text_of(corpus, marked)), _now())
        for marked, is_right in marks.items()
    ]
    with file.locked():
        earlier = "\n".join(saved_lines(path)).strip("\n") if path.exists() else ""
        if id in [each.id for each in parse_topics(earlier.split("\n"), path)]:
            raise StructurerError(f"There is a topic '{id}' already. Choose another id.")
        write_atomically(path, "\n".join([earlier, "", *lines] if earlier else lines))
    if answers:
        file.save(answers, lambda answer: answer.topics in ("", path.stem))
    return topic


def _several(values: Collection[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(dict.fromkeys(values))


def _text_of(corpus: Corpus, id_: str) -> str:
    numbers = corpus.store.numbers([id_])
    if not numbers:
        raise StructurerError(f"There is no document '{id_}'.")
    return next(corpus.store.documents(np.array([*numbers.values()]))).text


def _given_by(judge: str, answers: list[J]) -> list[J]:
    return [answer for answer in answers if judge_key(answer.judge) == judge_key(judge)]


def _judge_name(judge: str | None, answers: list[J]) -> str:
    """As the earlier answers spell it."""
    try:
        name = _name(getpass.getuser() if judge is None else judge, "A judge's name")
    except (KeyError, OSError):
        raise StructurerError(f"There is no login name. Say who judges with {option('judge')}.") from None
    return next((answer.judge for answer in _given_by(name, answers)), name)


def _name(text: str, what: str) -> str:
    name = " ".join(text.split())
    if not 0 < len(name) <= MAX_NAME_CHARACTERS:
        raise StructurerError(f"{what} has 1 to {MAX_NAME_CHARACTERS} characters, not {len(name):,}.")
    return name


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
