"""Kill writers at random moments, and check that the folder is whole and that nothing acknowledged is lost.

Each round runs one change to its end on a copy of the folder, to learn the new state. The same change then runs on
the folder itself, in a process that gets SIGKILL: after a random time in half the rounds, and otherwise just before
a random one of its file operations, which finds the short moments around a swap.
"""

import argparse
import io
import os
import shutil
import signal
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
from tabulate import tabulate

import structurer
from structurer.api.judge import TagJudging
from structurer.api.leaflets import synthetic_leaflets
from structurer.evaluation.judgements import tag_judgements

KINDS = ("build", "add", "replace", "remove", "rename", "merge", "move", "split", "recut", "undo", "judge")
_FILE_EVENTS = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link", "os.chmod", "sqlite3.connect")
Change = Callable[[Path, Callable[[str], object]], object]


def leaflets(count: int, seed: int) -> list[structurer.Document]:
    return [replace(each.document, id=f"{seed}-{each.document.id}") for each in synthetic_leaflets(count, seed)]


def choose_change(kind: str, corpus: structurer.Corpus, random: Random, number: int) -> Change:
    """A change takes the folder, and a function to acknowledge a judgement with."""
    documents = list(corpus.store.documents())
    some, seed = random.sample([each for each in documents if each.text], 3), random.randrange(3)
    first, second, *_ = [leaf.name for leaf in random.sample(corpus.tree.leaves, len(corpus.tree.leaves))] * 2

    def judge(folder: Path, acknowledge: Callable[[str], object]) -> None:
        for document in some:
            judge = f"round {number}, {document.id}"
            TagJudging(structurer.open_corpus(folder), judge).record(document.id, 0, 1, first)
            acknowledge(judge)

    changes: dict[str, Change] = {
        "build": lambda folder, _: structurer.build(
            leaflets(120, 0), folder, tags=4, rungs=5, seed=seed, drop_added=True
        ),
        "add": lambda folder, _: structurer.add(folder, leaflets(10, number + 1)),
        "replace": lambda folder, _: structurer.add(folder, [replace(some[0], text=some[1].text)], replace=True),
        "remove": lambda folder, _: structurer.remove(folder, [document.id for document in some]),
        "rename": lambda folder, _: structurer.rename_tag(folder, first, f"name-{number}"),
        "merge": lambda folder, _: structurer.merge_tags(folder, [first, second]),
        "move": lambda folder, _: structurer.move_tags(folder, [first], f"parent-{number}"),
        "split": lambda folder, _: structurer.split_tag(folder, first),
        "recut": lambda folder, _: structurer.recut_tags(folder, 3 + seed),
        "undo": lambda folder, _: structurer.undo_edit(folder),
        "judge": judge,
    }
    return changes[kind]


def state_of(folder: Path) -> object:
    """All that a user can see: the XML, the tags' ids, and what the index finds."""
    corpus, xml = structurer.open_corpus(folder), io.BytesIO()
    structurer.export(corpus, xml)
    return xml.getvalue(), corpus.tree, structurer.search(corpus, "the").ids


def run_in_child(
    change: Change, folder: Path, seconds: float | None = None, operation: int | None = None
) -> tuple[int, int, list[str]]:
    """The child's exit code, the number of file operations that it began, and what it acknowledged."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        begun = 0

        def watch(event: str, arguments: tuple) -> None:
            nonlocal begun
            if event in _FILE_EVENTS or (event == "open" and str(arguments[0]).startswith(str(folder))):
                if begun == operation:
                    os.kill(os.getpid(), signal.SIGKILL)
                begun += 1
                os.write(writing, b"\n")

        try:
            sys.addaudithook(watch)
            change(folder, lambda name: os.write(writing, f"{name}\n".encode()))
            os._exit(0)
        except structurer.StructurerError:
            os._exit(2)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    os.close(writing)
    if seconds is not None:
        time.sleep(seconds)
        os.kill(child, signal.SIGKILL)
    with os.fdopen(reading) as pipe:
        lines = pipe.read().splitlines()
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), lines.count(""), [line for line in lines if line]


def survive(kills: int, seed: int, scratch: Path) -> Counter[tuple[str, str]]:
    """By kind of change, how many kills left the "old" state, the "new" one, or a "fault"."""
    random, folder, copy = Random(seed), scratch / "corpus", scratch / "copy"
    structurer.build(leaflets(120, 0), folder, tags=4, rungs=5)
    structurer.split_tag(folder, structurer.open_corpus(folder).tree.leaves[0].name)  # Children start warm.
    outcomes: Counter[tuple[str, str]] = Counter()
    acknowledged: set[str] = set()
    for number in range(20 * kills):
        if outcomes.total() == kills:
            break
        kind = KINDS[number % len(KINDS)]
        change, old = choose_change(kind, structurer.open_corpus(folder), random, number), state_of(folder)
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(folder, copy)
        start = time.perf_counter()
        code, operations, _ = run_in_child(change, copy)
        if code == 2:
            continue  # Refused, such as an undo with nothing to undo.
        if code:
            raise RuntimeError(f"{kind} crashed in round {number}")
        moments = (
            {"seconds": random.uniform(0, time.perf_counter() - start)},
            {"operation": random.randrange(operations)},
        )
        code, _, names = run_in_child(change, folder, **random.choice(moments))
        acknowledged.update(names)

        outcome = "fault"
        with suppress(structurer.StructurerError):
            if acknowledged <= {judgement.judge for judgement in tag_judgements(folder).read()}:
                now = state_of(folder)
                is_new = now == state_of(copy) and (now != old or names or not code)
                outcome = "new" if is_new else "old" if now == old and code else "fault"
        if code == -signal.SIGKILL or outcome == "fault":
            outcomes[kind, outcome] += 1
        if outcome == "fault":
            break
        # Half the changes are then seen through, so that later rounds meet edited folders.
        if outcome == "old" and random.random() < 0.5:
            change(folder, acknowledged.add)
            # An edit that was cut short may have used up ids, so only the chunks' leaves are compared.
            if not np.array_equal(*(structurer.open_corpus(each).leaves for each in (folder, copy))):
                outcomes[kind, "fault"] += 1
                break
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        outcomes = survive(arguments.kills, arguments.seed, Path(scratch))
    rows = [[kind, *(outcomes[kind, outcome] for outcome in ("old", "new", "fault"))] for kind in KINDS]
    print(tabulate(rows, ["killed during", "old state", "new state", "faults"], "github"))
    faults = sum(row[3] for row in rows)
    is_met = outcomes.total() >= 200 and not faults
    print(f"\nTarget, 200 kills with nothing lost: {'met' if is_met else 'not met'} ({outcomes.total()} kills).")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
