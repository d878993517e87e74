"""formats/ keeps a tiny synthetic folder of each format version, beside its XML. Never build them again."""

import json
import shutil
from pathlib import Path

import pytest

import structurer
from structurer.files import FORMAT_VERSION

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION))
def test_a_folder_of_each_format_opens_whole(version, tmp_path, exported):
    corpus = structurer.open_corpus(shutil.copytree(FORMATS / str(version), tmp_path / "old"))
    xml = (FORMATS / f"{version}.xml").read_bytes()
    assert exported(corpus) == xml
    assert structurer.search(corpus, "coeur strasse 海边").ids == ["synthetic-cœur"]
    assert corpus.find_tag("place").name == "setting"

    documents = [document for document, _ in corpus.tagged()]
    again = structurer.apply(corpus, documents, tmp_path / "again").corpus
    assert exported(again, "jsonl") == exported(corpus, "jsonl")
    assert abs(again.chunks.confidence.astype(int) - corpus.chunks.confidence).max() <= 1

    assert "fixture" in structurer.evaluate_tags(corpus).judged_by
    assert "fixture" in structurer.evaluate_search(corpus).judged_by
    assert [leaf.name for leaf in structurer.undo_edit(corpus).tree.leaves] == ["place", "basic", "options"]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION))
def test_a_folder_of_each_format_keeps_its_tags_when_written_to(version, tmp_path):
    corpus = structurer.open_corpus(shutil.copytree(FORMATS / str(version), tmp_path / "old"))
    before = {document.id: chunks for document, chunks in corpus.tagged()}
    gone, _ = next(corpus.tagged())
    corpus = structurer.add(structurer.remove(corpus, gone.id), [gone]).corpus
    assert {document.id: chunks for document, chunks in corpus.tagged()} == before
    assert json.loads((corpus.folder.path / "structurer.json").read_text())["format"] == FORMAT_VERSION
