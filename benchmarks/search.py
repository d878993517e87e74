"""Keyword search on listings, in process against Tantivy, and against BaseX with its full-text index.

python -m benchmarks.search [--documents N] [--folder DIR] [--without-basex]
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
from itertools import cycle
from pathlib import Path

import numpy as np
import tantivy

import structurer
from benchmarks.listings import listings
from benchmarks.report import show, verdict
from structurer.api.query import open_engine
from structurer.query.basex.server import find_jar, find_java
from structurer.text.words import words_of

QUERIES = {
    "rare word": ["ferry", "sauna", "piano"],
    "frequent word": ["parking", "kitchen", "the"],
    "two words": ["free parking", "quiet street", "the ferry"],
    "phrase": ['"free parking"', '"walking distance"', '"of the"'],
}
CONDITIONS = ["city=Boston", "price<=120"]
NEED = "Guests can use this at the building for free"
OTHER_NEED = "There is a heated garage with a charger for guests"
MOST_AGAINST_TANTIVY, MOST_WITH_WHERE, MOST_WITH_NEED = 5, 1.5, 3
ROUNDS = 31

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
    met = [f"≥ {target}×", verdict(theirs / ours >= target)] if target else ["", ""]
    return [case, f"{ours:,.2f}", f"{theirs:,.1f}", f"{theirs / ours:,.1f}×", *met]


def against_basex(corpus, tag):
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
    print(f"BaseX {version} opened in {opening:.1f} s.")
    print(*(f"{name.title()} words: {', '.join(words)}." for name, (words, _) in groups.items()), end="\n\n")
    header = ["ids of a word in a tag", "embedded, ms", "BaseX, ms", "ratio", "target", "met"]
    show("Against BaseX", header, rows)


def standalone(corpus: structurer.Corpus, database: str, word: str, tag: str) -> float:
    """BaseX's own command line on the loaded database, with no server and no Python."""
    with tempfile.TemporaryDirectory() as home:
        command = [find_java(), f"-Dorg.basex.path={home}", f"-Dorg.basex.DBPATH={corpus.folder.path.resolve()}/basex"]
        command += ["-cp", find_jar(), "org.basex.BaseX", f"-i{database}", f"-bword={word}", f"-btag={tag}"]
        run = partial(subprocess.run, [*command, "-q", INDEX_ALONE], check=True, capture_output=True)
        return milliseconds([run], 1, 5)


def tantivy_index(corpus, tag, folder):
    """One segment, with the tag's text as a field. So two words need not share an element, which is easier."""
    schema = tantivy.SchemaBuilder().add_text_field("text").add_text_field("tag")
    schema = schema.add_text_field("id", stored=True, tokenizer_name="raw").build()
    index = tantivy.Index(schema, path=str(folder))
    writer = index.writer(heap_size=1_000_000_000, num_threads=1)
    for document, chunks in corpus.tagged():
        inside = [document.text[chunk.start : chunk.end] for chunk in chunks if tag in chunk.path]
        writer.add_document(tantivy.Document(id=document.id, text=document.text, tag=inside))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return index


def interleaved(runs):
    """The median milliseconds of each. The order is drawn anew each round, as one run warms the caches for the next."""
    times, chance = np.zeros((ROUNDS + 1, len(runs))), random.Random(0)
    for round_ in times:
        for place, run in chance.sample([*enumerate(runs)], len(runs)):
            start = time.perf_counter()
            run()
            round_[place] = time.perf_counter() - start
    return 1000 * np.median(times[1:], axis=0)


def against_tantivy(corpus, tag, folder):
    index = tantivy_index(corpus, tag, folder)
    searcher = index.searcher()

    def theirs(query, inside):
        found = searcher.search(
            index.parse_query(query, ["tag" if inside else "text"], conjunction_by_default=True), 10
        )
        return found.count, [searcher.doc(address)["id"][0] for _, address in found.hits]

    def ours(query, inside, **options):
        result = structurer.search(corpus, query, tag=inside, **options)
        return len(result), [hit.id for hit in result.hits(10)]

    def with_other_need(query, inside):
        """The library remembers how it read the last need."""
        return ours(query, inside, need=next(needs))

    rows, times, afresh, needs = [], [], [], cycle([NEED, OTHER_NEED])
    for inside in (None, tag):
        for kind, queries in QUERIES.items():
            for query in queries:
                options = [{}, *({"where": condition} for condition in CONDITIONS), {"need": NEED}]
                runs = [partial(theirs, query, inside), *(partial(ours, query, inside, **own) for own in options)]
                times.append(own := interleaved(runs))
                afresh.append(interleaved([*runs[:-1], partial(with_other_need, query, inside)])[[1, -1]])
                counts = [run()[0] for run in runs[:2]]
                rows.append([kind, query, inside or "", *counts, *own[:2], own[1] / own[0], *(own[2:] / own[1])])
    header = ["kind", "query", "inside", "Tantivy's hits", "hits", "Tantivy, ms", "ms", "ratio"]
    show("The count and the ids of the best ten", [*header, *CONDITIONS, "need"], rows, ".2f")

    rival, plain, *filtered, ranked = np.exp(np.log(times).mean(axis=0))
    ratios = [("against Tantivy", plain / rival, MOST_AGAINST_TANTIVY)]
    ratios += [(f"with {own}", ms / plain, MOST_WITH_WHERE) for own, ms in zip(CONDITIONS, filtered, strict=True)]
    ratios.append(("with a need", ranked / plain, MOST_WITH_NEED))
    plain, ranked = np.exp(np.log(afresh).mean(axis=0))
    ratios.append(("with two needs in turn", ranked / plain, MOST_WITH_NEED))
    rows = [[case, ratio, f"≤ {most}×", verdict(ratio <= most)] for case, ratio, most in ratios]
    show("Geometric means", ["time", "ratio", "target", ""], rows, ".2f")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--folder", type=Path, help="Keep the corpus here, and reuse it.")
    parser.add_argument("--without-basex", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch, "corpus")
        if not folder.exists():
            structurer.build(listings(options.documents), folder, tags=6, rungs=6)
        corpus = structurer.open_corpus(folder)
        tag = corpus.tree.leaves[np.bincount(corpus.leaves).argmax()].name
        print(f"{len(corpus):,} documents, {len(corpus.chunks):,} chunks. The largest leaf is <{tag}>.\n")
        (rival := Path(scratch, "tantivy")).mkdir()
        against_tantivy(corpus, tag, rival)
        if not options.without_basex:
            against_basex(corpus, tag)


if __name__ == "__main__":
    main()
