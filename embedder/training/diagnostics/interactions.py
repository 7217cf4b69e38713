"""Tests which pairs of columns interact, by what the linear model of main effects leaves in cells.

It also gives the sums from which the pages later test any set of categories.
"""

from dataclasses import dataclass

import numpy as np

from embedder.runs.column import MIN_CELL_ROWS
from embedder.runs.facts import Breakdown
from embedder.stats import links, significance
from embedder.stats.standard_errors import PRIOR_FREEDOM
from embedder.training.diagnostics.cells import Levels, cell_errors, cell_totals
from embedder.training.diagnostics.glm_tests import GLMTests
from embedder.training.diagnostics.sample import outputs_in_turns

# The network misses an interaction if it leaves this share of it, in squares.
MISSED_SHARE = 0.5
ROWS_FOR_NETWORK = 100_000


@dataclass(frozen=True)
class Residuals:
    """Each cell's mean working residual, its weight in a mean of cells, and its standard error.

    Each is (n, n_levels), with NaN in a cell of only a few rows.
    """

    excess: np.ndarray
    information: np.ndarray
    error: np.ndarray


@dataclass(frozen=True)
class Pairs:
    """A column's tested breakdowns, its cells' arrays, and the z of its clearest interaction."""

    breakdowns: tuple[Breakdown, ...]
    arrays: dict[str, np.ndarray]
    z: float


