"""The workbench in Firefox, and behind nginx with TLS. Everything stays on loopback."""

import json
import re
import socket
import ssl
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx2
import pytest
from playwright.sync_api import expect
from websockets.sync.client import connect

from benchmarks.serving import serving
from structurer.render.report import write_report

pytestmark = pytest.mark.slow
TOKEN = "sixteen-letters!"
# No name is looked up and no proxy is used, so Firefox reaches nothing but the address that a test gives it.
PREFERENCES = {"network.dns.disabled": True, "network.proxy.type": 0}
COLOURS_DRAWN = """(() => {
    const canvas = document.querySelector("canvas");
    if (!canvas || !document.querySelector(".legend")) return 0;
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Set(new Uint32Array(data.buffer)).size;
})() > 20"""
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate certificate.pem; ssl_certificate_key key.pem;
        location /corpus/ {{
            proxy_pass {service};
            proxy_set_header Host $http_host;
        }}
    }}
}}
"""


def eventually(probe, what):
    deadline = time.monotonic() + 90
    while not (found := probe()):
        assert time.monotonic() < deadline, f"Still not: {what}"
        time.sleep(0.1)
    return found


@contextmanager
def running(command, log):
    with log.open("wb") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            yield
        finally:
            process.terminate()


class Firefox:
    """One tab, driven by WebDriver BiDi."""

    def __init__(self, connection):
        self.connection, self.errors = connection, []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.tab = self.call("browsingContext.create", type="tab")["context"]

    def call(self, method, **params):
        self.connection.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (message := json.loads(self.connection.recv(90)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def shows(self, url, condition):
        self.call("browsingContext.navigate", context=self.tab, url=url, wait="complete")
        asked = {"expression": condition, "target": {"context": self.tab}, "awaitPromise": False}
        eventually(lambda: self.errors or self.call("script.evaluate", **asked)["result"]["value"], url)
        assert self.errors == []


@pytest.fixture
def firefox(program, tmp_path):
    (profile := tmp_path / "profile").mkdir()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    options = ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with running([program("firefox-esr", "firefox"), *options], log := tmp_path / "firefox.log"):
        address = eventually(lambda: re.search(r"ws://127\.0\.0\.1:\d+", log.read_text()), "Firefox listens")[0]
        with connect(f"{address}/session", proxy=None, open_timeout=90) as connection:
            yield Firefox(connection)


def test_the_page_and_a_report_draw_in_firefox(firefox, site, leaflets, tmp_path):
    def has(selector):
        return f"document.querySelector({selector!r})?.checkVisibility() ?? false"

    firefox.shows(site, COLOURS_DRAWN)
    for view, selector in (
        ("flow", "svg .edge"),
        ("tags", ".card.leaf"),
        ("search?q=lagoon", ".reader mark"),
        ("query?xpath=//doc[1]", ".items td a"),
        ("judge", ".sheets td"),
    ):
        firefox.shows(f"{site}#{view}", has(selector))
    write_report(leaflets, report := tmp_path / "report.html")
    firefox.shows(report.as_uri(), f"{COLOURS_DRAWN} && ({has('svg .edge')})")


@pytest.fixture
def proxied(program, own_leaflets, tmp_path):
    """The address of the real command behind nginx, under a path, and a client that trusts its certificate."""
    subject = "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    request = f"req -x509 -newkey rsa:2048 -nodes -days 1 -keyout key.pem -out certificate.pem {subject}"
    subprocess.run([program("openssl"), *request.split()], cwd=tmp_path, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, trust = (
        f"https://127.0.0.1:{port}/corpus/",
        ssl.create_default_context(cafile=tmp_path / "certificate.pem"),
    )

    def answers():
        with suppress(httpx2.ConnectError):
            return client.get("").is_success

    with serving(own_leaflets.folder.path, token=TOKEN) as service:
        (settings := tmp_path / "nginx.conf").write_text(NGINX.format(port=port, service=service))
        with (
            running([program("nginx"), "-p", tmp_path, "-c", settings], tmp_path / "nginx.log"),
            httpx2.Client(base_url=address, verify=trust, trust_env=False, timeout=60) as client,
        ):
            eventually(answers, "nginx answers")
            yield address, client


def test_the_service_works_behind_a_proxy_with_tls(page, proxied, own_leaflets, place):
    address, client = proxied
    token = {"Authorization": f"Bearer {TOKEN}"}
    assert client.get("api/corpus").status_code == 401
    assert client.get("api/corpus", headers=token).json()["documents"] == len(own_leaflets)
    assert client.post("api/tags/undo", headers=token | {"Origin": "https://other.example"}).status_code == 403

    page.goto(f"{address}docs")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("cell", name="POST /api/xpath")).to_be_visible()
    page.get_by_role("link", name="Treemap").click()
    expect(page.locator(".legend")).to_be_visible()
    assert page.evaluate(COLOURS_DRAWN)
    page.get_by_role("link", name="Tags").click()
    page.get_by_label(f"Rename {place}", exact=True).click()
    page.keyboard.type("setting\n")
    expect(page.get_by_role("heading", name="setting")).to_be_visible()
    assert own_leaflets.latest().find_tag("setting").name == "setting"
    assert page.url.startswith(address)
