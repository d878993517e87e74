"""Many searches at once, which go to worker processes."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import psutil
import pytest
from loky import cpu_count

import structurer
from structurer.web.routes.search import Asked

pytestmark = [pytest.mark.slow, pytest.mark.skipif(cpu_count() < 2, reason="one core gets no workers")]
QUERIES = ["lagoon", "pool beach", '"the hotel"', "lag*", "pool NOT lagoon", "zzzz"] * 5


@pytest.fixture
def crowd(client_of, own_leaflets, monkeypatch):
    """Gives the answers to searches that are sent together, and how many of them the service's own process made."""
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    client, own, result, widths = client_of(own_leaflets), [], Asked.result, count()
    monkeypatch.setattr(Asked, "result", lambda *arguments: (own.append(1), result(*arguments))[1])

    def ask(queries, at_once=16, **more):
        # The width changes no answer, but keeps the service from giving one that it has kept.
        parameters = [{"q": query, "width": next(widths) % 1000, **more} for query in queries]
        own.clear()
        with ThreadPoolExecutor(at_once) as threads:
            answers = list(threads.map(lambda each: client.get("search", params=each), parameters))
        return [(answer.status_code, answer.json()) for answer in answers], len(own)

    deadline = time.monotonic() + 60
    while ask(QUERIES)[1] == len(QUERIES):
        assert time.monotonic() < deadline
    return ask


def assert_shared_and_same(crowd, queries, **more):
    alone, own = crowd(queries, at_once=1, **more)
    assert own == len(queries)
    rounds = [crowd(queries, **more) for _ in range(3)]
    assert [answers for answers, _ in rounds] == [alone] * 3
    assert min(own for _, own in rounds) < len(queries)
    return alone


def test_workers_give_the_same_answers_and_errors_and_follow_every_change(crowd, own_leaflets, place):
    before = assert_shared_and_same(crowd, [*QUERIES, "(lagoon", "NOT pool"], need="The hotel lies by a lagoon")
    assert [status for status, _ in before[-3:]] == [200, 400, 400]

    structurer.rename_tag(own_leaflets, place, "renamed")
    (_, found), *_ = assert_shared_and_same(crowd, QUERIES, tag="renamed")
    gone = found["hits"][0]["id"]

    structurer.remove(own_leaflets.folder.path, [gone])
    (_, left), *_ = assert_shared_and_same(crowd, QUERIES, tag="renamed")
    assert left["total"] == found["total"] - 1


def test_searches_go_on_when_a_worker_dies(crowd):
    alone, _ = crowd(QUERIES, at_once=1)
    workers = [child for child in psutil.Process().children() if "LokyProcess" in " ".join(child.cmdline())]
    workers[-1].kill()
    assert [crowd(QUERIES)[0] for _ in range(3)] == [alone] * 3
