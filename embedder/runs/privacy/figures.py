"""Rounds the figures of the target in a shared copy, by the rule in `rounding`.

Plain means, residuals and measured figures are totals of rows, and are rounded. The network's own
estimates move more from one training to the next than with one person, so they stay.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from embedder.runs import TargetColumn, TargetRun
from embedder.runs.arrays import TargetArrays, unknown
from embedder.runs.privacy.plan import CopyPlan
from embedder.runs.privacy.rounding import (
    randomly_rounded,
    rounded_error,
    rounded_size,
    rounding_steps,
)
from embedder.stats import links
from embedder.stats.weighted import weighted_median

# One person moves the count of a class by 1, however rare the class is. That is 2 s at this s.
SHARE_SPREAD = 0.5
# A share of the whole table's standard deviation, for a column whose groups have none of their own.
LEAST_SPREAD = 0.1

# By column, what `category_spreads` gives.
Spreads = dict[str, np.ndarray]


def _spread_ratios(column: TargetColumn, means: np.ndarray, base: np.ndarray) -> np.ndarray:
    """Return the factor by which a group's spread exceeds that of a group whose mean is `base`.

    On a log scale, the spread grows in proportion to the mean. On a linear scale, the factor is 1.
    """
    if not column.target.log:
        return np.ones_like(means)
    return np.asarray(np.maximum(means / np.maximum(base, 1e-300), 0.01))


def category_spreads(run: TargetRun, column: TargetColumn) -> np.ndarray:
    """Return the standard deviations s that set the rounding steps, as (n_categories, n_outputs).

    Each is the larger of the category's own and the median category's. The pooled standard
    deviation would round a shop's small sales to nothing because of its few large ones. But it is
    all that format 3 measured, and the formats before it have only the whole table's.
    """
    if column.family.is_share:
        return np.full(column.means.shape, SHARE_SPREAD)
    arrays, overall = column.arrays, np.average(column.means, axis=0, weights=column.weights)
    sizes = _spread_ratios(column, column.means, overall)
    whole = run.baseline["rmse"] * sizes
    spreads = arrays.mean_errors * np.sqrt(column.counts)[:, None]
    if (known := np.isfinite(arrays.deviations[:, 0]) & (column.counts > 1)).any():
        median = weighted_median((arrays.deviations / sizes)[known, 0], column.counts[known])
        spreads[known] = np.maximum(arrays.deviations, median * sizes)[known]
    return np.where(np.isnan(spreads), whole, np.maximum(spreads, LEAST_SPREAD * whole))


def _cell_spreads(run: TargetRun, column: TargetColumn, by_column: Spreads) -> np.ndarray:
    """Return the larger of the spreads of each cell's two categories: (n, n_levels, n_outputs)."""
    means = column.arrays.cell_means.astype(float)
    spreads = by_column[column.name][:, None]
    spreads = spreads * _spread_ratios(column, means, column.means[:, None])
    for breakdown in column.facts.breakdowns:
        if (other := run.embedded.get(breakdown.column)) is not None:
            places, codes = column.facts.level_places[other.name], run.level_codes(breakdown)
            ratios = _spread_ratios(column, means[:, places], other.means[codes])
            theirs = by_column[other.name][codes] * ratios
            spreads[:, places] = np.maximum(spreads[:, places], theirs)
    return spreads


