"""Counts and skewed amounts: a log link, and a deviance that is least at the mean.

A level is an amount over the table's mean, so it is never negative, and levels add up as amounts
do. An output is the log of a level, over `spread`. The families differ in how fast a row's
variance grows with its mean, as mean ** `power` (Jørgensen 1997, The Theory of Dispersion Models).
"""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from embedder.network.families.family import NUMPY, Operations
from embedder.network.families.regression import RegressionFamily

# Logs of levels stay within this, so that no product of two overflows a float32.
LOG_LIMIT = 30.0
TINY_LEVEL = float(np.exp(-LOG_LIMIT))
# A mean of zero would lie infinitely far from any other.
LEAST_COMPARED_LEVEL = 1e-4


class Deviance(RegressionFamily):
    """A family with a log link, whose variance is in proportion to mean ** `power`."""

    output_name = "exponential"
    has_log_link = True
    power: ClassVar[float]

    @staticmethod
    @abstractmethod
    def unit_deviance(observed: Any, log_mean: Any, ops: Operations) -> Any:
        """Return the deviance d(y, μ) of each observed level y. It is zero where μ = y."""

    @property
    def main_metric(self) -> str:
        return "deviance"

    def scaled_to(self, values: np.ndarray, weights: np.ndarray) -> Self:
        """Centre on the log of the mean, with about the coefficient of variation as the spread.

        The spread stops at 1, since the rest is noise: for a rare event it is 10 or more, and no
        effect is that large.
        """
        mean = max(float(np.average(values, weights=weights)), np.finfo(float).tiny)
        deviance = np.average(self.unit_deviance(values / mean, 0.0, NUMPY), weights=weights)
        spread = float(np.clip(np.sqrt(max(deviance, 0)), 0.01, 1))
        return replace(self, offset=0.0, centre=float(np.log(mean)), spread=spread)

    def scale(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(values / np.exp(self.centre))

    def in_units(self, levels: np.ndarray) -> np.ndarray:
        return np.asarray(np.maximum(levels.astype(np.float64), 0) * np.exp(self.centre))

    def levels(self, outputs: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(outputs * self.spread, -LOG_LIMIT, LOG_LIMIT))

    def link(self, levels: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(levels, TINY_LEVEL)) / self.spread

    def linked(self, levels: np.ndarray) -> np.ndarray:
        return self.link(np.maximum(levels, LEAST_COMPARED_LEVEL))

    def positions(self, levels: np.ndarray) -> np.ndarray:
        return self.linked(levels)

    def slope(self, levels: np.ndarray) -> np.ndarray:
        return np.maximum(levels, LEAST_COMPARED_LEVEL) * self.spread

    def interval(self, levels: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return an interval that is symmetric in cube roots.

        On that scale a mean of skewed rows is nearly normal (Wilson and Hilferty 1931). A narrow
        interval is then the usual one in logs, and a wide one stays reasonable.
        """
        step = reach / np.maximum(levels, TINY_LEVEL) / 3
        return levels * np.maximum(1 - step, 0) ** 3, levels * (1 + step) ** 3

    def variance(self, levels: np.ndarray) -> np.ndarray:
        return np.asarray(np.maximum(levels, TINY_LEVEL) ** self.power)

    def whole_spread(self, observed: np.ndarray, weights: np.ndarray) -> float:
        return 1.0

    def loss(self, outputs: Any, scaled: Any, ops: Operations = NUMPY) -> Any:
        log_mean = ops.clip(outputs[..., 0] * self.spread, -LOG_LIMIT, LOG_LIMIT)
        return self.unit_deviance(scaled, log_mean, ops) / (self.spread * self.spread)

    def newton_terms(
        self, outputs: np.ndarray, scaled: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the Newton terms, with the curvature taken midway between the mean and the row.

        A cell's step is then close to the log of its ratio of observed to predicted. A plain Newton
        step would overshoot a large ratio by far.
        """
        means, observed = self.levels(outputs), self.observed(scaled)
        precision = means ** (1 - self.power)
        return (observed - means) * precision / self.spread, (observed + means) / 2 * precision

    def dispersion(self, held_out_loss: float) -> float:
        return held_out_loss

    def balance(self, outputs: np.ndarray, scaled: np.ndarray, weights: np.ndarray) -> float:
        predicted = weights @ self.levels(outputs.astype(np.float64))[:, 0]
        observed = weights @ scaled.astype(np.float64)
        return float(self.link(observed / predicted)) if observed else 0.0

    def scores(
        self, actual: np.ndarray, estimates: np.ndarray, weights: np.ndarray
    ) -> dict[str, float]:
        """Add the mean deviance in the target's units, as other programs report it."""
        log_means = np.log(np.maximum(self.scale(estimates), TINY_LEVEL))
        deviance = np.average(
            self.unit_deviance(self.scale(actual), log_means, NUMPY), None, weights
        )
        in_units = float(deviance * np.exp(self.centre * (2 - self.power)))
        return super().scores(actual, estimates, weights) | {"deviance": in_units}


class Poisson(Deviance):
    """For counts of events: d(y, μ) = 2 (y log(y / μ) − y + μ).

    A rate that is weighted by its exposure gives the same fit as a count with an offset.
    """

    loss_name = "Poisson deviance"
    power = 1.0

    @staticmethod
    def unit_deviance(observed: Any, log_mean: Any, ops: Operations) -> Any:
        log_ratio = ops.log(observed + TINY_LEVEL) - log_mean
        return 2 * (observed * log_ratio - observed + ops.exp(log_mean))


class Tweedie(Deviance):
    """For amounts that may be zero, between Poisson and gamma: d(y, μ) = 4 (√y − √μ)² / √μ."""

    loss_name = "Tweedie deviance"
    power = 1.5

    @staticmethod
    def unit_deviance(observed: Any, log_mean: Any, ops: Operations) -> Any:
        root = ops.exp(log_mean / 2)
        gap = observed**0.5 - root
        return 4 * gap * gap / root


class Gamma(Deviance):
    """For positive amounts whose errors grow with their size: d(y, μ) = 2 (y/μ − log(y/μ) − 1)."""

    loss_name = "gamma deviance"
    takes_zeros = False
    power = 2.0

    @staticmethod
    def unit_deviance(observed: Any, log_mean: Any, ops: Operations) -> Any:
        log_ratio = ops.log(observed + TINY_LEVEL) - log_mean
        return 2 * (ops.exp(log_ratio) - log_ratio - 1)
