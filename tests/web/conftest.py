import os
import shutil
import socket
import threading
from contextlib import ExitStack, contextmanager

import pytest
import uvicorn
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from benchmarks.serving import NO_CHROMIUM, chromium, find_chromium
from structurer.api.demo import tag_of_field
from structurer.web.server import create_app
from structurer.web.settings import Settings

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def place(leaflets):
    """The tag that says where a hotel is."""
    return tag_of_field(leaflets, "environment")


def _client(corpus, **settings):
    return TestClient(create_app(corpus.folder.path, Settings(**settings)), base_url="http://localhost:8000/api/")


@pytest.fixture(scope="module")
def client(leaflets):
    with _client(leaflets, read_only=True, topics="leaflets") as client:
        yield client


@pytest.fixture
def client_of():
    with ExitStack() as stack:
        yield lambda corpus, **settings: stack.enter_context(_client(corpus, **settings))


@contextmanager
def _site(corpus, port=0, **settings):
    app = create_app(corpus.folder.path, Settings(**settings))
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=2))
    with socket.create_server(("127.0.0.1", port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def site_of():
    """A context that serves a corpus on a real port. It runs in a thread, which starts quicker than a process."""
    return _site


@pytest.fixture(scope="module")
def site(leaflets):
    with _site(leaflets, read_only=True, topics="leaflets") as address:
        yield address


@pytest.fixture
def own_site(own_leaflets):
    with _site(own_leaflets, topics="leaflets") as address:
        yield address


@pytest.fixture(scope="session")
def program():
    """The path of a program that a test needs."""

    def find(*names):
        search = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
        found = next(filter(None, (shutil.which(name, path=search) for name in names)), None)
        return found or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")

    return find


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(NO_CHROMIUM)
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a dialog, a breach of the security policy or a request to elsewhere."""
    faults = []
    with browser.new_context(viewport={"width": 1400, "height": 850}, ignore_https_errors=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        local = ("http://127.0.0.1:", "https://127.0.0.1:", "file:", "blob:", "data:")
        page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        yield page
    assert faults == []
