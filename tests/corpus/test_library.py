import numpy as np
import pandas as pd
import polars as pl
import pytest

import structurer
from structurer import Structurer, StructurerError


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
        (lambda: Structurer(tags=1), "between 2 and"),
    ],
)
def test_misuse_gets_a_message(use, message):
    with pytest.raises(StructurerError, match=message):
        use()
