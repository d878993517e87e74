"""Listening."""

import ipaddress
import socket
from contextlib import suppress
from pathlib import Path

import uvicorn

from structurer.errors import StructurerError
from structurer.reporting import SILENT, Reporter
from structurer.web.app import create_app
from structurer.web.settings import DEFAULT_PORT, TOKEN_VARIABLE, Settings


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
        raise StructurerError(f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port.") from None
    # Without it, a small answer on a kept connection waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
    reporter.note(f"Serving {folder}{', read-only,' * settings.read_only} at {address} (Ctrl-C stops it)")
    config = uvicorn.Config(app, log_level="warning", ws="none", server_header=False, timeout_graceful_shutdown=2)
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
