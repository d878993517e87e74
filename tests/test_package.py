import ast
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["text", "readers", "tags", "induction", "corpus", "query", "evaluation", "api", "render", "web", "cli"]


def test_imports_point_only_up_the_layers():
    for rank, layer in enumerate(LAYERS):
        for source in (ROOT / "structurer" / layer).rglob("*.py"):
            nodes = ast.walk(ast.parse(source.read_bytes()))
            modules = [f"{node.module}." for node in nodes if isinstance(node, ast.ImportFrom)]
            below = tuple(f"structurer.{lower}." for lower in LAYERS[rank + 1 :])
            assert [module for module in modules if module.startswith(below)] == [], source


def test_no_source_file_is_over_450_lines():
    sizes = {source.name: source.read_bytes().count(b"\n") for source in (ROOT / "structurer").rglob("*.py")}
    assert {name: size for name, size in sizes.items() if size > 450} == {}


@pytest.mark.slow
def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    script = "import structurer.cli.main as cli; print(cli.__file__); cli.main()"
    settings = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run(
        [sys.executable, "-c", script, "demo"], cwd=tmp_path, env=settings, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(tmp_path / "site"))
    assert '"lagoon" inside <' in done.stdout
    assert "Test 2" in done.stdout
    assert done.stderr.count("Compiling") == 1
