"""CatBoost with its defaults: 1,000 trees, native categories and their combinations."""

from pathlib import Path

import catboost
import numpy as np
import pandas as pd

from benchmarks.tasks import Task


def fit_predict(task: Task, training_csv: Path, test_csv: Path, seed: int) -> np.ndarray:
    training, test = (
        pd.read_csv(path, dtype=dict.fromkeys(task.categorical, object)).fillna(
            dict.fromkeys(task.categorical, "")
        )
        for path in (training_csv, test_csv)
    )
    kind = catboost.CatBoostRegressor if task.is_amount else catboost.CatBoostClassifier
    model = kind(
        cat_features=task.categorical, random_seed=seed, verbose=False, allow_writing_files=False
    )
    features, target, new = training[task.inputs], training[task.target], test[task.inputs]
    if task.is_amount:
        return np.exp(model.fit(features, np.log(target)).predict(new))
    return model.fit(features, np.unique(target, return_inverse=True)[1]).predict_proba(new)
