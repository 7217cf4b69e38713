"""One contestant on one task, in a process of its own: MODULE TASK FOLDER OPTIONS."""

import json
import sys
from importlib import import_module
from pathlib import Path

import numpy as np

from benchmarks.tasks import TASKS

module, task, folder, options = sys.argv[1:]
estimates = import_module(f"benchmarks.contestants.{module}").fit_predict(
    TASKS[task], Path(folder, "training.csv"), Path(folder, "test.csv"), **json.loads(options)
)
np.save(Path(folder, "estimates.npy"), estimates)
