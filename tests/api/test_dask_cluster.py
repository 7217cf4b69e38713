import socket
import sys
import time
from functools import partial

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster

from embedder import EmbedderError, Run, read_table
from embedder.base.progress import ignore_progress
from embedder.errors import Cancelled
from embedder.settings import Settings
from embedder.tables.roles import assign_roles
from embedder.training import dask_cluster
from embedder.training.dask_cluster import run_on_cluster
from embedder.training.pipeline import train_run
from embedder.training.table import TrainingTable

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def dask_client():
    """Two worker processes. A worker that is killed is started again."""
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **LOOPBACK) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def scheduler(dask_client):
    dask_client.wait_for_workers(2)
    return dask_client.scheduler.address


@pytest.fixture
def training(shops_csv):
    table = read_table(shops_csv)
    roles = assign_roles(table, "sales")
    return lambda **choices: partial(
        train_run, TrainingTable.in_memory(table), roles, Settings(**choices)
    )


def test_a_job_outlives_its_worker_and_matches_the_local_run(
    scheduler, dask_client, training, shops_run
):
    killed = []
    process_ids = dask_client.run(lambda: psutil.Process().pid)

    def kill_the_worker_once(progress):
        if progress.stage != "Waiting for a worker" and not killed:
            killed.extend(address for address, tasks in dask_client.processing().items() if tasks)
            psutil.Process(process_ids[killed[0]]).kill()

    work = training(**shops_run.manifest.settings.model_dump())
    run = run_on_cluster(scheduler, work, kill_the_worker_once)

    assert killed[0] not in dask_client.nthreads()
    np.testing.assert_array_equal(
        Run.of(run).vectors("store", "weights"), shops_run.vectors("store", "weights")
    )
    assert run.metrics == pytest.approx(shops_run.metrics, rel=1e-5)


def test_the_folds_run_on_the_workers_and_match_the_local_ones(
    scheduler, evaluate_shops, shops_evaluation, monkeypatch
):
    monkeypatch.delattr("embedder.analysis.evaluation.fold.fit_model")
    summary, predictions = evaluate_shops("--scheduler", scheduler)
    assert summary["conclusion"] == shops_evaluation[0]["conclusion"]
    pd.testing.assert_frame_equal(predictions, shops_evaluation[1], rtol=1e-4)


@pytest.mark.parametrize("name", ["predict", "transform"])
def test_partitions_come_back_in_order_and_match(
    scheduler, command, shops_run_file, shops, tmp_path, monkeypatch, name
):
    for part in range(6):
        (folder := tmp_path / "new" / f"part={part}").mkdir(parents=True)
        shops[100 * part : 100 * part + 100].replace("8", "9").to_parquet(folder / "0.parquet")
    arguments = (name, shops_run_file, tmp_path / "new", "--out")
    command(*arguments, tmp_path / "here.csv")
    monkeypatch.delattr("embedder.exports.row_files.read_batches")
    result = command(*arguments, tmp_path / "there.csv", "--scheduler", scheduler)
    there = pd.read_csv(tmp_path / "there.csv")
    assert there["sales"].tolist() == shops["sales"].tolist()
    pd.testing.assert_frame_equal(there, pd.read_csv(tmp_path / "here.csv"), rtol=1e-5)
    assert "'store': 100 rows have an unseen category" in result.stderr


def test_a_csv_file_is_not_sent_to_a_cluster(scheduler, command, shops_run_file, shops_csv):
    result = command("predict", shops_run_file, shops_csv, "--scheduler", scheduler, exit_code=1)
    assert "A cluster works on Parquet partitions" in result.stderr


def test_the_loss_curve_arrives_and_cancel_frees_the_worker(scheduler, dask_client, training):
    def cancel_once_started(progress):
        if progress.curve:
            raise Cancelled

    endless = training(preset="paper", members=1, layers=(256, 256), batch_size=1, epochs=10_000)
    with pytest.raises(Cancelled):
        run_on_cluster(scheduler, endless, cancel_once_started)

    for _ in range(600):
        running = dask_client.run(lambda dask_worker: dask_worker.state.executing_count)
        if not any(running.values()):
            break
        time.sleep(0.1)
    assert not any(running.values())


def test_a_users_mistake_arrives_as_itself(scheduler, training):
    with pytest.raises(EmbedderError, match=r"^A width is given for 'colour'"):
        run_on_cluster(scheduler, training(widths={"colour": 2}), ignore_progress)


def test_a_scheduler_that_stops_is_reported(training, monkeypatch):
    monkeypatch.setattr(dask_cluster, "CONNECT_SECONDS", 2)
    with LocalCluster(n_workers=0, **LOOPBACK) as empty:
        address = empty.scheduler_address
        with pytest.raises(EmbedderError, match="Lost the Dask scheduler"):
            run_on_cluster(address, training(), lambda progress: empty.close())


def test_a_port_with_no_scheduler_is_named(training, monkeypatch):
    monkeypatch.setattr(dask_cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(EmbedderError, match=f"No Dask scheduler answers at '{address}'"):
            run_on_cluster(address, training(), ignore_progress)


@pytest.mark.parametrize("address", ["", "nonsense://", "tcp://127.0.0.1:port"])
def test_a_malformed_address_is_refused(address, training):
    with pytest.raises(EmbedderError, match="No Dask scheduler answers"):
        run_on_cluster(address, training(), ignore_progress)


def test_without_dask_the_message_says_what_to_install(scheduler, training, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(EmbedderError, match=r"pip install 'dask\[distributed\]'"):
        run_on_cluster(scheduler, training(), ignore_progress)


def test_workers_cross_fit_a_shuffled_part_of_the_training_table(
    scheduler, command, shops, shops_run, shops_run_file, tmp_path
):
    part = shops.sample(300, random_state=0)
    (tmp_path / "part").mkdir()
    for number, rows in enumerate((part[:150], part[150:])):
        rows.to_parquet(tmp_path / "part" / f"{number}.parquet", index=False)
    out = tmp_path / "features.parquet"
    command("transform", shops_run_file, tmp_path / "part", "--scheduler", scheduler, "--out", out)
    expected = shops_run.transform(shops).loc[part.index]
    np.testing.assert_allclose(pd.read_parquet(out)[list(expected)], expected, atol=1e-5)
