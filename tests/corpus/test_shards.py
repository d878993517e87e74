"""Corpus folders as the input of `add`."""

import json

import pytest

import structurer
from structurer import Document, StructurerError, add, apply, open_corpus, remove, search
from structurer.api.update import add_corpora
from structurer.corpus import indexing
from structurer.induction.model import Model


@pytest.fixture
def texts(documents):
    return [each.text + " A walrus." for each in documents[:40]]


@pytest.fixture
def parts(folder, texts, tmp_path):
    return [apply(folder, half, tmp_path / f"part{n}").corpus for n, half in enumerate((texts[:25], texts[25:]))]


@pytest.fixture
def expected(folder, documents, texts, tmp_path):
    return lambda: add(apply(folder, documents, tmp_path / "expected").corpus, texts)


def test_the_same_model_tags_nothing_again(folder, parts, expected, exported, monkeypatch):
    structurer.rename_tag(folder, "a", "renamed")
    wanted = expected()
    monkeypatch.delattr(Model, "assign")
    monkeypatch.setattr(indexing, "_BATCH_DOCUMENTS", 7)
    added = add_corpora(folder, parts)
    assert exported(added.corpus) == exported(wanted.corpus)
    assert added.drift.tags == wanted.drift.tags
    assert added.drift.unknown_words == wanted.drift.unknown_words
    assert search(added.corpus, "walrus").ids == search(wanted.corpus, "walrus").ids


def test_other_splits_are_tagged_again(folder, parts, expected, exported, notes):
    structurer.split_tag(folder, "a")
    structurer.split_tag(parts[0], "b")
    assert exported(add_corpora(folder, parts, reporter=notes).corpus) == exported(expected().corpus)
    assert "tagged again" in notes.text


def test_row_numbers_give_way_and_own_ids_do_not(parts):
    first, second = (part.folder.path for part in parts)
    add(second, [Document("20", "Twenty, by name.")])
    remove(second, ["1"])
    with pytest.raises(StructurerError, match="already has the id '20'\\."):
        add_corpora(first, second)
    added = add_corpora(first, second, replace=True)
    assert added.replaced == 1
    assert [each.id for each in added.corpus.store.documents()] == [str(row) for row in range(1, 40)]


def test_the_add_command(folder, parts, tmp_path, run):
    part = parts[0].folder.path
    (tmp_path / "more.csv").write_text("text\nA narwhal.\n")
    for more, message in (([tmp_path / "more.csv"], "two calls"), (["--id", "x"], "not apply"), ([part], "twice")):
        assert message in run("add", folder, part, *more, check=False).stderr
    assert len(open_corpus(folder)) == 300
    assert json.loads(run("add", folder, part, "--json").stdout)["documents"] == 325
