"""When training stops, and the loops that are kept on disk."""

import os
import subprocess
import sys

import pytest

from embedder.network import fitting, loop_cache
from embedder.network.fitting import Patience
from embedder.network.process import borrowed_worker, release_workers
from embedder.network.spec import Architecture, Recipe
from embedder.reading import read_table
from embedder.roles import assign_roles
from embedder.settings import Settings
from embedder.training.pipeline import rehearse, train_run
from embedder.training.table import TrainingTable

TRAIN = """
import sys, embedder
run = embedder.train(sys.argv[1], "sales", members=1, layers=(8,), epochs=2, library=False)
print(run.metrics["rmse"], "sklearn" in sys.modules)
"""


@pytest.fixture
def train(shops_csv):
    def in_a_new_process(cache):
        command = [sys.executable, "-c", TRAIN, shops_csv]
        environment = os.environ | {"EMBEDDER_CACHE": str(cache)}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return in_a_new_process


def test_a_second_process_compiles_nothing_and_a_damaged_loop_is_dropped(train, tmp_path):
    cache = tmp_path / 'a "cache\'s" folder'
    first = train(cache).stdout
    assert first.endswith("False\n")
    kept = {path: path.stat().st_mtime_ns for path in cache.glob("loops/*")}
    assert sorted(path.suffix for path in kept) == ["", ".pb"]
    assert train(cache).stdout == first
    assert {path: path.stat().st_mtime_ns for path in cache.glob("loops/*")} == kept
    for path in kept:
        path.write_bytes(path.read_bytes()[:1000])
    assert "Try again" in train(cache).stderr
    assert not list(cache.glob("loops/*"))


def test_a_rehearsal_leaves_nothing_to_compile_and_changes_no_result(shops):
    def kept():
        return set(loop_cache.folder().iterdir())

    table = read_table(shops)
    # No other test has these layers, so their loop is not there yet.
    settings = Settings(members=1, layers=(7, 5), epochs=2)
    job = TrainingTable.in_memory(table), assign_roles(table, "sales"), settings
    with borrowed_worker():
        before = kept()
    rehearse(*job)
    with borrowed_worker() as worker:
        worker.call("forget")
    rehearsed = kept()
    assert sorted(path.suffix for path in rehearsed - before) == ["", ".pb"]
    first, second = (train_run(*job).manifest.scores.metrics for _ in range(2))
    assert kept() <= rehearsed
    assert first == second


def test_a_rehearsal_asked_for_during_another_is_not_lost(shops):
    table = read_table(shops)
    source, roles = TrainingTable.in_memory(table), assign_roles(table, "sales")
    first, latest = (Settings(members=1, layers=(n, 3), epochs=2) for n in (9, 11))
    rehearse(source, roles, first)
    rehearse(source, roles, latest)
    with borrowed_worker() as worker:
        worker.call("forget")
    rehearsed = set(loop_cache.folder().iterdir())
    train_run(source, roles, latest)
    assert set(loop_cache.folder().iterdir()) <= rehearsed


def test_the_worker_stays_after_a_small_table_and_not_after_a_large_one(shops, monkeypatch):
    table = read_table(shops)
    job = TrainingTable.in_memory(table), assign_roles(table, "sales"), Settings(epochs=1)
    release_workers()
    with borrowed_worker() as worker:
        pass
    train_run(*job)
    assert worker.is_usable()
    monkeypatch.setattr(fitting, "LARGE_CELLS", len(table))
    train_run(*job)
    assert not worker.is_usable()


def test_training_needs_no_cache(train, tmp_path):
    (blocked := tmp_path / "file").touch()
    assert float(train(blocked).stdout.split()[0]) > 0


def test_networks_of_another_shape_do_not_share_a_loop():
    shapes = [Architecture((3,), 0, (8,), 1, "squared", dropout) for dropout in (0.0, 0.1, 0.0)]
    first, other, same = map(loop_cache.name_of, shapes)
    assert first == same != other


@pytest.mark.parametrize(
    ("losses", "stops"),
    [
        ([2, 1, 1.02, 1.04, 1.07], True),
        ([2, 1, 1.01, 1.02, 1.03], False),
        ([2, 1, 1.2, 1.1, 1.3], False),
    ],
    ids=["climbing", "plateau", "jumpy"],
)
def test_only_a_steady_climb_cuts_the_wait_short(losses, stops):
    patience = Patience(Recipe())
    for loss in losses:
        patience.record(10, loss)
    assert (patience.steps >= patience.deadline) == stops
