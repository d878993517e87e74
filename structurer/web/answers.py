"""JSON answers, and errors as {"error": message}."""

import json
from typing import Any

from starlette.responses import Response

from structurer.errors import StructurerError
from structurer.web.settings import RESULT_BYTES


class Refused(StructurerError):
    """Any other StructurerError has the status 400."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def encoded(content: Any) -> bytes:
    """Dataclasses become objects. ASCII, as a text may hold half a surrogate pair."""
    body = json.dumps(content, default=vars, separators=(",", ":")).encode()
    if len(body) > RESULT_BYTES:
        raise Refused(422, f"The answer would be over {RESULT_BYTES >> 20} MB. Ask for fewer or smaller items.")
    return body


def answer(content: Any, status: int = 200) -> Response:
    """Bytes are taken as JSON already."""
    return Response(content if isinstance(content, bytes) else encoded(content), status, media_type="application/json")


def error_answer(status: int, message: str) -> Response:
    return answer({"error": message}, status)
