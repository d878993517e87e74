import os
import random
import sys
from pathlib import Path

import pytest

import structurer
from structurer.api.leaflets import synthetic_leaflets
from structurer.api.query import open_engine
from tests.query.support import GAPS, WORDS, Oracle, require_basex

BASEX_12 = Path(sys.prefix, "share", "basex-12", "basex.jar")


def pytest_collection_modifyitems(items):
    """The embedded engine does not depend on BaseX's version, so once is enough."""

    def is_repeat(item):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        return (parameters.get("engine"), parameters.get("basex_version")) == ("embedded", "12")

    items[:] = [item for item in items if not is_repeat(item)]


@pytest.fixture(scope="session", params=["installed", pytest.param("12", marks=pytest.mark.slow)])
def basex_version(request):
    """A test that uses BaseX runs on both."""
    return request.param


@pytest.fixture(scope="session")
def jar(basex_version):
    installed, _ = require_basex()
    if basex_version == "12" and not BASEX_12.is_file():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{BASEX_12} is missing; `make basex-12` fetches it")
    return BASEX_12 if basex_version == "12" else installed


def use_private_server(patch, jar):
    patch.delenv("STRUCTURER_BASEX", raising=False)
    patch.setenv("STRUCTURER_BASEX_JAR", str(jar))
    # These servers live too briefly for Java's second compiler to pay.
    patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")


@pytest.fixture(autouse=True)
def _private_server(request, monkeypatch):
    monkeypatch.delenv("STRUCTURER_BASEX", raising=False)
    if "jar" in request.fixturenames:
        use_private_server(monkeypatch, request.getfixturevalue("jar"))


@pytest.fixture(scope="session")
def awkward(corpus_with):
    """Leaflets with hard words strewn among their own, so that those stand in every tag."""
    chance = random.Random(0)

    def strewn(word):
        count = chance.choice([0] * 12 + [1, 2, 3])
        return "".join(chance.choice(WORDS) + chance.choice(GAPS) for _ in range(count)) + word

    texts = [" ".join(map(strewn, leaflet.document.text.split(" "))) for leaflet in synthetic_leaflets(60)]
    odd = structurer.Document("odd\x01id", "  B&B <b>\r\nvue.\n", {"city": 'Nice\t"06"\n', "my rating": 4.5})
    return corpus_with(odd, structurer.Document("empty", ""), *texts)


@pytest.fixture(scope="session")
def oracle(awkward):
    return Oracle(awkward)


@pytest.fixture(scope="session")
def embedded(awkward):
    with open_engine(awkward, "embedded") as engine:
        yield engine


@pytest.fixture(scope="session")
def basex(awkward, jar):
    with pytest.MonkeyPatch.context() as patch:
        use_private_server(patch, jar)
        with open_engine(awkward, "basex") as engine:
            patch.undo()
            yield engine


@pytest.fixture(params=["embedded", "basex"])
def engine(request, basex_version):
    return request.getfixturevalue(request.param)
