"""The ASGI application, and listening."""

import ipaddress
import mimetypes
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, RedirectResponse, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from structurer.errors import StructurerError, naming_flags, option
from structurer.render.overview import SHARED_FILES
from structurer.reporting import SILENT, Reporter
from structurer.web.guard import Guard, error_answer
from structurer.web.routes import corpus, judging, queries, search, tags
from structurer.web.service import Service
from structurer.web.settings import DEFAULT_PORT, TOKEN_VARIABLE, Settings

_STATIC = Path(__file__).with_name("static")


class Error(BaseModel):
    error: str


def create_app(folder: str | Path, settings: Settings | None = None) -> FastAPI:
    service = Service(folder, settings or Settings())

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        try:
            yield
        finally:
            service.close()

    # FastAPI's own pages load their scripts from a CDN.
    app = FastAPI(title="Structurer", version=version("structurer"), docs_url=None, redoc_url=None, lifespan=lifespan)
    app.state.service = service
    app.add_middleware(Guard, token=service.settings.token)
    for kind in (StructurerError, OSError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _explained)
    # The guard checks the token. This only tells OpenAPI of it.
    security = [Depends(HTTPBearer(auto_error=False))] if service.settings.token else []
    for module in (search, corpus, queries, tags, judging):
        app.include_router(module.router, prefix="/api", dependencies=security, responses={"4XX": {"model": Error}})

    # Some systems' tables give scripts a type that browsers refuse.
    mimetypes.add_type("text/javascript", ".js")
    app.add_route("/", lambda _: FileResponse(_STATIC / "index.html"), include_in_schema=False)
    app.add_route("/docs", lambda _: RedirectResponse("./#api"), include_in_schema=False)
    for name, directory in (("static", _STATIC), ("shared", SHARED_FILES)):
        app.mount(f"/{name}", StaticFiles(directory=directory))
    return app


async def _explained(_: Request, error: Exception) -> Response:
    if isinstance(error, StructurerError):
        return error_answer(getattr(error, "status", 400), str(error))
    if isinstance(error, HTTPException):
        response = error_answer(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, RequestValidationError):
        return error_answer(400, " ".join([*dict.fromkeys(map(_sentence, error.errors()))][:5]))
    if isinstance(error, OSError):
        return error_answer(500, f"The corpus folder cannot be used: {error.strerror or error}.")
    return error_answer(500, "The service failed on this request. Its log has the cause.")


def _sentence(fault: Mapping[str, Any]) -> str:
    """One of pydantic's faults, in the words of the request."""
    names = [part for part in fault["loc"][1:] if isinstance(part, str)]
    if fault["type"] == "json_invalid" or not names:
        return "The body must be a JSON object, with the Content-Type application/json."
    if fault["type"] == "missing":
        return f"Give `{names[-1]}`."
    if fault["type"] == "extra_forbidden":
        return f"This endpoint takes no `{names[-1]}`."
    _, should, demand = fault["msg"].partition(" should ")
    return f"`{names[0]}` should {demand.split(', unable')[0]}." if should else f"`{names[0]}` is not valid."


def serve(
    folder: str | Path,
    settings: Settings | None = None,
    *,
    host: str = "127.0.0.1",
    port: int = DEFAULT_PORT,
    reporter: Reporter = SILENT,
) -> None:
    """Serve a corpus folder until interrupted. Any host but loopback needs a token."""
    settings = settings or Settings()
    if not settings.token and not _is_loopback(host):
        raise StructurerError(
            f"Listening on '{host}' lets other machines in, so it needs a token: "
            f"export {TOKEN_VARIABLE}=$(openssl rand -hex 16)"
        )
    app = create_app(folder, settings)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        advice = f"Try another {option('port')}."
        raise StructurerError(f"Cannot listen on {host}, port {port}: {error.strerror}. {advice}") from None
    # Without it, a small answer on a kept connection waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
    mode = ", read-only," if settings.read_only else ""
    reporter.note(f"Serving {folder}{mode} at {address} (Ctrl-C stops it)")
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, ws="none", server_header=False, timeout_graceful_shutdown=2
    )
    # Whoever sends a request knows its parameters, and no flags.
    with listener, naming_flags(False), suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
