"""The workbench in Chromium, searches a second beside 0.2.0's, and the time of each endpoint.

git worktree add ../released b1725f9
python -m benchmarks.workbench [--released ../released] [--seconds N] [--large DIR...] [--only PART]...
"""

import argparse
import asyncio
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager
from itertools import cycle
from pathlib import Path
from random import Random
from urllib.parse import urlencode, urlsplit

import httpx2
from playwright.sync_api import Browser, Page

import structurer
from benchmarks.corpora import corpus_file, documents_of
from benchmarks.report import show, verdict
from benchmarks.serving import chromium, serving
from structurer.api.demo import tag_of_field

TREEMAP_MILLISECONDS, HIGHLIGHT_MILLISECONDS, TIMES_AS_MANY_SEARCHES = 1500, 300, 10
PARTS = ("page", "searches", "endpoints")
REPEATS = 5
CLIENTS = 32
TURNS = 4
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


@asynccontextmanager
async def connected(address: str):
    """Yields a function from a path, and a body to post, to the status and the answer, on one kept connection.

    An HTTP library would take more of the processor than the service does.
    """
    place = urlsplit(address)
    reader, writer = await asyncio.open_connection(place.hostname, place.port)

    async def ask(path: str, body: object = None) -> tuple[int, bytes]:
        content = json.dumps(body) if body else ""
        lines = [f"{'POST' if body else 'GET'} /api/{path} HTTP/1.1", f"Host: {place.netloc}"]
        lines += ["Content-Type: application/json", f"Content-Length: {len(content)}", "", content]
        writer.write("\r\n".join(lines).encode())
        head = await reader.readuntil(b"\r\n\r\n")
        return int(head.split()[1]), await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))

    try:
        yield ask
    finally:
        writer.close()


async def crowd(address: str, seconds: float, search: Callable[..., Awaitable[str]]) -> Counter[str]:
    """The outcomes of all the searches that the clients finish in that time."""
    outcomes, end = Counter(), time.monotonic() + seconds

    async def client() -> None:
        async with connected(address) as ask:
            while time.monotonic() < end:
                outcome = await search(ask)
                outcomes[outcome] += time.monotonic() < end or outcome in ("errors", "half-edited")

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return outcomes


def varied_queries(tags: list[str]) -> Iterator[dict[str, str]]:
    """A word, two words or a phrase, from a random place in the texts. Half are inside a tag."""
    chance = Random(0)
    pairs = [p for d in documents_of("airbnb_boston") for p in re.findall(r"\b([a-z]{3,}) ([a-z]{3,})\b", d.text)]
    forms = ("{}", "{}", "{} {}", '"{} {}"')
    chosen = ((chance.choice(forms).format(*chance.choice(pairs)), chance.choice(tags)) for _ in range(100_000))
    return cycle([{"q": words, "tag": tag} if chance.random() < 0.5 else {"q": words} for words, tag in chosen])


async def varied_searches(address: str, seconds: float, queries: Iterator[dict[str, str]]) -> Counter[str]:
    async def search(ask) -> str:
        return "whole" if (await ask(f"search?{urlencode(next(queries))}"))[0] == 200 else "errors"

    return await crowd(address, seconds, search)


async def searches_under_renames(address: str, seconds: float, tags: list[str]) -> Counter[str]:
    """Every answer must equal, whole, the answer that one of the two names gives when nothing is being edited."""
    renames = [{"tag": tags[0], "name": "renamed-meanwhile"}, {"tag": "renamed-meanwhile", "name": tags[0]}]
    expected, chance = set(), Random(0)

    async def found(ask, words: str) -> tuple[int, str, bytes]:
        status, body = await ask(f"search?{urlencode({'q': words})}")
        return status, words, re.sub(rb'"version":"\w+"', b"", body, count=1)

    async def search(ask) -> str:
        answer = await found(ask, chance.choice(WORDS))
        return "errors" if answer[0] != 200 else "whole" if answer in expected else "half-edited"

    async with connected(address) as editor:
        for rename in renames:
            await editor("tags/rename", rename)
            expected |= {await found(editor, words) for words in WORDS}
        searching, edits = asyncio.create_task(crowd(address, seconds, search)), Counter()
        while not searching.done():
            for rename in renames:
                edits["renames" if (await editor("tags/rename", rename))[0] == 200 else "errors"] += 1
                await asyncio.sleep(0.1)
    return searching.result() + edits


