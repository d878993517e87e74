"""Editing the tags, and tagging a new text."""

from fastapi import APIRouter, Response
from pydantic import Field

import structurer
from structurer.render.overview import Outline, Reading, outline, reading
from structurer.reporting import Reporter
from structurer.web.guard import answer
from structurer.web.routes.fields import Body, Name
from structurer.web.service import WRITES, Served
from structurer.web.settings import TEXT_CHARACTERS

router = APIRouter(tags=["tags"])


class Text(Body):
    text: str = Field(max_length=TEXT_CHARACTERS)
    markup: Name = Field("auto", description="Or html, markdown or none.")


class Rename(Body):
    tag: Name
    name: Name


class Merge(Body):
    tags: list[Name]
    name: Name | None = None


class Split(Body):
    tag: Name
    parts: int = 2


class Move(Body):
    tags: list[Name]
    parent: Name


class MoveHeading(Body):
    heading: Name
    tag: Name


class _LastNote(Reporter):
    message = ""

    def note(self, message: str) -> None:
        self.message = message


@router.post("/tag-text", response_model=Reading)
def tag_text(service: Served, body: Text) -> Response:
    """Tag a text with the corpus's model. Nothing is stored."""
    snapshot = service.snapshot()
    with service.compiled_code.borrowed():
        model = snapshot.kept("model", lambda: structurer.Structurer.load(snapshot.corpus.folder.path))
        [tagged] = model.transform([{"id": "posted", "text": body.text}], text="text", id="id", markup=body.markup)
        return answer(reading(tagged))


@router.post("/tags/rename", response_model=Outline, dependencies=WRITES)
def rename(service: Served, body: Rename) -> Response:
    """Give a tag another name."""
    return answer(outline(structurer.rename_tag(service.folder, body.tag, body.name)))


@router.post("/tags/merge", response_model=Outline, dependencies=WRITES)
def merge(service: Served, body: Merge) -> Response:
    """Make one leaf of several tags, or of one parent."""
    return answer(outline(structurer.merge_tags(service.folder, body.tags, body.name)))


@router.post("/tags/split", response_model=Outline, dependencies=WRITES)
def split(service: Served, body: Split) -> Response:
    """Cluster a leaf's chunks again. It becomes the parent of the parts."""
    with service.compiled_code.borrowed():
        return answer(outline(structurer.split_tag(service.folder, body.tag, body.parts)))


@router.post("/tags/move", response_model=Outline, dependencies=WRITES)
def move(service: Served, body: Move) -> Response:
    """Put tags under a parent, which is made if there is none. "/" is the top."""
    return answer(outline(structurer.move_tags(service.folder, body.tags, body.parent)))


@router.post("/tags/move-heading", response_model=Outline, dependencies=WRITES)
def move_heading(service: Served, body: MoveHeading) -> Response:
    """Give the sections under a heading to another leaf, which is made if there is none."""
    return answer(outline(structurer.move_heading(service.folder, body.heading, body.tag)))


@router.post("/tags/undo", response_model=Outline, dependencies=WRITES)
def undo(service: Served) -> Response:
    """Take back the last edit, whoever made it. `undone` says what it was."""
    corpus = structurer.undo_edit(service.folder, reporter=(told := _LastNote()))
    return answer(vars(outline(corpus)) | {"undone": told.message})
