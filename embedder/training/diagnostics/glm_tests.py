"""Significance tests that use the linear model of main effects, and not the network.

They ask whether a column adds to the others, and whether a pair of columns interacts. This module
also gives the sums from which the pages later test any set of categories.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from embedder.runs.column import MIN_CELL_ROWS
from embedder.runs.manifest import Breakdown, Evidence
from embedder.stats import links, significance
from embedder.training.diagnostics.cells import Levels, cell_totals
from embedder.training.diagnostics.dependence import Dependence
from embedder.training.diagnostics.glm import FittedGLM, MainEffects
from embedder.training.diagnostics.sample import (
    DiagnosticSample,
    averages,
    outputs_in_turns,
    positions,
)

# A category's own variance is shrunk towards the table's, as if by so many rows.
PRIOR_ROWS = 20
# A column is tested only if every other that predicts it with this tau is in the fit.
CLOSE_TIE = 0.1
LEAST_COVERED = 0.9
# The network misses an interaction if it leaves this share of it, in squares.
MISSED_SHARE = 0.5
ROWS_FOR_NETWORK = 100_000


@dataclass(frozen=True)
class Addition:
    """What a column adds to the others.

    `z` is 0 unless it is significant. `share` is of the variation that is left without the column,
    and `at_most` bounds the standard deviation of its categories' effects.
    """

    z: float = 0.0
    share: float = 0.0
    at_most: float | None = None


@dataclass(frozen=True)
class Residuals:
    """Each cell's mean working residual, its weight in a mean of cells, and its standard error.

    Each is (n, n_levels), with NaN in a cell of only a few rows.
    """

    excess: np.ndarray
    information: np.ndarray
    error: np.ndarray


class _Model:
    """One fitted GLM with its scores, its inverse information and its Pearson dispersion."""

    def __init__(self, effects: MainEffects, fit: FittedGLM) -> None:
        self.fit, self.inverse = fit, fit.inverse()
        self.scores, self.information = fit.scale.terms(fit.values, fit.means, effects.weights)
        used = len(self.inverse) - fit.ridge * np.trace(self.inverse)
        # A fitted row lies closer to the fit than a new one would.
        self.inflation = fit.n_fitted / max(fit.n_fitted - used, 0.1 * fit.n_fitted)
        dispersion = self.inflation * self.scores @ self.scores / self.information.sum()
        self.dispersion = max(float(dispersion), 1.0 if fit.scale.link == "logit" else 1e-5)

    def given_zero(self, terms: np.ndarray, dropped: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the coefficients of `terms` and their `inverse` in the fit without `dropped`.

        The third result is how much worse that fit is. With V as `inverse`, they follow from
        conditioning a normal distribution: β_t - V_td V_dd⁻¹ β_d, V_tt - V_td V_dd⁻¹ V_dt, and β_d
        V_dd⁻¹ β_d.
        """
        coefficients, inverse = self.fit.coefficients, self.inverse
        factor = linalg.cho_factor(inverse[np.ix_(dropped, dropped)])
        across = inverse[np.ix_(dropped, terms)]
        shift = linalg.cho_solve(factor, coefficients[dropped])
        covariance = inverse[np.ix_(terms, terms)] - across.T @ linalg.cho_solve(factor, across)
        return coefficients[terms] - across.T @ shift, covariance, coefficients[dropped] @ shift


