"""When loops are compiled, when the worker stays, and when training stops."""

import pytest

from embedder.network import fitting
from embedder.network.fitting import Patience
from embedder.network.process import borrowed_worker, release_workers
from embedder.network.specification import Hyperparameters
from embedder.settings import Settings
from embedder.tables.reading import read_table
from embedder.tables.roles import assign_roles
from embedder.training.pipeline import precompile, train_run
from embedder.training.table import TrainingTable


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """XLA's cache of compiled loops, where the other test process does not write."""
    monkeypatch.setenv(
        "TF_XLA_FLAGS", f'--tf_xla_persistent_cache_directory="{tmp_path.as_posix()}"'
    )
    yield tmp_path
    release_workers()


def test_precompiling_the_latest_settings_leaves_nothing_to_compile_and_changes_no_result(
    shops, own_cache
):
    table = read_table(shops)
    source, roles = TrainingTable.in_memory(table), assign_roles(table, "sales")
    first, latest = (Settings(members=1, layers=(n, 3), epochs=2) for n in (9, 11))
    # A new worker, since one that has grown large is not asked to precompile.
    release_workers()
    before = set(own_cache.iterdir())
    precompile(source, roles, first)
    precompile(source, roles, latest)
    with borrowed_worker():
        pass
    precompiled = set(own_cache.iterdir())
    assert precompiled > before
    metrics, again = (train_run(source, roles, latest).manifest.scores.metrics for _ in range(2))
    assert set(own_cache.iterdir()) == precompiled
    assert metrics == again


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
    patience = Patience(Hyperparameters())
    for loss in losses:
        patience.record(10, loss)
    assert (patience.steps >= patience.deadline) == stops
