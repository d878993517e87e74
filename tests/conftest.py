import io
import os
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest
from hypothesis import settings

import structurer
from structurer.api.demo import demo
from structurer.api.leaflets import synthetic_leaflets
from structurer.cli.main import execute

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests on real corpora are slow, without each saying so."""
    for item in items:
        if "corpora" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora, which is not part of the project."""
    folder = Path(os.environ.get("STRUCTURER_CORPORA", Path(__file__).parents[2] / "shared" / "corpora"))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"the real corpora are not in {folder}; set STRUCTURER_CORPORA")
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


def run_here(arguments):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", newline="") for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
        execute(arguments)
    out.flush()
    err.flush()
    printed = (io.TextIOWrapper(io.BytesIO(stream.buffer.getvalue()), "utf-8").read() for stream in (out, err))
    return subprocess.CompletedProcess(arguments, stop.value.code or 0, *printed)


@pytest.fixture(scope="session")
def run():
    """Runs the real command: in this process, unless `apart` or given anything that only a process has."""

    def run_command(*arguments, check=True, env=None, apart=False, **options):
        arguments = [*map(str, arguments)]
        if apart or env or options:
            command, env = [sys.executable, "-m", "structurer", *arguments], os.environ | (env or {})
            done = subprocess.run(command, capture_output=True, encoding="utf-8", env=env, timeout=300, **options)
        else:
            done = run_here(arguments)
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


@pytest.fixture(scope="session")
def documents():
    return [leaflet.document for leaflet in synthetic_leaflets(300)]


@pytest.fixture(scope="session")
def built(documents, tmp_path_factory):
    """Four leaves, under the names that were proposed. Shared."""
    return structurer.build(documents, tmp_path_factory.mktemp("built"), tags=4, rungs=6)


@pytest.fixture
def folder(built, tmp_path):
    """A copy of `built` whose leaves are called a, b, c and d."""
    path = shutil.copytree(built.folder.path, tmp_path / "corpus")
    for leaf, name in zip(built.tree.leaves, "abcd", strict=True):
        structurer.rename_tag(path, leaf.name, name)
    return path


@pytest.fixture(scope="session")
def exported():
    def export(corpus, format="xml", **options):
        out = io.BytesIO()
        corpus = corpus if isinstance(corpus, structurer.Corpus) else structurer.open_corpus(corpus)
        structurer.export(corpus, out, format, **options)
        return out.getvalue()

    return export
