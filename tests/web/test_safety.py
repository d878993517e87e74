"""What the service refuses under its default settings."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from structurer.web.guard import Refused
from structurer.web.service import Lender
from structurer.web.settings import REQUEST_BYTES

TOKEN = "sixteen-letters!"
RUNAWAY = "some $a in //s, $b in //s, $c in //s satisfies string($a) = concat($b, $c, '?')"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "127.0.0.1:9000", "Origin": "http://127.0.0.1:9000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example", "Origin": "http://localhost.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_only_this_site_on_this_machine_is_answered(client, headers, status):
    answer = client.get("corpus", headers=headers)
    assert answer.status_code == status
    assert answer.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self' 'sha256-")
    assert "unsafe" not in answer.headers["content-security-policy"]
    assert "access-control-allow-origin" not in answer.headers


def test_a_token_guards_every_endpoint(client_of, leaflets):
    client = client_of(leaflets, token=TOKEN, read_only=True)
    for path, methods in client.app.openapi()["paths"].items():
        for method in methods:
            for headers in ({}, {"Authorization": f"Bearer {TOKEN}x"}, {"Authorization": "Bearer é".encode()}):
                assert client.request(method, path.removeprefix("/api/"), headers=headers).status_code == 401
    assert client.get("corpus", headers={"Authorization": f"Bearer {TOKEN}", "Host": "lab.example"}).status_code == 200


def test_read_only_refuses_every_write(client):
    posts = {path.removeprefix("/api/") for path, own in client.app.openapi()["paths"].items() if "post" in own}
    allowed = {path for path in posts if client.post(path, json={}).status_code != 403}
    assert allowed == {"xpath", "xquery/{name}", "compare", "tag-text"}


@pytest.mark.parametrize(
    ("options", "token", "cause"),
    [(["--host", "0.0.0.0"], "", "needs a token"), ([], "short", "16 or more"), (["--topics", "x"], "", "no topics")],
)
@pytest.mark.slow
def test_unsafe_or_wrong_settings_do_not_start(run, leaflets, options, token, cause):
    done = run("serve", leaflets.folder.path, "--port", 0, *options, env={"STRUCTURER_TOKEN": token}, check=False)
    assert (done.returncode, cause in done.stderr) == (1, True)


def test_a_port_in_use_is_named(run, leaflets):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run("serve", leaflets.folder.path, "--port", taken.getsockname()[1], check=False)
    assert "Try another --port" in done.stderr


def test_xpath_and_xquery_reach_nothing_outside_the_corpus(client, tmp_path):
    (file := tmp_path / "own.xq").write_text('"private"')
    for expression in (f"unparsed-text('{file.as_uri()}')", f"doc('{file}')", "environment-variable('LANG')"):
        assert "is not offered" in client.post("xpath", json={"expression": expression}).json()["error"]
    for name in (str(file).replace("/", "%2F"), "..%2Fqueries%2Ftest2", "test2.xq", "1 + 1"):
        assert client.post(f"xquery/{name}", json={}).status_code in (400, 404)
    assert client.post("xquery/tag-order", json={"source": "1"}).status_code == 400


@pytest.mark.parametrize("name", ["id", "need", "q", "tag", "where", "judge"])
def test_a_saved_topic_cannot_bring_a_query_with_it(client_of, own_leaflets, name):
    client, topic = client_of(own_leaflets), {"id": "own", "q": "lagoon", "need": "A lagoon", "judge": "a test"}
    smuggled = {"id": "a]", "tag": own_leaflets.tree.leaves[0].name, "where": "id!=a"}.get(
        name, "a"
    ) + "\nxquery = a.xq\n"
    answer = client.post("topics", json=topic | {name: [smuggled] if name in ("tag", "where") else smuggled})
    assert answer.status_code in (200, 400)
    saved = client.app.state.service.topics()
    assert [bool(each.xquery) for each in saved] == [False] * (answer.status_code == 200)


@pytest.mark.slow
def test_a_runaway_xpath_is_stopped_while_others_go_on(client_of, leaflets):
    client = client_of(leaflets, xpath_seconds=3)

    def xpath(expression):
        return client.post("xpath", json={"expression": expression})

    xpath("0")
    with ThreadPoolExecutor() as pool:
        runaway = pool.submit(xpath, RUNAWAY)
        time.sleep(0.3)
        assert client.get("search?q=lagoon").status_code == 200
        assert not runaway.done()
        assert xpath("count(//doc)").json()["items"][0]["value"] == len(leaflets)
    assert (runaway.result().status_code, "stopped after 3 s" in runaway.result().text) == (422, True)
    assert xpath("1 + 1").json()["items"][0]["value"] == 2


def test_a_greedy_xpath_is_stopped(client):
    greedy = "let $a := string(/corpus) return string-length(string-join((1 to 5000) ! $a))"
    assert "needs more memory" in client.post("xpath", json={"expression": greedy}).json()["error"]
    wordy = "let $a := string(/corpus) return (1 to 40) ! $a"
    assert "over 16 MB" in client.post("xpath", json={"expression": wordy}).json()["error"]


def test_a_long_queue_is_refused_at_once():
    lender = Lender([None], "queries")

    def wait():
        with lender.borrowed():
            return True

    with ThreadPoolExecutor(9) as pool, ExitStack() as stack:
        stack.enter_context(lender.borrowed())
        waiting = [pool.submit(wait) for _ in range(9)]
        while not any(each.done() for each in waiting):
            time.sleep(0.01)
    assert sorted(type(each.exception()) is Refused for each in waiting) == [False] * 8 + [True]


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("search?q=%3F", None, 400, "holds no word"),
        ("search?q=a&tag=nothing", None, 400, "no tag 'nothing'"),
        ("search?q=a&in=x", None, 400, "This endpoint takes no `in`."),
        ("search?q=a&limit=1001", None, 400, "`limit` should be less than or equal to 1000."),
        ("search?q=a&offset=-1", None, 400, "offset"),
        ("search?q=a&where=city", None, 400, "takes a condition"),
        ("search?q=a&limit=x", None, 400, "`limit` should be a valid integer."),
        ("document", None, 400, "Give `id`."),
        ("document?id=%00", None, 404, "no document"),
        ("map/column?name=x", None, 400, "no column"),
        ("flow.svg?share=nan", None, 400, "share"),
        ("judging/tags?judge=%20", None, 400, "name"),
        ("nothing", None, 404, "Not Found"),
        ("xpath", b"{", 400, "JSON"),
        ("xpath", b'{"expression": "//doc["}', 400, "XPath is wrong"),
        ("xpath", b'{"expression": "\\ud800"}', 400, "expression"),
        ("compare", b'{"queries": [{"kind": "xpath", "text": "count(//s)"}]}', 400, "gives a value"),
        ("compare", b'{"queries": [{"text": "a"}], "topic": "x"}', 404, "no topic"),
        pytest.param("tag-text", b" " * (REQUEST_BYTES + 1), 413, "1 MB", id="huge"),
        pytest.param("tag-text", iter([b"{}"]), 411, "Content-Length", id="chunked"),
    ],
)
def test_bad_requests_are_told_the_cause(client, path, body, status, cause):
    answer = client.request("POST" if body else "GET", path, content=body, headers={"Content-Type": "application/json"})
    assert (answer.status_code, cause in answer.json()["error"]) == (status, True), answer.text
