"""Tags on texts that the model never saw, and the time that edits take, on airbnb_boston."""

import json
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from tabulate import tabulate

import structurer
from benchmarks.corpora import FIELD_COUNTS, documents_of
from benchmarks.report import command_seconds
from structurer.evaluation import measures
from structurer.evaluation.true_fields import TrueFields

CORPUS = "airbnb_boston"
SEEDS = (0, 1, 2)
LARGEST_LOSS = 0.02
EDIT_SECONDS = 1.0


def nmi(corpus: structurer.Corpus) -> float:
    """Of true field and leaf tag, over the words that have a true field."""
    return measures.nmi(TrueFields.of(corpus).confusion(corpus.leaves))


def halves(documents: list[structurer.Document], scratch: Path) -> None:
    rows = []
    for seed in SEEDS:
        shuffled, middle = Random(seed).sample(documents, len(documents)), len(documents) // 2
        fitted = structurer.build(shuffled[:middle], scratch / f"fitted-{seed}", tags=FIELD_COUNTS[CORPUS])
        first, other = nmi(fitted), nmi(structurer.apply(fitted, shuffled[middle:], scratch / f"new-{seed}").corpus)
        rows.append([seed, first, other, other - first, "met" if abs(other - first) <= LARGEST_LOSS else "not met"])
    header = ["shuffle", "NMI, fitted half", "NMI, other half", "difference", f"within {LARGEST_LOSS}"]
    print(tabulate(rows, header, "github", floatfmt=".3f"), end="\n\n")


def timings(documents: list[structurer.Document], scratch: Path) -> None:
    folder, new = scratch / "whole", scratch / "new.jsonl"
    first, *_, last = (leaf.name for leaf in structurer.build(documents, folder, tags=FIELD_COUNTS[CORPUS]).tree.leaves)
    ids = [f"new-{number}" for number in range(100)]
    new.write_text("".join(json.dumps({"id": i, "text": d.text}) + "\n" for i, d in zip(ids, documents, strict=False)))
    edits = {
        "rename": (first, "renamed"),
        "merge": (first, last),
        "move": (first, "new-parent"),
        "split": (first,),
        "recut": (8,),
    }
    runs: dict[str, list[float]] = {}
    for _ in range(3):
        for edit, arguments in edits.items():
            runs.setdefault(f"tags {edit}", []).append(command_seconds("tags", edit, folder, *arguments))
            runs.setdefault("tags undo", []).append(command_seconds("tags", "undo", folder))
        runs.setdefault("add, 100 documents", []).append(command_seconds("add", folder, new))
        runs.setdefault("remove, 100 documents", []).append(command_seconds("remove", folder, *ids))
    rows = []
    for command, seconds in runs.items():
        verdict = "met" if median(seconds) < EDIT_SECONDS else "not met"
        rows.append([command, median(seconds), verdict * (command in ("tags rename", "tags merge", "tags move"))])
    print(tabulate(rows, ["command", "median seconds", f"under {EDIT_SECONDS:g} s"], "github", floatfmt=".2f"))


def main() -> None:
    documents = documents_of(CORPUS)
    with TemporaryDirectory() as scratch:
        halves(documents, Path(scratch))
        timings(documents, Path(scratch))


if __name__ == "__main__":
    main()
