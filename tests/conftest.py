import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from filelock import FileLock

import embedder
from benchmarks import planted
from embedder.cli import main
from tests import mariadb
from tests.paths import FIXTURES
from tests.postgres import HOW_TO_GET_ONE, programs, running_postgres

SAMPLES = Path(__file__).parent.parent / "sample_data"
STORES = ["7", "007", "8", "12", "NA", "=1+1"]
LEVELS = dict(zip(STORES, [10.0, 50.0, 20.0, 40.0, 30.0, 60.0], strict=True))


# The slowest come first and the quickest last, so that both processes end at about the same time.
ORDER = ("browser", "test_docs.py", "training", "api", "analysis", "dashboard", "runs")


def pytest_configure(config):
    """The two test processes have a core each, so the threads of BLAS and OpenMP would only wait
    for one another. The servers that they start inherit these variables too."""
    if config.getoption("numprocesses", None):
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make test` runs two processes, and gives each group of tests whole to one of them.

    The browser tests are one group, since they share a browser and a server. So is each other file.
    """

    def top(item):
        return item.path.relative_to(Path(__file__).parent).parts[0]

    items.sort(key=lambda item: ORDER.index(top(item)) if top(item) in ORDER else len(ORDER))
    for item in items:
        name = "browser" if top(item) == "browser" else f"{top(item)}-{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(name))


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory, worker_id):
    """A temporary folder that both test processes use."""
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture(scope="session", autouse=True)
def _no_real_library(tmp_path_factory):
    os.environ["EMBEDDER_HOME"] = str(tmp_path_factory.mktemp("library"))


@pytest.fixture(scope="session", autouse=True)
def _compiled_loops(shared_folder):
    """XLA's own disk cache, so that a new worker need not compile the same first loop again."""
    (folder := shared_folder / "loops").mkdir(exist_ok=True)
    os.environ["TF_XLA_FLAGS"] = f'--tf_xla_persistent_cache_directory="{folder.as_posix()}"'


@pytest.fixture
def library(tmp_path, monkeypatch):
    """An empty library, which commands and child processes use too."""
    from embedder.runs.library import Library

    monkeypatch.setenv("EMBEDDER_HOME", str(tmp_path / "library"))
    return Library()


@pytest.fixture(scope="session")
def samples():
    return SAMPLES


@pytest.fixture(scope="session")
def postgres():
    """The SQLAlchemy URL of a real PostgreSQL. Tests share it, so each names its own tables."""
    if programs() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(HOW_TO_GET_ONE)
    with running_postgres() as url:
        yield url


@pytest.fixture(scope="session")
def mysql():
    """Likewise, of a real MariaDB."""
    if mariadb.server_program() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(mariadb.HOW_TO_GET_ONE)
    with mariadb.running_mariadb() as url:
        yield url


@pytest.fixture(scope="session")
def train_once(shared_folder):
    """Trains a run under a name, unless either process has already."""

    def train(name, data, target, **options):
        path = shared_folder / f"{name}.embedder"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                embedder.train(data, target, library=False, **options).save(path)
        return embedder.load(path)

    return train


@pytest.fixture(scope="session")
def bikes_run(train_once):
    return train_once("bikes", SAMPLES / "bikes.csv", "bikers", ignore=["casual", "registered"])


@pytest.fixture(scope="session")
def stores_run(train_once):
    return train_once("stores", SAMPLES / "stores.csv", "sales")


@pytest.fixture(scope="session")
def baskets_run(train_once):
    return train_once("baskets", SAMPLES / "baskets.csv", None, basket="order")


@pytest.fixture(scope="session")
def survey_run(train_once):
    return train_once("survey", planted.survey(), None)


@pytest.fixture(scope="session")
def binary_run(train_once):
    """Whether an hour is busy: "busy" or "quiet"."""
    table = embedder.read_table(SAMPLES / "bikes.csv").to_frame()
    table["load"] = table.pop("bikers").astype(int).gt(110).map({True: "busy", False: "quiet"})
    return train_once("binary", table, "load", ignore=["casual", "registered"], preset="fast")


@pytest.fixture(scope="session")
def multiclass_run(train_once):
    inputs = {"categorical": ["month", "hour", "weekday"], "numeric": ["humidity", "windspeed"]}
    return train_once("multiclass", SAMPLES / "bikes.csv", "weather", preset="fast", **inputs)


@pytest.fixture(scope="session")
def awkward_run(train_once):
    """Trained on the awkward labels, repeated. See tests/fixtures/inputs."""
    lines = (FIXTURES / "inputs/awkward-labels.csv").read_bytes()
    header, _, rows = lines.partition(b"\n")
    table = embedder.read_table(header + b"\n" + rows * 30, name="awkward-labels.csv")
    return train_once("awkward", table, table.columns[-1], task="regression", preset="fast")


@pytest.fixture(scope="session")
def permissions_run(train_once):
    """Rare ids, on the first 10,000 of 12,000 rows."""
    inputs = ["resource", "manager", "department", "title"]
    return train_once(
        "permissions", planted.permissions(n_rows=12_000)[:10_000], "refused", categorical=inputs
    )


@pytest.fixture(scope="session")
def tariffs_run(train_once, small):
    inputs = {"categorical": ["region"], "numeric": ["amount"], "target_scale": "linear"}
    return train_once("tariffs", planted.tariffs(), "rate", **inputs, **small)


@pytest.fixture(scope="session")
def small():
    """Settings that train in a moment."""
    return {"members": 1, "layers": (16,), "epochs": 30, "batch_size": 32}


@pytest.fixture(scope="session")
def shops():
    """Sales are the store's level, 10 more in the sun, plus the price and a little noise."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "store": np.tile(STORES, 100),
            "sky": rng.choice(["sun", "rain"], 600),
            "price": rng.uniform(1, 9, 600).round(2),
        }
    )
    sales = frame["store"].map(LEVELS) + 10 * (frame["sky"] == "sun") + frame["price"]
    return frame.assign(sales=(sales + rng.normal(0, 0.5, 600)).round(2))


@pytest.fixture(scope="session")
def shops_csv(shops, tmp_path_factory):
    path = tmp_path_factory.mktemp("shops") / "shops.csv"
    shops.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def shops_run(shops_csv, small):
    return embedder.train(shops_csv, "sales", target_scale="linear", library=False, **small)


@pytest.fixture(scope="session")
def shops_run_file(shops_run, shops_csv):
    shops_run.save(path := shops_csv.with_suffix(".embedder"))
    return path


@pytest.fixture(scope="session")
def command():
    def run(*arguments, exit_code=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    return run


@pytest.fixture(scope="session")
def evaluate_shops(command, shops_csv, tmp_path_factory):
    """The command's JSON, and its file of predictions."""

    def evaluate(*flags):
        out = tmp_path_factory.mktemp("evaluation") / "predictions.csv"
        result = command(
            *("evaluate", shops_csv, "--target", "sales", "--target-scale", "linear"),
            *("--members", 1, "--layers", 16, "--epochs", 30, "--batch-size", 32),
            *("--folds", 2, "--json", "--out", out, *flags),
        )
        return json.loads(result.stdout), pd.read_csv(out)

    return evaluate


@pytest.fixture(scope="session")
def shops_evaluation(evaluate_shops):
    return evaluate_shops()
