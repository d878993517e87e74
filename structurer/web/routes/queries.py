"""Keyword search, ad-hoc XPath, stored XQuery, and the comparison of two queries."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import Field

import structurer
from structurer.api.search import Hit, SearchResult
from structurer.errors import StructurerError
from structurer.evaluation.search_test import Run, RunScore
from structurer.query.stored import Variable, stored_queries, stored_query
from structurer.web.guard import answer
from structurer.web.routes.fields import Body, Limit, Name, Offset
from structurer.web.routes.judging import relevance_of
from structurer.web.selection import Selection, documents_by_tag
from structurer.web.service import Served, Service, Snapshot, is_too_large_for_xpath
from structurer.web.xpath_worker import Items

router = APIRouter(tags=["queries"])


class Search(Body):
    q: Name
    tag: Name | None = None
    exact: bool = False
    where: list[Name] = Field([], description="COLUMN=VALUE")
    limit: Limit = 20
    offset: Offset = 0


@dataclass(frozen=True)
class Found:
    version: str
    total: int
    anywhere: int
    """The total without `tag`."""
    tags: dict[str, int]
    """By path, the total inside each tag."""
    hits: list[Hit]


class XPath(Body):
    expression: Name
    sample: bool = Field(False, description="On a corpus that is too large, run on the treemap's sample.")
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


class Compared(Body):
    kind: Literal["keywords", "xpath"] = "keywords"
    text: Name
    tag: Name | None = Field(None, description="For keywords.")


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
    sampled: bool
    """Whether the counts are over the treemap's sample, as they are with an XPath on a large corpus."""
    queries: list[Selected]
    shared_documents: int
    judged_by: str | None
    pooled: bool


@router.get("/search", response_model=Found)
def search(service: Served, query: Annotated[Search, Query()]) -> Response:
    """The documents that hold every word of `q`, best first, and how many would be found inside each tag."""
    snapshot = service.snapshot()
    corpus, key = snapshot.corpus, (query.q, query.exact, *query.where)
    where = {name: value for name, _, value in (pair.partition("=") for pair in query.where)}
    if len(where) < len(query.where) or not all("=" in pair for pair in query.where):
        raise StructurerError("`where` takes COLUMN=VALUE, once for a column.")

    def inside(tag: str | None) -> SearchResult:
        run = partial(structurer.search, corpus, query.q, tag=tag, exact=query.exact, where=where)
        return snapshot.searches((key, tag), run)

    result, anywhere = inside(query.tag or None), inside(None)
    counts = snapshot.searches((key,), lambda: documents_by_tag(anywhere))
    tags = {corpus.tree.path(tag): counts[tag.id] for tag in corpus.tree.tags}
    return answer(Found(corpus.version, len(result), len(anywhere), tags, result.hits(query.limit, query.offset)))


@router.post("/xpath", response_model=Items)
def xpath(service: Served, query: XPath) -> Response:
    """An XPath, on the embedded engine, within limits of time and memory."""
    with service.xpath(service.snapshot(), query.sample) as worker:
        return answer(worker.items(query.expression, query.limit, query.offset))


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
def compare(service: Served, comparison: Comparison) -> Response:
    """What one or two queries select, their overlap and, given a topic, their precision and recall."""
    snapshot = service.snapshot()
    corpus, queries = snapshot.corpus, comparison.queries
    sampled = is_too_large_for_xpath(corpus) and any(query.kind == "xpath" for query in queries)
    relevance = relevance_of(service, snapshot, comparison.topic) if comparison.topic and not sampled else None
    counted, selected, documents = snapshot.part if sampled else corpus, [], []
    for query in queries:
        whole, on_map = _select(service, snapshot, query, sampled)
        leaves = np.bincount(counted.assignments(whole.chunks)[0], minlength=len(corpus.tree.leaves)).tolist()
        score = RunScore.of(Run(query.text, whole.documents), relevance.topics[0]) if relevance else None
        selected.append(Selected(len(whole.documents), len(whole.chunks), leaves, on_map.chunks.tolist(), score))
        documents.append(whole.documents)
    shared = int(np.isin(documents[0], documents[-1]).sum())
    judged_by, pooled = (relevance.judged_by, relevance.pooled) if relevance else (None, False)
    return answer(SharedSelection(corpus.version, sampled, selected, shared, judged_by, pooled))


def _select(service: Service, snapshot: Snapshot, query: Compared, sampled: bool) -> tuple[Selection, Selection]:
    """What is counted, and what is drawn. An XPath that sees only the sample makes both queries count only that."""
    if query.kind == "keywords":
        whole = Selection.of_search(structurer.search(snapshot.corpus, query.text, tag=query.tag or None))
    elif query.tag:
        raise StructurerError("`tag` is for keywords. In an XPath, name the tag in the expression.")
    else:
        with service.xpath(snapshot, may_sample=True) as worker:
            whole = worker.selection(query.text)
        if sampled:
            return whole, whole
    on_map = whole.within(snapshot.corpus, snapshot.mapped)
    return on_map if sampled else whole, on_map
