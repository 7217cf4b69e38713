"""Targets that are numbers, fitted by their squared or absolute error."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from embedder.base.limits import LARGEST
from embedder.network.families.family import NUMPY, Family, Operations
from embedder.stats.weighted import weighted_deviation, weighted_median


class RegressionFamily(Family):
    """What all numeric targets have in common."""

    output_name = "linear"
    is_share = False
    plain_word = "mean"
    usual_metrics = frozenset({"rmse", "mae"})
    curvature = 1.0

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        return self.in_units(self.levels(outputs.astype(np.float64)))[..., 0]

    def explained(self, codes: np.ndarray, scaled: np.ndarray, weights: np.ndarray) -> float:
        totals = np.bincount(codes, weights)
        sums, totals = np.bincount(codes, weights * scaled)[totals > 0], totals[totals > 0]
        overall = np.full((len(sums), 1), sums.sum() / totals.sum())
        return float(totals @ self.deviance(self.link(overall), sums / totals))

    def scores(
        self, actual: np.ndarray, estimates: np.ndarray, weights: np.ndarray
    ) -> dict[str, float]:
        """Return RMSE and MAE and, where they are defined, R², RMSLE and MAPE.

        They are computed in NumPy, since importing scikit-learn would add a fifth to the time that
        a small table takes to train.
        """
        errors, mean = estimates - actual, partial(np.average, weights=weights)
        scores = {"rmse": np.sqrt(mean(errors**2)), "mae": mean(np.abs(errors))}
        if np.ptp(actual) > 0:
            scores["r2"] = 1 - mean(errors**2) / weighted_deviation(actual, weights) ** 2
        if actual.min() >= 0:
            in_logs = np.log1p(np.maximum(estimates, 0)) - np.log1p(actual)
            scores["rmsle"] = np.sqrt(mean(in_logs**2))
        if (actual != 0).all():
            scores["mape"] = mean(np.abs(errors) / np.maximum(np.abs(actual), np.finfo(float).eps))
        return {name: float(value) for name, value in scores.items()}

    def baseline(
        self,
        training: np.ndarray,
        training_weights: np.ndarray,
        actual: np.ndarray,
        weights: np.ndarray,
    ) -> dict[str, float]:
        def scores_of(guess: float) -> dict[str, float]:
            return self.scores(actual, np.full(len(actual), guess), weights)

        guesses = {"mae": weighted_median(training, training_weights)}
        if training.min() >= 0:
            guesses["rmsle"] = np.expm1(np.average(np.log1p(training), weights=training_weights))
        if len(others := training[training != 0]):
            guesses["mape"] = weighted_median(others, training_weights[training != 0] / abs(others))
        scores = scores_of(np.average(training, weights=training_weights))
        return scores | {name: scores_of(guesses[name])[name] for name in scores.keys() & guesses}


class Squared(RegressionFamily):
    """Least squares on the standardised target.

    With `log`, the target's log is fitted. Rows are then averaged as logs, so every figure is a
    typical value (a geometric mean).
    """

    loss_name = "squared error"

    @property
    def is_typical(self) -> bool:
        return self.log

    @property
    def main_metric(self) -> str:
        return "rmsle" if self.log else "rmse"

    def scaled_to(self, values: np.ndarray, weights: np.ndarray) -> Self:
        fitted = replace(self, centre=0.0, spread=1.0).scale(values)
        centre = float(np.average(fitted, weights=weights))
        return replace(self, centre=centre, spread=weighted_deviation(fitted, weights) or 1.0)

    def scale(self, values: np.ndarray) -> np.ndarray:
        if self.log:
            # A zero that only held-out rows have counts as a very small amount.
            values = np.log(np.maximum(values + self.offset, np.exp(self.centre - 50)))
        return (values - self.centre) / self.spread

    def in_units(self, levels: np.ndarray) -> np.ndarray:
        values = levels.astype(np.float64) * self.spread + self.centre
        if not self.log:
            return np.maximum(values, 0) if self.never_negative else values
        return np.maximum(np.exp(np.minimum(values, np.log(LARGEST))) - self.offset, 0)

    def levels(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def link(self, levels: np.ndarray) -> np.ndarray:
        return levels

    def variance(self, levels: np.ndarray) -> np.ndarray:
        return np.ones_like(levels)

    def whole_spread(self, observed: np.ndarray, weights: np.ndarray) -> float:
        return weighted_deviation(observed[:, 0], weights)

    def loss(self, outputs: Any, scaled: Any, ops: Operations = NUMPY) -> Any:
        errors = outputs[..., 0] - scaled
        return errors * errors

    def newton_terms(
        self, outputs: np.ndarray, scaled: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return scaled[:, None] - outputs, np.ones_like(outputs)

    def dispersion(self, held_out_loss: float) -> float:
        return min(1.0, held_out_loss)


class Absolute(Squared):
    """Least absolute error, which estimates medians.

    Its significance tests use the squared error, so that they can be compared between runs.
    """

    loss_name = "absolute error"

    @property
    def is_typical(self) -> bool:
        return True

    def loss(self, outputs: Any, scaled: Any, ops: Operations = NUMPY) -> Any:
        return abs(outputs[..., 0] - scaled)

    def deviance(self, outputs: np.ndarray, scaled: np.ndarray) -> np.ndarray:
        return np.asarray(super().loss(outputs.astype(np.float64), scaled))

    def newton_terms(
        self, outputs: np.ndarray, scaled: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Use Huber's weights as the curvature, since the absolute error has none."""
        errors = scaled[:, None] - outputs
        usual = max(np.abs(errors).mean(), 1e-12)
        curvatures = usual / np.maximum(np.abs(errors), usual)
        return errors * curvatures, curvatures

    def best_guess(self, scaled: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.array([weighted_median(scaled, weights)])
