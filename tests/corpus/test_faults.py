import gc
import json
import resource
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

import structurer
from structurer import Document, StructurerError, open_corpus
from structurer.corpus import folder as folder_module
from structurer.corpus.store import sqlite_address

ROOT = Path(__file__).parents[2]

FILLING = """
import shutil, sys
from pathlib import Path
from benchmarks.kills import Random, choose_change, state_of, structurer

source, disk = map(Path, sys.argv[1:])
for kind in ("build", "add", "remove", "rename", "split", "undo"):
    folder = shutil.copytree(source, disk / kind)
    old, change = state_of(folder), choose_change(kind, structurer.open_corpus(folder), Random(0), 0)
    change(shutil.copytree(source, source.parent / kind), print)
    new = state_of(source.parent / kind)
    # The least room that is enough is found by halves, which tries the last writes of a change too.
    low, high, refusals = -1, 512, 0
    while high - low > 1:
        pages = (low + high) // 2
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - pages * 4096))
        try:
            change(folder, print)
        except (OSError, structurer.StructurerError):
            low, refusals = pages, refusals + 1
            assert state_of(folder) == old, (kind, pages)
            assert len([*(folder / "generations").iterdir()]) == 1
        else:
            high = pages
            assert state_of(folder) == new, (kind, pages)
            shutil.rmtree(folder)
            shutil.copytree(source, folder)
        (disk / "filler").unlink()
    assert refusals and high < 512, kind
    shutil.rmtree(folder)
"""


@pytest.mark.slow
def test_a_short_run_of_random_kills():
    command = [sys.executable, "-m", "benchmarks.kills", "--kills", "11", "--seed", "1"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, "(11 kills)" in done.stdout) == (0, True), done.stdout + done.stderr


