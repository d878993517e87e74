import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import structurer
from structurer.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def commands(group, prefix=""):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if hasattr(command, "list_commands"):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


def test_every_command_and_option_is_documented():
    found = dict(commands(typer.main.get_command(app)))
    assert {"build", "tags rename"} <= found.keys()
    for name, command in found.items():
        pages = "\n".join(text for text in PAGES.values() if re.search(rf"(structurer |`){name}\b", text))
        flags = [flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")]
        assert pages, name
        assert [flag for flag in flags if flag not in pages] == [], name


def test_every_public_name_is_documented():
    quoted = set(re.findall(r"`(?:structurer\.)?(\w+)[`(]", PAGES[ROOT / "docs" / "library.md"]))
    assert [name for name in structurer.__all__ if name not in quoted] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[ROOT / "README.md"]
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[target], re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]


def test_the_readme_shows_what_the_demo_gives(leaflets, run):
    transcript = re.search(r"```console\n(.*?)```", PAGES[ROOT / "README.md"], re.DOTALL)[1]
    demo, *later = transcript.split("$ structurer ")[1:]
    assert demo.startswith("demo --out leaflets")
    assert later
    for step in later:
        command, _, shown = step.partition("\n")
        done = run(*(leaflets.folder.path if word == "leaflets" else word for word in command.split()))
        assert done.stdout + done.stderr == shown


@pytest.mark.slow
def test_the_tutorial_runs(tmp_path):
    script = "".join(re.findall(r"```sh\n(.*?)```", PAGES[ROOT / "docs" / "tutorial.md"], re.DOTALL))
    settings = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=settings, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "tagged.csv").read_text("utf-8-sig").startswith("id,location,facilities,price,options,")
    anywhere, inside = (
        float(re.search(rf"^lagoon +{query} +\d+ +0 +([\d.]+)", done.stdout, re.MULTILINE)[1])
        for query in ("lagoon", "lagoon in <location>")
    )
    assert anywhere < 0.5 < 0.9 < inside