class GLMTests:
    """The tests for every column of one run."""

    def __init__(
        self, effects: MainEffects, sample: DiagnosticSample, dependence: Dependence
    ) -> None:
        self.effects, self.sample, self.dependence = effects, sample, dependence
        self.positions = positions(sample.encoder, effects.rows)
        self.models = {output: _Model(effects, fit) for output, fit in effects.fits.items()}
        self.main = next(iter(effects.fits.values()))
        members = sample.weights.first(sample.n_members)
        outputs = outputs_in_turns(members, effects.rows[:ROWS_FOR_NETWORK])
        self.by_level: dict[str, np.ndarray] = {}
        self.network_means = sample.family.in_units(sample.family.levels(outputs))

    def _is_covered(self, name: str) -> bool:
        """Return whether nearly all rows have a coefficient for their value of this column."""
        codes = self.effects.design.codes.get(name)
        return codes is None or np.isin(self.positions[name], codes).mean() >= LEAST_COVERED

    def addition(self, name: str) -> Addition:
        """Test whether a categorical column adds to the other inputs.

        Nested columns are first dropped from the fit. A store says all that its type does, so
        neither is tested against the other.
        """
        dependence, design = self.dependence, self.effects.design
        finer = [other for other in dependence.owners(name) if other in self.sample.categorical]
        finer += [other for other in self.sample.categorical if name in dependence.parents(other)]
        nested = {*finer, *dependence.determines[name], *dependence.parents(name)}
        close = {other for other, taus in dependence.tau.items() if taus.get(name, 0) > CLOSE_TIE}
        if len(design.codes[name]) < 2 or not all(map(self._is_covered, close - nested)):
            return Addition()
        dropped = np.concatenate([np.zeros(0, int), *(design.places[n] for n in sorted(nested))])
        by_output = [self._wald_tests(name, model, dropped) for model in self.models.values()]
        best = max(by_output, key=lambda each: each.z)
        n_tests = 3 * len(by_output) * len(self.sample.categorical)
        at_most = max(each.at_most or 0.0 for each in by_output) if self._is_covered(name) else None
        return Addition(
            best.z * significance.is_beyond_chance(best.z, n_tests), best.share, at_most
        )

    def _wald_tests(self, name: str, model: _Model, dropped: np.ndarray) -> Addition:
        """Return the best of three Wald tests: of all categories, of the common ones, and of a
        trend.

        The statistic is β V⁻¹ β over the dispersion, referred to a chi-squared distribution.
        """
        design, n, rows = self.effects.design, self.sample.sizes[name], slice(model.fit.n_fitted)
        effects, inverse, lost = model.given_zero(design.places[name], dropped)
        scores, information = model.scores[rows], model.information[rows]
        counts, weights, squares = (
            np.bincount(self.positions[name][rows], by, n)[design.codes[name]]
            for by in (None, information, scores**2)
        )
        is_common = counts >= significance.FEWEST_ROWS
        by_category = (squares / np.maximum(weights, 1e-300))[is_common]
        dispersion = max(model.dispersion, by_category.mean() if is_common.any() else 0.0)
        dispersion += lost / len(scores)
        kurtosis = np.mean(scores**4) / max(np.mean(scores**2) ** 2, 1e-300)

        def wald(tested: np.ndarray) -> tuple[float, float, float]:
            block = inverse[np.ix_(tested, tested)]
            statistic = effects[tested] @ linalg.cho_solve(
                linalg.cho_factor(block), effects[tested]
            )
            freedom = len(block) - model.fit.ridge * np.trace(block)
            # Heavy tails in rare categories widen the statistic's spread (Satterthwaite 1946).
            wider = 1 + max(0, kurtosis - 3) * np.mean(1 / np.maximum(counts[tested], 1)) / 2
            z = significance.z_of_chi_squared(statistic / dispersion / wider, freedom / wider)
            return z if freedom > 0.5 else 0.0, statistic / dispersion, freedom

        z, statistic, freedom = wald(np.ones(len(counts), bool))
        if 1 < is_common.sum() < len(counts):
            z = max(z, wald(is_common)[0])
        if self.sample.encoder.categorical[self.sample.categorical.index(name)].ordered:
            ranks = design.codes[name] - np.average(design.codes[name], weights=weights + 1e-12)
            trend = ranks * weights * is_common
            spread = np.sqrt(max(dispersion * trend @ inverse @ trend, 1e-300))
            z = max(z, float(abs(trend @ effects) / spread))
        beyond = max(0.0, statistic - freedom)
        at_most = beyond + 4 + significance.INTERVAL * np.sqrt(2 * max(freedom, 0) + 4 * beyond)
        size = np.sqrt(at_most * dispersion / information.sum()) * _unit(model.fit)
        return Addition(z, beyond / (beyond + len(scores)), float(size))

    def evidence(self, addition: Addition) -> Evidence:
        """Return what a run stores of a column's test, rounded."""
        link = self.main.scale.link
        least = significance.LEAST_GAPS[link] * _unit(self.main)
        return Evidence(
            link=link,
            least_gap=float(f"{least:.2g}"),
            adds_at_most=addition.at_most and float(f"{addition.at_most:.2g}"),
            adds_share=round(addition.share, 4),
        )

    def deviations(self, name: str) -> np.ndarray:
        """Return the standard deviation in each category: (n, n_outputs), NaN for classes."""
        codes, weights, n = self.positions[name], self.effects.weights, self.sample.sizes[name]
        if self.sample.family.is_share:
            return np.full((n, self.sample.family.n_outputs), np.nan)
        values = self.main.values[:, None] * self.main.unit
        residuals = values - averages(codes, values, n, weights)[codes]
        return np.asarray(np.sqrt(averages(codes, residuals**2, n, weights)))

    def mean_errors(self, name: str) -> np.ndarray:
        """Return the standard error of each category's plain mean, as (n, n_outputs).

        It is the larger of √Σ(w r)² / Σw over its own rows and what the column's variance would
        give, since a few rows can miss every large value, or every rare event.
        """
        codes, weights, n = self.positions[name], self.effects.weights, self.sample.sizes[name]
        totals = np.bincount(codes, weights, n)
        totals[totals == 0] = np.nan
        errors = np.full((n, self.sample.family.n_outputs), np.nan)
        for output, fit in self.effects.fits.items():
            sums, overall = np.bincount(codes, weights * fit.values, n), weights @ fit.values
            overall /= weights.sum()
            squares = np.bincount(codes, (weights * (fit.values - (sums / totals)[codes])) ** 2, n)
            # Imagined rows, enough to see a few events, keep a mean of 0 from being sure.
            rare = np.mean(fit.values != 0)
            rare = min(rare, 1 - rare) if fit.scale.link == "logit" else rare
            prior = 1 + 3 * (1 - rare) / max(rare, 1e-9)
            expected = totals * fit.scale.variance((sums + prior * overall) / (totals + prior))
            dispersions = np.nan_to_num(squares / np.maximum(expected, 1e-300))
            expected *= np.average(dispersions, weights=np.bincount(codes, minlength=n))
            errors[:, output] = np.sqrt(np.maximum(squares, expected)) / totals * fit.unit
        return errors

    def pairs(
        self, name: str, across: list[Levels], least_gap: float
    ) -> tuple[tuple[Breakdown, ...], dict[str, np.ndarray]]:
        """Test which of these columns interact with this one. Also return the cells' residuals."""
        n_inputs, outputs = len(self.sample.names), range(self.sample.family.n_outputs)
        n_pairs = n_inputs * (n_inputs - 1) // 2 * len(self.models)
        by_output = [self._residuals(name, across, output) for output in outputs]
        breakdowns, start = [], 0
        for levels in across:
            places = slice(start, start := start + len(levels))
            passing = [o for o in self.models if _interacts(by_output[o], places, n_pairs)]
            is_missed = any(
                _is_missed(
                    by_output[o],
                    places,
                    self._residuals(name, [levels], o, of_network=True),
                    least_gap,
                )
                for o in passing[:1]
            )
            update = {"interacts": bool(passing), "is_missed": is_missed}
            breakdowns.append(levels.breakdown.model_copy(update=update))
        arrays = {
            f"cell_{part}": np.stack([getattr(cells, part) for cells in by_output], -1).astype(
                np.float32
            )
            for part in ("excess", "information", "error")
        }
        return tuple(breakdowns), arrays

    def _residuals(
        self, name: str, across: list[Levels], output: int, *, of_network: bool = False
    ) -> Residuals:
        """Return the cells' residuals from the main effects, or else from the network.

        A cell's residual is Σscore / Σinformation. Its variance is the larger of its own sandwich
        estimate and what its category's dispersion would give.
        """
        n = self.sample.sizes[name]
        if (model := self.models.get(output)) is None:
            return Residuals(*np.full((3, n, sum(map(len, across))), np.nan))
        fit, scores, information = model.fit, model.scores, model.information
        squares = model.inflation * scores**2
        if of_network:
            rows = slice(len(self.network_means))
            step = (self.network_means[:, output] / fit.unit - fit.means[rows]) / links.slope(
                fit.scale.link, fit.means[rows]
            )
            scores = scores[rows] - information[rows] * step
        rows = slice(len(scores))
        codes, prior = self.positions[name], PRIOR_ROWS * information.mean()
        dispersions = (np.bincount(codes, squares, n) + prior * model.dispersion) / (
            np.bincount(codes, information, n) + prior
        )
        for levels in across:
            if levels.breakdown.column not in self.by_level:
                self.by_level[levels.breakdown.column] = levels.of(self.positions)
        by_row = [(self.by_level[other.breakdown.column][rows], len(other)) for other in across]
        values = np.column_stack([scores, information[rows], squares[rows]])
        sums = cell_totals(codes[rows], n, by_row, values, np.ones(len(values)))
        sums[sums[..., 0] < MIN_CELL_ROWS] = np.nan
        total, weight, cell_squares = np.moveaxis(sums[..., 2:], -1, 0)
        error = np.sqrt(np.maximum(cell_squares, dispersions[:, None] * weight)) / weight
        return Residuals(total / weight * _unit(fit), weight, error * _unit(fit))


