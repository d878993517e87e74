import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import structurer
from structurer.api.demo.leaflets import synthetic_leaflets
from structurer.api.demo.story import demo

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora, which is not part of the project."""
    folder = Path(os.environ.get("STRUCTURER_CORPORA", Path(__file__).parents[2] / "shared" / "corpora"))
    if not folder.is_dir():
        pytest.skip(f"the real corpora are not in {folder}; set STRUCTURER_CORPORA")
    return folder


@pytest.fixture(scope="session")
def leaflets(tmp_path_factory):
    """The demo's corpus. Shared: tests that change a corpus take `own_leaflets`."""
    return demo(tmp_path_factory.mktemp("leaflets")).corpus


@pytest.fixture
def own_leaflets(leaflets, tmp_path):
    return structurer.open_corpus(shutil.copytree(leaflets.folder.path, tmp_path / "leaflets"))


@pytest.fixture(scope="session")
def boston(corpora, tmp_path_factory):
    documents = structurer.read_documents([corpora / "airbnb_boston.jsonl.gz"])
    return structurer.build(documents, tmp_path_factory.mktemp("boston"), tags=6)


@pytest.fixture(scope="session")
def corpus_with(tmp_path_factory):
    """Builds some texts or documents, first, among enough leaflets to learn from. Texts get the ids t0, t1 …"""

    def make(*items, **options):
        own = [structurer.Document(f"t{n}", item) if isinstance(item, str) else item for n, item in enumerate(items)]
        filler = [leaflet.document for leaflet in synthetic_leaflets(120)]
        return structurer.build(own + filler, tmp_path_factory.mktemp("corpus"), **{"tags": 4, "rungs": 4, **options})

    return make


@pytest.fixture(scope="session")
def run():
    """Runs the real command in a process of its own."""

    def run_command(*arguments, check=True, env=None, **options):
        command = [sys.executable, "-m", "structurer", *map(str, arguments)]
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", env=os.environ | (env or {}), timeout=300, **options
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert not check or done.returncode == 0, done.stderr
        return done

    return run_command


class Notes(structurer.Reporter):
    def __init__(self):
        self.text = ""

    def note(self, message):
        self.text += message + "\n"


@pytest.fixture
def notes():
    return Notes()
