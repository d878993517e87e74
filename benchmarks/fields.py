"""What a build finds when nobody tells it the number of fields, and two published results.

--seeds N gives the number of builds that each figure is the mean of.
"""

import gzip
import json
import re
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import structurer
from benchmarks.corpora import corpus_file, documents_of, field_f1
from benchmarks.report import show, verdict
from structurer.evaluation.measures import accuracy, nmi
from structurer.evaluation.true_fields import TrueFields

# The field F1 of version 0.2.0, which no corpus may fall far below.
EARLIER_F1 = {
    "airbnb_boston": 0.823,
    "airbnb_boston_shuffled": 0.680,
    "airbnb_vancouver": 0.854,
    "pubmed_abstracts": 0.803,
    "csabstruct": 0.433,
    "jobs_google": 0.801,
    "jobs_wttj_fr": 0.825,
    "semeval_restaurants_en": 0.436,
    "hotels_de": 0.668,
    "clinical_visits": 0.506,
    "bug_reports": 0.477,
    "betagouv_fr": 0.445,
    "coffee_reviews": 0.996,
    "meta_reviews": 0.332,
}
WORD_OR_MARK = re.compile(r"\w+|[^\w\s]")
LINE = re.compile(r"\S.*")
SMALL_CORPUS = 150


def builds(documents, seeds, **options):
    for seed in range(seeds):
        with TemporaryDirectory() as scratch:
            yield structurer.build(documents, Path(scratch, "corpus"), seed=seed, **options)


def default_scores(corpus):
    """Field F1, NMI and the number of leaves."""
    truth = TrueFields.of(corpus)
    return field_f1(truth), nmi(truth.confusion(corpus.leaves)), len(corpus.tree.leaves)


def confusion_over(units, corpus, scored=None):
    """(tags, fields): the matches of a pattern, each with the tag and the field of its first character."""
    counts = Counter()
    for document, chunks in corpus.tagged():
        if scored is None or document.id in scored:
            for start in (unit.start() for unit in units.finditer(document.text)):
                tag = next(chunk.path for chunk in chunks if start < chunk.end)
                counts.update((tag, span.label) for span in document.true_fields if span.start <= start < span.end)
    tags, fields = (sorted(set(side)) for side in zip(*counts, strict=True))
    return np.array([[counts[tag, field] for field in fields] for tag in tags])


def cora_accuracy(seeds):
    """As Grenager, Klein and Manning (2005): over the words and marks of the test texts."""
    with gzip.open(corpus_file("cora_citations"), "rt", encoding="utf-8") as file:
        test = {record["id"] for record in map(json.loads, file) if record["split"] == "test"}
    corpora = builds(documents_of("cora_citations"), seeds, tags=13)
    return np.mean([accuracy(confusion_over(WORD_OR_MARK, corpus, test)) for corpus in corpora])


def chen_f(seeds):
    """As Chen, Branavan, Barzilay and Karger (2009): over paragraphs."""
    scores = []
    for corpus in builds(documents_of("chen_cities_lines"), seeds, tags=10):
        confusion = confusion_over(LINE, corpus)
        precision, recall = accuracy(confusion), accuracy(confusion.T)
        scores.append(2 * precision * recall / (precision + recall))
    return np.mean(scores)


def confidence_and_accuracy(corpus):
    truth = TrueFields.of(corpus)
    leaves, confidence = corpus.assignments(slice(None))
    return np.average(confidence / 100, weights=truth.counts.sum(axis=1)), accuracy(truth.confusion(leaves))


def targets(runs, seeds):
    means = {name: own.mean(axis=0) for name, own in runs.items()}
    f1, mean_nmi, _ = np.mean(list(means.values()), axis=0)
    yield "mean field F1", f1, "≥ 0.71", f1 >= 0.71
    yield "mean NMI", mean_nmi, "≥ 0.48", mean_nmi >= 0.48
    most = max(own[:, 2].max() for own in runs.values())
    yield "most leaves", most, "≤ 16", most <= 16
    loss, name = max((EARLIER_F1[name] - own[0], name) for name, own in means.items())
    yield f"largest loss of field F1 ({name})", loss, "≤ 0.02", loss <= 0.02
    yield "NMI, betagouv_fr", means["betagouv_fr"][1], "≥ 0.30", means["betagouv_fr"][1] >= 0.3
    cora, chen = cora_accuracy(seeds), chen_f(seeds)
    yield "accuracy, cora_citations, 13 tags", cora, "≥ 0.74 (published: 0.682)", cora >= 0.74
    yield "F, chen_cities_lines, 10 tags", chen, "≥ 0.64 (published: 0.510)", chen >= 0.64
    small = builds(documents_of("airbnb_boston")[:SMALL_CORPUS], seeds)
    confidence, right = np.mean([confidence_and_accuracy(corpus) for corpus in small], axis=0)
    yield f"mean p on {SMALL_CORPUS} listings", confidence, f"within 0.1 of {right:.3f}", abs(confidence - right) <= 0.1


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = parser.parse_args().seeds
    runs = {name: np.array([*map(default_scores, builds(documents_of(name), seeds))]) for name in EARLIER_F1}
    rows = [[name, EARLIER_F1[name], *own.mean(axis=0), np.ptp(own[:, 0])] for name, own in runs.items()]
    rows.append(["**mean**", *np.mean([row[1:] for row in rows], axis=0)])
    show("With no --tags", ["corpus", "field F1 of 0.2.0", "field F1", "NMI", "leaves", "range of field F1"], rows)
    rows = [[*row, verdict(is_met)] for *row, is_met in targets(runs, seeds)]
    show("Targets for fields", ["figure", "measured", "target", ""], rows)


if __name__ == "__main__":
    main()
