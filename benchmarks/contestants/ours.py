"""Embedder as a user calls it. Training also works out the three views of every column."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.runs import trained_run
from benchmarks.tasks import Task
from embedder.api.run import RunWithTarget


def train(task: Task, data: Any, **options: Any) -> RunWithTarget:
    roles: dict[str, Any] = {"categorical": task.categorical, "numeric": task.numeric}
    return trained_run(data, task.target, **roles, **task.settings, **options)


def fit_predict(task: Task, training_csv: Path, test_csv: Path, **options: Any) -> np.ndarray:
    predicted = train(task, training_csv, **options).predict(test_csv)
    if task.is_amount:
        return predicted["prediction"].to_numpy()
    return predicted.drop(columns="prediction").sort_index(axis=1).to_numpy()
