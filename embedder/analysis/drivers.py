"""Ranks every input, numeric ones too, by how much it matters to the target.

An input is credited with the mean of two shares of the target's variation: what it explains alone,
and what it adds to all the others. These are the first and the last term of its Shapley value.
"""

from dataclasses import dataclass

import numpy as np

from embedder.analysis.small_charts import bars
from embedder.base.text import readable
from embedder.runs import StoredRun, TargetRun
from embedder.runs.stored_findings import SmallChart

MAX_DRAWN = 10
LEAST_DRAWN = 0.005


@dataclass(frozen=True)
class Driver:
    """An input and its share. The shares add up to 1, or are all 0 if nothing matters."""

    column: str
    share: float


def _unexplained(run: TargetRun) -> float:
    """Return the model's held-out loss as a share of a constant guess's."""
    name = next(name for name in ("log_loss", "deviance", "rmse") if name in run.metrics)
    ratio = run.metrics[name] / max(run.baseline[name], 1e-300)
    return min(1.0, ratio**2 if name == "rmse" else ratio)


def drivers(run: StoredRun) -> list[Driver]:
    """Return the inputs, the most important first. A run with no target has none."""
    if not isinstance(run, TargetRun):
        return []
    weights, inputs, unexplained = {}, run.inputs, _unexplained(run)
    for name, rise in run.manifest.importance.items():
        added, alone = min(1.0, max(0.0, rise) * unexplained), 0.0
        if (column := inputs.get(name)) is not None:
            added *= column.is_readable
            if column.facts.association != "none":
                alone = max(0.0, column.facts.association_share or 0.0)
        weights[name] = added + alone
    total = sum(weights.values()) or 1.0
    ranked = sorted(weights, key=lambda name: -weights[name])
    return [Driver(name, weights[name] / total) for name in ranked]


def leading(ranked: list[Driver]) -> list[Driver]:
    """Return the first few drivers, without those whose share would round to nothing."""
    return [driver for driver in ranked if driver.share >= LEAST_DRAWN][:MAX_DRAWN]


def drivers_chart(run: StoredRun) -> SmallChart | None:
    """Return the bars of the inputs that matter most, or None if there is nothing to compare."""
    every = drivers(run)
    drawn = leading(every)
    if not drawn or len(every) < 2:
        return None
    names, shares = [readable(d.column) for d in drawn], np.array([d.share for d in drawn])
    return bars("share of the total importance", names, shares, is_share=True)
