"""Tags on texts that the model never saw, and the time that edits take, on airbnb_boston."""

import json
import subprocess
import sys
import time
from bisect import bisect_right
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import regex
from sklearn.metrics import normalized_mutual_info_score
from tabulate import tabulate

import structurer
from benchmarks.corpora import FIELD_COUNTS, documents_of

CORPUS = "airbnb_boston"
SEEDS = (0, 1, 2)
LARGEST_LOSS = 0.02
EDIT_SECONDS = 1.0
_WORD = regex.compile(r"[\p{L}\p{N}]+")


def nmi(corpus: structurer.Corpus) -> float:
    """Of true field and leaf tag, over the words that have a true field."""
    fields, tags = [], []
    for document, chunks in corpus.tagged():
        starts = [chunk.start for chunk in chunks]
        for start, end, field in document.true_fields:
            for word in _WORD.finditer(document.text, start, end):
                fields.append(field)
                tags.append(chunks[bisect_right(starts, word.start()) - 1].path[-1])
    return normalized_mutual_info_score(fields, tags)


def halves(documents: list[structurer.Document], scratch: Path) -> None:
    rows = []
    for seed in SEEDS:
        shuffled, middle = Random(seed).sample(documents, len(documents)), len(documents) // 2
        fitted = structurer.build(shuffled[:middle], scratch / f"fitted-{seed}", tags=FIELD_COUNTS[CORPUS])
        first, other = nmi(fitted), nmi(structurer.apply(fitted, shuffled[middle:], scratch / f"new-{seed}").corpus)
        rows.append([seed, first, other, other - first, "met" if abs(other - first) <= LARGEST_LOSS else "not met"])
    header = ["shuffle", "NMI, fitted half", "NMI, other half", "difference", f"within {LARGEST_LOSS}"]
    print(tabulate(rows, header, "github", floatfmt=".3f"), end="\n\n")


def seconds_of(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "structurer", *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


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
            runs.setdefault(f"tags {edit}", []).append(seconds_of("tags", edit, folder, *arguments))
            runs.setdefault("tags undo", []).append(seconds_of("tags", "undo", folder))
        runs.setdefault("add, 100 documents", []).append(seconds_of("add", folder, new))
        runs.setdefault("remove, 100 documents", []).append(seconds_of("remove", folder, *ids))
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
