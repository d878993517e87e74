"""The real service and a real browser, for the benchmarks and the tests."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

NO_CHROMIUM = "Chromium is not on PATH. Install it (apt install chromium), or set STRUCTURER_CHROMIUM."
_QUIET = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
_LOOPBACK_ONLY = ("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")


def find_chromium() -> str | None:
    setting = os.environ.get("STRUCTURER_CHROMIUM")
    names = [setting] if setting else ["chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    if not (path := find_chromium()):
        raise SystemExit(NO_CHROMIUM)
    flags = [*(f"--{flag}" for flag in _QUIET.split()), *_LOOPBACK_ONLY]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=flags) as browser:
        yield browser


@contextmanager
def serving(folder: Path, *options: str, token: str = "", checkout: Path | None = None) -> Iterator[str]:
    """Runs `structurer serve` on a free port, and yields its address. It must log no traceback.

    With `checkout`, the service is that of another version.
    """
    command = [sys.executable, "-m", "structurer", "serve", str(folder), "--port", "0", *options]
    environment = os.environ | {"STRUCTURER_TOKEN": token}
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "log")
        with (
            log.open("wb") as file,
            subprocess.Popen(command, stderr=file, env=environment, cwd=checkout) as process,
        ):
            try:
                while not (address := re.search(r"at (http://\S+/) ", log.read_text())):
                    if process.poll() is not None:
                        raise RuntimeError(log.read_text())
                    time.sleep(0.02)
                yield address[1]
            finally:
                process.terminate()
        if "Traceback" in log.read_text():
            raise RuntimeError(log.read_text())
