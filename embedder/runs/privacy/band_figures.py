"""Rounds the figures of the numeric inputs' bands in a shared copy, by the rule in `rounding`."""

import numpy as np

from embedder.runs import TargetRun
from embedder.runs.facts import Bands, as_rows
from embedder.runs.privacy.figures import LEAST_SPREAD, SHARE_SPREAD
from embedder.runs.privacy.plan import CopyPlan
from embedder.runs.privacy.rounding import (
    least_coarseness,
    randomly_rounded,
    rounded_error,
    rounded_size,
    rounding_steps,
)

# The bands share a person's secret with the categories and the cells, so they get a part of it.
TIGHTER = 4


def shared_bands(run: TargetRun, plan: CopyPlan) -> tuple[Bands, ...]:
    """Return the chosen numbers' bands, rounded. A number with a band of too few has none."""
    every = run.manifest.bands
    rows = np.concatenate([[], *(bands.rows for bands in every)])
    coarseness = least_coarseness(plan.people.among(rows), TIGHTER * rows / run.manifest.n_rows)
    shared = []
    for bands in (bands for bands in every if bands.breakdown.column in plan.inputs):
        people = plan.people.among(np.array(bands.rows))[:, None]
        if people.min() < plan.min_rows:
            continue
        changes: dict[str, object] = {} if plan.has_all_inputs else {"clustering": None}
        if plan.rounds:
            errors = np.array(bands.errors, float)
            spreads = np.full(errors.shape, SHARE_SPREAD)
            if not run.family.is_share:
                own = errors * np.sqrt(bands.rows)[:, None]
                spreads = np.fmax(own, max(np.median(own), LEAST_SPREAD * run.baseline["rmse"]))
            steps = rounding_steps(spreads, people, coarseness)
            changes |= {
                "means": as_rows(randomly_rounded(np.array(bands.means), steps)),
                "adjusted": as_rows(randomly_rounded(np.array(bands.adjusted), steps)),
                "errors": as_rows(rounded_error(errors, steps, people)),
                "weights": tuple(rounded_size(np.array(bands.weights), people[:, 0], coarseness)),
            }
        shared.append(bands.model_copy(update=changes))
    return tuple(shared)
