"""The real corpora, read in place from STRUCTURER_CORPORA."""

import os
from pathlib import Path

import numpy as np

import structurer
from structurer.evaluation.true_fields import TrueFields

FOLDER = Path(os.environ.get("STRUCTURER_CORPORA", Path(__file__).parents[2] / "shared" / "corpora"))

FIELD_COUNTS = {
    "airbnb_boston": 6,
    "airbnb_boston_shuffled": 6,
    "airbnb_vancouver": 3,
    "pubmed_abstracts": 5,
    "csabstruct": 5,
    "jobs_google": 3,
    "jobs_wttj_fr": 2,
    "semeval_restaurants_en": 6,
}
LATER_FIELD_COUNTS = {
    "hotels_de": 10,
    "clinical_visits": 11,
    "bug_reports": 6,
    "betagouv_fr": 4,
    "coffee_reviews": 3,
    "meta_reviews": 9,
}
SCORED_FIELD_SHARE = 0.01


def corpus_file(name: str) -> Path:
    path = FOLDER / f"{name}.jsonl.gz"
    if not path.is_file():
        raise SystemExit(f"{path} is missing. Set STRUCTURER_CORPORA to the folder of corpora.")
    return path


def documents_of(name: str) -> list[structurer.Document]:
    return list(structurer.read_documents([corpus_file(name)]))


def field_f1(truth: TrueFields) -> float:
    """For each field with 1% of the words or more, the F1 of its best tag, leaf or parent; then the mean."""
    tree = truth.corpus.tree
    by_leaf = truth.confusion(truth.corpus.leaves, len(tree.leaves))
    by_tag = np.array([by_leaf[tree.leaf_numbers(tag)].sum(axis=0) for tag in tree.tags])
    sizes = by_leaf.sum(axis=0)
    scores = 2 * by_tag / (by_tag.sum(axis=1, keepdims=True) + sizes)
    return float(scores.max(axis=0)[sizes >= SCORED_FIELD_SHARE * sizes.sum()].mean())
