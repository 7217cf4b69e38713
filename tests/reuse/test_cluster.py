import socket
import sys
import time
from functools import partial

import numpy as np
import psutil
import pytest
from distributed import LocalCluster

from embedder import EmbedderError, cluster, read_table
from embedder.cluster import run_on_cluster
from embedder.errors import Cancelled
from embedder.progress import ignore_progress
from embedder.roles import assign_roles
from embedder.settings import Settings
from embedder.training.pipeline import train_run
from embedder.training.source import Source


@pytest.fixture
def training(samples):
    table = read_table(samples / "bikes.csv")
    roles = assign_roles(table, "bikers", ignore=["casual", "registered"])
    return lambda **choices: partial(train_run, Source.in_memory(table), roles, Settings(**choices))


def busy_workers(client):
    return [address for address, tasks in client.processing().items() if tasks]


def test_a_job_outlives_its_worker_and_matches_the_local_run(
    scheduler, dask_client, training, bikes_run
):
    heard, killed = [], []
    process_ids = dask_client.run(lambda: psutil.Process().pid)

    def kill_the_worker_once(progress):
        heard.append(progress)
        if progress.stage != "Waiting for a worker" and not killed:
            killed.extend(busy_workers(dask_client))
            psutil.Process(process_ids[killed[0]]).kill()

    run = run_on_cluster(scheduler, training(), kill_the_worker_once)

    assert killed[0] not in dask_client.nthreads()
    np.testing.assert_array_equal(
        run.vectors("weekday", "weights"), bikes_run.vectors("weekday", "weights")
    )
    assert run.metrics == pytest.approx(bikes_run.metrics, rel=1e-5)
    curve = max((progress.curve for progress in heard), key=len)
    assert curve and curve == run.manifest.network.curve[: len(curve)]


def test_cancel_frees_the_worker(scheduler, dask_client, training):
    def cancel_once_started(progress):
        if progress.stage != "Waiting for a worker":
            raise Cancelled

    endless = training(preset="paper", epochs=10_000)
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
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as empty:
        address = empty.scheduler_address
        with pytest.raises(EmbedderError, match="Lost the Dask scheduler"):
            run_on_cluster(address, training(), lambda progress: empty.close())


def test_a_port_with_no_scheduler_is_named(training, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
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
