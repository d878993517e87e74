import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from loky import cpu_count

import structurer
from structurer import Structurer, StructurerError
from structurer.corpus.mapped import mapped
from structurer.corpus.model_file import load_model
from structurer.processes import in_processes
from structurer.text.tokens import tokenise

UNGUARDED = """
import os, sys, structurer
from structurer.corpus import indexing

indexing._BATCH_DOCUMENTS = 25
structurer.apply(sys.argv[1], structurer.open_corpus(sys.argv[1]).store.documents(), sys.argv[2])
print("Ran, with workers:", os.times().children_user > 0.2)
"""


@pytest.fixture(scope="module")
def texts(documents):
    return [document.text for document in documents]


def test_fit_gives_the_tags_of_build_in_any_order(built, documents, texts):
    model = Structurer(tags=4, rungs=6).fit(reversed(texts))
    assert model.tree == built.tree
    assert list(model.transform(documents)) == list(built.tagged())


@pytest.mark.parametrize("column", [list, iter, pd.Series, pl.Series, lambda texts: np.array(texts, dtype=object)])
def test_any_iterable_of_strings_will_do(built, texts, column):
    tagged = Structurer.load(built.folder.path).transform(column([texts[0], None, texts[1]]))
    first, second = (each.chunks for each in built.tagged(np.arange(2)))
    assert [each.chunks for each in tagged] == [first, [], second]
    assert [each.document.id for each in tagged] == ["1", "2", "3"]


@pytest.mark.parametrize("frame", [list, pd.DataFrame, pl.DataFrame])
def test_build_takes_dicts_and_data_frames(texts, tmp_path, frame):
    rows = [{"id": f"r{number}", "text": text, "year": 2000 + number} for number, text in enumerate(texts[:60])]
    corpus = structurer.build(frame(rows), tmp_path, tags=2, rungs=2)
    assert list(corpus.store.documents())[1] == structurer.Document("r1", texts[1], {"year": 2001})


def test_results_become_data_frames(folder, texts):
    tagged = Structurer.load(folder).transform([{"text": texts[0], "year": 1999}, {"text": "", "year": "unknown"}])
    assert list(tagged.to_pandas(wide=True).columns) == tagged.to_polars(wide=True).columns == ["id", *"abcd", "year"]
    assert " ".join(tagged.to_pandas().text.dropna()) == " ".join(tagged.to_polars()["text"].drop_nulls()) == texts[0]
    corpus = structurer.open_corpus(folder)
    assert len(corpus.to_pandas()) == len(corpus.to_polars()) == len(corpus.to_dicts()) >= len(corpus.chunks)
    assert Structurer.load(folder).transform([]).to_pandas().shape == (0, 8)


def test_results_keep_the_index_of_a_filtered_frame(texts):
    frame = pd.DataFrame({"key": [f"k{n}" for n in range(90)], "body": [None, *texts[:89]], "text": "other"})
    frame = frame[frame.index % 3 != 1].iloc[::-1]
    model = Structurer(tags=np.int64(2), rungs=2)
    tagged = model.fit_transform(frame, text="body", id="key")
    assert frame.join(tagged.to_pandas(wide=True).id).eval("key == id").all()
    assert frame.join(tagged.to_pandas().id).eval("key == id").all()
    assert list(model.transform(frame.body).to_pandas(wide=True).index) == list(frame.index)
    assert list(model.transform(frame, text="body", id="key")) == list(tagged)


def test_new_texts_are_read_with_the_markup_of_the_fitted_ones(texts, tmp_path):
    Structurer(tags=2, rungs=2).fit([f"<p>{text}</p>" for text in texts[:60]], markup="none").save(tmp_path)
    added = structurer.add(tmp_path, ["<p>Fish &amp; chips.</p>"]).corpus
    assert next(added.store.documents()).text == "<p>Fish &amp; chips.</p>"


def test_a_corpus_shows_as_escaped_html(folder):
    shown = structurer.add(folder, [{"text": "A walrus.", "<script>": 1}]).corpus._repr_html_()
    assert "301 documents" in shown
    assert "&lt;script&gt;" in shown
    assert "<script>" not in shown


