"""Twelve XPaths as whole processes: the embedded engine against BaseX with its database loaded.

python -m benchmarks.xpath [--documents N] [--folder DIR] [--repeats N]
"""

import subprocess
import sys
import time
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory, TemporaryFile

import psutil

import structurer
from benchmarks.listings import listings
from benchmarks.report import show, verdict

# {leaf} and {other} are the first and the last leaf, and {top} is the first tag that stands in a document.
XPATHS = [
    ("//doc[.//{leaf}[has-words(., 'parking')]]", "--count"),
    ("//doc[@price < 100][.//{leaf}[contains(., 'lake')]]", "--ids"),
    ("count(//s/..)",),
    ("//s[@p < 0.5]", "--count"),
    ("//doc[@day >= '2024-06-01' and @beds = 2][not(.//{other})]/@id",),
    ("//{other}/s[matches(., '[0-9]+ min(ute)?s? walk', 'i')]", "--limit", "20"),
    ("avg(//doc[count({top}) > 1]/@price)",),
    ("for $c in distinct-values(//doc/@city) return $c || ' ' || count(//doc[@city = $c]//{leaf})",),
    ("//s[contains(lower-case(.), 'wifi')]/following-sibling::s[1]", "--count"),
    ("count(//doc[string-length(.) > 2000]/*[last()]//s[1])",),
    ("distinct-values(//s[starts-with(., 'Free')]/ancestor::*/name())",),
    ("(//doc[some $s in .//s satisfies count(tokenize($s)) > 60])[position() <= 10]/@id",),
]
LEAST_MEAN, LEAST_RATIO, MOST_MEGABYTES = 2, 0.5, 500


def run(*arguments, weighs=False):
    """Seconds, the output, and if it `weighs`, the peak memory of the process and its children in MB."""
    command, start, peak = [sys.executable, "-m", "structurer", "xpath", *map(str, arguments)], time.perf_counter(), 0
    with TemporaryFile() as out, subprocess.Popen(command, stdout=out, stderr=subprocess.DEVNULL) as process:
        while weighs and process.poll() is None:
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                peak = max(peak, sum(own.memory_info().rss for own in [parent, *parent.children(recursive=True)]))
            time.sleep(0.005)
        if process.wait():
            raise SystemExit(f"Failed: {command}")
        seconds = time.perf_counter() - start
        out.seek(0)
        return seconds, out.read(), peak / 1e6


def measure(folder, repeats):
    corpus = structurer.open_corpus(folder)
    tree = corpus.tree
    names = {"leaf": tree.leaves[0].name, "other": tree.leaves[-1].name, "top": tree.roots[0].name}
    run(folder, "count(//doc)", "--engine", "basex")
    rows = []
    for pattern, *options in XPATHS:
        arguments = [folder, pattern.format(**names), *options]
        _, answer, megabytes = run(*arguments, weighs=True)
        ours, theirs = zip(
            *((run(*arguments), run(*arguments, "--engine", "basex")) for _ in range(repeats)), strict=True
        )
        if theirs[0][1] != answer:
            raise SystemExit(f"The engines disagree on {arguments[1]}")
        embedded, basex = (median(seconds for seconds, *_ in runs) for runs in (ours, theirs))
        rows.append([f"`{' '.join(arguments[1:])}`".replace("|", "\\|"), embedded, basex, basex / embedded, megabytes])
    header = ["XPath", "embedded, s", "BaseX, s", "times as fast", "MB"]
    show(
        f"XPath on {len(corpus):,} listings ({len(corpus.chunks):,} chunks)",
        header,
        rows,
        ("", ".2f", ".2f", ".1f", ".0f"),
    )
    ratios, memory = [row[3] for row in rows], max(row[4] for row in rows)
    mean = geometric_mean(ratios)
    targets = [
        ["times as fast as BaseX, geometric mean", mean, f"≥ {LEAST_MEAN}", verdict(mean >= LEAST_MEAN)],
        ["times as fast as BaseX, least", min(ratios), f"≥ {LEAST_RATIO}", verdict(min(ratios) >= LEAST_RATIO)],
        ["most memory, MB", memory, f"< {MOST_MEGABYTES}", verdict(memory < MOST_MEGABYTES)],
    ]
    show("XPath targets", ["figure", "measured", "target", ""], targets, ".1f")


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--folder", type=Path, help="a corpus of listings that is built already")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = options.folder or structurer.build(listings(options.documents), Path(scratch, "corpus")).folder.path
        measure(folder, options.repeats)


if __name__ == "__main__":
    main()
