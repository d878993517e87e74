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


@pytest.fixture(scope="session", params=["installed", "12"])
def jar(request):
    """A test that uses BaseX runs on both."""
    installed, _ = require_basex()
    if request.param == "12" and not BASEX_12.is_file():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{BASEX_12} is missing; `make basex-12` fetches it")
    return BASEX_12 if request.param == "12" else installed


@pytest.fixture(autouse=True)
def _private_server(request, monkeypatch):
    monkeypatch.delenv("STRUCTURER_BASEX", raising=False)
    if "jar" in request.fixturenames:
        monkeypatch.setenv("STRUCTURER_BASEX_JAR", str(request.getfixturevalue("jar")))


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
        patch.delenv("STRUCTURER_BASEX", raising=False)
        patch.setenv("STRUCTURER_BASEX_JAR", str(jar))
        with open_engine(awkward, "basex") as engine:
            patch.undo()
            yield engine


@pytest.fixture(params=["embedded", "basex"])
def engine(request, jar):
    return request.getfixturevalue(request.param)
