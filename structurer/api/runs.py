"""The runs of Test 2: each topic's searches in one or several builds of the same texts, and outside runs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from structurer.api.query import open_engine, xquery
from structurer.api.search import SearchResult, search
from structurer.arrays import Floats, count_pairs
from structurer.corpus.corpus import Corpus, as_corpus
from structurer.errors import StructurerError, did_you_mean, listed, option
from structurer.evaluation.judgements import SearchJudgement, search_judgements, under_one_name
from structurer.evaluation.relevance import TopicSet, numbers_of
from structurer.evaluation.search_test import BY_NEED, IN_TAG, KEYWORD_ONLY, WITHOUT_TAGS, Run
from structurer.evaluation.topics import TOPICS_FILE, Qrels, Topic, read_qrels, read_run, read_topics
from structurer.evaluation.true_fields import TrueFields
from structurer.query.engine import Engine
from structurer.query.need import MAX_NEED_CHARACTERS
from structurer.query.ranking import Ranking, rank_matches
from structurer.query.results import NO_DOCUMENT
from structurer.query.stored import queries_folder
from structurer.reporting import Reporter
from structurer.text.words import WORD

Corpora = Corpus | str | Path | Sequence[Corpus | str | Path]
_COMPARED_DOCUMENTS = 2000


def shipped_topics() -> dict[str, Path]:
    return {path.stem: path for path in sorted((queries_folder() / "experiments").glob("*.ini"))}


def topics_path(corpus: Corpus, topics: str | Path | None) -> Path:
    path, shipped = Path(topics or corpus.folder.path / TOPICS_FILE), shipped_topics()
    if path.exists() and not path.is_dir():
        return path
    if str(topics) in shipped:
        return shipped[str(topics)]
    raise StructurerError(
        f"There is no topics file {path}.{did_you_mean(str(topics), shipped)} "
        f"Give {option('topics')} a file (docs/evaluation.md) or a shipped set: {', '.join(shipped)}."
    )


def as_corpora(corpora: Corpora) -> list[Corpus]:
    opened = [*map(as_corpus, [corpora] if isinstance(corpora, Corpus | str | Path) else corpora)]
    if not opened or len({corpus.folder.path.resolve() for corpus in opened}) < len(opened):
        raise StructurerError("Give one corpus folder or several, each once.")
    return opened


class Experiment:
    """The first corpus is the collection: runs hold its documents' numbers, and no others."""

    def __init__(
        self, corpora: list[Corpus], topics: list[Topic], path: Path | None, runs: Sequence[str | Path] = ()
    ) -> None:
        """`path` is the topics' file, or None if they were made from true fields."""
        self.corpora, self.corpus, self.path = corpora, corpora[0], path
        self._written, self.notes = topics, list[str]()
        files = [Path(file) for file in ([runs] if isinstance(runs, str | Path) else runs)]
        self._outside = dict(zip(_labels(files), map(read_run, files), strict=True))
        self._overlaps: dict[tuple[Path, Path], Floats] = {}
        self.topics = self._topics_for(self.corpus, "")
        self.searched: dict[str, Topic] = {}
        """By id, the first corpus's topics with the tags that were searched. Filled in by `runs`."""

    def answers(self) -> list[SearchJudgement]:
        """From every folder, oldest first. A folder with topics of its own must have judged the same need."""
        needs, answers = {topic.id: topic.need for topic in self.topics.topics}, []
        for corpus in reversed(self._folders):
            own = self.topics.answers(search_judgements(corpus.folder.path).read())
            is_home = corpus is self.corpus or self._holds_topics(corpus)
            answers += [answer for answer in own if is_home or answer.need in ("", needs[answer.topic])]
        return under_one_name(sorted(answers, key=lambda answer: answer.time) if self._folders[1:] else answers)

    def qrels(self) -> Qrels | None:
        """Those beside the topics file."""
        file = self.path and self.path.with_suffix(".qrels")
        return read_qrels(file) if file and file.exists() else None

    def runs(self, engine: str | Engine, reporter: Reporter, ranked: bool = True) -> list[dict[str, Run]]:
        """For each topic, by name. Unless `ranked`, without those that only put the same documents in another order."""
        runs: list[dict[str, Run]] = [{} for _ in self._written]
        for corpus, label in zip(self.corpora, _labels([each.folder.path for each in self.corpora]), strict=True):
            is_first = corpus is self.corpus
            topics = self.topics if is_first else self._topics_for(corpus, f"{label}: ")
            own_engine = engine if is_first or isinstance(engine, str) else engine.name
            with (
                open_engine(corpus, own_engine, reporter=reporter) as opened,
                reporter.stage("Searching", len(runs)) as advance,
            ):
                for own, topic in zip(runs, topics.topics, strict=True):
                    searched, found = _topic_runs(opened, topic, ranked and self.path is not None)
                    if is_first:
                        self.searched[topic.id] = searched
                        own |= {self.name(name): run for name, run in found.items()}
                    else:
                        own |= {f"{label}: {name}": run for name, run in self._renumbered(corpus, found)}
                    advance(1)
            self.notes += [] if is_first else [f"{label}: {note}" for note in topics.notes]
        if untagged := sum(topic.is_untagged for topic in self._written):
            self.notes.append(f"Topics that name no tag: {untagged:,}. In-tag searches those that the need favours.")
        for label, rankings in self._outside.items():
            name = label if all(label not in own for own in runs) else f"{label} (outside)"
            for own, run in zip(runs, self._outside_runs(name, rankings), strict=True):
                own[name] = run
        return runs

    def name(self, run: str) -> str:
        """Of one of the first corpus's runs. Those that use no tags hold for every build."""
        if len(self.corpora) == 1 or run in (KEYWORD_ONLY, WITHOUT_TAGS):
            return run
        return f"{_labels([corpus.folder.path for corpus in self.corpora])[0]}: {run}"

    @cached_property
    def _folders(self) -> list[Corpus]:
        """With the corpus folder that holds the topics file, if there is one."""
        if self.path and not any(map(self._holds_topics, self.corpora)):
            with suppress(StructurerError):
                return [*self.corpora, Corpus.open(self.path.parent)]
        return self.corpora

    def _holds_topics(self, corpus: Corpus) -> bool:
        return self.path is not None and self.path.parent.resolve() == corpus.folder.path.resolve()

    def _topics_for(self, corpus: Corpus, label: str) -> TopicSet:
        """With this corpus's tags: those of its own topics file, or else of the same name, field or words."""
        topics, own_file = self._written, corpus.folder.path / TOPICS_FILE
        if corpus is not self.corpus and own_file.exists() and self.path and not self._holds_topics(corpus):
            own = {(topic.id, topic.need, topic.keywords): topic for topic in read_topics(own_file)}
            topics = [own.get((topic.id, topic.need, topic.keywords), topic) for topic in topics]
        if corpus is not self.corpus and self.path is None and corpus.store.has_true_fields:
            tags = TrueFields.of(corpus).tags_of_field
            return TopicSet("", [replace(topic, tags=tags.get(topic.true_field, ())) for topic in topics], [])
        names = {name: self._counterparts(name, corpus) for topic in topics for name in (*topic.tags, *topic.not_in)}
        if foreign := [f"{name}: {', '.join(leaves)}" for name, leaves in names.items() if leaves != (name,)]:
            self.notes.append(
                f"{label}A tag of another build stands for the leaves that share its text. {'; '.join(foreign)}."
            )

        def own_names(tags: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(leaf for name in tags for leaf in names[name]))

        topics = [replace(topic, tags=own_names(topic.tags), not_in=own_names(topic.not_in)) for topic in topics]
        return TopicSet.of(corpus, self.path.stem if self.path else "", topics)

    def _counterparts(self, name: str, corpus: Corpus) -> tuple[str, ...]:
        """The leaves that lie mostly in another build's tag or, if none does, the one that holds most of it."""
        for source in (corpus, *sorted(self._folders, key=self._holds_topics, reverse=True)):
            try:
                tag = source.find_tag(name)
            except StructurerError:
                continue
            if source is corpus:
                break
            key = corpus.folder.path, source.folder.path
            if key not in self._overlaps:
                self._overlaps[key] = _overlap(corpus, source)
            inside = self._overlaps[key][:, source.tree.leaf_numbers(tag)].sum(axis=1)
            if inside.any():
                leaves = np.flatnonzero(2 * inside > self._overlaps[key].sum(axis=1)).tolist() or [inside.argmax()]
                return tuple(corpus.tree.leaves[leaf].name for leaf in leaves)
        return (name,)

    def _renumbered(self, corpus: Corpus, runs: dict[str, Run]) -> Iterator[tuple[str, Run]]:
        for name, run in runs.items():
            if name not in (KEYWORD_ONLY, WITHOUT_TAGS):
                ids = corpus.store.ids(run.documents)
                numbers = self.corpus.store.numbers(ids)
                note = f"Hits in {corpus.folder.path} that {self.corpus.folder.path} lacks are left out."
                if len(numbers) < len(ids) and note not in self.notes:
                    self.notes.append(note)
                yield name, Run(run.query, np.array([numbers[id_] for id_ in ids if id_ in numbers], np.int64))

    def _outside_runs(self, name: str, rankings: dict[str, list[str]]) -> Iterator[Run]:
        ids = [topic.id for topic in self._written]
        written = {id_ for topic in ids for id_ in rankings.get(topic, ())}
        numbers = numbers_of(self.corpus, written)
        if not written:
            raise StructurerError(f"No topic of the run {name} is among {listed(ids)}. It has {listed(rankings)}.")
        if not numbers:
            raise StructurerError(
                f"No document of the run {name} is in {self.corpus.folder.path}: {listed(sorted(written), 3)}."
            )
        if len(numbers) < len(written):
            self.notes.append(
                f"Documents of {name} left out, as the corpus lacks them: {len(written) - len(numbers):,}."
            )
        if lacking := [topic for topic in ids if topic not in rankings]:
            self.notes.append(f"Topics that {name} lacks, and on which it scores 0: {listed(lacking)}.")
        for topic in ids:
            own = dict.fromkeys(numbers[id_] for id_ in rankings.get(topic, ()) if id_ in numbers)
            yield Run(name, np.array([*own], np.int64))


