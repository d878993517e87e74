"""The two tests, and the judgements that they rest on."""

from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from structurer.api.evaluate import quick_search_test, quick_tag_test, topics_path
from structurer.api.judge import SearchJudging, SearchQuestion, TagJudging, TagQuestion, save_topic
from structurer.errors import StructurerError
from structurer.evaluation.judgements import tag_judgements
from structurer.evaluation.relevance import TopicSet
from structurer.evaluation.search_test import SearchEvaluation
from structurer.evaluation.tag_test import PAPER_SAMPLE, TagEvaluation
from structurer.evaluation.topics import Topic
from structurer.render.evaluation import search_report, tags_report
from structurer.render.report import TOPICS_SHOWN, report_tables
from structurer.web.guard import answer
from structurer.web.routes.fields import Body, Limit, Name
from structurer.web.routes.search import Asked
from structurer.web.service import WRITES, Served, Service, Snapshot

router = APIRouter(tags=["evaluation"])
_XHTML = "application/xhtml+xml"


class TagSitting(Body):
    judge: Name
    size: int = Field(PAPER_SAMPLE, ge=1, le=100_000)
    seed: int = Field(0, ge=0, le=2**31)


class TagAnswer(TagSitting):
    id: Name
    start: int
    end: int
    label: Name | None = Field(description="A tag, a label of the judge's own, or null for none of them.")


class SearchSitting(Body):
    judge: Name
    only: Name | None = Field(None, description="One topic's id; all by default.")


class SearchAnswer(SearchSitting):
    topic: Name
    id: Name
    relevant: bool


class NewTopic(Asked):
    id: Name
    judge: Name | None = Field(None, description="Who marked `relevant` and `irrelevant`.")


@dataclass(frozen=True)
class Need:
    id: str
    need: str
    keywords: str
    tags: tuple[str, ...]
    xpath: str
    not_in: tuple[str, ...]
    where: tuple[str, ...]
    exact: bool
    stem: bool

    @classmethod
    def of(cls, topic: Topic) -> "Need":
        return cls(**{name: getattr(topic, name) for name in cls.__dataclass_fields__})


@router.get("/topics", response_model=list[Need])
def topics(service: Served) -> Response:
    """The topics of Test 2, if there are any."""
    snapshot = service.snapshot()
    named = (topic.with_present_names(snapshot.corpus) for topic in _topic_set(service, snapshot).topics)
    return answer([*map(Need.of, named)])


@router.post("/topics", response_model=Need, dependencies=WRITES)
def add_topic(service: Served, body: NewTopic) -> Response:
    """Save a search as a topic, and its marks as judgements."""
    corpus, file = service.snapshot().corpus, service.settings.topics
    topic = save_topic(corpus, body.id, body.q, tags=body.tag, judge=body.judge, topics=file, **body.options)
    return answer(Need.of(topic))


@router.get("/evaluation/tags", response_model=TagEvaluation)
def tag_evaluation(service: Served, judge: str | None = None, true_fields: bool = False) -> Response:
    """Test 1, against people's judgements or else true fields."""
    return answer(_test_1(service, judge, true_fields))


@router.get("/evaluation/tags.xhtml", response_class=Response)
def tag_tables(service: Served, judge: str | None = None, true_fields: bool = False) -> Response:
    """Test 1 as tables."""
    return Response(report_tables(tags_report(_test_1(service, judge, true_fields), indent=True)), media_type=_XHTML)


@router.get("/evaluation/search", response_model=SearchEvaluation)
def search_evaluation(
    service: Served, judge: str | None = None, true_fields: bool = False, limit: Limit = 100
) -> Response:
    """Test 2, on the topics or else on true fields. `limit` cuts the list of topics, and never the means."""
    result = _test_2(service, judge, true_fields)
    return answer(replace(result, topics=result.topics[:limit]))


@router.get("/evaluation/search.xhtml", response_class=Response)
def search_tables(service: Served, judge: str | None = None, true_fields: bool = False) -> Response:
    """Test 2 as tables."""
    return Response(report_tables(search_report(_test_2(service, judge, true_fields), TOPICS_SHOWN)), media_type=_XHTML)


