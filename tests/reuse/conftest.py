import pytest


@pytest.fixture(scope="session")
def dask_client():
    """Two worker processes on loopback. A worker that is killed is started again."""
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def scheduler(dask_client):
    dask_client.wait_for_workers(2)
    return dask_client.scheduler.address
