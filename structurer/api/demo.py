"""The demo's corpus, and its comparison of a keyword anywhere with the same keyword inside a tag."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from structurer.api.build import build
from structurer.api.edit import locked, saved
from structurer.api.evaluate import evaluate_search, evaluate_tags, shipped_topics
from structurer.api.leaflets import SENTENCES, as_html, synthetic_leaflets
from structurer.api.search import SearchResult, search
from structurer.api.update import texts_held
from structurer.corpus.corpus import Corpus
from structurer.corpus.folder import Folder
from structurer.corpus.rows import csv_lines
from structurer.errors import StructurerError, option
from structurer.evaluation.search_test import SearchEvaluation
from structurer.evaluation.tag_test import TagEvaluation
from structurer.files import output_file
from structurer.reporting import SILENT, Reporter
from structurer.text.document import content_hash

_NAMES = {"environment": "location", "equipment": "facilities", "basic": "price", "options": "supplement"}


@dataclass(frozen=True)
class Demo:
    corpus: Corpus
    tag: str
    """The tag that holds most of the generator's `environment` field, which a person would pick by eye."""
    anywhere: SearchResult
    inside: SearchResult
    by_a_lagoon: frozenset[str]
    """The ids of the leaflets whose hotel is by a lagoon."""

    def tests(self) -> tuple[TagEvaluation, SearchEvaluation]:
        """Against what the generator knows, whatever people have judged in the folder."""
        topics = shipped_topics()["leaflets"]
        searches = evaluate_search(self.corpus, topics, qrels=topics.with_suffix(".qrels"))
        tags = evaluate_tags(self.corpus, true_fields=True)
        return replace(tags, judged_by="the generator of the synthetic leaflets, which wrote each field"), searches


def demo(out: str | Path, reporter: Reporter = SILENT) -> Demo:
    """Build the synthetic leaflets into `out`, with as many tags as they have fields, and search for "lagoon"."""
    leaflets = synthetic_leaflets()
    own = [content_hash(leaflet.document.text) for leaflet in leaflets]
    if others := np.count_nonzero(~np.isin(texts_held(Folder(Path(out)))[0], own)):
        raise StructurerError(
            f"{out} holds {others:,} documents that are not the demo's. Give {option('out')} another folder."
        )
    corpus = build((leaflet.document for leaflet in leaflets), out, tags=len(SENTENCES), reporter=reporter)
    corpus = _named(corpus)
    tag = tag_of_field(corpus, "environment")
    relevant = frozenset(leaflet.document.id for leaflet in leaflets if "by a lagoon" in leaflet.facts)
    return Demo(corpus, tag, search(corpus, "lagoon"), search(corpus, "lagoon", tag=tag), relevant)


def _named(corpus: Corpus) -> Corpus:
    """With the names that a person would give the tags, unless someone has named them already."""
    with locked(corpus) as corpus:
        tags = corpus.tag_state()
        names = {tags.tree.find(tag_of_field(corpus, field)).id: name for field, name in _NAMES.items()}
        if len(names) < len(tags.tree.leaves) or any(map(tags.is_named, tags.tree.tags)):
            return corpus
        names = {tag.id: "-".join(names[leaf.id] for leaf in tag.leaves) for tag in tags.tree.tags}
        tags.change("name the tags", tags.tree.renamed(names))
        return saved(tags, corpus)


def write_table(out: Path) -> None:
    """The synthetic leaflets as CSV, with a column for each field."""
    rows: list[list[str]] = [["id", *SENTENCES, "season", "source"]]
    for document in (leaflet.document for leaflet in synthetic_leaflets()):
        fields = {label: document.text[start:end] for start, end, label in document.true_fields}
        rows.append([document.id, *(fields.get(field, "") for field in SENTENCES), *document.columns.values()])
    _write_csv(rows, out)


def write_html_table(out: Path) -> None:
    """The synthetic leaflets as CSV, with each text in one cell of HTML."""
    rows = [["id", "season", "text", "spans"]]
    for document in (leaflet.document for leaflet in synthetic_leaflets()):
        html, fields = as_html(document)
        rows.append([document.id, document.columns["season"], html, json.dumps(fields)])
    _write_csv(rows, out)


def _write_csv(rows: list[list[str]], out: Path) -> None:
    with output_file(out) as file:
        file.writelines(line.encode() for line in csv_lines(rows))


def tag_of_field(corpus: Corpus, field: str) -> str:
    """The leaf that holds most chunks of a true field."""
    names = Counter(
        chunk.path[-1]
        for document, chunks in corpus.tagged()
        for start, end, label in document.true_fields
        for chunk in chunks
        if label == field and start <= chunk.start < end
    )
    return names.most_common(1)[0][0]
