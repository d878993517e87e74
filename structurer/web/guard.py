"""Who may ask, the headers that confine the page, and answers as JSON. Every request passes here first."""

import hmac
import json
import re
from typing import Any

import msgspec
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from structurer.errors import StructurerError
from structurer.render.markup import content_digest
from structurer.web.settings import REQUEST_BYTES, RESULT_BYTES, TOKEN_VARIABLE

_LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?")
_IMPORT_MAP = '{"imports": {"shared/": "./shared/"}}'
"""As in static/index.html. Browsers take an import map only inline, so the policy admits that one text."""
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self' '{content_digest(_IMPORT_MAP)}'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types service"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}
_RAW_HEADERS = Headers(_HEADERS).raw


class Refused(StructurerError):
    """Any other StructurerError has the status 400."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def encoded(content: Any) -> bytes:
    """Dataclasses become objects."""
    try:
        body = msgspec.json.encode(content)
    except (UnicodeEncodeError, TypeError):
        # Ten times slower, but it can write half a surrogate pair, and numpy's floats.
        body = json.dumps(content, default=vars, separators=(",", ":")).encode()
    if len(body) > RESULT_BYTES:
        raise Refused(422, f"The answer would be over {RESULT_BYTES >> 20} MB. Ask for fewer or smaller items.")
    return body


def answer(content: Any, status: int = 200) -> Response:
    """Bytes are taken as JSON already."""
    return Response(content if isinstance(content, bytes) else encoded(content), status, media_type="application/json")


def error_answer(status: int, message: str) -> Response:
    return answer({"error": message}, status)


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        is_data = "/api/" in scope["path"]

        async def send_confined(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = b"cache-control", b"no-store" if is_data else b"no-cache"
                message["headers"] = [*message["headers"], *_RAW_HEADERS, caching]
            await send(message)

        app = self._app
        try:
            self._check(Headers(scope=scope), is_data)
        except Refused as refusal:
            app = error_answer(refusal.status, str(refusal))
            if refusal.status == 401:
                app.headers["WWW-Authenticate"] = "Bearer"
        return await app(scope, receive, send_confined)

    def _check(self, headers: Headers, is_data: bool) -> None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        # Another site can point its own name at this address. It cannot know the token.
        if not self._token and not _LOOPBACK_HOST.fullmatch(host):
            raise Refused(403, f"This service answers to localhost only. To use another name, set {TOKEN_VARIABLE}.")
        is_foreign = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
        if is_foreign or (is_data and headers.get("sec-fetch-site") in ("cross-site", "same-site")):
            raise Refused(403, "Requests from other sites are refused.")
        if is_data and self._token:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode(), self._token.encode()):
                raise Refused(401, "This service needs its token, as 'Authorization: Bearer TOKEN'.")
        if "transfer-encoding" in headers:
            raise Refused(411, "Give the body's Content-Length.")
        if int(headers.get("content-length", 0)) > REQUEST_BYTES:
            raise Refused(413, f"A request holds at most {REQUEST_BYTES >> 20} MB.")
