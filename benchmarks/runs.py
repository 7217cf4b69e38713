"""Training as the benchmarks do it: with a target, and outside the library."""

from typing import Any

import embedder
from embedder.api.run import RunWithTarget


def trained_run(data: Any, target: str, **options: Any) -> RunWithTarget:
    run = embedder.train(data, target, library=False, **options)
    assert isinstance(run, RunWithTarget)
    return run
