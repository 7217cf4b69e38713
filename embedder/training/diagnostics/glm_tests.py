"""Tests on all the rows, by the fit of main effects: does a column add to the others, and does a
pair interact? Also the sums from which the pages test any set of categories later."""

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
# A relative that tells this much of a column must be in the fit, for the column to be tested.
CLOSE_TIE = 0.1
LEAST_COVERED = 0.9
# The network misses an interaction if it leaves this share of it, in squares.
MISSED_SHARE = 0.5
ROWS_FOR_NETWORK = 100_000


@dataclass(frozen=True)
class Addition:
    """What a column adds to the others. `z` is 0 unless it passed the gate. `share` is of the
    variation left without it, and `at_most` bounds its categories' standard deviation."""

    z: float = 0.0
    share: float = 0.0
    at_most: float | None = None


@dataclass(frozen=True)
class Residuals:
    """(n, n_levels): each cell's mean residual under the link, its weight in a mean of cells, and
    its standard error. NaN in a cell of a few rows."""

    excess: np.ndarray
    information: np.ndarray
    error: np.ndarray


class _Model:
    """One fit, with what tests need of it."""

    def __init__(self, effects: MainEffects, fit: FittedGLM) -> None:
        self.fit, self.inverse = fit, fit.inverse()
        self.scores, self.information = fit.scale.terms(fit.values, fit.means, effects.weights)
        used = len(self.inverse) - fit.ridge * np.trace(self.inverse)
        # A fitted row lies closer to the fit than a new one would.
        self.inflation = fit.n_fitted / max(fit.n_fitted - used, 0.1 * fit.n_fitted)
        dispersion = self.inflation * self.scores @ self.scores / self.information.sum()
        self.dispersion = max(float(dispersion), 1.0 if fit.scale.link == "logit" else 1e-5)

    def given_zero(self, terms: np.ndarray, dropped: np.ndarray) -> tuple[np.ndarray, ...]:
        """The coefficients of `terms` and their `inverse` in the fit without `dropped`, and how
        much worse that fit is."""
        coefficients, inverse = self.fit.coefficients, self.inverse
        factor = linalg.cho_factor(inverse[np.ix_(dropped, dropped)])
        across = inverse[np.ix_(dropped, terms)]
        shift = linalg.cho_solve(factor, coefficients[dropped])
        own = inverse[np.ix_(terms, terms)] - across.T @ linalg.cho_solve(factor, across)
        return coefficients[terms] - across.T @ shift, own, coefficients[dropped] @ shift