class Interactions:
    """The tests of pairs, for every column of one run."""

    def __init__(self, tests: GLMTests) -> None:
        self.tests, sample = tests, tests.sample
        members = sample.weights.first(sample.n_members)
        outputs = outputs_in_turns(members, tests.effects.rows[:ROWS_FOR_NETWORK])
        self.network_means = sample.family.in_units(sample.family.levels(outputs))
        self._by_level: dict[str, np.ndarray] = {}

    def pairs(self, name: str, across: list[Levels], least_gap: float) -> Pairs:
        """Test which of these columns interact with this one."""
        sample, models = self.tests.sample, self.tests.models
        n_pairs = len(sample.names) * (len(sample.names) - 1) // 2 * len(models)
        shape = sample.sizes[name], sum(map(len, across)), sample.family.n_outputs
        parts = ("excess", "information", "error")
        arrays = {f"cell_{part}": np.full(shape, np.nan, np.float32) for part in parts}
        breakdowns, start, best = [], 0, 0.0
        for levels in across:
            places = slice(start, start := start + len(levels))
            update = {"interacts": False, "is_missed": False}
            for output in models:
                cells = self._residuals(name, levels, output)
                for part in parts:
                    arrays[f"cell_{part}"][:, places, output] = getattr(cells, part)
                if (z := _interaction(cells, n_pairs)) and not update["interacts"]:
                    left = self._left_by_network(name, levels, output, cells)
                    update = {"interacts": True, "is_missed": _is_missed(cells, left, least_gap)}
                    best = max(best, z if _mean_square(cells) >= (least_gap / 2) ** 2 else 0.0)
            breakdowns.append(levels.breakdown.model_copy(update=update))
        return Pairs(tuple(breakdowns), arrays, best)

    def _codes(self, levels: Levels) -> np.ndarray:
        if (other := levels.breakdown.column) not in self._by_level:
            self._by_level[other] = levels.of(self.tests.positions)
        return self._by_level[other]

    def _means(
        self, name: str, levels: Levels, values: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the cells' weighted means of the first rows' values, and their weights."""
        rows, n = slice(len(values)), self.tests.sample.sizes[name]
        by_row = [(self._codes(levels)[rows], len(levels))]
        sums = cell_totals(
            self.tests.positions[name][rows], n, by_row, values[:, None], weights[rows]
        )
        sums[sums[..., 0] < MIN_CELL_ROWS] = np.nan
        return sums[..., 2] / sums[..., 1], sums[..., 1]

    def _residuals(self, name: str, levels: Levels, output: int) -> Residuals:
        """Return the cells' mean working residuals from the main effects.

        Their errors are clustered by the unit of either column, whichever makes them larger.
        """
        tests, model = self.tests, self.tests.models[output]
        excess, weight = self._means(name, levels, model.residuals, model.information)
        shape = None
        if model.fit.scale.link == "log":
            # A cell with a tenth of the expected mean varies less too, if it has the weight.
            prior = model.dispersion + PRIOR_FREEDOM * model.information.mean()
            shape = np.nan_to_num(1 + excess * weight / (weight + prior), nan=1.0)
            shape = shape.clip(0.01) ** model.fit.scale.power
        columns = (name, levels.breakdown.column)
        units = {tests.units[c].clusters: c for c in columns if c in tests.units}
        errors = [
            cell_errors(
                (tests.positions[name], tests.sample.sizes[name]),
                (self._codes(levels), len(levels)),
                model.residuals,
                model.information,
                tests.clusters(column),
                shape,
            )
            for column in units.values() or [name]
        ]
        error = np.where(
            np.isnan(excess), np.nan, np.sqrt(model.inflation) * np.max(errors, axis=0)
        )
        return Residuals(excess * model.fit.link_unit, weight, error * model.fit.link_unit)

    def _left_by_network(
        self, name: str, levels: Levels, output: int, cells: Residuals
    ) -> Residuals:
        """Return the cells' residuals from the network, on the same scale."""
        model, rows = self.tests.models[output], slice(len(self.network_means))
        fit, means = model.fit, model.fit.means[rows]
        step = (self.network_means[:, output] / fit.unit - means) / links.slope(
            fit.scale.link, means
        )
        excess, weight = self._means(name, levels, model.residuals[rows] - step, model.information)
        return Residuals(
            excess * fit.link_unit, weight, cells.error * np.sqrt(cells.information / weight)
        )


def _unexplained(cells: Residuals) -> tuple[np.ndarray, float]:
    """Return the cells' standardised residuals and their degrees of freedom.

    The weighted means of each category and each level are first swept out.
    """
    known = np.isfinite(cells.error) & (cells.error > 0)
    weights = np.where(known, cells.information, 0)
    rest = np.where(known, cells.excess, 0)
    for axis in (0, 1) * 3:
        total = np.maximum(weights.sum(axis=axis, keepdims=True), 1e-300)
        rest = rest - (weights * rest).sum(axis=axis, keepdims=True) / total
    freedom = known.sum() - known.any(axis=0).sum() - known.any(axis=1).sum() + 1
    return rest[known] / cells.error[known], float(freedom)


def _interaction(cells: Residuals, n_pairs: int) -> float:
    """Return the z-score with which the cells depart from main effects, or 0 if chance explains it.

    Many may depart a little, which a chi-squared test finds. Or one may depart by far.
    """
    deviates, freedom = _unexplained(cells)
    if freedom < 1 or not len(deviates):
        return 0.0
    together = significance.z_of_chi_squared(float(deviates @ deviates), freedom)
    largest = float(np.abs(deviates).max())
    return max(
        together if significance.is_beyond_chance(together, 2, n_pairs) else 0.0,
        largest if significance.is_beyond_chance(largest, 4, n_pairs, len(deviates)) else 0.0,
    )


def _mean_square(cells: Residuals) -> float:
    """Return the mean square of the residuals, beyond what their errors explain."""
    beyond = np.nansum(cells.information * (cells.excess**2 - cells.error**2))
    return float(beyond / max(np.nansum(cells.information), 1e-300))


def _is_missed(cells: Residuals, left: Residuals, least_gap: float) -> bool:
    """Return whether most of a sizeable interaction is `left` in the network's own residuals."""
    deviates, freedom = _unexplained(left)
    z = significance.z_of_chi_squared(float(deviates @ deviates), freedom)
    least = max(MISSED_SHARE * _mean_square(cells), least_gap**2)
    return significance.is_beyond_chance(z) and _mean_square(left) > least