def _unit(fit: FittedGLM) -> float:
    """Return what a step of 1 under the link is in the stored units. Ratios have no unit."""
    return fit.unit if fit.scale.link == "identity" else 1.0


def _unexplained(cells: Residuals, places: slice) -> tuple[np.ndarray, float]:
    """Return the cells' standardised residuals and their degrees of freedom.

    The weighted means of each category and each level are first swept out.
    """
    known = np.isfinite(cells.error[:, places]) & (cells.error[:, places] > 0)
    weights = np.where(known, cells.information[:, places], 0)
    rest = np.where(known, cells.excess[:, places], 0)
    for axis in (0, 1) * 3:
        total = np.maximum(weights.sum(axis=axis, keepdims=True), 1e-300)
        rest = rest - (weights * rest).sum(axis=axis, keepdims=True) / total
    freedom = known.sum() - known.any(axis=0).sum() - known.any(axis=1).sum() + 1
    return rest[known] / cells.error[:, places][known], float(freedom)


def _interacts(cells: Residuals, places: slice, n_pairs: int) -> bool:
    """Return whether the cells depart from main effects: many a little, or one by far.

    The first is a chi-squared test, and the second tests the largest standardised residual.
    """
    deviates, freedom = _unexplained(cells, places)
    if freedom < 1 or not len(deviates):
        return False
    together = significance.z_of_chi_squared(float(deviates @ deviates), freedom)
    return significance.is_beyond_chance(together, 2, n_pairs) or significance.is_beyond_chance(
        float(np.abs(deviates).max()), 4, n_pairs, len(deviates)
    )


def _is_missed(cells: Residuals, places: slice, left: Residuals, least_gap: float) -> bool:
    """Return whether most of a sizeable interaction is `left` in the network's own residuals."""

    def size(part: Residuals, places: slice) -> float:
        excess, weights, error = (a[:, places] for a in (part.excess, part.information, part.error))
        return float(np.nansum(weights * (excess**2 - error**2)) / max(np.nansum(weights), 1e-300))

    deviates, freedom = _unexplained(left, slice(None))
    is_sure = significance.is_beyond_chance(
        significance.z_of_chi_squared(float(deviates @ deviates), freedom)
    )
    return is_sure and size(left, slice(None)) > max(
        MISSED_SHARE * size(cells, places), least_gap**2
    )
