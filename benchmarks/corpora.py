"""The real corpora, read in place from STRUCTURER_CORPORA."""

import os
from pathlib import Path

import structurer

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


def corpus_file(name: str) -> Path:
    path = FOLDER / f"{name}.jsonl.gz"
    if not path.is_file():
        raise SystemExit(f"{path} is missing. Set STRUCTURER_CORPORA to the folder of corpora.")
    return path


def documents_of(name: str) -> list[structurer.Document]:
    return list(structurer.read_documents([corpus_file(name)]))