class GLMTests:
    def __init__(
        self, effects: MainEffects, sample: DiagnosticSample, relations: Dependence
    ) -> None:
        self.effects, self.sample, self.relations = effects, sample, relations
        self.positions = positions(sample.encoder, effects.rows)
        self.models = {output: _Model(effects, fit) for output, fit in effects.fits.items()}
        self.main = next(iter(effects.fits.values()))
        members = sample.weights.first(sample.n_members)
        outputs = outputs_in_turns(members, effects.rows[:ROWS_FOR_NETWORK])
        self.by_level: dict[str, np.ndarray] = {}
        self.network_means = sample.family.in_units(sample.family.levels(outputs))

    def _is_covered(self, name: str) -> bool:
        codes = self.effects.design.codes.get(name)
        return codes is None or np.isin(self.positions[name], codes).mean() >= LEAST_COVERED

    def addition(self, name: str) -> Addition:
        """A store says all that its type does, so neither is tested against the other."""
        relations, design = self.relations, self.effects.design
        finer = [other for other in relations.owners(name) if other in self.sample.categorical]
        finer += [other for other in self.sample.categorical if name in relations.above(other)]
        nested = {*finer, *relations.determines[name], *relations.above(name)}
        close = {
            other for other, tells in relations.tells.items() if tells.get(name, 0) > CLOSE_TIE
        }
        if len(design.codes[name]) < 2 or not all(map(self._is_covered, close - nested)):
            return Addition()
        dropped = np.concatenate([np.zeros(0, int), *(design.places[n] for n in sorted(nested))])
        found = [self._addition(name, model, dropped) for model in self.models.values()]
        best = max(found, key=lambda each: each.z)
        n_tests = 3 * len(found) * len(self.sample.categorical)
        at_most = max(each.at_most or 0.0 for each in found) if self._is_covered(name) else None
        return Addition(
            best.z * significance.is_beyond_chance(best.z, n_tests), best.share, at_most
        )

    def _addition(self, name: str, model: _Model, dropped: np.ndarray) -> Addition:
        """The best of three Wald tests: of all categories, of the common ones, and of a trend."""
        design, n, rows = self.effects.design, self.sample.sizes[name], slice(model.fit.n_fitted)
        effects, inverse, lost = model.given_zero(design.places[name], dropped)
        scores, information = model.scores[rows], model.information[rows]
        counts, weights, squares = (
            np.bincount(self.positions[name][rows], own, n)[design.codes[name]]
            for own in (None, information, scores**2)
        )
        is_common = counts >= significance.FEWEST_ROWS
        by_category = (squares / np.maximum(weights, 1e-300))[is_common]
        dispersion = max(model.dispersion, by_category.mean() if is_common.any() else 0.0)
        dispersion += lost / len(scores)
        kurtosis = np.mean(scores**4) / max(np.mean(scores**2) ** 2, 1e-300)

        def wald(tested: np.ndarray) -> tuple[float, float, float]:
            own = inverse[np.ix_(tested, tested)]
            statistic = effects[tested] @ linalg.cho_solve(linalg.cho_factor(own), effects[tested])
            freedom = len(own) - model.fit.ridge * np.trace(own)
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
        link = self.main.scale.link
        least = significance.LEAST_GAPS[link] * _unit(self.main)
        return Evidence(
            link=link,
            least_gap=float(f"{least:.2g}"),
            adds_at_most=addition.at_most and float(f"{addition.at_most:.2g}"),
            adds_share=round(addition.share, 4),
        )

    def deviations(self, name: str) -> np.ndarray:
        """(n, n_outputs): the standard deviation of each category's own rows. Classes have none."""
        codes, weights, n = self.positions[name], self.effects.weights, self.sample.sizes[name]
        if self.sample.family.is_share:
            return np.full((n, self.sample.family.n_outputs), np.nan)
        values = self.main.values[:, None] * self.main.unit
        residuals = values - averages(codes, values, n, weights)[codes]
        return np.asarray(np.sqrt(averages(codes, residuals**2, n, weights)))

    def mean_errors(self, name: str) -> np.ndarray:
        """(n, n_outputs): the standard error of each category's plain mean.

        It is the larger of what its own rows give and of what the column's variance would, since
        a few rows can miss every large value, or every rare event.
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
        """Which of these columns interact with this one, and the arrays of the cells' residuals."""
        n_inputs, outputs = len(self.sample.names), range(self.sample.family.n_outputs)
        n_pairs = n_inputs * (n_inputs - 1) // 2 * len(self.models)
        found = [self._residuals(name, across, output) for output in outputs]
        breakdowns, start = [], 0
        for levels in across:
            places = slice(start, start := start + len(levels))
            passing = [o for o in self.models if _interacts(found[o], places, n_pairs)]
            is_missed = any(
                _is_missed(
                    found[o], places, self._residuals(name, [levels], o, of_network=True), least_gap
                )
                for o in passing[:1]
            )
            update = {"interacts": bool(passing), "is_missed": is_missed}
            breakdowns.append(levels.breakdown.model_copy(update=update))
        arrays = {
            f"cell_{part}": np.stack([getattr(own, part) for own in found], -1).astype(np.float32)
            for part in ("excess", "information", "error")
        }
        return tuple(breakdowns), arrays

    def _residuals(
        self, name: str, across: list[Levels], output: int, *, of_network: bool = False
    ) -> Residuals:
        """A cell's variance is the larger of its own and of what its category's would give."""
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
        by_row = [(self.by_level[own.breakdown.column][rows], len(own)) for own in across]
        values = np.column_stack([scores, information[rows], squares[rows]])
        sums = cell_totals(codes[rows], n, by_row, values, np.ones(len(values)))
        sums[sums[..., 0] < MIN_CELL_ROWS] = np.nan
        total, weight, own = np.moveaxis(sums[..., 2:], -1, 0)
        error = np.sqrt(np.maximum(own, dispersions[:, None] * weight)) / weight
        return Residuals(total / weight * _unit(fit), weight, error * _unit(fit))


def _unit(fit: FittedGLM) -> float:
    """What a step of 1 under the link is, in the units that are stored: ratios have none."""
    return fit.unit if fit.scale.link == "identity" else 1.0


def _unexplained(found: Residuals, places: slice) -> tuple[np.ndarray, float]:
    """The cells' residuals in standard errors, without what a category or a level has throughout,
    and their degrees of freedom."""
    known = np.isfinite(found.error[:, places]) & (found.error[:, places] > 0)
    weights = np.where(known, found.information[:, places], 0)
    rest = np.where(known, found.excess[:, places], 0)
    for axis in (0, 1) * 3:
        total = np.maximum(weights.sum(axis=axis, keepdims=True), 1e-300)
        rest = rest - (weights * rest).sum(axis=axis, keepdims=True) / total
    freedom = known.sum() - known.any(axis=0).sum() - known.any(axis=1).sum() + 1
    return rest[known] / found.error[:, places][known], float(freedom)


def _interacts(found: Residuals, places: slice, n_pairs: int) -> bool:
    """Whether the cells depart from main effects: many of them a little, or one by far."""
    deviates, freedom = _unexplained(found, places)
    if freedom < 1 or not len(deviates):
        return False
    together = significance.z_of_chi_squared(float(deviates @ deviates), freedom)
    return significance.is_beyond_chance(together, 2, n_pairs) or significance.is_beyond_chance(
        float(np.abs(deviates).max()), 4, n_pairs, len(deviates)
    )


def _is_missed(found: Residuals, places: slice, left: Residuals, least_gap: float) -> bool:
    """Whether most of an interaction that matters is `left` in the network's own residuals."""

    def size(own: Residuals, places: slice) -> float:
        excess, weights, error = (a[:, places] for a in (own.excess, own.information, own.error))
        return float(np.nansum(weights * (excess**2 - error**2)) / max(np.nansum(weights), 1e-300))

    deviates, freedom = _unexplained(left, slice(None))
    is_sure = significance.is_beyond_chance(
        significance.z_of_chi_squared(float(deviates @ deviates), freedom)
    )
    return is_sure and size(left, slice(None)) > max(
        MISSED_SHARE * size(found, places), least_gap**2
    )
