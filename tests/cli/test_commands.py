import json

import pytest
from lxml import etree

from structurer.api.demo import write_table


def test_build_show_search_and_export(run, tmp_path):
    write_table(tmp_path / "leaflets.csv")
    folder, columns = tmp_path / "hotels", ["--text", "environment", "--text", "basic"]
    built = run("build", tmp_path / "leaflets.csv", "--out", folder, "--tags", 2, "--rungs", 3, *columns, "--json")
    place, rates = json.loads(built.stdout)["tags"]

    shown = run("show", folder).stdout
    assert f"{place}  " in shown
    assert "from 1 (P2)" in shown
    assert "stability" in shown

    anywhere, inside = (run("search", folder, "Paris", *more, "--ids").stdout.split() for more in ([], ["--in", place]))
    assert 0 < len(inside) < len(anywhere) / 10

    corpus = etree.fromstring(run("export", folder, "--format", "xml").stdout.encode())
    assert set(corpus.xpath(f"doc[{place}[contains(., 'Paris')]]/@id")) == set(inside)
    assert corpus.xpath(f"count(doc/{rates})") > 900


@pytest.mark.parametrize("command", [["search", "lagoon"], ["show"], ["export"], ["xpath", "count(//doc)"]])
def test_reading_a_corpus_imports_neither_numba_nor_scipy(run, leaflets, command):
    imports = run(command[0], leaflets.folder.path, *command[1:], env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert " numpy\n" in imports
    assert "numba" not in imports
    assert "scipy" not in imports


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["serch"], "Did you mean 'search'?"),
        (["show", "nowhere"], "does not exist"),
        (["build", "nothing.csv", "--out", "out"], "nothing.csv"),
        (["build", "-", "--out", "out", "--tags", "1"], "--tags must be between 2 and 100"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_nothing_behind(run, tmp_path, arguments, message):
    done = run(*arguments, check=False, cwd=tmp_path)
    assert done.returncode != 0
    assert message in done.stderr
    assert (done.stdout, list(tmp_path.iterdir())) == ("", [])
