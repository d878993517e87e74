"""Every command as a whole process, on listings made from the two Airbnb corpora, beside a checkout of 0.2.0.

    python -m benchmarks.scale --old ../structurer-0.2.0 --sizes 2500 100000 1000000

A million documents need 20 GB of disk. Memory is the peak of the sum over a command's processes.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from benchmarks.listings import write_listings
from benchmarks.report import show, verdict

ROOT = Path(__file__).parents[1]
SPEED_UPS = {("build", 100_000): 1.5, ("build", 1_000_000): 2, ("remove", 100_000): 5, ("add --replace", 100_000): 5}
BUILD_GB = 2
NEW_ONLY = ("search --need", "search --by", "search --format concordance")
TOO_LARGE_FOR_OLD = ("xpath",)
"""Past 100,000 documents, 0.2.0 lacks the memory for these."""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def commands(tag):
    """In an order in which each still finds its tag."""
    return {
        "show": ["show", "corpus"],
        "search": ["search", "corpus", "parking", "--in", tag],
        "search --where": ["search", "corpus", "the", "--where", "city=Boston"],
        "search --need": ["search", "corpus", "pool", "--need", "The building has a pool"],
        "search --by": ["search", "corpus", "parking", "--by", "city"],
        "search --format concordance": ["search", "corpus", "ferry", "--format", "concordance"],
        "xpath": ["xpath", "corpus", f"//doc[@price<100][.//{tag}[contains(., 'lake')]]", "--count"],
        "export": ["export", "corpus"],
        "export --format csv": ["export", "corpus", "--format", "csv"],
        "report": ["report", "corpus", "--out", "report.html"],
        "apply": ["apply", "corpus", "thousand.jsonl", "--out", "applied"],
        "add": ["add", "corpus", "thousand.jsonl"],
        "add --replace": ["add", "corpus", "one.jsonl", "--replace"],
        "remove": ["remove", "corpus", "listing-1"],
        "tags split": ["tags", "split", "corpus", tag],
        "tags rename": ["tags", "rename", "corpus", tag, "renamed"],
        "tags recut": ["tags", "recut", "corpus", "4"],
        "tags undo": ["tags", "undo", "corpus"],
    }


def run(checkout, scratch, arguments, output=subprocess.DEVNULL):
    command, peak = [sys.executable, "-m", "structurer", *arguments], 0
    with (scratch / "notes.txt").open("w+") as notes:
        start = time.perf_counter()
        environment = os.environ | {"PYTHONPATH": str(checkout)}
        process = subprocess.Popen(command, cwd=scratch, env=environment, stdout=output, stderr=notes)
        tree = psutil.Process(process.pid)
        # Listing the processes takes a core from the command, so it is done seldom.
        with ThreadPoolExecutor(1) as thread:
            end = thread.submit(lambda: (process.wait(), time.perf_counter()))
            while not end.done():
                with suppress(psutil.Error):
                    peak = max(peak, sum(each.memory_info().rss for each in (tree, *tree.children(recursive=True))))
                wait([end], max(0.05, min((time.perf_counter() - start) / 10, 0.5)))
        seconds = end.result()[1] - start
        if process.returncode:
            notes.seek(0)
            raise SystemExit(f"Failed in {checkout}: {' '.join(arguments)}\n{notes.read()}")
    return Cost(seconds, peak / 1e9)


def measure(checkout, scratch, is_wanted):
    def timed(name, arguments, **options):
        cost = run(checkout, scratch, arguments, **options)
        print(f"{checkout.name}: {name}: {cost.seconds:.1f} s, {cost.gigabytes:.2f} GB", file=sys.stderr)
        return cost

    # Neither side pays for compiling its kernels.
    run(checkout, scratch, ["build", "thousand.jsonl", "--out", "warm"])
    with (scratch / "built.json").open("w") as built:
        costs = {"build": timed("build", ["build", "texts.jsonl", "--out", "corpus", "--json"], output=built)}
    tag = json.loads((scratch / "built.json").read_text())["tags"][0].rpartition("/")[2]
    costs |= {name: timed(name, arguments) for name, arguments in commands(tag).items() if is_wanted(name)}
    for folder in ("warm", "corpus", "applied"):
        shutil.rmtree(scratch / folder, ignore_errors=True)
    return costs


def compare(size, old_checkout, only):
    """The costs of this checkout and of the old one, by command."""

    def is_wanted(name):
        return not only or name in only

    def is_wanted_of_old(name):
        return is_wanted(name) and name not in NEW_ONLY and (size <= 100_000 or name not in TOO_LARGE_FOR_OLD)

    with TemporaryDirectory() as name:
        scratch = Path(name)
        write_listings(scratch / "texts.jsonl", size)
        write_listings(scratch / "thousand.jsonl", 1000, seed=1)
        (scratch / "one.jsonl").write_text(json.dumps({"id": "listing-0", "text": "A room. No pets."}))
        return measure(ROOT, scratch, is_wanted), measure(old_checkout, scratch, is_wanted_of_old)


def targets(results):
    for size, (new, old) in results.items():
        for name in new:
            if least := SPEED_UPS.get((name, size)):
                ratio = old[name].seconds / new[name].seconds
                yield f"{name}, {size:,}: times as fast as 0.2.0", ratio, f"≥ {least}", verdict(ratio >= least)
        memory = new["build"].gigabytes
        yield f"build, {size:,}: GB", memory, f"< {BUILD_GB}", verdict(memory < BUILD_GB)
    for (few, (small, _)), (many, (large, _)) in pairwise(results.items()):
        growth = {name: large[name].seconds / small[name].seconds / (many / few) for name in small}
        worst = max(growth, key=growth.get)
        title = f"{few:,} to {many:,}: worst growth in time over growth in input ({worst})"
        yield title, growth[worst], "≤ 1", verdict(growth[worst] <= 1)


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--old", type=Path, required=True, help="a checkout of 0.2.0")
    parser.add_argument("--sizes", type=int, nargs="+", default=[2500, 100_000, 1_000_000])
    parser.add_argument("--only", nargs="+", choices=["build", *commands("")], help="build always runs")
    arguments, results = parser.parse_args(), {}
    for size in sorted(arguments.sizes):
        new, old = results[size] = compare(size, arguments.old.resolve(), arguments.only)
        rows = [
            [name, *cost, *([*old[name], old[name].seconds / cost.seconds] if name in old else [])]
            for name, cost in new.items()
        ]
        show(f"{size:,} documents", ["command", "s", "GB", "0.2.0, s", "0.2.0, GB", "times as fast"], rows, ".2f")
    show("Scale targets", ["figure", "measured", "target", ""], list(targets(results)), ".2f")


if __name__ == "__main__":
    main()
