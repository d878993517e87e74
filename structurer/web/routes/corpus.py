"""The corpus, its documents and its pictures."""

from dataclasses import dataclass, replace
from io import BytesIO

import numpy as np
from fastapi import APIRouter, Response

from structurer.api.describe import Description
from structurer.query.search import parse_keywords
from structurer.render.markup import serialised
from structurer.render.overview import Flow, Outline, Reading, chunk_map, column_values, reading
from structurer.render.pictures import PAPER_SHARE, flow_picture, tree_picture
from structurer.render.report import write_report
from structurer.web.guard import Refused, answer, encoded
from structurer.web.routes.fields import Limit, Offset
from structurer.web.service import Served

router = APIRouter(tags=["corpus"])
_SVG = "image/svg+xml"


@dataclass(frozen=True)
class Status:
    version: str
    read_only: bool


@dataclass(frozen=True)
class Documents:
    total: int
    documents: list[Reading]


@router.get("/status", response_model=Status)
def status(service: Served) -> Response:
    """The version changes whenever the documents or the tags do."""
    return answer(Status(service.snapshot().corpus.version, service.settings.read_only))


@router.get("/corpus", response_model=Outline)
def corpus_outline(service: Served) -> Response:
    """Sizes, columns, and the list of tags."""
    return answer(service.snapshot().outline)


@router.get("/tree", response_model=Description)
def tree(service: Served) -> Response:
    """The tree, with each tag's words and typical chunks, and the ladder's scores."""
    return answer(service.snapshot().description)


@router.get("/tree.svg", response_class=Response)
def tree_svg(service: Served) -> Response:
    """The tree as a picture."""
    return Response(serialised(tree_picture(service.snapshot().description)), media_type=_SVG)


@router.get("/flow", response_model=Flow)
def flow(service: Served) -> Response:
    """The clusters of P1 … PK, and every edge between them."""
    return answer(service.snapshot().flow)


@router.get("/flow.svg", response_class=Response)
def flow_svg(service: Served, share: float = PAPER_SHARE) -> Response:
    """The flow graph as a picture, with the largest edges that carry `share` of each rung."""
    return Response(serialised(flow_picture(service.snapshot().flow, share)), media_type=_SVG)


@router.get("/report.html", response_class=Response)
def report(service: Served, share: float = PAPER_SHARE) -> Response:
    """The standalone report, to save. `share` is for its flow graph."""
    file = BytesIO()
    write_report(service.snapshot().corpus, file, topics=service.settings.topics, share=share)
    headers = {"Content-Disposition": 'attachment; filename="report.html"'}
    return Response(file.getvalue(), media_type="text/html", headers=headers)


@router.get("/map")
def treemap(service: Served) -> Response:
    """What the treemap draws: every chunk, or those of a sample of the documents."""
    snapshot = service.snapshot()
    version = {"version": snapshot.corpus.version}
    return answer(snapshot.kept("map", lambda: encoded(version | chunk_map(snapshot.corpus, snapshot.mapped))))


@router.get("/map/column", response_model=list[str])
def treemap_column(service: Served, name: str) -> Response:
    """A column's value for each document of the map."""
    snapshot = service.snapshot()
    return answer(column_values(snapshot.corpus, snapshot.mapped, name))


@router.get("/documents", response_model=Documents)
def documents(service: Served, limit: Limit = 20, offset: Offset = 0) -> Response:
    """Tagged documents, in input order."""
    corpus = service.snapshot().corpus
    numbers = np.arange(offset, min(offset + limit, len(corpus)))
    return answer(Documents(len(corpus), [*map(reading, corpus.tagged(numbers))]))


@router.get("/document", response_model=Reading)
def document(service: Served, id: str, q: str = "", exact: bool = False, stem: bool = False) -> Response:
    """One tagged document, with the uses of the keywords `q` marked. Offsets count code points."""
    corpus = service.snapshot().corpus
    if not (numbers := corpus.store.numbers([id])):
        raise Refused(404, f"There is no document '{id}'.")
    found = reading(next(corpus.tagged(np.array([*numbers.values()]))))
    if q:
        keywords, bounds = parse_keywords(corpus, q, exact, stem), [(c.start, c.end) for c in found.chunks]
        found = replace(found, highlights=keywords.highlights(found.text, bounds))
    return answer(found)
