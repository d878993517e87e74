"""Test 1 and Test 2 on every labelled corpus, beside `--method paper`, position alone and the paper's figures.

Every build has as many tags as the corpus has fields, and otherwise the default settings.
"""

import subprocess
import sys
from dataclasses import astuple
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import structurer
from benchmarks.corpora import FIELD_COUNTS, FOLDER, documents_of
from benchmarks.report import show
from structurer.api.evaluate import evaluate_search, evaluate_tags, shipped_topics
from structurer.evaluation.true_fields import TrueFields, position_labels
from structurer.render.evaluation import search_report, tags_report
from structurer.render.sheets import TableFormat

TARGET = 0.68
METHODS = {"default": None, "paper": "paper"}
SYSTEMS = [*METHODS, "position"]
PAPER_TABLE_1 = {
    "equipment": (0.8095, 0.8500),
    "options": (0.8750, 0.6829),
    "environment": (0.4840, 0.9412),
    "basic": (0.8125, 0.5416),
    "place-desc (parent)": (0.6667, 0.9730),
    "rates&program (parent)": (0.9792, 0.7231),
}
PAPER_TEST_2 = """\
Its Test 2: "lagoon" gave 62 leaflets anywhere and 19 in environment, with precision up 23%. "Paris" as a destination
had precision 0.0064 anywhere and 0.33 in environment."""


def with_mean(rows):
    figures = np.mean([*rows.values()], axis=0).tolist()
    return [*([name, *row] for name, row in rows.items()), ["**mean**", *figures]]


def measure(name, scratch):
    """By system: NMI, accuracy, and in-tag precision and recall. Then the default's whole Test 2."""
    documents, fields = documents_of(name), FIELD_COUNTS[name]
    scores, searches = {}, {}
    for system, method in METHODS.items():
        corpus = structurer.build(documents, scratch / name / system, tags=fields, method=method)
        tags, searches[system] = evaluate_tags(corpus), evaluate_search(corpus)
        means = searches[system].means
        scores[system] = tags.nmi, tags.accuracy, means["precision"].in_tag, means["recall"].in_tag
    scores["position"] = astuple(TrueFields.of(corpus).score(position_labels(corpus, fields)))
    return scores, searches["default"]


def labelled_corpora(scratch):
    test_1, test_2, gains = {}, {}, []
    for name in FIELD_COUNTS:
        scores, searches = measure(name, scratch)
        precision = searches.means["precision"]
        test_1[name] = [scores[system][figure] for figure in (0, 1) for system in SYSTEMS]
        test_2[name] = [precision.keyword_only, *(figure for system in SYSTEMS for figure in scores[system][2:])]
        gains.append(
            [name, searches.averaged, precision.gain, precision.low, precision.high, searches.means["f1"].gain]
        )
    header = [f"{figure}, {system}" for figure in ("NMI", "accuracy") for system in SYSTEMS]
    show("Test 1 on true fields", ["corpus", *header], with_mean(test_1))
    header = [f"{figure}, {system}" for system in SYSTEMS for figure in "PR"]
    show("Test 2 on true fields", ["corpus", "P, keyword-only", *header], with_mean(test_2))
    print("The words are chosen for being ambiguous, and keyword-only recall is 1 by construction.\n")
    show("The default's gain over keyword-only", ["corpus", "topics", "P", "95% from", "95% to", "F1"], gains)
    reached = zip(("precision", "recall"), with_mean(test_2)[-1][2:4], strict=True)
    rows = [[f"mean in-tag {name} ≥ {TARGET}", value, "yes" if value >= TARGET else "NO"] for name, value in reached]
    show("Targets", ["target", "measured", "met"], rows)


def experiments(scratch):
    boston = structurer.open_corpus(scratch / "airbnb_boston" / "default")
    print(f"### Test 1 on airbnb_boston\n\n{tags_report(evaluate_tags(boston)).text(TableFormat.MARKDOWN)}")
    script = shipped_topics()["csabstruct"].with_suffix(".py")
    subprocess.run([sys.executable, script, FOLDER / "csabstruct_upstream", scratch], check=True)
    documents = list(structurer.read_documents([scratch / "csabstruct.jsonl"]))
    rows, reports = [], []
    for system, method in METHODS.items():
        corpora = {
            "airbnb_boston": structurer.open_corpus(scratch / "airbnb_boston" / system),
            "csabstruct": structurer.build(documents, scratch / system, tags=FIELD_COUNTS["csabstruct"], method=method),
        }
        for name, corpus in corpora.items():
            result = evaluate_search(corpus, shipped_topics()[name])
            means = result.means.values()
            rows.append([name, system, *(mean.in_tag for mean in means)])
            if method is None:
                rows.insert(-1, [name, "keyword-only", *(mean.keyword_only for mean in means)])
                tables = search_report(result, limit=0).text(TableFormat.MARKDOWN)
                reports.append(f"### Test 2 on the {name} topics\n\n{tables}")
    header = ["topics", "search", "precision", "pooled recall", "F1"]
    show("Test 2 on the shipped topics", header, sorted(rows, key=lambda row: row[0]))
    print(*reports, sep="\n")


def main():
    with TemporaryDirectory() as scratch:
        labelled_corpora(Path(scratch))
        experiments(Path(scratch))
    rows = [[tag, *figures] for tag, figures in PAPER_TABLE_1.items()]
    show("The paper's own figures, on its 1,100 leaflets", ["tag", "precision", "recall"], rows, floats=".4f")
    print(PAPER_TEST_2)


if __name__ == "__main__":
    main()
