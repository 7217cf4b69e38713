import json

import pandas as pd
import pytest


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
