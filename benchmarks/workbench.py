"""The workbench in Chromium, the service under edits, and the time of each endpoint.

python -m benchmarks.workbench [--seconds N] [--large DIR]
"""

import argparse
import statistics
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from random import Random

import httpx2
from playwright.sync_api import Browser, Page
from tabulate import tabulate

import structurer
from benchmarks.corpora import documents_of
from benchmarks.serving import chromium, serving
from structurer.api.demo import tag_of_field

REPEATS = 5
CLIENTS = 32
WORDS = ("parking", "pool", "quiet street", "station", '"red line"', "smok*", "kitchen", "the")
# Resolves to the time at which the page has set a mark, and the frame after it has been drawn.
_AFTER_MARK = """(name) => new Promise((resolve) => new PerformanceObserver((marks) => {
    if (marks.getEntriesByName(name).length) requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
}).observe({ type: "mark", buffered: true }))"""
_SUBMIT = f"""async () => {{
    performance.clearMarks();
    const start = performance.now();
    document.querySelector("form.queries").requestSubmit();
    return await ({_AFTER_MARK})("highlight drawn") - start;
}}"""


def opened(browser: Browser, address: str) -> tuple[Page, float]:
    """With an empty cache, and the milliseconds from navigation to the drawn treemap."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(address)
    drawn = page.evaluate(_AFTER_MARK, "treemap drawn")
    page.evaluate(_AFTER_MARK, "xpath ready")
    return page, drawn


def page_times(browser: Browser, address: str, tag: str) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {}
    for nest in ("tag", "document"):
        for _ in range(REPEATS):
            page, drawn = opened(browser, f"{address}#treemap?nest={nest}")
            times.setdefault(f"treemap drawn, nested by {nest}", []).append(drawn)
            page.close()
    page, _ = opened(browser, address)
    queries = [
        ("keywords", "parking"),
        ("keywords", "the"),
        ("xpath", f"//doc[.//{tag}[has-words(., 'parking')]]"),
        ("xpath", "//s[@p < 0.9]"),
        ("xpath", "//s"),
    ]
    for kind, text in queries:
        page.get_by_label("Kind of query A").select_option(kind)
        page.get_by_label("Query A", exact=True).fill(text)
        times[f"highlight `{text}`"] = [page.evaluate(_SUBMIT) for _ in range(REPEATS)]
    page.close()
    return times


def searches_under_renames(corpus: structurer.Corpus, address: str, seconds: float) -> tuple[Counter[str], list[float]]:
    """Every answer must equal, whole, the answer that one of the two names gives when nothing is being edited."""
    names = corpus.tree.roots[0].name, "renamed-meanwhile"

    def search(client: httpx2.Client, words: str) -> dict[str, object]:
        return {**client.get("api/search", params={"q": words}).raise_for_status().json(), "version": None}

    def rename(client: httpx2.Client, old: str, new: str) -> None:
        client.post("api/tags/rename", json={"tag": old, "name": new}).raise_for_status()

    expected: dict[str, list[dict[str, object]]] = {words: [] for words in WORDS}
    with httpx2.Client(base_url=address, timeout=60, trust_env=False) as editor:
        for old, new in (names, names[::-1]):
            rename(editor, old, new)
            for words in WORDS:
                expected[words].append(search(editor, words))
        end, latencies = time.monotonic() + seconds, []

        def keep_searching(seed: int) -> Counter[str]:
            outcomes, chance = Counter(), Random(seed)
            with httpx2.Client(base_url=address, timeout=60, trust_env=False) as client:
                while time.monotonic() < end:
                    words, start = chance.choice(WORDS), time.perf_counter()
                    try:
                        found = search(client, words)
                    except httpx2.HTTPError:
                        outcomes["errors"] += 1
                    else:
                        is_whole = found in expected[words]
                        outcomes[f"name {expected[words].index(found) + 1}" if is_whole else "half-edited"] += 1
                    latencies.append(1000 * (time.perf_counter() - start))
            return outcomes

        with ThreadPoolExecutor(CLIENTS) as pool:
            clients, renames = pool.map(keep_searching, range(CLIENTS)), 0
            for old, new in cycle((names, names[::-1])):
                if time.monotonic() >= end:
                    break
                rename(editor, old, new)
                renames += 1
                time.sleep(0.1)
            return sum(clients, Counter(renames=renames)), latencies


def endpoint_times(address: str) -> dict[str, str]:
    """The first call, and the median of the next three, in milliseconds."""
    calls: list[tuple[str, object]] = [
        *((path, None) for path in ("corpus", "map", "documents", "tree", "flow.svg", "judging/tags?judge=nobody")),
        *((f"search?q={words}", None) for words in ("parking", "good", "very good", "the")),
        ("compare", {"queries": [{"text": "parking"}, {"text": "good"}]}),
        ("xpath", {"expression": "//s[@p < 0.5]", "sample": True}),
        ("tag-text", {"text": "A quiet room. The station is near."}),
        ("report.html", None),
    ]
    times = {}
    with httpx2.Client(base_url=f"{address}api/", timeout=600, trust_env=False) as client:
        for path, body in calls:
            answers = (client.request("POST" if body else "GET", path, json=body).raise_for_status() for _ in range(4))
            first, *later = (1000 * answer.elapsed.total_seconds() for answer in answers)
            times[path] = f"{first:,.0f} / {statistics.median(later):,.0f}"
    return times


def show(title: str, header: list[str], rows: list[list[object]]) -> None:
    print(f"\n**{title}**\n\n{tabulate(rows, header, 'pipe', disable_numparse=True)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="how long the clients search")
    parser.add_argument("--large", type=Path, help="a large corpus folder, served read-only, to time as well")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        corpus = structurer.build(documents_of("airbnb_boston"), scratch, tags=6)
        with serving(Path(scratch)) as address, chromium() as browser:
            rows: list[list[object]] = []
            for name, times in page_times(browser, address, tag_of_field(corpus, "transit")).items():
                target, median = 1500 if name.startswith("treemap") else 300, statistics.median(times)
                rows.append([name, f"{median:,.0f}", f"{max(times):,.0f}", target, "yes" if median <= target else "NO"])
            title = f"airbnb_boston ({len(corpus.chunks):,} chunks) in Chromium, ms over {REPEATS} runs"
            show(title, ["", "median", "worst", "target", "met"], rows)

        with serving(Path(scratch)) as address:
            columns = {f"{len(corpus):,} documents": endpoint_times(address)}
            outcomes, latencies = searches_under_renames(corpus, address, arguments.seconds)
        is_met = outcomes["name 1"] and outcomes["name 2"] and not outcomes["errors"] + outcomes["half-edited"]
        counts = [len(latencies), *(outcomes[key] for key in ("renames", "errors", "half-edited"))]
        show(
            f"{CLIENTS} clients searching for {arguments.seconds:g} s while a tag is renamed",
            ["searches", "renames", "errors", "half-edited answers", "median ms", "target", "met"],
            [[*counts, f"{statistics.median(latencies):,.0f}", "none of either", "yes" if is_met else "NO"]],
        )

    if arguments.large:
        with serving(arguments.large, "--read-only") as address:
            columns[f"{len(structurer.open_corpus(arguments.large)):,} documents"] = endpoint_times(address)
    paths = next(iter(columns.values()))
    rows = [[f"`{path}`", *(times[path] for times in columns.values())] for path in paths]
    show("Endpoints, ms: first call / later calls", ["", *columns], rows)


if __name__ == "__main__":
    main()