@pytest.mark.slow
def test_a_full_disk_leaves_the_old_state(folder, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    on_small_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=6m none "$0" && exec "$@"', disk]
    if not shutil.which("unshare") or subprocess.run([*on_small_disk, "true"], capture_output=True).returncode:
        pytest.skip("a small private disk cannot be mounted here")
    done = subprocess.run([*on_small_disk, sys.executable, "-c", FILLING, folder, disk], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("command", [("tags", "rename", "DIR", "a", "x"), ("remove", "DIR", "synthetic-0001")])
def test_a_write_that_fails_gets_a_message(folder, run, command):
    before = open_corpus(folder)
    arguments = [folder if word == "DIR" else word for word in command]
    done = run(*arguments, check=False, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert (done.returncode, done.stderr[:6]) == (1, "Error:")
    assert before.is_current()


def test_writers_take_turns_and_readers_go_on(folder, exported):
    first = open_corpus(folder)
    xml = exported(first)
    with ThreadPoolExecutor(3) as pool:
        writes = [pool.submit(structurer.split_tag, folder, "d")]
        for name in "abc":
            writes.append(pool.submit(structurer.add, folder, [Document(name, "A walrus.")]))
            writes.append(pool.submit(structurer.rename_tag, folder, name, name * 2))
        while not all(write.done() for write in writes):
            corpus = open_corpus(folder)
            assert len(structurer.search(corpus, "walrus")) == len(corpus) - 300
    for write in writes:
        write.result()
    last = open_corpus(folder)
    assert sorted(structurer.search(last, "walrus").ids) == ["a", "b", "c"]
    assert [leaf.name for leaf in last.tree.leaves[:3]] == ["aa", "bb", "cc"]
    assert len(last.tree.leaves) == 5
    assert exported(first) == xml


def test_a_writer_does_not_wait_for_ever(folder, monkeypatch):
    monkeypatch.setattr(folder_module, "_LOCK_WAIT_SECONDS", 0.05)
    with open_corpus(folder).folder.writing(), ThreadPoolExecutor() as other:
        assert "Another process" in str(other.submit(structurer.rename_tag, folder, "a", "x").exception())


@pytest.fixture
def as_on_windows(monkeypatch):
    """A folder cannot be deleted while this process has a file in it open or mapped."""
    if not Path("/proc/self/maps").exists():
        pytest.skip("open files cannot be listed here")
    delete = shutil.rmtree

    def rmtree(path, ignore_errors=False, **options):
        held = Path("/proc/self/maps").read_text() + str([each.resolve() for each in Path("/proc/self/fd").iterdir()])
        if str(path) not in held:
            delete(path, ignore_errors, **options)
        elif not ignore_errors:
            raise PermissionError(path)

    gc.collect()
    gc.disable()
    monkeypatch.setattr(shutil, "rmtree", rmtree)
    yield
    gc.enable()


def test_writers_close_the_old_generation_before_they_delete_it(folder, documents, as_on_windows):
    for change in (
        lambda: structurer.remove(folder, documents[0].id),
        lambda: structurer.add(folder, [Document(documents[1].id, "Hello.")], replace=True),
        lambda: structurer.build(folder, folder, tags=2, rungs=2),
    ):
        change()
        assert len([*(folder / "generations").iterdir()]) == 1


def test_remove_says_so_when_an_open_file_keeps_the_text(folder, documents, as_on_windows):
    held = open_corpus(folder)
    with pytest.raises(StructurerError, match=f"old text is still in .*{held.generation.name}"):
        structurer.remove(folder, documents[0].id)
    with pytest.warns(UserWarning, match="old text is still in"):
        assert len(structurer.remove(held, documents[1].id)) == 298
    del held
    structurer.rename_tag(folder, "a", "x")
    assert len([*(folder / "generations").iterdir()]) == 1


def test_sqlite_takes_the_address_of_a_windows_share(built):
    assert sqlite_address(PureWindowsPath(r"\\server\share\a b\store")) == "file:////server/share/a%20b/store"
    assert sqlite_address(PureWindowsPath(r"C:\a#b\store")) == "file:///C:/a%23b/store"
    # Here, a path with two slashes in front names the same file.
    address = sqlite_address(PureWindowsPath(f"/{built.generation}/store.sqlite"))
    with closing(sqlite3.connect(f"{address}?mode=ro", uri=True)) as connection:
        assert connection.execute("SELECT count(*) FROM documents").fetchone() == (300,)


@pytest.mark.parametrize("name", ["notes.txt", "tags.txt", "structurer.json"])
def test_a_foreign_folder_is_left_alone(built, documents, tmp_path, name):
    (tmp_path / name).write_text("mine")
    for use in (
        lambda: structurer.build(documents, tmp_path),
        lambda: structurer.apply(built, documents, tmp_path),
        lambda: structurer.add(tmp_path, documents),
        lambda: structurer.undo_edit(tmp_path),
        lambda: open_corpus(tmp_path),
        lambda: open_corpus(tmp_path / name),
    ):
        with pytest.raises(StructurerError, match=r"not a corpus folder|not Structurer's"):
            use()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_a_failed_first_build_leaves_no_folder(tmp_path):
    with pytest.raises(StructurerError, match="Too little"):
        structurer.build(["et le"], tmp_path / "a" / "b")
    assert [*tmp_path.iterdir()] == []


@pytest.mark.parametrize("name", ["structurer.json", "model.json", "tag-history.json"])
def test_a_newer_format_is_refused_and_never_built_over(folder, documents, name):
    path = next(folder.rglob(name))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    for use in (lambda: structurer.rename_tag(folder, "a", "x"), lambda: structurer.build(documents, folder, rungs=2)):
        with pytest.raises(StructurerError, match=r"format 99.*Upgrade"):
            use()


@pytest.mark.parametrize("command", ["export", "export --format csv", "show", "tags list"])
@pytest.mark.slow
def test_a_closed_pipe_ends_quietly(built, command):
    arguments = [sys.executable, "-m", "structurer", *command.split(), built.folder.path]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize("name", ["model.json", "model.npz", "fitted.npz", "bounds.npy", "index-words.bin"])
@pytest.mark.slow
def test_fitting_again_mends_a_damaged_generation(folder, exported, name):
    before = exported(folder)
    next(folder.rglob(name)).write_bytes(b"cut")
    with pytest.raises(StructurerError, match="damaged"):
        structurer.add(folder, ["A walrus."])
    assert exported(structurer.build(folder, folder, tags=4, rungs=6)) == before
