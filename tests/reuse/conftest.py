import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import embedder
from embedder.cli import main

STORES = ["7", "007", "8", "12", "NA", "=1+1"]
LEVELS = dict(zip(STORES, [10.0, 50.0, 20.0, 40.0, 30.0, 60.0], strict=True))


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