class _Means(NamedTuple):
    """Plain means in the target's units, before and after rounding."""

    exact: np.ndarray
    rounded: np.ndarray
    steps: np.ndarray
    people: np.ndarray

    @classmethod
    def of(
        cls, exact: np.ndarray, spreads: np.ndarray, people: np.ndarray, coarseness: float
    ) -> "_Means":
        steps = rounding_steps(spreads, people[..., None], coarseness)
        return cls(exact.astype(float), randomly_rounded(exact, steps), steps, people[..., None])

    def in_levels(self, column: TargetColumn, amounts: np.ndarray) -> np.ndarray:
        """Convert small changes of these means to the scale that adjusted figures are stored in."""
        scale, start = column.family.scale, np.maximum(self.exact, self.steps)
        return np.asarray(amounts * (scale(start + self.steps) - scale(start)) / self.steps)

    def adjusted(self, column: TargetColumn, levels: np.ndarray) -> np.ndarray:
        """Return the adjusted figures, with any that is really a plain mean rounded.

        Training puts the plain mean in place of an estimate that is outside a group's rows. Where a
        cell is too small to have a stored mean, that cannot be checked, and the figure is left out.
        """
        is_plain = np.isnan(self.exact) | np.isclose(
            levels, column.family.scale(self.exact), 1e-6, 1e-6
        )
        # On a log scale, a range around zero would have no width.
        plain = np.maximum(self.rounded, self.steps / 2) if column.target.log else self.rounded
        return np.where(is_plain, column.family.scale(plain), levels)

    def measured(
        self, column: TargetColumn, levels: np.ndarray, errors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the measured figures and their errors, moved by the rounding of the means.

        They are the same totals less the network's estimates, so they must take the same rounding
        error.
        """
        moved = levels + self.in_levels(column, self.rounded - self.exact)
        return moved, rounded_error(errors, self.in_levels(column, self.steps), self.people)


def _rounded_residuals(
    plan: CopyPlan, column: TargetColumn, arrays: TargetArrays, cells: _Means
) -> dict[str, np.ndarray]:
    """Return the cells' rounded residuals, with their errors and information.

    Only the residuals of a pair that interacts are ever read, so the others become zero.
    """
    facts, people = column.facts, cells.people
    interacts = [b.interacts for b in facts.breakdowns for _ in b.levels]
    spreads = arrays.cell_error * np.sqrt(arrays.cell_rows)[..., None]
    steps = rounding_steps(spreads, people, plan.cell_coarseness)
    link = facts.evidence.link
    slopes = links.slope(link, np.maximum(cells.exact, cells.steps / 2))
    # Tests take one error for a cell's residual and for its mean, so it allows for the coarser.
    coarser = np.maximum(
        steps, cells.steps / np.maximum(slopes, cells.steps / 2 * (link == "logit"))
    )
    return {
        "cell_excess": randomly_rounded(arrays.cell_excess, steps) * np.array(interacts)[:, None],
        "cell_error": rounded_error(arrays.cell_error, coarser, people),
        "cell_information": rounded_size(arrays.cell_information, people),
    }


def rounded_figures(
    run: TargetRun, plan: CopyPlan, column: TargetColumn, arrays: TargetArrays, by_column: Spreads
) -> TargetArrays:
    """Return the column's `arrays` with every total of the target rounded.

    The hidden cells in `arrays` must be NaN already.
    """
    in_categories, in_cells = (
        counts[column.name] for counts in (plan.people.in_categories, plan.people.in_cells)
    )
    spreads, cell_spreads = by_column[column.name], _cell_spreads(run, column, by_column)
    means = _Means.of(arrays.means, spreads, in_categories, plan.category_coarseness)
    cells = _Means.of(arrays.cell_means, cell_spreads, in_cells, plan.cell_coarseness)
    # A mean that is rounded by more than the spread of its rows says nothing.
    cells.rounded[cells.steps > cell_spreads] = np.nan

    # A range of no width would reveal that everyone in the group has the same value.
    least_errors = spreads / np.sqrt(arrays.counts)[:, None]
    adjusted_error = np.where(
        arrays.adjusted_error == 0, means.in_levels(column, least_errors), arrays.adjusted_error
    )
    overall = means.measured(column, arrays.measured[:, 0], arrays.measured_error[:, 0])
    by_cell = cells.measured(column, arrays.measured[:, 1:], arrays.measured_error[:, 1:])
    measured, measured_error = (
        np.concatenate([first[:, None], rest], axis=1)
        for first, rest in zip(overall, by_cell, strict=True)
    )
    mean_errors = arrays.mean_errors
    if not column.family.is_share:
        mean_errors = np.maximum(mean_errors, least_errors)
    is_measured = (arrays.adjusted == arrays.measured[:, 0]) & (arrays.adjusted_error > 0)
    of_categories = {
        "means": means.rounded,
        "mean_errors": rounded_error(mean_errors, means.steps, means.people),
        "deviations": unknown(arrays.deviations.shape),
        "weights": rounded_size(arrays.weights, in_categories, plan.category_coarseness),
        "adjusted": np.where(is_measured, overall[0], means.adjusted(column, arrays.adjusted)),
        "adjusted_error": np.where(
            is_measured, overall[1], rounded_size(adjusted_error, means.people)
        ),
    }
    of_cells = {
        "cell_means": cells.rounded,
        "cell_weights": rounded_size(arrays.cell_weights, in_cells, plan.cell_coarseness),
        "cell_adjusted": cells.adjusted(column, arrays.cell_adjusted),
        "measured": measured,
        "measured_error": measured_error,
    } | _rounded_residuals(plan, column, arrays, cells)
    return replace(
        arrays,
        **of_categories,
        **{name: array.astype(np.float32) for name, array in of_cells.items()},
    )
