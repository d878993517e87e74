"""No container runs here: the entry script does, outside one."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import structurer
from structurer.query.basex.server import free_port
from tests.query.support import require_basex, wait_until

pytestmark = pytest.mark.slow
DOCKER = Path(__file__).parents[2] / "docker"


def entry(*arguments, **variables):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | variables
    command = [DOCKER / "entrypoint.sh", *arguments]
    return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_the_entry_script_serves_and_searches(leaflets, tmp_path):
    require_basex()
    port = free_port()
    env = {"BASEX_HOST": "127.0.0.1", "BASEX_PORT": str(port), "BASEX_DATA": str(tmp_path)}
    search = "search", leaflets.folder.path, "the", "--ids", "--engine", "basex"

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with entry("basex-server", **env, BASEX_PASSWORD="p@ss/w#rd é") as server:
        try:
            wait_until(listens)
            found, _ = entry(*search, **env, BASEX_PASSWORD="p@ss/w#rd é").communicate()
            _, refusal = entry(*search, **env, BASEX_PASSWORD="admin").communicate()
        finally:
            server.kill()
    assert found.split() == structurer.search(leaflets, "the").ids != []
    assert "refused" in refusal
    assert list(tmp_path.glob("structurer_*"))


def test_no_server_without_a_password():
    server = entry("basex-server", BASEX_PASSWORD="")
    assert "Set BASEX_PASSWORD" in server.communicate()[1]
    assert server.returncode


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not installed")
def test_the_compose_file():
    command = ["docker-compose", "-f", DOCKER / "compose.yaml", "config", "--format", "json"]
    done = subprocess.run(command, env=os.environ | {"BASEX_PASSWORD": "x"}, capture_output=True, check=True)
    services = json.loads(done.stdout)["services"]
    assert [service["environment"]["BASEX_PASSWORD"] for service in services.values()] == ["x", "x"]
    assert not any("ports" in service for service in services.values())
    assert subprocess.run(command, env=os.environ | {"BASEX_PASSWORD": ""}, capture_output=True).returncode