def search_outcomes(addresses: list[str], seconds: float) -> list[list[Counter[str]]]:
    """For each service and load. The services take turns, since the machine's speed drifts."""
    loads, outcomes = [], [[Counter(), Counter()] for _ in addresses]
    for address in addresses:
        outline = httpx2.get(f"{address}api/corpus", trust_env=False, timeout=60).json()
        tags = [tag["name"] for tag in outline["tags"] if tag["colour"]]
        loads.append([(searches_under_renames, tags), (varied_searches, varied_queries(tags))])
    for kind in range(2):
        for _ in range(TURNS):
            for address, own, sums in zip(addresses, loads, outcomes, strict=True):
                load, asked = own[kind]
                sums[kind] += asyncio.run(load(address, seconds / TURNS, asked))
    return outcomes


def show_searches(folder: Path, seconds: float, released: Path | None) -> None:
    with ExitStack() as stack:
        addresses = [stack.enter_context(serving(folder))]
        if released:
            old = stack.enter_context(tempfile.TemporaryDirectory())
            build = ["build", corpus_file("airbnb_boston").resolve(), "--tags", "6", "--out", old]
            subprocess.run([sys.executable, "-m", "structurer", *build], cwd=released, check=True, capture_output=True)
            addresses.append(stack.enter_context(serving(Path(old), checkout=released)))
        ours, theirs, *_ = *search_outcomes(addresses, seconds), [None, None]
    rows = []
    for load, own, other in zip(("eight queries, while a tag is renamed", "varied queries"), ours, theirs, strict=True):
        ratio, faults = other and own["whole"] / other["whole"], own["errors"] + own["half-edited"]
        rates = own["whole"] / seconds, other and other["whole"] / seconds
        rows.append(
            [
                load,
                *rates,
                ratio,
                own["renames"],
                faults,
                other and verdict(ratio >= TIMES_AS_MANY_SEARCHES and not faults),
            ]
        )
    header = ["load", "now", "0.2.0", "ratio", "renames", "errors or half-edited", f"≥ {TIMES_AS_MANY_SEARCHES}×"]
    show(f"Searches a second, {CLIENTS} clients for {seconds:g} s", header, rows, ".1f")


def endpoint_times(address: str) -> dict[str, str]:
    """The first call, and the median of the next three, in milliseconds."""
    calls: list[tuple[str, object]] = [
        *((path, None) for path in ("corpus", "map", "documents", "tree", "flow.svg", "judging/tags?judge=nobody")),
        *((f"search?q={words}", None) for words in ("parking", "good", "very good", "the")),
        *(
            (f"search?q=parking&{more}", None)
            for more in ("need=Parking is free", "by=tag", "format=concordance", "format=csv")
        ),
        ("compare", {"queries": [{"text": "parking"}, {"text": "good"}]}),
        ("xpath", {"expression": "//s[@p < 0.5]"}),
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


def show_page(corpus: structurer.Corpus) -> None:
    with serving(corpus.folder.path) as address, chromium() as browser:
        rows = []
        for name, times in page_times(browser, address, tag_of_field(corpus, "transit")).items():
            target = TREEMAP_MILLISECONDS if name.startswith("treemap") else HIGHLIGHT_MILLISECONDS
            rows.append(
                [name, statistics.median(times), max(times), target, verdict(statistics.median(times) <= target)]
            )
    title = f"airbnb_boston ({len(corpus.chunks):,} chunks) in Chromium, ms over {REPEATS} runs"
    show(title, ["", "median", "worst", "target", ""], rows, ",.0f")


def show_endpoints(folders: list[Path]) -> None:
    columns = {}
    for folder in folders:
        with serving(folder, "--read-only") as address:
            columns[f"{len(structurer.open_corpus(folder)):,} documents"] = endpoint_times(address)
    rows = [[f"`{path}`", *(times[path] for times in columns.values())] for path in next(iter(columns.values()))]
    show("Endpoints, ms: first call / later calls", ["", *columns], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--released", type=Path, help="a checkout of 0.2.0, to compare with")
    parser.add_argument("--seconds", type=float, default=20, help="how long the clients search, for each load")
    parser.add_argument("--large", type=Path, nargs="+", default=[], help="corpus folders to time too, read-only")
    parser.add_argument("--only", choices=PARTS, action="append")
    arguments = parser.parse_args()
    parts = arguments.only or PARTS
    with tempfile.TemporaryDirectory() as scratch:
        corpus = structurer.build(documents_of("airbnb_boston"), scratch, tags=6)
        if "page" in parts:
            show_page(corpus)
        if "searches" in parts:
            show_searches(Path(scratch), arguments.seconds, arguments.released)
        if "endpoints" in parts:
            show_endpoints([Path(scratch), *arguments.large])


if __name__ == "__main__":
    main()
