"""Places categories by their means of other columns: factor analysis of mixed data on group means.

Each other column gives a block of features with a total variance of 1: a number's normal scores,
or a category's indicators. A category's mean of a block is shrunk by n b / (n b + w), where b and w
are the block's variances between and within categories (empirical Bayes). PCA does the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from embedder.stats import significance
from embedder.stats.pca import principal_components

N_AXES = 16
# A column that the categories explain less of is left out of their profile, however many the rows.
LEAST_SHARE = 0.005


@dataclass(frozen=True, eq=False)
class Block:
    """The categories' means of one column's features, as (n, k), with NaN where unknown.

    `weights` are the summed weights behind each mean, and `cases` the independent rows that they
    are worth. The means are shares of levels, or else one column of mean normal scores.
    """

    means: np.ndarray
    weights: np.ndarray
    cases: np.ndarray
    are_shares: bool

    def mean_of(self, codes: Sequence[int] | slice) -> np.ndarray:
        """Return the mean over all the rows of these categories, as (k,)."""
        chosen = codes if isinstance(codes, slice) else np.array(codes, int)
        sums, totals = self._sums_and_weights[:, chosen].sum(axis=1)
        return np.asarray(sums / np.where(totals, totals, np.nan))

    @cached_property
    def _sums_and_weights(self) -> np.ndarray:
        weights = np.isfinite(self.means) * self.weights[:, None]
        return np.array([np.nan_to_num(self.means) * weights, weights])

    @cached_property
    def overall(self) -> np.ndarray:
        return np.nan_to_num(self.mean_of(slice(None)))

    @cached_property
    def variances(self) -> np.ndarray:
        """Each feature's variance among rows."""
        return (
            np.maximum(self.overall * (1 - self.overall), 1e-9) if self.are_shares else np.ones(1)
        )

    @cached_property
    def departures(self) -> np.ndarray:
        """The means less the overall ones, on the scale where the block's variance is 1."""
        return np.asarray(np.nan_to_num(self.means - self.overall) / np.sqrt(self.variances.sum()))

    @cached_property
    def _squares(self) -> np.ndarray:
        """Each category's part of the sum of squares between categories."""
        return np.asarray(self.cases * np.sum(self.departures**2, axis=1))

    @property
    def _freedom(self) -> int:
        return int(np.count_nonzero(self.cases)) - 1

    @cached_property
    def between(self) -> float:
        """The share of the variance that lies between categories, by the method of moments."""
        squares, freedom, total = self._squares.sum(), self._freedom, self.cases.sum()
        room = total - self.cases @ self.cases / max(total, 1e-300) - freedom
        return float(np.clip((squares - freedom) / room, 0, 1)) if room > 0 else 0.0

    @property
    def z(self) -> float:
        """The z-score of a one-way analysis of variance, with Satterthwaite's freedom.

        One rare value in a small category is far more likely than χ² allows, so each category's
        part is capped.
        """
        shares, n_features = self.overall, 1.0
        if self.are_shares:
            of_covariances = np.sum(shares**2) - 2 * np.sum(shares**3) + np.sum(shares**2) ** 2
            n_features = max(1.0, self.variances.sum() ** 2 / max(of_covariances, 1e-12))
        caps = np.maximum(n_features + 8 * np.sqrt(n_features), self.cases / 4)
        squares = np.minimum(n_features * self._squares, caps).sum()
        return significance.z_of_chi_squared(squares, self._freedom * n_features)

    @cached_property
    def shrinkage(self) -> np.ndarray:
        """Each category's factor, as (n, 1). Its floor leaves a picture of what is only noise."""
        between = max(self.between, LEAST_SHARE / 10)
        return (self.cases * between / np.maximum(self.cases * between + 1 - between, 1e-12))[
            :, None
        ]

    def noise(self, rng: np.random.Generator) -> np.ndarray:
        """Return one random draw of the sampling error of `departures`."""
        variances = 1 - self.between
        if self.are_shares:
            variances = np.nan_to_num(self.means * (1 - self.means)).clip(0) / self.variances.sum()
        errors = np.sqrt(variances / np.maximum(self.cases, 1e-9)[:, None])
        return np.asarray(errors * rng.standard_normal(self.means.shape))


def profile_vectors(blocks: Sequence[Block], n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `n` categories' vectors, and one random draw of their error: (n, n_axes) each."""
    rng, nothing = np.random.default_rng(0), np.zeros((n, 1))
    points = np.hstack([nothing, *(block.shrinkage * block.departures for block in blocks)])
    noise = np.hstack([nothing, *(block.shrinkage * block.noise(rng) for block in blocks)])
    points -= points.mean(axis=0)
    axes = principal_components(points)[1][:, : max(1, min(N_AXES, n - 1, points.shape[1] - 1))]
    return points @ axes, noise @ axes
