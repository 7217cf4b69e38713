"""The worker is killed, runs out of memory, diverges, is cancelled or loses its parent."""

import subprocess
import sys
import threading
from dataclasses import replace

import psutil
import pytest

import embedder
from embedder.base.progress import Progress, ignore_progress
from embedder.errors import Cancelled, EmbedderError
from embedder.network.process import borrowed_worker
from embedder.settings import Settings
from embedder.tables.roles import assign_roles
from embedder.training import presets
from embedder.training.jobs import JobQueue
from embedder.training.pipeline import train_run
from embedder.training.preparation import prepare
from embedder.training.table import TrainingTable


def workers(parent):
    commands = {child: child.as_dict(["cmdline"])["cmdline"] or () for child in parent.children()}
    return [child for child, command in commands.items() if "embedder.network.worker" in command]


@pytest.fixture
def train(shops, small):
    table = embedder.read_table(shops)
    arguments = TrainingTable.in_memory(table), assign_roles(table, "sales"), Settings(**small)
    return lambda listener=lambda _: None: train_run(*arguments, listener)


def test_a_killed_process_is_reported_and_the_next_training_works(train):
    def kill(progress):
        if progress.curve:
            for worker in workers(psutil.Process()):
                worker.kill()

    with pytest.raises(EmbedderError, match="ended unexpectedly"):
        train(kill)
    assert train().metrics["r2"] > 0.95


def test_a_worker_that_runs_out_of_memory_says_so(shops):
    table = embedder.read_table(shops)
    source, roles = TrainingTable.in_memory(table), assign_roles(table, "sales")
    prepared = prepare(source, roles, Settings(), ignore_progress)
    with borrowed_worker() as worker:
        worker.call("start", prepared.problem)
        with pytest.raises(EmbedderError, match="Memory ran out"):
            # Room for more rows than any address space holds.
            worker.call("load", prepared.chunks[0], 2**55)


def test_a_loss_that_diverges_is_reported(train, monkeypatch):
    wild = replace(presets.RECIPES["balanced"], rate=1e20)
    monkeypatch.setitem(presets.RECIPES, "balanced", wild)
    with pytest.raises(EmbedderError, match="Training diverged"):
        train()


def test_a_killed_command_leaves_no_process_no_run_and_no_rows(
    samples, library, tmp_path, monkeypatch
):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    command = [
        sys.executable,
        "-m",
        "embedder",
        "train",
        samples / "diamonds.csv",
        "--target=price",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any("Compiling" in line for line in process.stderr)
        (worker,) = workers(psutil.Process(process.pid))
        process.kill()
    _, alive = psutil.wait_procs([worker], timeout=10)
    assert all(left.status() == psutil.STATUS_ZOMBIE for left in alive)
    assert not list(library.folder.glob("*")) and not list(temporary.iterdir())


def test_jobs_wait_in_line_and_can_be_cancelled():
    queue, started = JobQueue(), threading.Event()

    def endless(listener):
        started.set()
        while not threading.Event().wait(0.01):
            listener(Progress("Working", 0.5))

    first, second, third = (queue.submit(work) for work in (endless, endless, lambda _: 42))
    assert started.wait(30)
    assert [queue.position(job) for job in (first, second, third)] == [0, 1, 2]
    second.cancel()
    assert queue.position(third) == 1
    first.cancel()
    assert third.finished.wait(30) and third.result == 42
    assert isinstance(first.error, Cancelled) and isinstance(second.error, Cancelled)
