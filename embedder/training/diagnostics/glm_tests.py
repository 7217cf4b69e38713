"""Significance tests that use the linear model of main effects, and not the network.

They ask whether a column adds to the others, and give the standard errors of its plain means.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from embedder.runs.column import fewest_to_place
from embedder.runs.facts import Evidence
from embedder.stats import significance
from embedder.stats.standard_errors import GroupErrors, clustered_dispersion, group_errors
from embedder.stats.weighted import averages
from embedder.training.clustering import Unit
from embedder.training.diagnostics.dependence import Dependence
from embedder.training.diagnostics.glm import FittedGLM, MainEffects
from embedder.training.diagnostics.sample import DiagnosticSample, positions

# A column is tested only if every other that predicts it with this tau is in the fit.
CLOSE_TIE = 0.1
LEAST_COVERED = 0.9
# The usual limit on the variance inflation factor, past which a column counts as collinear.
MAX_INFLATION = 10


@dataclass(frozen=True)
class Addition:
    """What a column adds to the others.

    `z` is 0 unless it is significant. `share` is of the variation that is left without the column,
    and `at_most` bounds the standard deviation of its categories' effects.
    """

    z: float = 0.0
    share: float = 0.0
    at_most: float | None = None
    is_collinear: bool = False


def _inverted(matrix: np.ndarray) -> np.ndarray:
    """Return the inverse of a positive definite matrix."""
    upper = np.triu(linalg.lapack.dpotri(linalg.cholesky(matrix))[0])
    return np.asarray(upper + np.triu(upper, 1).T)


class _Model:
    """One fitted GLM with its scores, its inverse information and its Pearson dispersion."""

    def __init__(self, effects: MainEffects, fit: FittedGLM) -> None:
        self.fit, self.inverse = fit, _inverted(fit.products)
        self.scores, self.information = fit.scale.terms(fit.values, fit.means, effects.weights)
        used = len(self.inverse) - fit.ridge * np.trace(self.inverse)
        self.residuals = self.scores / self.information
        self.freedom = max(fit.n_fitted - used, 1.0)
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
        root = linalg.cholesky(inverse[np.ix_(dropped, dropped)], lower=True)
        across = linalg.solve_triangular(root, inverse[np.ix_(dropped, terms)], lower=True)
        shift = linalg.solve_triangular(root, coefficients[dropped], lower=True)
        covariance = inverse[np.ix_(terms, terms)] - across.T @ across
        return coefficients[terms] - across.T @ shift, covariance, shift @ shift

    def refitted(self, kept: np.ndarray, dropped: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the coefficients and the `inverse` of the fit that has only the `kept` terms.

        The smaller of the two sets is the one to be factorised.
        """
        if len(kept) > len(dropped):
            return self.given_zero(kept, dropped)[:2]
        products = self.fit.products[kept]
        inverse = _inverted(products[:, kept])
        return inverse @ (products @ self.fit.coefficients), inverse