def test_leaf_probabilities_follow_every_edit(folder):
    def checked(corpus):
        rows = np.arange(len(corpus.chunks))
        probabilities = corpus.leaf_probabilities(rows)
        leaves, percents = corpus.assignments(rows)
        assert probabilities.shape == (len(rows), len(corpus.tree.leaves))
        assert np.allclose(probabilities.sum(axis=1), 1, atol=1e-5)
        assert (probabilities[rows, leaves] > percents / 100 - 0.03).all()
        return dict(zip((leaf.name for leaf in corpus.tree.leaves), probabilities.T, strict=True))

    first = checked(structurer.open_corpus(folder))
    merged = checked(structurer.merge_tags(folder, ["a", "c"]))
    assert np.allclose(merged["a"], first["a"] + first["c"], atol=1e-5)
    divided = checked(structurer.split_tag(folder, "a", names=["x", "y"]))
    assert np.allclose(divided["x"] + divided["y"], merged["a"], atol=1e-5)

    corpus = structurer.recut_tags(folder, 6)
    model = load_model(corpus.generation)
    exact = model.ladder(model.chunks(tokenise(list(corpus.store.bodies()), model.summary.chunker)))[6 - 2]
    exact = exact[:, [leaf.clusters[0].number - 1 for leaf in corpus.tree.leaves]]
    assert abs(np.stack(list(checked(corpus).values()), axis=1) - exact).max() < 0.1


@pytest.mark.slow
def test_workers_give_the_same_folder_and_need_no_main_guard(folder, exported, tmp_path):
    (script := tmp_path / "script.py").write_text(UNGUARDED)
    environment = os.environ | {"NUMBA_NUM_THREADS": "2", "PYTHONPATH": str(Path(structurer.__file__).parents[1])}
    done = subprocess.run([sys.executable, script, folder, tmp_path / "out"], capture_output=True, env=environment)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"Ran, with workers: %r\n" % (cpu_count() > 1), b"")
    assert exported(tmp_path / "out") == exported(folder)
    old, new = (structurer.open_corpus(path).generation for path in (folder, tmp_path / "out"))
    assert all(path.read_bytes() == (new / path.name).read_bytes() for path in old.glob("index*"))


@pytest.mark.slow
def test_a_worker_that_maps_much_is_not_taken_for_leaking(tmp_path, recwarn):
    with (path := tmp_path / "large").open("wb") as file:
        file.truncate(350_000_000)

    def read(path, _):
        vars(sys).setdefault("held", []).append(held := mapped(path, "u1"))
        assert not held[::4096].any()
        time.sleep(1.1)
        return os.getpid()

    assert len(set(in_processes(read, path, range(3 * cpu_count())))) <= cpu_count()
    assert not recwarn.list


@pytest.mark.slow
def test_workers_make_the_same_split(folder, exported, tmp_path, monkeypatch):
    other = shutil.copytree(folder, tmp_path / "other")
    structurer.split_tag(folder, "a")
    monkeypatch.setattr("structurer.corpus.splits._BATCH_CHUNKS", 50)
    structurer.split_tag(other, "a")
    assert exported(other) == exported(folder)


@pytest.mark.parametrize("place", [1, 150, 299])
def test_a_repeated_id_is_named_in_whichever_batch_it_comes(documents, tmp_path, monkeypatch, place):
    monkeypatch.setattr("structurer.corpus.indexing._BATCH_DOCUMENTS", 40)
    given = [*documents[:place], documents[0], *documents[place:]]
    with pytest.raises(StructurerError, match=f"Two documents have the id '{documents[0].id}'"):
        structurer.build(given, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_saved_model_tags_alike_and_the_commands_can_use_it(folder, texts, tmp_path):
    structurer.split_tag(folder, "d")
    model = Structurer.load(folder).rename("a", "first").merge(["b", "c"], "bc").move(["first"], "top")
    model.save(tmp_path / "model")
    model.save(tmp_path / "model")
    expected = list(model.transform(texts))
    assert list(Structurer.load(tmp_path / "model").transform(texts)) == expected
    assert list(structurer.add(tmp_path / "model", texts).corpus.tagged()) == expected
    with pytest.raises(StructurerError, match="holds 300 documents"):
        model.save(folder)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: Structurer().transform(["a"]), "Call fit"),
        (lambda: Structurer().fit("one text"), "Give a list"),
        (lambda: Structurer().fit([]), "Too little"),
        (lambda: Structurer().fit([structurer.Document("1", "a"), "b"]), "Expected a Document"),
        (lambda: Structurer().fit([structurer.Document("a\0b", "a")]), "holds a line break, a NUL"),
        (lambda: Structurer(tags=1), "`tags` must be between 2 and"),
        (lambda: Structurer(guide=3), "`guide` must be"),
        (lambda: structurer.build(iter(int, 1), "unused", headings="on"), "`headings` must be"),
        (lambda: structurer.build(["a"], None), "`out` must be"),
        (lambda: structurer.build("texts.csv", "unused"), "read_documents"),
    ],
)
def test_misuse_gets_a_message(use, message):
    with pytest.raises(StructurerError, match=message):
        use()
