"""RealMLP with its tuned defaults (Holzmüller et al. 2024), from pytabkit."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytabkit

from benchmarks.tasks import Task

EPOCHS, BATCH_ROWS, TRAINING_SHARE = 256, 256, 0.8


def fit_predict(
    task: Task, training_csv: Path, test_csv: Path, seed: int, most_steps: int
) -> np.ndarray:
    """Its 256 epochs take most of an hour on a large table, so `most_steps` may allow fewer."""
    training, test = (
        pd.read_csv(path, dtype=dict.fromkeys(task.categorical, "category"))
        for path in (training_csv, test_csv)
    )
    # It takes no blank numbers.
    medians = training[task.numeric].median()
    features, new = (rows[task.inputs].fillna(medians) for rows in (training, test))
    n_epochs = min(EPOCHS, round(most_steps * BATCH_ROWS / (TRAINING_SHARE * len(training))))
    options = {"n_epochs": n_epochs, "random_state": seed, "n_threads": os.cpu_count()}
    if task.is_amount:
        model = pytabkit.RealMLP_TD_Regressor(**options)
        return np.exp(model.fit(features, np.log(training[task.target].to_numpy())).predict(new))
    # As its authors advise where probabilities are scored, and not the class alone.
    model = pytabkit.RealMLP_TD_Classifier(val_metric_name="cross_entropy", use_ls=False, **options)
    codes = np.unique(training[task.target], return_inverse=True)[1]
    return model.fit(features, codes).predict_proba(new)
