"""LightGBM: native categories, 63 leaves, rate 0.05, stopped early on a tenth of the rows."""

from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from benchmarks.tasks import Task


def boost(
    features: pd.DataFrame, target: np.ndarray, seed: int, **objective: Any
) -> lightgbm.Booster:
    held = np.random.default_rng(seed).random(len(features)) < 0.1
    training = lightgbm.Dataset(features[~held], target[~held])
    return lightgbm.train(
        {"num_leaves": 63, "learning_rate": 0.05, "verbose": -1, "seed": seed, **objective},
        training,
        num_boost_round=3000,
        valid_sets=[training.create_valid(features[held], target[held])],
        callbacks=[lightgbm.early_stopping(50, verbose=False)],
    )


def fit_predict(task: Task, training_csv: Path, test_csv: Path, seed: int) -> np.ndarray:
    training, test = (
        pd.read_csv(path).astype(dict.fromkeys(task.categorical, "category"))
        for path in (training_csv, test_csv)
    )
    features, new = training[task.inputs], test[task.inputs]
    if task.is_amount:
        return np.exp(boost(features, np.log(training[task.target].to_numpy()), seed).predict(new))
    classes, codes = np.unique(training[task.target], return_inverse=True)
    if len(classes) > 2:
        model = boost(features, codes, seed, objective="multiclass", num_class=len(classes))
        return np.asarray(model.predict(new))
    second = np.asarray(boost(features, codes, seed, objective="binary").predict(new))
    return np.column_stack([1 - second, second])
