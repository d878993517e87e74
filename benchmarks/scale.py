"""Every command as a whole process, on 100,000 documents and on a million, derived from film reviews.

It needs 15 GB of disk. --no-basex leaves out the BaseX load, which takes longest.
"""

import json
import os
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import structurer
from benchmarks.corpora import derived_documents
from benchmarks.report import show, verdict

SIZES = (100_000, 1_000_000)


def run(*arguments):
    """Seconds, and the peak memory in GB of the largest process."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "structurer", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise SystemExit(f"Failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def write_input(path, documents):
    with path.open("w") as file:
        file.writelines(json.dumps({"id": document.id, "text": document.text}) + "\n" for document in documents)


def measure(size, scratch, with_basex):
    texts, more, folder = scratch / "texts.jsonl", scratch / "more.jsonl", scratch / "corpus"
    write_input(texts, derived_documents(size))
    write_input(more, (structurer.Document(f"new-{d.id}", d.text) for d in derived_documents(1000)))
    figures = {"build": run("build", texts, "--out", folder)}
    corpus = structurer.open_corpus(folder)
    tag = corpus.tree.leaves[0].name
    commands = {
        "show": ["show", folder],
        "search, a rare word in a tag": ["search", folder, "lagoon", "--in", tag],
        "search, two frequent words in a tag": ["search", folder, "good", "acting", "--in", tag],
        "export as XML": ["export", folder],
        "xpath --per-document": ["xpath", folder, f"//{tag}[contains(., 'lagoon')]", "--per-document", "--count"],
        "tags rename": ["tags", "rename", folder, tag, "renamed"],
        "add 1,000 documents": ["add", folder, more],
    }
    if with_basex:
        on_basex = ["search", folder, "lagoon", "--in", "renamed", "--engine", "basex"]
        commands |= {"search on BaseX, with the load": on_basex, "search on BaseX, loaded": on_basex}
    for name, arguments in commands.items():
        figures[name] = run(*arguments)
        print(f"{size:,}: {name}: {figures[name][0]:.1f} s", file=sys.stderr)
    return len(corpus.chunks), figures


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--no-basex", action="store_true")
    with_basex, results = not parser.parse_args().no_basex, []
    for size in SIZES:
        with TemporaryDirectory() as scratch:
            results.append(measure(size, Path(scratch), with_basex))
    (few_chunks, small), (many_chunks, large) = results
    header = ["command", *(f"{size:,} documents, {unit}" for size in SIZES for unit in ("s", "GB"))]
    rows = [[name, *small[name], *large[name]] for name in small]
    show(f"{few_chunks:,} and {many_chunks:,} chunks", header, rows, ".2f")
    growth, memory = large["build"][0] / small["build"][0], large["build"][1]
    rows = [
        ["build time, a million over 100,000", growth, "≤ 12", verdict(growth <= 12)],
        ["build memory at a million, GB", memory, "< 4", verdict(memory < 4)],
    ]
    show("Scale targets", ["figure", "measured", "target", ""], rows, ".1f")


if __name__ == "__main__":
    main()
