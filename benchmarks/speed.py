"""Time against the rivals, on the same chunks and the same cores."""

import os
import time
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

import structurer
from benchmarks import rivals
from benchmarks.corpora import corpus_file, documents_of
from benchmarks.report import command_seconds, show, timed, verdict
from structurer.induction.entropy import mutual_information
from structurer.text.chunking import Chunker

RUNGS = range(2, 11)
PATIENCE = 4
"""A rival is stopped once it has taken this many times our build; its time is then a lower bound."""
EMBEDDED_CHUNKS = 2000


def chunks_of(name):
    return [chunk for document in documents_of(name) for chunk in Chunker().chunks(document.text)]


def entropy_criterion(name):
    """Rows for the criterion from random starts and for the ladder that `--method paper` climbs."""
    counts = CountVectorizer(min_df=2).fit_transform(sorted(set(chunks_of(name))))
    counts = counts[counts.getnnz(axis=1) > 0]

    def information(labellings):
        memberships = (sparse.csr_matrix(np.eye(labels.max() + 1)[labels]) for labels in labellings)
        return np.array([mutual_information((counts.T @ members).toarray()) for members in memberships])

    # Both sides start warm: kernels loaded, workers running.
    structurer.entropy_clusters(counts[:500], 2)
    rivals.sib_labels(counts[:500], 2, 0)
    theirs, their_labels = timed(lambda: [rivals.sib_labels(counts, k, 0) for k in RUNGS])
    runs = {
        "10 starts": lambda: [structurer.entropy_clusters(counts, k, starts=rivals.STARTS).labels for k in RUNGS],
        "ladder": lambda: structurer.entropy_hierarchy(counts).labels.values(),
    }
    for way, run in runs.items():
        ours, labels = timed(run)
        worst = (information(labels) / information(their_labels)).min()
        yield [name, way, ours, theirs, theirs / ours, f"{worst:.1%}", verdict(theirs >= 8 * ours and worst >= 0.99)]


def rival_seconds(prepare, chunks, limit):
    start = time.perf_counter()
    cluster = prepare(chunks)
    for clusters in RUNGS:
        if time.perf_counter() - start > limit:
            return time.perf_counter() - start, "over "
        cluster(clusters, 0)
    return time.perf_counter() - start, ""


def whole_build(name, scratch):
    ours = median(command_seconds("build", corpus_file(name), "--out", scratch / f"{name}-{n}") for n in range(3))
    chunks = chunks_of(name)
    for rival in ("k-means", "sIB", "LDA"):
        theirs, bound = rival_seconds(rivals.RIVALS[rival], chunks, PATIENCE * ours)
        yield [name, ours, rival, f"{bound}{theirs:.1f}", f"{bound}{theirs / ours:.1f}", 2, verdict(theirs >= 2 * ours)]
    sample = list(islice(chunks, 0, None, len(chunks) // EMBEDDED_CHUNKS))
    theirs = timed(rivals.minilm_model().encode, sample)[0] * len(chunks) / len(sample)
    rival = f"embedding with MiniLM (scaled up from {len(sample):,} chunks)"
    yield [name, ours, rival, f"{theirs:.0f}", f"{theirs / ours:.0f}", 20, verdict(theirs >= 20 * ours)]


def many_tags(scratch):
    boston = corpus_file("airbnb_boston")
    few, many = (command_seconds("build", boston, "--out", scratch / f"{n}-tags", "--tags", n) for n in (70, 100))
    return [[few, many, many / few, verdict(many <= 3 * few)]]


def compiling(scratch):
    settings = os.environ | {"NUMBA_CACHE_DIR": str(scratch / "kernels")}
    first, second = (command_seconds("demo", env=settings) for _ in range(2))
    return [[first, second, verdict(first < 15)]]


def main():
    with TemporaryDirectory() as scratch:
        show("The demo's first run", ["first run, s", "second run, s", "under 15 s"], compiling(Path(scratch)), ".1f")
        header = ["corpus", "ours by", "ours, s", "sIB, s", "ratio", "least information against sIB", "≥ 8× and 99%"]
        rows = [row for name in ("airbnb_boston", "pubmed_abstracts") for row in entropy_criterion(name)]
        show("The entropy criterion, P2 to P10", header, rows, ".2f")
        rows = [row for name in ("airbnb_boston", "imdb_unlabelled") for row in whole_build(name, Path(scratch))]
        show("A whole build", ["corpus", "ours, s", "rival", "rival, s", "ratio", "target", ""], rows, ".1f")
        show("Many tags, airbnb_boston", ["70, s", "100, s", "ratio", "≤ 3"], many_tags(Path(scratch)), ".1f")


if __name__ == "__main__":
    main()
