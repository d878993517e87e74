"""Which documents are relevant to each topic: by a rule from true fields, or from qrels and people's answers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from structurer.corpus.corpus import Corpus
from structurer.errors import StructurerError, did_you_mean, listed, option
from structurer.evaluation.judgements import Agreement, SearchJudgement, Verdicts, in_documents
from structurer.evaluation.search_test import JudgedTopic
from structurer.evaluation.tag_test import BY_MAJORITY
from structurer.evaluation.topics import Qrels, Topic, plain_id, trec_id
from structurer.evaluation.true_fields import TOPIC_DOCUMENTS, TOPIC_LETTERS, TrueFields

_RULE = (
    f"a word of {TOPIC_LETTERS} letters or more that stands in a field in at least {TOPIC_DOCUMENTS} documents, "
    "anywhere in at least twice as many, and in at most a quarter of all documents"
)


@dataclass(frozen=True)
class Relevance:
    topics: list[JudgedTopic]
    judged_by: str
    pooled: bool
    notes: list[str]
    judges: dict[str, int] = field(default_factory=dict)
    """How many documents each person has judged."""
    agreement: list[Agreement] = field(default_factory=list)


@dataclass(frozen=True)
class TopicSet:
    name: str
    topics: list[Topic]
    """With tags in place of true fields."""
    notes: list[str]

    @classmethod
    def of(cls, corpus: Corpus, name: str, topics: list[Topic]) -> "TopicSet":
        wanted = [topic for topic in topics if topic.true_field and not topic.tags]
        if not wanted:
            return cls(name, topics, [])
        tags = TrueFields.of(corpus).tags_of_field
        for topic in wanted:
            if topic.true_field not in tags:
                raise StructurerError(
                    f"Topic [{topic.id}]: the corpus has no true field '{topic.true_field}'."
                    f"{did_you_mean(topic.true_field, tags)} Its fields: {', '.join(tags)}."
                )
        named = [replace(topic, tags=tags[topic.true_field]) if topic in wanted else topic for topic in topics]
        return cls(name, named, _field_notes({topic.true_field: tags[topic.true_field] for topic in wanted}))

    @cached_property
    def _needs(self) -> dict[str, str]:
        return {topic.id: topic.need for topic in self.topics}

    def is_about(self, answer: SearchJudgement) -> bool:
        """Another file may use the same id, so the file or the need must match too."""
        need = self._needs.get(answer.topic)
        return need is not None and (answer.topics in ("", self.name) or answer.need == need)

    def answers(self, judgements: Iterable[SearchJudgement]) -> list[SearchJudgement]:
        return [*filter(self.is_about, judgements)]


def relevance_by_rule(truth: TrueFields) -> Relevance:
    found, topics = truth.topics, []
    if not len(found):
        raise StructurerError(
            f"The true fields give no topic, which is {_RULE}. Write your own, and give {option('topics')}."
        )
    for word, column in zip(found.words.tolist(), found.fields.tolist(), strict=True):
        keyword, name, holdings = truth.vocabulary[word], truth.names[column], slice(*found.holdings[word : word + 2])
        need = f"'{keyword}' in the field {name}"
        topic = Topic(trec_id(f"{keyword}@{name}"), need, keyword, truth.tags_of_field[name], name)
        topics.append(JudgedTopic(topic, found.documents[holdings], found.relevant[holdings, column].astype(np.int64)))
    topics.sort(key=lambda judged: (-judged.relevant.sum(), judged.topic.id))
    notes = [
        f"A topic is {_RULE}. So the words are chosen for being ambiguous, and keyword-only recall is 1.",
        "Topics share words and documents, so the interval and the test overstate the certainty.",
        *_field_notes(truth.tags_of_field),
    ]
    judged_by = "a rule: a document is relevant when the word stands in that true field"
    return Relevance(topics, judged_by, False, notes)


def relevance_by_judges(
    corpus: Corpus, topics: TopicSet, qrels: Qrels | None, answers: Sequence[SearchJudgement]
) -> Relevance:
    """People's answers take the place of the qrels' where both judge a document."""
    found = in_documents(corpus, answers)
    verdicts = Verdicts.of((answer.question, answer.judge, answer.relevant) for _, answer in found)
    notes = [*topics.notes, *verdicts.notes(len(answers) - len(found))]
    grades_of_topic = {topic.id: qrels.relevance.get(topic.id, {}) if qrels else {} for topic in topics.topics}
    if strays := sorted(qrels.relevance.keys() - grades_of_topic.keys() if qrels else ()):
        notes.append(f"Topics of the qrels left out, as the topics file lacks them: {listed(strays)}.")
    written = {id_ for own in grades_of_topic.values() for id_ in own}
    number_of = numbers_of(corpus, written)
    if len(number_of) < len(written):
        notes.append(f"Documents of the qrels left out, as the corpus lacks them: {len(written) - len(number_of):,}.")
    grades = {
        t: {number_of[id_]: grade for id_, grade in own.items() if id_ in number_of}
        for t, own in grades_of_topic.items()
    }
    credits = [qrels.judged_by] if qrels and any(grades.values()) else []
    answered = {answer.id: number for number, answer in found}
    for (topic_id, id_), relevant in verdicts.answers.items():
        own, number = grades[topic_id], answered[id_]
        own[number] = max(own.get(number, 0), 1) if relevant else 0
    judged = []
    for topic in topics.topics:
        documents, relevance = np.array(sorted(grades[topic.id].items()), dtype=np.int64).reshape(-1, 2).T
        marks = corpus.store.numbers(topic.relevant + topic.irrelevant) if topic.relevant or topic.irrelevant else {}
        judged.append(JudgedTopic(topic, documents, relevance, tuple(marks.values())))
    if marked := sum(len(each.learnt_from) for each in judged):
        notes.append(
            f"Marked documents that by-need learnt from: {marked:,}. The ranked table leaves them out of every run."
        )
    judged_by = "; then by ".join(filter(None, [*credits, verdicts.credit])) or "nobody yet"
    pooled = any(len(own) < len(corpus) for own in grades.values())
    return Relevance(judged, judged_by, pooled, notes, verdicts.judges, verdicts.agreement())


def numbers_of(corpus: Corpus, written: set[str]) -> dict[str, int]:
    """By id as a TREC file writes it, the numbers of the documents that exist."""
    numbers = corpus.store.numbers(written | {*map(plain_id, written)})
    return {id_: number for id_ in written if (number := numbers.get(id_, numbers.get(plain_id(id_)))) is not None}


def _field_notes(tags_of_field: dict[str, tuple[str, ...]]) -> list[str]:
    pairs = "; ".join(f"{name}: {', '.join(tags) or 'no tag, so it scores 0'}" for name, tags in tags_of_field.items())
    return [f"{BY_MAJORITY} {pairs}."]
