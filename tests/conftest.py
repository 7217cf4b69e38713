import os
from pathlib import Path

import pytest

import embedder

SAMPLES = Path(__file__).parent.parent / "sample_data"


@pytest.fixture(scope="session", autouse=True)
def _no_real_library(tmp_path_factory):
    os.environ["EMBEDDER_HOME"] = str(tmp_path_factory.mktemp("library"))


@pytest.fixture
def library(tmp_path, monkeypatch):
    """An empty library, which commands and child processes use too."""
    from embedder.library import Library

    monkeypatch.setenv("EMBEDDER_HOME", str(tmp_path / "library"))
    return Library()


@pytest.fixture(scope="session")
def samples():
    return SAMPLES


def _trained(data, target, **options):
    return embedder.train(data, target, library=False, **options)


@pytest.fixture(scope="session")
def bikes_run():
    return _trained(SAMPLES / "bikes.csv", "bikers", ignore=["casual", "registered"])


@pytest.fixture(scope="session")
def stores_run():
    return _trained(SAMPLES / "stores.csv", "sales")


@pytest.fixture(scope="session")
def binary_run():
    """Whether an hour is busy: "busy" or "quiet"."""
    table = embedder.read_table(SAMPLES / "bikes.csv").to_frame()
    table["load"] = table.pop("bikers").astype(int).gt(110).map({True: "busy", False: "quiet"})
    return _trained(table, "load", ignore=["casual", "registered"], preset="fast")


@pytest.fixture(scope="session")
def multiclass_run():
    inputs = {"categorical": ["month", "hour", "weekday"], "numeric": ["humidity", "windspeed"]}
    return _trained(SAMPLES / "bikes.csv", "weather", preset="fast", **inputs)


@pytest.fixture(scope="session")
def awkward_run():
    """Trained on the awkward labels, repeated. See tests/fixtures/inputs."""
    lines = (Path(__file__).parent / "fixtures/inputs/awkward-labels.csv").read_bytes()
    header, _, rows = lines.partition(b"\n")
    table = embedder.read_table(header + b"\n" + rows * 30, name="awkward-labels.csv")
    return _trained(table, table.columns[-1], task="regression", preset="fast")