class GLMTests:
    """The tests for every column of one run."""

    def __init__(
        self,
        effects: MainEffects,
        sample: DiagnosticSample,
        dependence: Dependence,
        units: Mapping[str, Unit],
    ) -> None:
        self.effects, self.sample, self.dependence, self.units = effects, sample, dependence, units
        self.positions = positions(sample.encoder, effects.rows)
        self.models = {output: _Model(effects, fit) for output, fit in effects.fits.items()}
        self.main = next(iter(self.models.values()))

    def clusters(self, name: str) -> np.ndarray | None:
        """Return each row's cluster in this column's tests, or None if the rows are independent."""
        rows = self.sample.row_numbers[: len(self.effects.rows)]
        return self.units[name].clusters.numbers[rows] if name in self.units else None

    def _terms(self, names: Iterable[str]) -> np.ndarray:
        places = self.effects.design.places
        return np.concatenate([np.zeros(0, int), *(places[name] for name in sorted(names))])

    def _clustered_dispersion(
        self, name: str, model: _Model, dropped: np.ndarray
    ) -> tuple[float, float, float]:
        """Return the dispersion with clusters, its freedom, and the dispersion without them.

        They are those of the fit without the `dropped` terms, whose part goes into the residuals.
        """
        design, rows = self.effects.design, slice(model.fit.n_fitted)
        kept = np.setdiff1d(np.arange(len(model.inverse)), dropped)
        coefficients, inverse = model.refitted(kept, dropped)
        change = model.fit.coefficients.copy()
        change[kept] -= coefficients
        matrix, information = design.matrix[rows], model.information[rows]
        scores = model.scores[rows] + information * (matrix @ change)
        dispersion, freedom = clustered_dispersion(
            matrix[:, kept] if len(dropped) else matrix,
            inverse,
            np.searchsorted(kept, design.places[name]),
            scores,
            information,
            self.units[name].clusters.numbers[self.sample.row_numbers[rows]],
            is_constant=self.units[name].is_constant,
        )
        return dispersion, freedom, float(scores @ scores / information.sum())

    def design_effect(self, name: str, n_rows: int) -> tuple[float, float]:
        """Return the factor by which clusters inflate a test of this column alone, and its freedom.

        That is for a test on `n_rows` rows drawn at random, of which each cluster has fewer.
        """
        if len(self.effects.design.places[name]) < 2:
            return 1.0, float(n_rows)
        dropped = self._terms(other for other in self.sample.names if other != name)
        clustered, freedom, plain = self._clustered_dispersion(name, self.main, dropped)
        share = min(1.0, n_rows / self.main.fit.n_fitted)
        return 1 + max(0.0, clustered / max(plain, 1e-300) - 1) * share, freedom

    def inflation(self, name: str, without: Iterable[str]) -> np.ndarray:
        """Return the factor by which adjusting raises the variance of each category's figure.

        This is the variance inflation factor of its centred coefficient, in the fit `without` some
        columns. It is 1 for a category with no coefficient.
        """
        design, model, n = self.effects.design, self.main, self.sample.sizes[name]
        factors, codes, rows = np.ones(n), design.codes[name], slice(model.fit.n_fitted)
        if len(codes) < 2:
            return factors
        dropped = self._terms(other for other in without if other != name)
        inverse = model.given_zero(design.places[name], dropped)[1]
        weights = np.bincount(self.positions[name][rows], model.information[rows], n)[codes]
        shares = weights / weights.sum()
        centred = np.diag(inverse) - 2 * inverse @ shares + shares @ inverse @ shares
        factors[codes] = np.maximum(1, centred * weights + shares)
        return factors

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
        dropped = self._terms(nested)
        by_output = [self._wald_tests(name, model, dropped) for model in self.models.values()]
        best = max(by_output, key=lambda each: each.z)
        at_most = max(each.at_most or 0.0 for each in by_output) if self._is_covered(name) else None
        # The bound is on what the other columns leave of this one, which may be little of it.
        counts = np.bincount(self.positions[name], minlength=self.sample.sizes[name])
        factors = self.inflation(name, nested)
        inflation = float(np.average(factors, weights=counts))
        # One category that the others give away, such as "none", does not make the rest collinear.
        own_share = np.average(1 / factors, weights=counts * (1 - counts / counts.sum()))
        return Addition(
            best.z,
            best.share,
            at_most * np.sqrt(inflation) if at_most and inflation < MAX_INFLATION else None,
            bool(own_share < 1 / MAX_INFLATION),
        )

    def _wald_tests(self, name: str, model: _Model, dropped: np.ndarray) -> Addition:
        """Return the best of the Wald tests of all categories, the common ones, and a trend.

        The statistic is β V⁻¹ β over the dispersion, referred to an F distribution.
        """
        design, n, rows = self.effects.design, self.sample.sizes[name], slice(model.fit.n_fitted)
        effects, inverse, lost = model.given_zero(design.places[name], dropped)
        scores, information = model.scores[rows], model.information[rows]
        counts, weights, squares = (
            np.bincount(self.positions[name][rows], by, n)[design.codes[name]]
            for by in (None, information, scores**2)
        )
        is_common = counts >= fewest_to_place(counts)
        by_category = (squares / np.maximum(weights, 1e-300))[is_common]
        dispersion = max(model.dispersion, by_category.mean() if is_common.any() else 0.0)
        dispersion += lost / len(scores)
        n_free = model.freedom + len(dropped)
        if name in self.units:
            clustered, n_free, _ = self._clustered_dispersion(name, model, dropped)
            dispersion = max(dispersion, clustered)
        kurtosis = np.mean(scores**4) / max(np.mean(scores**2) ** 2, 1e-300)

        def wald(tested: np.ndarray) -> tuple[float, float, float]:
            block = inverse[np.ix_(tested, tested)]
            statistic = effects[tested] @ linalg.cho_solve(
                linalg.cho_factor(block), effects[tested]
            )
            freedom = len(block) - model.fit.ridge * np.trace(block)
            # Heavy tails in rare categories widen the statistic's spread (Satterthwaite 1946).
            wider = 1 + max(0, kurtosis - 3) * np.mean(1 / np.maximum(counts[tested], 1)) / 2
            z = significance.z_of_wald(statistic / dispersion / wider, freedom / wider, n_free)
            return z if freedom > 0.5 else 0.0, statistic / dispersion, freedom

        z, statistic, freedom = wald(np.ones(len(counts), bool))
        z_scores = [z]
        if 1 < is_common.sum() < len(counts):
            z_scores.append(wald(is_common)[0])
        if self.sample.encoder.categorical[self.sample.categorical.index(name)].ordered:
            ranks = design.codes[name] - np.average(design.codes[name], weights=weights + 1e-12)
            trend = ranks * weights * is_common
            spread = np.sqrt(max(dispersion * trend @ inverse @ trend, 1e-300))
            z_scores.append(significance.z_of_t(float(abs(trend @ effects) / spread), n_free))
        n_tests = len(z_scores), len(self.models), len(self.sample.categorical)
        z = max(z_scores) * significance.is_beyond_chance(max(z_scores), *n_tests)
        beyond = max(0.0, statistic - freedom)
        at_most = beyond + 4 + significance.INTERVAL * np.sqrt(2 * max(freedom, 0) + 4 * beyond)
        size = np.sqrt(at_most * dispersion / information.sum()) * model.fit.link_unit
        return Addition(z, beyond / (beyond + len(scores)), float(size))

    def evidence(self, addition: Addition, freedom: float) -> Evidence:
        """Return what a run stores of a column's test, rounded."""
        link = self.main.fit.scale.link
        least = significance.LEAST_GAPS[link] * self.main.fit.link_unit
        return Evidence(
            link=link,
            least_gap=float(f"{least:.2g}"),
            adds_at_most=addition.at_most and float(f"{addition.at_most:.2g}"),
            adds_share=round(addition.share, 4),
            is_collinear=addition.is_collinear,
            freedom=float(f"{freedom:.2g}"),
        )

    def deviations(self, name: str) -> np.ndarray:
        """Return the standard deviation in each category: (n, n_outputs), NaN for classes."""
        codes, weights, n = self.positions[name], self.effects.weights, self.sample.sizes[name]
        if self.sample.family.is_share:
            return np.full((n, self.sample.family.n_outputs), np.nan)
        values = self.main.fit.values[:, None] * self.main.fit.unit
        residuals = values - averages(codes, values, n, weights)[codes]
        return np.asarray(np.sqrt(averages(codes, residuals**2, n, weights)))

    def mean_errors(self, name: str, codes: np.ndarray, n: int) -> dict[int, GroupErrors]:
        """Return, by output, the standard errors of the plain means of a column's `n` groups."""
        weights = self.effects.weights
        totals, errors = np.bincount(codes, weights, n), {}
        for output, fit in self.effects.fits.items():
            # Imagined rows, enough to see a few events, keep a mean of 0 from being sure.
            rare = np.mean(fit.values != 0)
            rare = min(rare, 1 - rare) if fit.scale.link == "logit" else rare
            prior = 1 + 3 * (1 - rare) / max(rare, 1e-9)
            sums = np.bincount(codes, weights * fit.values, n)
            means = (sums + prior * sums.sum() / totals.sum()) / (totals + prior)
            shape = fit.scale.variance(means) / fit.scale.variance(means).mean()
            values = fit.values * fit.unit
            errors[output] = group_errors(codes, n, values, weights, self.clusters(name), shape)
        return errors
