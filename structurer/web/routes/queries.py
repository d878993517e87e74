"""Ad-hoc XPath, stored XQuery, and the comparison of two queries."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

import structurer
from structurer.api.evaluate import score_hits
from structurer.errors import StructurerError
from structurer.evaluation.search_test import RunScore
from structurer.query.stored import Variable, stored_queries, stored_query
from structurer.web.guard import Refused, answer
from structurer.web.routes.fields import Body, Limit, Matching, Name, Names, Offset
from structurer.web.selection import Selection
from structurer.web.service import Served, Snapshot
from structurer.web.xpath_worker import Items

router = APIRouter(tags=["queries"])


class XPath(Body):
    expression: Name
    sample: bool = Field(False, deprecated=True, description="Changes nothing: an XPath sees the whole corpus.")
    limit: Limit = 100
    offset: Offset = 0


class XQuery(Body):
    variables: dict[str, str | bool | int | Annotated[float, Field(allow_inf_nan=False)] | list[str]] = Field({})
    limit: Limit = 100
    offset: Offset = 0


@dataclass(frozen=True)
class Stored:
    name: str
    summary: str
    variables: list[Variable]


class Compared(Matching):
    kind: Literal["keywords", "xpath"] = "keywords"
    text: Name
    tag: Name | Names | None = Field(None, description="For keywords: inside this tag, or any of these.")


class Comparison(Body):
    queries: list[Compared] = Field(min_length=1, max_length=2)
    topic: Name | None = Field(None, description="Score the queries by this topic's judgements.")


@dataclass(frozen=True)
class Selected:
    documents: int
    chunks: int
    leaves: list[int]
    """The chunks in each leaf tag."""
    marks: list[int]
    """The chunks of the map that are hits."""
    score: RunScore | None


@dataclass(frozen=True)
class SharedSelection:
    version: str
    queries: list[Selected]
    shared_documents: int
    judged_by: str | None
    pooled: bool


@router.post("/xpath", response_model=Items)
async def xpath(service: Served, request: Request, query: XPath) -> Response:
    """An XPath, on the embedded engine, within limits of time and memory. Closing the connection stops it."""
    corpus = (await run_in_threadpool(service.snapshot)).corpus
    return answer(
        await service.xpath(request, lambda it: it.items(corpus, query.expression, query.limit, query.offset))
    )


@router.get("/xquery", response_model=list[Stored])
def stored() -> Response:
    """The stored queries and their variables."""
    return answer([Stored(query.name, query.summary, query.variables) for query in stored_queries()])


@router.post("/xquery/{name}", response_model=Items)
def xquery(service: Served, name: str, query: XQuery) -> Response:
    """A stored query, on BaseX, with bound variables."""
    corpus, source = service.snapshot().corpus, stored_query(name)
    with service.basex(corpus) as engine:
        result = structurer.xquery(corpus, source, query.variables, engine=engine)
        return answer(Items.of(result, query.limit, query.offset))


@router.post("/compare", response_model=SharedSelection)
async def compare(service: Served, request: Request, comparison: Comparison) -> Response:
    """What one or two queries select, their overlap and, given a topic, their precision and recall."""
    snapshot = await run_in_threadpool(service.snapshot)
    corpus = snapshot.corpus
    if comparison.topic and comparison.topic not in (topic.id for topic in await run_in_threadpool(service.topics)):
        raise Refused(404, f"There is no topic '{comparison.topic}'.")

    async def selection(query: Compared) -> Selection:
        options = {name: value for name, value in query.model_dump(exclude={"kind", "text"}).items() if value}
        if query.kind == "keywords":
            return await service.searchers.in_turn(
                lambda: Selection.of_search(structurer.search(corpus, query.text, **options))
            )
        if options:
            raise StructurerError(f"`{next(iter(options))}` is for keywords. In an XPath, say it in the expression.")
        return await service.xpath(request, lambda worker: worker.selection(corpus, query.text))

    selections = [await selection(query) for query in comparison.queries]
    return await run_in_threadpool(lambda: answer(_overlap(snapshot, comparison, selections, service.settings.topics)))


def _overlap(
    snapshot: Snapshot, comparison: Comparison, selections: list[Selection], topics: str | Path | None
) -> SharedSelection:
    corpus, selected = snapshot.corpus, []
    score, relevance = None, None
    for whole in selections:
        leaves = np.bincount(corpus.leaves[whole.chunks], minlength=len(corpus.tree.leaves)).tolist()
        marks = whole.within(corpus, snapshot.mapped).chunks.tolist()
        if comparison.topic:
            score, relevance = score_hits(corpus, topics, comparison.topic, whole.documents)
        selected.append(Selected(len(whole.documents), len(whole.chunks), leaves, marks, score))
    shared = int(np.isin(selections[0].documents, selections[-1].documents).sum())
    judged_by, pooled = (relevance.judged_by, relevance.pooled) if relevance else (None, False)
    return SharedSelection(corpus.version, selected, shared, judged_by, pooled)
