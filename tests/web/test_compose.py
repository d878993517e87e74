import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

COMPOSE = Path(__file__).parents[2] / "docker" / "compose.yaml"


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not installed")
def test_the_compose_file_serves_on_loopback_and_only_with_a_token(run):
    command = ["docker-compose", "-f", COMPOSE, "--profile", "workbench", "config", "--format", "json"]
    env = {"PATH": os.environ["PATH"], "BASEX_PASSWORD": "x", "STRUCTURER_TOKEN": "sixteen-letters!"}
    workbench = json.loads(subprocess.check_output(command, env=env))["services"]["workbench"]
    assert workbench["environment"]["STRUCTURER_TOKEN"] == env["STRUCTURER_TOKEN"]
    assert [(port["host_ip"], port["target"]) for port in workbench["ports"]] == [("127.0.0.1", 8000)]
    assert "needs a token" in run(*workbench["command"], env={"STRUCTURER_TOKEN": ""}, check=False).stderr
