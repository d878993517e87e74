"""The life of a server and of its databases. Every server here is started by the test."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

import structurer
from structurer.api.query import open_engine, xpath
from structurer.query.basex import database, server
from structurer.query.basex.connection import Address, Connection
from structurer.reporting import Reporter
from tests.query.support import processes_naming, wait_until

pytestmark = pytest.mark.slow
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
# Stops in the middle of its XML, once BaseX has had some.
STALLED_LOAD = """
import sys, time, structurer
from structurer.query.basex import database
whole = database._blocks
def stalled(*arguments):
    yield next(whole(*arguments))[:50_000]
    time.sleep(60)
database._blocks = stalled
structurer.search(structurer.open_corpus(sys.argv[1]), "lagoon", engine="basex")
"""


class Notes(Reporter):
    def __init__(self):
        self.said = []

    def note(self, message):
        self.said.append(message)


@pytest.fixture(autouse=True)
def _on_each_version(jar):
    pass


@pytest.fixture(scope="module")
def shared_server(jar):
    with server.private_server(jar, None) as address:
        yield address


@pytest.fixture
def existing(shared_server, monkeypatch):
    """A connection to the server that STRUCTURER_BASEX names."""
    monkeypatch.setenv("STRUCTURER_BASEX", f"basex://admin:{shared_server.password}@127.0.0.1:{shared_server.port}")
    connection = Connection(shared_server)
    yield connection
    connection.close()


def renamed(corpus, name):
    return replace(corpus, tree=corpus.tree.renamed({corpus.tree.leaves[0].id: name}))


def counts_its_chunks(corpus, engine="basex", **options):
    return xpath(corpus, "count(//s)", engine=engine, **options).items()[0].value == len(corpus.chunks)


def java_of(corpus):
    (pid,) = [pid for pid, command in processes_naming(corpus.folder.path) if command[0].endswith("java")]
    return pid


@linux
def test_the_private_server_is_on_loopback_and_has_no_default_password(basex):
    address = basex.connection.address
    tables = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
    sockets = [line.split() for line in tables.splitlines()]
    (listening,) = [row[1] for row in sockets if row[3] == "0A" and row[1].endswith(f":{address.port:04X}")]
    assert listening.endswith(f"0100007F:{address.port:04X}")
    with pytest.raises(structurer.StructurerError, match=r"refused.*digest"):
        Connection(replace(address, password="admin"))
    assert not any(address.password in "".join(command) for _, command in processes_naming(basex.corpus.folder.path))
    assert not (basex.corpus.folder.path / "basex" / "users.xml").exists()


@linux
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["kill -9", "Ctrl-C"])
def test_a_killed_load_leaves_no_process_and_a_usable_folder(own_leaflets, how):
    folder = own_leaflets.folder.path
    own_leaflets.folder.path.joinpath("basex").mkdir(exist_ok=True)
    for old in folder.glob("basex/corpus_*"):
        old.rename(old.with_name("corpus_old"))
    with subprocess.Popen([sys.executable, "-c", STALLED_LOAD, folder], stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: list(folder.glob("basex/*draft*")))
        assert len(processes_naming(folder)) == 3
        process.send_signal(how)
    wait_until(lambda: not processes_naming(folder), seconds=10)
    assert counts_its_chunks(structurer.open_corpus(folder))
    assert len(list(folder.glob("basex/corpus_*"))) == 1
    assert not processes_naming(folder)


def test_two_commands_at_once_load_once(own_leaflets):
    corpus, notes = renamed(own_leaflets, "fresh"), Notes()
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(lambda _: counts_its_chunks(corpus, reporter=notes), range(2)))
    assert sum(note.startswith("Loading") for note in notes.said) == 1


def test_a_folder_that_cannot_be_written(own_leaflets, tmp_path):
    # Permissions do not bind root, but a file in the way does.
    blocked = replace(own_leaflets, folder=replace(own_leaflets.folder, path=tmp_path))
    (tmp_path / "basex").touch()
    assert counts_its_chunks(blocked, reporter=(notes := Notes()))
    assert "temporary copy" in notes.said[0]


@linux
def test_a_hung_or_dead_server_gives_an_error(own_leaflets, monkeypatch):
    with open_engine(own_leaflets, "basex") as engine:
        java = java_of(own_leaflets)
        engine.connection._timeout = 0.3
        os.kill(java, signal.SIGSTOP)
        with pytest.raises(structurer.StructurerError, match="did not answer"):
            xpath(own_leaflets, "'late'", engine=engine)
        os.kill(java, signal.SIGCONT)
        assert counts_its_chunks(own_leaflets, engine)
        os.kill(java, signal.SIGKILL)
        for _ in range(2):
            with pytest.raises(structurer.StructurerError, match="BaseX at"):
                counts_its_chunks(own_leaflets, engine)


def test_an_existing_server_is_reloaded_when_stale_and_keeps_other_databases(own_leaflets, existing):
    existing.command("CREATE DB structurer_other <kept/>")
    existing.command("CLOSE")
    with open_engine(own_leaflets, "basex") as first:
        pass
    assert counts_its_chunks(own_leaflets, reporter=(notes := Notes()))
    assert not notes.said
    with open_engine(renamed(own_leaflets, "fresh"), "basex") as second:
        assert len(xpath(second.corpus, "//fresh", engine=second))
    names = existing.query("db:list()").split()
    assert {"structurer_other", second.database} <= set(names)
    assert first.database not in names


def test_an_open_engine_outlives_a_reload(own_leaflets, existing):
    with open_engine(own_leaflets, "basex") as old:
        assert counts_its_chunks(renamed(own_leaflets, "fresh"))
        assert len(xpath(own_leaflets, f"//{own_leaflets.tree.leaves[0].name}", engine=old))


def test_a_failed_load_keeps_the_old_database(own_leaflets, existing, monkeypatch):
    assert counts_its_chunks(own_leaflets)
    monkeypatch.setattr(database, "_blocks", lambda *_: iter([b"<corpus><doc>"]))
    with pytest.raises(structurer.StructurerError, match="could not load"):
        counts_its_chunks(renamed(own_leaflets, "fresh"))
    assert counts_its_chunks(own_leaflets)


def test_the_version_is_one_that_the_docs_name(existing, basex_version):
    version = existing.query("string(db:system()//version)")
    if basex_version == "12":
        assert version.startswith("12.")
    elif not version.startswith("9.7"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"BaseX 9.7 is not installed, but {version}")


def test_a_dropped_session_is_opened_again(leaflets, existing, monkeypatch):
    existing.command("CREATE USER idle secret")
    existing.command("GRANT ADMIN TO idle")
    monkeypatch.setenv("STRUCTURER_BASEX", f"basex://idle:secret@127.0.0.1:{existing.address.port}")
    with open_engine(leaflets, "basex") as engine:
        first = engine.connection
        existing.command("KILL idle")
        assert counts_its_chunks(leaflets, engine)
        assert engine.connection is not first


def test_a_servers_own_limits_are_named(leaflets, jar, monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Dorg.basex.TIMEOUT=2")
    with server.private_server(jar, None) as address:
        monkeypatch.setenv("STRUCTURER_BASEX", f"basex://admin:{address.password}@127.0.0.1:{address.port}")
        with open_engine(leaflets, "basex") as admin:
            admin.connection.command("CREATE USER maker secret")
            admin.connection.command("GRANT CREATE TO maker")
            is_old = admin.connection.query("string(db:system()//version)").startswith("9.")
        monkeypatch.setenv("STRUCTURER_BASEX", f"basex://maker:secret@127.0.0.1:{address.port}")
        with pytest.raises(structurer.StructurerError, match="ADMIN permission" if is_old else "its own time limit"):
            structurer.xquery(leaflets, "count((1 to 100000000000)[string() = 'x'])")


def test_homebrews_java_is_found_through_its_wrapper(monkeypatch, tmp_path):
    wrapper, stub, java = tmp_path / "bin/basex", tmp_path / "bin/java", tmp_path / "opt/openjdk/Home/bin/java"
    for path in (wrapper, stub, java):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o755)
    wrapper.write_text(f'#!/bin/bash\nJAVA_HOME="${{JAVA_HOME:-{java.parents[1]}}}" exec "libexec/bin/basex" "$@"\n')
    monkeypatch.setenv("PATH", str(wrapper.parent))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    assert server.find_java() == str(java)


def test_a_listener_that_says_nothing(leaflets, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("STRUCTURER_BASEX", f"basex://me:secret@127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("STRUCTURER_BASEX_TIMEOUT", "0.2")
        with pytest.raises(structurer.StructurerError, match=r"did not answer in 0\.2 s"):
            counts_its_chunks(leaflets)


@pytest.mark.parametrize(
    "url", ["localhost:1984", "http://a:secret@host", "basex://a:secret@host:port", "basex://host"]
)
def test_a_bad_address_is_refused_without_its_password(url):
    with pytest.raises(structurer.StructurerError, match="must read") as error:
        Address.parse(url)
    assert "secret" not in str(error.value)


def test_missing_basex_is_one_line(leaflets, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("STRUCTURER_BASEX_JAR", raising=False)
    monkeypatch.setattr(server, "_DEBIAN_JAR", tmp_path / "none.jar")
    with pytest.raises(structurer.StructurerError, match=r"^[^\n]*apt install basex[^\n]*$"):
        counts_its_chunks(leaflets)


def test_a_jar_that_is_not_basex(own_leaflets, monkeypatch, tmp_path):
    (tmp_path / "other.jar").touch()
    monkeypatch.setenv("STRUCTURER_BASEX_JAR", str(tmp_path / "other.jar"))
    with pytest.raises(structurer.StructurerError, match=r"did not start.*BaseXServer"):
        counts_its_chunks(own_leaflets)
