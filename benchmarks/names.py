"""Each leaf's proposed name beside its true field, for a default build of the fourteen corpora.

names.tsv keeps the table, with a model-labelled verdict, from the row alone, on whether the name describes its tag.
`--write` brings it up to date, and leaves the verdict empty where the name or the field has changed.

python -m benchmarks.names [--write]
"""

import argparse
import csv
from collections import Counter
from pathlib import Path

import structurer
from benchmarks.corpora import FIELD_COUNTS, LATER_FIELD_COUNTS, documents_of
from benchmarks.fields import builds
from benchmarks.report import show
from structurer.evaluation.true_fields import TrueFields

TABLE = Path(__file__).with_suffix(".tsv")
HEADER = ["corpus", "name", "true field", "share of its words", "its words", "model-labelled verdict"]
VERDICTS = ["fits", "part", "wrong"]
"""It describes most of the tag; only a part of it; or none of it."""


def leaf_rows(name):
    for corpus in builds(documents_of(name), seeds=1):
        truth = TrueFields.of(corpus)
        confusion = truth.confusion(corpus.leaves, len(corpus.tree.leaves))
        for leaf, words in zip(leaves_of(structurer.describe(corpus, words=6).tags), confusion, strict=True):
            share = f"{words.max() / max(words.sum(), 1):.2f}"
            yield [name, leaf.name, truth.names[words.argmax()], share, " ".join(leaf.words)]


def leaves_of(tags):
    for tag in tags:
        yield from leaves_of(tag.children) if tag.children else [tag]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    with TABLE.open(encoding="utf-8", newline="") as file:
        verdicts = {tuple(row[:3]): row[-1] for row in csv.reader(file, delimiter="\t")}
    should_write = parser.parse_args().write
    rows = [row for name in [*FIELD_COUNTS, *LATER_FIELD_COUNTS] for row in leaf_rows(name)]
    rows = [[*row, verdicts.get(tuple(row[:3]), "")] for row in rows]
    if should_write:
        with TABLE.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter="\t", lineterminator="\n").writerows([HEADER, *rows])
    counts = Counter(row[-1] for row in rows)
    show("Names, model-labelled", [*VERDICTS, "not labelled"], [[counts[verdict] for verdict in [*VERDICTS, ""]]])


if __name__ == "__main__":
    main()
