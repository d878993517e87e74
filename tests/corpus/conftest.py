import io
import shutil

import pytest

import structurer
from structurer.api.demo.leaflets import synthetic_leaflets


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