def _labels(paths: Sequence[Path]) -> list[str]:
    names = [path.resolve().name for path in paths]
    labels = names if len(set(names)) == len(names) else [*map(str, paths)]
    if len(set(labels)) < len(labels):
        raise StructurerError(f"Give each file to {option('runs', '--run')} once.")
    return labels


def _overlap(corpus: Corpus, other: Corpus) -> Floats:
    """(leaves, the other's leaves): the words that they share, in a sample of the texts that both hold."""
    sample = np.arange(0, len(corpus), max(len(corpus) // _COMPARED_DOCUMENTS, 1))
    ids = corpus.store.ids(sample)
    theirs = other.store.numbers(ids)
    pairs = [(number, theirs[id_]) for number, id_ in zip(sample.tolist(), ids, strict=True) if id_ in theirs]
    ours, others = np.array(pairs, np.int64).reshape(-1, 2).T
    rows, columns = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for one, two, text, other_text in zip(
        ours, others, corpus.store.texts(ours), other.store.texts(others), strict=True
    ):
        own, foreign = (
            np.arange(*corpus.chunks.chunk_offsets[one : one + 2]),
            np.arange(*other.chunks.chunk_offsets[two : two + 2]),
        )
        if text == other_text and len(foreign):
            rows.append(own)
            columns.append(
                foreign[other.chunks.bounds[foreign[1:], 0].searchsorted(corpus.chunks.bounds[own].mean(axis=1))]
            )
    chunks, shape = np.concatenate(rows), (len(corpus.tree.leaves), len(other.tree.leaves))
    return count_pairs(
        corpus.leaves[chunks],
        other.leaves[np.concatenate(columns)],
        shape,
        corpus.chunks.word_counts[chunks].astype(np.float64),
    )


def _topic_runs(engine: Engine, topic: Topic, by_need: bool) -> tuple[Topic, dict[str, Run]]:
    """With the topic as it was searched: one that names no tag gets those that its need favours."""
    try:
        if not (topic.keywords or topic.where):
            return topic, {IN_TAG: _selected(engine, topic)}
        anywhere = _search(engine, topic)
        words = " ".join([topic.keywords, *(f"[{condition}]" for condition in topic.where)]).strip()
        ranking = _ranking(anywhere, topic) if by_need or topic.is_untagged else None
        if ranking and topic.is_untagged:
            topic = replace(topic, tags=tuple(each.tag.rpartition("/")[2] for each in ranking.favoured))
        runs = {
            KEYWORD_ONLY: Run(words, anywhere.matches.documents),
            IN_TAG: _selected(engine, topic) if topic.xpath or topic.xquery else _in_tags(engine, topic, words),
        }
        if ranking and by_need:
            runs[WITHOUT_TAGS] = Run(topic.need, _ranking(anywhere, topic, with_tags=False).matches.documents)
            runs[BY_NEED] = Run(topic.need, ranking.matches.documents)
        return topic, runs
    except StructurerError as error:
        raise StructurerError(f"Topic [{topic.id}]: {error}") from error


def _search(engine: Engine, topic: Topic, tags: Sequence[str] = (), not_in: Sequence[str] = ()) -> SearchResult:
    return search(
        engine.corpus,
        topic.keywords,
        tag=tags,
        not_in=not_in,
        where=topic.where,
        exact=topic.exact,
        stem=topic.stem,
        engine=engine,
    )


def _in_tags(engine: Engine, topic: Topic, words: str) -> Run:
    if topic.true_field and not topic.tags:
        return Run(f"{words} in no tag", np.zeros(0, np.int64))
    topic = topic.with_present_names(engine.corpus)
    places = (("in", topic.tags), ("not in", topic.not_in))
    query = " ".join([words, *(f"{how} <{'> or <'.join(tags)}>" for how, tags in places if tags)])
    return Run(query, _search(engine, topic, topic.tags, topic.not_in).matches.documents)


def _ranking(found: SearchResult, topic: Topic, with_tags: bool = True) -> Ranking:
    corpus = found.corpus
    right, wrong = (
        np.array([*corpus.store.numbers(ids).values()], np.int64) for ids in (topic.relevant, topic.irrelevant)
    )
    # A need is written for judges first, so one that a search would refuse must not stop the test.
    need = topic.need[:MAX_NEED_CHARACTERS]
    need = need if WORD.search(need) else ""
    words = found.keywords.words if found.keywords else ()
    return rank_matches(found.matches, words, need=need, relevant=right, irrelevant=wrong, with_tags=with_tags)


def _selected(engine: Engine, topic: Topic) -> Run:
    if topic.xpath:
        query, found = topic.xpath, engine.xpath(topic.xpath)
    else:
        query = " ".join([Path(topic.xquery).name, *(f"{name}={value}" for name, value in topic.variables.items())])
        found = xquery(engine.corpus, topic.xquery, topic.variables, engine=engine)
    if (found.documents == NO_DOCUMENT).any():
        raise StructurerError("the query must return documents or nodes inside them, as //doc[…] does.")
    return Run(" ".join(query.split()), np.array([*dict.fromkeys(found.documents.tolist())], np.int64))
