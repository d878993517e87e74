"""Keyword search inside a tag: the embedded engine against BaseX with its full-text index.

python -m benchmarks.search [--documents N] [--folder DIR]
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tabulate import tabulate

import structurer
from benchmarks.corpora import derived_documents
from structurer.api.query import open_engine
from structurer.query.basex.server import find_jar, find_java
from structurer.text.words import words_of

WORDS = 5
# The fastest query that we know on BaseX: the index alone, without the check by Structurer's rule for words.
INDEX_ALONE = """
declare variable $word external;
declare variable $tag external;
string-join((//text()[. contains text { $word }][ancestor::*/name() = $tag]/ancestor::doc/@id) ! string(), '&#10;')
"""


def words_in(corpus: structurer.Corpus, least: float, most: float) -> list[str]:
    """Words drawn by their share of the documents alone."""
    sample = corpus.store.documents(corpus.store.numbers_by_hash()[:2000])
    holders = Counter(word for document in sample for word in set(words_of(document.text)))
    words = sorted(word for word, count in holders.items() if word.isalpha() and count <= max(1, 3000 * most))
    random.Random(0).shuffle(words)
    shares = ((word, len(structurer.search(corpus, word)) / len(corpus)) for word in words)
    chosen = (word for word, share in shares if least <= share <= most)
    return [word for word, _ in zip(chosen, range(WORDS), strict=False)]


def milliseconds(runs: list[Callable[[], object]], warm_ups: int, repeats: int) -> float:
    """The mean over the runs of each one's median."""
    for run in runs * warm_ups:
        run()
    medians = []
    for run in runs:
        times = []
        for _ in range(repeats):
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
        medians.append(statistics.median(times))
    return 1000 * statistics.fmean(medians)


def row(case: str, ours: float, theirs: float, target: int | None) -> list[str]:
    verdict = [f"≥ {target}×", "yes" if theirs / ours >= target else "NO"] if target else ["", ""]
    return [case, f"{ours:,.2f}", f"{theirs:,.1f}", f"{theirs / ours:,.1f}×", *verdict]


def compare(corpus: structurer.Corpus) -> None:
    tag = max(corpus.tree.leaves, key=lambda leaf: corpus.inside(leaf, slice(None)).sum()).name
    groups = {"rare": (words_in(corpus, 0.0001, 0.001), 5), "frequent": (words_in(corpus, 0.1, 0.3), 2)}
    rows, start = [], time.perf_counter()
    with open_engine(corpus, "basex") as basex:
        opening = time.perf_counter() - start
        version = basex.connection.query("string(db:system()//version)")

        if "FTIndexAccess" not in basex.connection.plan(INDEX_ALONE, word=groups["rare"][0][0], tag=tag):
            raise SystemExit("BaseX does not use its full-text index, so the comparison would be unfair.")

        def ids(engine: object, word: str) -> list[str]:
            return structurer.search(corpus, word, tag=tag, engine=engine).ids

        for name, (words, target) in groups.items():
            if any(ids("embedded", word) != ids(basex, word) for word in words):
                raise SystemExit(f"The engines disagree on one of {words}.")
            ours = milliseconds([partial(ids, "embedded", word) for word in words], 3, 9)
            bare = [partial(basex.connection.query, INDEX_ALONE, word=word, tag=tag) for word in words]
            rows.append(row(f"{name} words, BaseX's index alone", ours, milliseconds(bare, 20, 5), target))
            whole = milliseconds([partial(ids, basex, word) for word in words], 0, 1)
            rows.append(row(f"{name} words, `engine=basex`", ours, whole, None))

    def process(engine: str) -> float:
        command = [sys.executable, "-m", "structurer", "search", corpus.folder.path, groups["rare"][0][0]]
        command += ["--in", tag, "--ids", "--engine", engine]
        return milliseconds([partial(subprocess.run, command, check=True, capture_output=True)], 1, 5)

    cold = process("embedded")
    rows.append(row("cold process, `--engine basex`", cold, process("basex"), 2))
    rows.append(
        row(
            "cold process, Java and BaseX alone", cold, standalone(corpus, basex.database, groups["rare"][0][0], tag), 2
        )
    )
    print(f"{len(corpus):,} documents, {len(corpus.chunks):,} chunks; BaseX {version} opened in {opening:.1f} s.")
    print(*(f"{name.title()} words: {', '.join(words)}." for name, (words, _) in groups.items()), end="\n\n")
    header = ["ids of a word in a tag", "embedded, ms", "BaseX, ms", "ratio", "target", "met"]
    print(tabulate(rows, header, tablefmt="github", disable_numparse=True))


def standalone(corpus: structurer.Corpus, database: str, word: str, tag: str) -> float:
    """BaseX's own command line on the loaded database, with no server and no Python."""
    with tempfile.TemporaryDirectory() as home:
        command = [find_java(), f"-Dorg.basex.path={home}", f"-Dorg.basex.DBPATH={corpus.folder.path.resolve()}/basex"]
        command += ["-cp", find_jar(), "org.basex.BaseX", f"-i{database}", f"-bword={word}", f"-btag={tag}"]
        run = partial(subprocess.run, [*command, "-q", INDEX_ALONE], check=True, capture_output=True)
        return milliseconds([run], 1, 5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--folder", type=Path, help="Keep the corpus here, and reuse it.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch, "corpus")
        if not folder.exists():
            structurer.build(derived_documents(options.documents), folder, tags=6, rungs=6)
        compare(structurer.open_corpus(folder))


if __name__ == "__main__":
    main()