@router.get("/judging/tags", response_model=TagQuestion | None)
def tag_question(service: Served, sitting: Annotated[TagSitting, Query()]) -> Response:
    """The next chunk for this judge, or null once the sample is complete."""
    return _next(_tag_judging(service, sitting))


@router.post("/judging/tags", response_model=TagQuestion | None, dependencies=WRITES)
def judge_tag(service: Served, body: TagAnswer) -> Response:
    """Save an answer, and get the next question."""
    judging = _tag_judging(service, body)
    judging.record(body.id, body.start, body.end, body.label)
    return _next(judging)


@router.post("/judging/tags/undo", response_model=TagQuestion | None, dependencies=WRITES)
def undo_tag(service: Served, sitting: TagSitting) -> Response:
    """Take back this judge's last answer. Its question comes again, and `undone` says what it was."""
    return _undone(_tag_judging(service, sitting))


@router.get("/judging/search", response_model=SearchQuestion | None)
def search_question(service: Served, sitting: Annotated[SearchSitting, Query()]) -> Response:
    """The next pooled hit for this judge, or null once all are judged."""
    return _next(_search_judging(service, sitting))


@router.post("/judging/search", response_model=SearchQuestion | None, dependencies=WRITES)
def judge_hit(service: Served, body: SearchAnswer) -> Response:
    """Save an answer, and get the next question."""
    judging = _search_judging(service, body)
    judging.record(body.topic, body.id, body.relevant)
    return _next(judging)


@router.post("/judging/search/undo", response_model=SearchQuestion | None, dependencies=WRITES)
def undo_hit(service: Served, sitting: SearchSitting) -> Response:
    """Take back this judge's last answer. Its question comes again, and `undone` says what it was."""
    return _undone(_search_judging(service, sitting))


def _topic_set(service: Service, snapshot: Snapshot) -> TopicSet:
    corpus, topics = snapshot.corpus, service.topics()
    name = topics_path(corpus, service.settings.topics).stem if topics else ""
    return snapshot.kept(("topics", repr(topics)), lambda: TopicSet.of(corpus, name, topics))


def _test_1(service: Service, judge: str | None, true_fields: bool) -> TagEvaluation:
    snapshot = service.snapshot()
    key = "test 1", judge, true_fields, *tag_judgements(service.folder).read()
    return snapshot.kept(key, lambda: quick_tag_test(snapshot.corpus, judge, true_fields))


def _test_2(service: Service, judge: str | None, true_fields: bool) -> SearchEvaluation:
    corpus = service.snapshot().corpus
    with service.engine_for_topics(corpus) as engine:
        return quick_search_test(corpus, service.settings.topics, judge, true_fields, engine)


def _tag_judging(service: Service, sitting: TagSitting) -> TagJudging:
    snapshot, (judge, size, seed) = service.snapshot(), (sitting.judge, sitting.size, sitting.seed)
    return snapshot.kept(("tags", judge, size, seed), lambda: TagJudging(snapshot.corpus, judge, size=size, seed=seed))


def _search_judging(service: Service, sitting: SearchSitting) -> SearchJudging:
    snapshot, topics = service.snapshot(), service.topics()
    if not topics:
        raise StructurerError(
            "There are no topics to judge. Save a search as a topic, or write topics.ini in the corpus folder."
        )

    def pooled() -> SearchJudging:
        with service.engine_for_topics(snapshot.corpus) as engine:
            only = [sitting.only] if sitting.only else []
            return SearchJudging(snapshot.corpus, service.settings.topics, sitting.judge, only=only, engine=engine)

    return snapshot.kept(("pool", sitting.judge, sitting.only, repr(topics)), pooled)


def _next(judging: TagJudging | SearchJudging, **more: str) -> Response:
    """The question, with the judge's name as it is saved."""
    question = judging.next()
    return answer(question and vars(question) | {"judge": judging.judge, **more})


def _undone(judging: TagJudging | SearchJudging) -> Response:
    if not (undone := judging.undo()):
        raise StructurerError(f"There is no answer by {judging.judge} to undo.")
    return _next(judging, undone=undone.summary)
