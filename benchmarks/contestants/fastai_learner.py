"""fastai's default tabular learner: 10 one-cycle epochs at 0.01, in batches of 512."""

from pathlib import Path

import numpy as np
import pandas as pd
from fastai.tabular import all as fastai

from benchmarks.tasks import Task


def fit_predict(task: Task, training_csv: Path, test_csv: Path, seed: int) -> np.ndarray:
    fastai.set_seed(seed)
    training, test = pd.read_csv(training_csv), pd.read_csv(test_csv)
    if task.is_amount:
        # Standardised, since ten epochs on a small table would not even reach the mean.
        logs = np.log(training[task.target])
        training[task.target] = (logs - logs.mean()) / logs.std()
    rows = fastai.TabularPandas(
        training,
        procs=[fastai.Categorify, fastai.FillMissing, fastai.Normalize],
        cat_names=list(task.categorical),
        cont_names=list(task.numeric),
        y_names=task.target,
        y_block=fastai.RegressionBlock() if task.is_amount else fastai.CategoryBlock(),
    )
    loaders = rows.dataloaders(bs=512)
    learner = fastai.tabular_learner(loaders)
    with learner.no_bar(), learner.no_logging():
        learner.fit_one_cycle(10, 0.01)
        outputs = learner.get_preds(dl=loaders.test_dl(test[task.inputs]))[0].numpy()
    return np.exp(outputs[:, 0] * logs.std() + logs.mean()) if task.is_amount else outputs
