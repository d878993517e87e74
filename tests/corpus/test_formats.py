"""formats/ keeps a tiny synthetic folder of each format version, beside its XML. Never build them again."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import structurer
from structurer.corpus import migrate
from structurer.corpus.store import Arrival
from structurer.files import FORMAT_VERSION

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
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


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_folder_of_each_format_keeps_its_tags_when_written_to(version, tmp_path):
    corpus = structurer.open_corpus(shutil.copytree(FORMATS / str(version), tmp_path / "old"))
    before = {document.id: chunks for document, chunks in corpus.tagged()}
    *_, gone = corpus.store.documents()  # One that taught the model no word, so that none is forgotten.
    corpus = structurer.add(structurer.remove(corpus, gone.id), [gone]).corpus
    assert {document.id: chunks for document, chunks in corpus.tagged()} == before
    assert json.loads((corpus.folder.path / "structurer.json").read_text())["format"] == FORMAT_VERSION


def test_a_folder_of_format_3_keeps_its_headings_and_its_source(tmp_path):
    corpus = structurer.open_corpus(shutil.copytree(FORMATS / "3", tmp_path / "old"))
    document, chunks = next(corpus.tagged())
    assert [document.text[chunk.start : chunk.end] for chunk in chunks if chunk.is_heading] == ["Setting", "Rates"]
    assert corpus.store.arrivals().tolist() == [Arrival.BUILT] * 4 + [Arrival.ADDED]
    structurer.export(structurer.remove(corpus, "synthetic-cœur"), tmp_path / "source", "source")
    assert (tmp_path / "source" / "leaflets.xml").read_text(encoding="utf-8").count("<leaflet ") == 4


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.mark.parametrize("version", [1, 2])
def test_an_upgrade_leaves_peoples_files_alone_and_derives_the_rest(version, tmp_path):
    old = shutil.copytree(FORMATS / str(version), tmp_path / "old")
    before, corpus = files_of(old), structurer.open_corpus(old)
    changed = {path.parts[0] for path, _ in before.items() ^ files_of(old).items()}
    assert changed == {"generations", "structurer.json"}
    assert [*(old / "generations").iterdir()] == [corpus.generation]
    assert corpus.chunks.text_lengths.tolist() == [len(document.text) for document in corpus.store.documents()]
    assert (corpus.chunks.runners_up[:, 0, 0] == 3 - corpus.chunks.clusters[:, 0]).all()


def test_an_old_folder_keeps_the_markup_of_new_texts_as_typed(tmp_path):
    html = "<p>The pool.</p><p>Fish &amp; chips.</p>"
    corpus = structurer.add(shutil.copytree(FORMATS / "2", tmp_path / "old"), [html]).corpus
    assert corpus.store.texts(np.array([len(corpus) - 1])) == [html]


def test_an_upgrade_that_fails_changes_nothing(tmp_path, monkeypatch):
    old = shutil.copytree(FORMATS / "2", tmp_path / "old")
    monkeypatch.setattr(migrate, "_arrivals", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        structurer.open_corpus(old)
    assert files_of(old) == files_of(FORMATS / "2")


@pytest.mark.parametrize("command", [("tags", "undo"), ("remove", "synthetic-cœur"), ("build", "--out")])
def test_a_writer_may_be_the_first_to_open_an_old_folder(tmp_path, run, command):
    old = shutil.copytree(FORMATS / "2", tmp_path / "old")
    verb, word = command
    run(verb, *{"tags": [word, old], "remove": [old, word], "build": [old, word, old, "--tags", 2]}[verb])
    assert len(structurer.search(old, "coeur")) == (verb != "remove")


@pytest.mark.parametrize(
    ("fitted", "ever", "expected"),
    [(0, 0, {Arrival.BUILT}), (5, 0, {Arrival.APPLIED}), (-2, 1, {Arrival.BUILT, Arrival.ADDED})],
)
def test_an_upgrade_works_out_how_the_texts_came(tmp_path, fitted, ever, expected):
    [generation] = (shutil.copytree(FORMATS / "2", tmp_path / "old") / "generations").iterdir()
    clusters, count = np.load(generation / "clusters.npy"), len(np.load(generation / "chunk_counts.npy"))
    sums = {"documents": count + fitted, "chunks": {"P2.1": int((clusters[:, 0] == 1).sum())}}
    (generation / "fitted.json").write_text(json.dumps(sums))
    with closing(sqlite3.connect(generation / "store.sqlite")) as store:
        store.execute(f"PRAGMA user_version = {ever * count}")
    arrivals = structurer.open_corpus(tmp_path / "old").store.arrivals()
    assert set(arrivals) == expected
    assert np.flatnonzero(arrivals == Arrival.ADDED).tolist() == [count - 2, count - 1] * ever


@pytest.mark.slow
def test_a_read_only_folder_of_an_older_format_opens(tmp_path):
    old = shutil.copytree(FORMATS / "2", tmp_path / "old")
    (scratch := tmp_path / "scratch").mkdir()
    # Root may write anywhere, but not from a user namespace of its own.
    unprivileged = ["unshare", "--user"] if os.geteuid() == 0 else []
    if unprivileged and (not shutil.which("unshare") or subprocess.run([*unprivileged, "true"]).returncode):
        pytest.skip("no folder can be made read-only here")
    subprocess.run(["chmod", "-R", "a-w", old], check=True)
    command = [*unprivileged, sys.executable, "-m", "structurer", "export", old]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"TMPDIR": str(scratch)})
    subprocess.run(["chmod", "-R", "u+w", old], check=True)
    assert done.stdout == (FORMATS / "2.xml").read_bytes(), done.stderr
    assert (files_of(old), [*scratch.iterdir()]) == (files_of(FORMATS / "2"), [])
