"""Keyword search: hits, counts, the concordance and CSV."""

from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Annotated, Any, Literal, get_origin

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from fastapi.routing import APIRoute
from pydantic import Field, ValidationError

import structurer
from structurer.api.search import SearchResult
from structurer.corpus.corpus import Corpus
from structurer.query.ranking import Favoured
from structurer.web.guard import answer, encoded
from structurer.web.routes.fields import Limit, Matching, Name, Names, Offset
from structurer.web.service import Served, Snapshot


class Asked(Matching):
    """What a search finds, and in what order."""

    q: Name = Field("", description="Keywords. Without them, give `where`, `tag` or `need`.")
    tag: Names = Field(default_factory=list, description="Inside any of these.")
    need: Name = Field("", description="What is wanted, in a sentence. It orders the hits.")
    relevant: Names = Field(default_factory=list, description="The ids of hits that meet the need.")
    irrelevant: Names = Field(default_factory=list, description="The ids of hits that do not.")

    @property
    def options(self) -> dict[str, Any]:
        """Those that `search` and `save_topic` take under the same names."""
        return {name: getattr(self, name) for name in _OPTIONS}

    def result(self, corpus: Corpus) -> SearchResult:
        return structurer.search(corpus, self.q, tag=[*filter(None, self.tag)], **self.options)


_OPTIONS = [name for name in Asked.model_fields if name not in ("q", "tag")]


class Search(Asked):
    show: Names = Field(default_factory=list, description="Columns to give with each hit.")
    by: Name | None = Field(None, description="Count the hits by this column, or by `tag`.")
    format: Literal["json", "concordance", "csv"] = "json"
    sort: Literal["rank", "left", "right"] = Field("rank", description="For the concordance.")
    width: int = Field(40, ge=0, le=1000, description="The characters on each side, in the concordance.")
    distinct: bool = Field(False, description="Give identical texts once.")
    limit: Limit = 20
    offset: Offset = 0


@dataclass(frozen=True)
class Found:
    version: str
    reading: str
    """How the query was read."""
    notes: list[str]
    total: int
    distinct: int
    """The total, with identical texts counted once."""
    anywhere: int
    """The total without `tag` and `not_in`."""
    tags: dict[str, int]
    """By path, the total inside each tag."""
    favoured: list[Favoured]
    hits: list[dict[str, Any]]
    counts: list[dict[str, Any]] | None
    lines: list[dict[str, Any]] | None
    uses: int | None
    """How many lines the whole concordance has."""


_LISTS = {name for name, field in Search.model_fields.items() if get_origin(field.annotation) is list}


class _SearchRoute(APIRoute):
    """Gives the query string straight to `Search`. FastAPI would first inspect each field, at each request.

    The endpoint's signature then serves OpenAPI alone: no dependency runs. The guard has checked the token.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        async def handle(request: Request) -> Response:
            given = request.query_params
            values = {name: given.getlist(name) if name in _LISTS else given[name] for name in given}
            try:
                query = Search.model_validate(values)
            except ValidationError as error:
                faults = [fault | {"loc": ("query", *fault["loc"])} for fault in error.errors()]
                raise RequestValidationError(faults) from None
            return await search(request.app.state.service, query)

        return handle


router = APIRouter(tags=["search"], route_class=_SearchRoute)


@router.get("/search", response_model=Found)
async def search(service: Served, query: Annotated[Search, Query()]) -> Response:
    """The documents that match, best first, and how many would be found inside each tag."""
    if query.format == "json" and query.by is None:
        asked = query.model_dump_json(exclude_unset=True)
        return answer(await service.searched(asked, partial(_found_for, asked)))
    return await run_in_threadpool(lambda: _slowly_searched(service.snapshot(), query))


def _slowly_searched(snapshot: Snapshot, query: Search) -> Response:
    """These may read every hit, and must not hold up the quick ones."""
    if query.format != "csv":
        return answer(snapshot.searches(query.model_dump_json(), lambda: _found(query, snapshot.corpus)))
    result = query.result(snapshot.corpus)
    table = result.by(query.by) if query.by else result.table(query.show)
    headers = {"Content-Disposition": 'attachment; filename="hits.csv"'}
    return StreamingResponse(_in_batches(table.csv_lines()), media_type="text/csv", headers=headers)


def _found_for(asked: str, corpus: Corpus) -> bytes:
    """JSON reaches a worker several times faster than a pickled model."""
    return _found(Search.model_validate_json(asked), corpus)


def _found(query: Search, corpus: Corpus) -> bytes:
    result, is_concordance = query.result(corpus), query.format == "concordance"
    show, page = result.columns_named(query.show), {"limit": query.limit, "offset": query.offset}
    hits = [] if is_concordance else result.hits(**page, duplicates=not query.distinct)
    found = Found(
        version=corpus.version,
        reading=result.reading,
        notes=result.notes,
        total=len(result),
        distinct=result.distinct,
        anywhere=result.anywhere,
        tags=result.spread,
        favoured=result.favoured,
        hits=[hit.to_dict(show) for hit in hits],
        counts=result.by(query.by).to_dicts() if query.by else None,
        lines=result.concordance(query.width, query.sort, **page).to_dicts() if is_concordance else None,
        uses=result.uses if is_concordance else None,
    )
    return encoded(found)


def _in_batches(lines: Iterator[str]) -> Iterator[bytes]:
    """Each piece of a streamed answer costs a change of thread."""
    while batch := "".join(islice(lines, 1000)):
        yield batch.encode("utf-8", "replace")
