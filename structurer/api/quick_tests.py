"""The two tests for a page or a report, which cannot wait while every text of a large corpus is read again."""

from pathlib import Path

from structurer.api.evaluating import evaluate_search, evaluate_tags
from structurer.corpus.corpus import Corpus
from structurer.corpus.judgements import tag_judgements
from structurer.corpus.topics import TOPICS_FILE
from structurer.errors import StructurerError
from structurer.evaluation.retrieval import SearchEvaluation
from structurer.evaluation.tagging import TagEvaluation
from structurer.query.engine import Engine, EngineName

REREAD_CHUNKS = 250_000


def quick_tag_test(corpus: Corpus, judge: str | None = None, true_fields: bool = False) -> TagEvaluation:
    if true_fields or not (judge or tag_judgements(corpus.folder.path).read()):
        _check_size(corpus, "tags", "Judge a sample")
    return evaluate_tags(corpus, judge=judge, true_fields=true_fields)


def quick_search_test(
    corpus: Corpus,
    topics: str | Path | None,
    judge: str | None = None,
    true_fields: bool = False,
    engine: str | Engine = EngineName.EMBEDDED,
) -> SearchEvaluation:
    if true_fields or not (topics or judge or (corpus.folder.path / TOPICS_FILE).exists()):
        _check_size(corpus, "search", f"Write topics in DIR/{TOPICS_FILE}")
    return evaluate_search(corpus, None if true_fields else topics, judge=judge, true_fields=true_fields, engine=engine)


def _check_size(corpus: Corpus, test: str, advice: str) -> None:
    if len(corpus.chunks) > REREAD_CHUNKS:
        raise StructurerError(
            f"True fields are scored here on up to {REREAD_CHUNKS:,} chunks. "
            f"{advice} or, if the corpus has true fields, run: structurer evaluate {test} DIR"
        )
