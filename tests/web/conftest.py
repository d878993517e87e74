import os
from contextlib import ExitStack

import pytest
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
    with browser.new_context(viewport={"width": 1400, "height": 850}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        local = ("http://127.0.0.1:", "file:", "blob:")
        page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        yield page
    assert faults == []
