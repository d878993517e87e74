"""`apply` on a real Dask scheduler with worker processes, all on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from lxml import etree

from structurer import StructurerError, apply, open_corpus, read_documents
from structurer.api import dask as on_dask
from structurer.api.dask import apply_on_cluster
from structurer.api.update import add_corpora

pytestmark = pytest.mark.slow
distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def until(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


class Cluster:
    def __init__(self, home):
        self.home, self.processes, file = home, [], home / "scheduler.json"
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", file)
        until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def start(self, *arguments):
        env = os.environ | {"NUMBA_NUM_THREADS": "1", "DASK_TEMPORARY_DIRECTORY": str(self.home)}
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        self.processes.append(psutil.Popen(command, cwd=self.home, env=env, stderr=subprocess.DEVNULL))
        return self.processes[-1]

    def staff(self):
        """Two live workers, which no nanny restarts."""
        workers = [process for process in self.processes[1:] if process.poll() is None]
        workers += [
            self.start("worker", self.address, "--no-nanny", "--nthreads", "1") for _ in range(2 - len(workers))
        ]
        with distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
        return workers

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self.processes:
            if process.poll() is None:
                process.kill()
                process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.staff()
        yield cluster


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def inputs(documents, tmp_path):
    """Row numbers on either side of named ids and an empty file."""
    texts = [each.text + " A walrus." for each in documents]
    parts = texts[:50], [{"id": f"n{n}", "text": text} for n, text in enumerate(texts[50:80])], [], texts[80:]
    return [write(tmp_path / f"{n}.jsonl", rows) for n, rows in enumerate(parts)]


@pytest.fixture
def docs(exported):
    return lambda *folders: [etree.tostring(doc) for each in folders for doc in etree.fromstring(exported(each))]


def test_shards_hold_what_one_machine_gives(cluster, folder, inputs, docs, tmp_path, run):
    alone = json.loads(run("apply", folder, *inputs, "--out", tmp_path / "alone", "--json").stdout)
    out = tmp_path / "shards"
    done = run("apply", folder, *inputs, "--out", "shards", "--scheduler", cluster.address, "--json", cwd=tmp_path)
    report = json.loads(done.stdout)
    assert "2.jsonl: holds no records" in done.stderr
    assert [shard["documents"] for shard in report["shards"]] == [50, 30, 220]
    assert report["drift"] == alone["drift"]
    assert docs(*sorted(out.glob("shard-*"))) == docs(tmp_path / "alone")

    run("add", tmp_path / "alone", out / "shard-00001")
    assert open_corpus(tmp_path / "alone").store.numbers(["301", "350"]) == {"301": 300, "350": 349}
    assert "holds 600" in run("add", folder, out).stdout


def test_a_worker_killed_in_the_middle_of_a_task(cluster, folder, inputs, documents, docs, tmp_path):
    inputs.insert(1, write(tmp_path / "long.jsonl", [each.text for each in documents] * 10))
    workers, out = cluster.staff(), tmp_path / "shards"

    def writer():
        return [w for w in workers if any("shard-00002/generations" in file.path for file in w.open_files())]

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(apply_on_cluster, folder, inputs, out, cluster.address)
        [victim] = until(writer)
        victim.suspend()
        assert not (out / "shard-00002" / "structurer.json").exists()
        victim.kill()
        victim.wait()
        sharded = running.result(120)
    alone = apply(folder, read_documents(inputs), tmp_path / "alone")
    assert docs(*(shard.folder for shard in sharded.shards)) == docs(alone.corpus)
    assert sharded.drift.tags == alone.drift.tags
    assert len([*(out / "shard-00002" / "generations").iterdir()]) == 1


def test_running_again(cluster, folder, inputs, docs, tmp_path):
    out = tmp_path / "shards"
    shards = [shard.folder for shard in apply_on_cluster(folder, inputs, out, cluster.address).shards]
    before = docs(*shards)
    with pytest.raises(StructurerError, match="'shard-00004', which these inputs would not replace"):
        apply_on_cluster(folder, inputs[:2], out, cluster.address)
    (out / "shards.json").unlink()
    with pytest.raises(StructurerError, match="unfinished"):
        add_corpora(folder, out)
    apply_on_cluster(folder, inputs, out, cluster.address)
    assert docs(*shards) == before
    assert add_corpora(folder, out).drift.documents == 300


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"id": "n3", "text": "Again."}], r"the id 'n3' is already an id in .*1\.jsonl"),
        ([{"id": "90", "text": "A row's number."}], r"the id '90' is already an id in .*3\.jsonl"),
        (["Fine.", {"text": ["not", "text"]}], r"bad\.jsonl, line 2"),
    ],
)
def test_bad_input_writes_no_shard(cluster, folder, inputs, tmp_path, rows, message):
    with pytest.raises(StructurerError, match=message):
        apply_on_cluster(folder, [*inputs, write(tmp_path / "bad.jsonl", rows)], tmp_path / "out", cluster.address)
    assert not (tmp_path / "out").exists()


def test_inputs_and_folders_that_cannot_serve(cluster, folder, inputs, tmp_path):
    out = tmp_path / "out"
    for given, to, message in (
        (["-"], out, "standard input"),
        (inputs * 2, out, "named twice"),
        ([tmp_path], out, "inside the input"),
        (inputs, folder, "not a folder of shards"),
        (inputs, tmp_path, "model's own folder"),
    ):
        with pytest.raises(StructurerError, match=message):
            apply_on_cluster(folder, given, to, cluster.address)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a path that differs from process to process")
def test_storage_that_workers_do_not_share(cluster, folder, inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own = Path("/proc/self/cwd")
    for given, out, unseen in ((inputs[0], own / "out", "out"), (own / "0.jsonl", tmp_path / "out", "0.jsonl")):
        with pytest.raises(StructurerError, match=f"does not see .*cwd/{unseen}.*all workers share"):
            apply_on_cluster(folder, [given], out, cluster.address)


@pytest.mark.parametrize("listens", [False, True])
def test_a_port_where_no_scheduler_answers(folder, inputs, tmp_path, monkeypatch, listens):
    monkeypatch.setattr(on_dask, "ANSWER_SECONDS", 1)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        with pytest.raises(StructurerError, match="No Dask scheduler answers"):
            apply_on_cluster(folder, inputs, tmp_path / "out", f"tcp://127.0.0.1:{port.getsockname()[1]}")
    assert not (tmp_path / "out").exists()


def test_a_scheduler_with_no_workers_or_that_stops(folder, inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(on_dask, "ANSWER_SECONDS", 2)
    with Cluster(tmp_path) as empty:
        with monkeypatch.context() as patch:
            patch.setattr(on_dask, "WORKER_SECONDS", 1)
            with pytest.raises(StructurerError, match="no workers"):
                apply_on_cluster(folder, inputs, tmp_path / "out", empty.address)
        for stop in (signal.SIGSTOP, signal.SIGKILL):
            with on_dask.connected(empty.address) as connection:
                empty.scheduler.send_signal(stop)
                with pytest.raises(StructurerError, match="stopped answering"):
                    connection.run(abs, {"task": (1,)}, print)
            if stop == signal.SIGSTOP:
                empty.scheduler.resume()


def test_the_command_shows_no_traceback_when_the_scheduler_dies(folder, inputs, tmp_path, run):
    with Cluster(tmp_path) as empty, ThreadPoolExecutor(1) as thread:
        command = "apply", folder, *inputs, "--out", tmp_path / "out", "--scheduler", empty.address
        running = thread.submit(run, *command, check=False)
        with distributed.Client(empty.address, set_as_default=False) as client:
            until(lambda: client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))
        empty.scheduler.kill()
        assert "stopped answering" in running.result().stderr
