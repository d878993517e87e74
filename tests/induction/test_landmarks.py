import sys
from random import Random

import numpy as np
import pytest

import structurer
from structurer.induction import landmarks

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SUBJECTS = (
    "soup pizza salad noodles steak sushi cheese bread cake curry pasta dumplings",
    "train bus subway taxi ferry tram bicycle airplane truck scooter railway car",
)


class TwoMeanings:
    """Stands in for a model that knows which subject a word belongs to."""

    def encode(self, chunks, **_):
        vectors = [
            [*(chunk in subject.split() for subject in SUBJECTS), Random(chunk).random() / 9] for chunk in chunks
        ]
        return [np.array(vector, dtype=np.float32) / np.linalg.norm(vector) for vector in vectors]


def check_words_are_sorted_by_meaning(folder, model):
    words = " ".join(SUBJECTS).split()
    corpus = structurer.build(words, folder / "built", embeddings=model, tags=2, rungs=2)
    assert (corpus.leaves == corpus.leaves[0]).tolist() == [True] * 12 + [False] * 12
    applied = structurer.apply(corpus, words[::-1], folder / "applied").corpus
    assert applied.leaves.tolist() == corpus.leaves.tolist()[::-1]


def test_texts_that_share_no_word_are_tagged_by_meaning(tmp_path, monkeypatch):
    monkeypatch.setattr(landmarks, "_embedder", lambda model: landmarks._Embedder(TwoMeanings()))
    check_words_are_sorted_by_meaning(tmp_path, "two-meanings")


def test_with_a_real_model(tmp_path):
    pytest.importorskip("sentence_transformers", reason="the embeddings extra is not installed")
    check_words_are_sorted_by_meaning(tmp_path, MODEL)


def test_reviews_fall_back_with_a_real_model_too(corpora, tmp_path):
    pytest.importorskip("sentence_transformers", reason="the embeddings extra is not installed")
    reviews = structurer.read_documents(corpora / "semeval_restaurants_en.jsonl.gz")
    assert structurer.evaluate_tags(structurer.build(reviews, tmp_path, embeddings=MODEL, tags=6)).nmi > 0.35


def test_a_missing_extra_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(structurer.StructurerError, match=r"\[embeddings\]"):
        structurer.build(SUBJECTS[0].split(), tmp_path / "out", embeddings="any")
