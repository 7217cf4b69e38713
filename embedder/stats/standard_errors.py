"""Standard errors that allow for unequal variances and for clusters of rows.

Rows of one order or one day share their luck. The sandwich estimator therefore sums each cluster's
residuals before it squares them (Liang and Zeger 1986). Without clusters, each row is one.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from embedder.stats.significance import INTERVAL

# A group's own variance counts as much as the pooled one at this many degrees of freedom.
PRIOR_FREEDOM = 10
# A design effect is an average over the tested terms, for which so many random directions do.
MAX_DIRECTIONS = 32
MAX_LEVERAGES = 3_000


class GroupErrors(NamedTuple):
    """The standard errors of some groups' means, each of the shape (n_groups,).

    `sandwich` rests on a group's own clusters alone, and is NaN with only one. `errors` is the one
    to use. `freedom` is the degrees of freedom of all the groups together.
    """

    errors: np.ndarray
    sandwich: np.ndarray
    n_clusters: np.ndarray
    freedom: float


def _numbered(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct keys from 0, and return each row's number and each number's key."""
    if keys.max() > 4 * len(keys):
        return pd.factorize(keys)
    is_used = np.bincount(keys) > 0
    return (np.cumsum(is_used) - 1)[keys], np.flatnonzero(is_used)


def group_errors(
    groups: np.ndarray,
    n: int,
    values: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray | None = None,
    shape: np.ndarray | None = None,
) -> GroupErrors:
    """Return the standard error of each of `n` groups' weighted mean of the `values`.

    The sandwich variance is Σ S² / (1 − h) / W², where S is a cluster's weighted sum of residuals
    and h its share of the group's weight W (the CR2 of Bell and McCaffrey 2002). A few clusters can
    agree by chance, so it is raised towards that of a random-effects model of all groups. In that
    model a cluster of weight w has the variance shape × (a w + b w²). `shape` says how a group's
    variance grows with its mean.
    """
    totals = np.bincount(groups, weights, n)
    totals[totals == 0] = np.nan
    shape = np.ones(n) if shape is None else np.maximum(shape, 1e-300)
    sums = weights * (values - (np.bincount(groups, weights * values, n) / totals)[groups])
    sizes, within = weights, None
    if clusters is not None:
        units, keys = _numbered(clusters.astype(np.int64) * n + groups)
        if len(keys) < len(groups):
            row_squares = np.sum(sums**2 / weights / shape[groups])
            groups, sums, sizes = keys % n, np.bincount(units, sums), np.bincount(units, weights)
            within = (row_squares - np.sum(sums**2 / sizes / shape[groups])) / (
                len(units) - len(keys)
            )
    n_clusters, left = np.bincount(groups, minlength=n), 1 - sizes / totals[groups]
    is_informative = left > 1e-9
    if not is_informative.any():
        return GroupErrors(np.full(n, np.nan), np.full(n, np.nan), n_clusters, 0.0)
    squares = np.where(is_informative, sums**2 / np.maximum(left, 1e-9), 0)
    own, expected = np.bincount(groups, squares, n), sizes * shape[groups]
    between = np.sum(squares / expected) / is_informative.sum()
    a = between if within is None else max(within, 0.0)
    expected = expected * (a + max(between - a, 0) * sizes / sizes[is_informative].mean())
    # With heavy tails or rare events, it takes more clusters to judge a variance.
    ratios = (squares / np.maximum(expected, 1e-300))[is_informative]
    kurtosis = max(3.0, np.mean(ratios**2) / max(np.mean(ratios) ** 2, 1e-300))
    effective = totals**2 / np.maximum(np.bincount(groups, sizes**2, n), 1e-300)
    freedom = (effective - 1) * 2 / (kurtosis - 1)
    moderated = (freedom * own + PRIOR_FREEDOM * np.bincount(groups, expected, n)) / (
        freedom + PRIOR_FREEDOM
    )
    return GroupErrors(
        np.sqrt(np.maximum(own, moderated)) / totals,
        np.where(n_clusters > 1, np.sqrt(own) / totals, np.nan),
        n_clusters,
        float(len(groups) - np.count_nonzero(n_clusters)),
    )


def clustered_dispersion(
    matrix: sparse.csr_array,
    inverse: np.ndarray,
    tested: np.ndarray,
    scores: np.ndarray,
    information: np.ndarray,
    clusters: np.ndarray,
    *,
    is_constant: bool,
) -> tuple[float, float]:
    """Return what to divide a GLM's Wald statistic by, and the F test's denominator freedom.

    It is the mean ratio of the `tested` terms' sandwich covariance to their block of `inverse`: the
    first-order correction of Rao and Scott (1984). Where those terms are constant in each cluster,
    the fit absorbs a part of each cluster's residual, its leverage, and that is allowed for.
    """
    root = linalg.cholesky(inverse[np.ix_(tested, tested)], lower=True)
    mixing = np.eye(len(tested))
    if len(tested) > MAX_DIRECTIONS:
        mixing = np.random.default_rng(0).standard_normal((len(tested), MAX_DIRECTIONS))
    influence = matrix @ (inverse[:, tested] @ linalg.solve_triangular(root.T, mixing))
    numbers = _numbered(clusters.astype(np.int64))[0]
    summing = sparse.csr_array((np.ones(len(numbers)), (numbers, np.arange(len(numbers)))))
    observed = np.sum((summing @ (influence * scores[:, None])) ** 2, axis=1)
    expected = summing @ (information * np.einsum("ij,ij->i", influence, influence))
    leverages = np.full(len(expected), 1 / len(expected))
    if is_constant:
        # Of many clusters, the first stand for the rest.
        weighing = summing[:MAX_LEVERAGES] * information
        sums = weighing @ matrix
        first = np.asarray(sums.multiply(sums @ inverse).sum(axis=1)) / weighing.sum(axis=1)
        leverages = np.r_[first, np.full(len(expected) - len(first), first.mean())].clip(0, 1)
    expected *= 1 - leverages
    freedom = expected.sum() ** 2 / max(expected @ expected, 1e-300)
    dispersion = observed.sum() / max(expected.sum(), 1e-300)
    return float(dispersion), float(min(freedom, np.sum(1 - leverages)))


def t_of_mean(values: np.ndarray, clusters: np.ndarray | None = None) -> tuple[float, float]:
    """Return the t statistic of the values' mean, and its degrees of freedom."""
    residuals = values - values.mean()
    if clusters is not None:
        residuals = np.bincount(_numbered(clusters.astype(np.int64))[0], residuals)
    if (n := len(residuals)) < 2:
        return 0.0, 0.0
    error = np.sqrt(residuals @ residuals * n / (n - 1)) / len(values)
    return float(values.mean() / max(error, 1e-12)), n - 1.0


def on_log_scale(errors: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """Return the errors that test a shortfall, as a share of what is expected, as its log would.

    A low mean of skewed values has a small error too, so the plain ratio of the two is too large.
    """
    ratio = np.clip(1 + excess, 0.05, 1 - 1e-6)
    return np.asarray(errors * (ratio - 1) / np.log(ratio) / ratio)


def share_variance(share: float, cases: float) -> float:
    """Return a share's variance, with two cases of each kind added (Agresti and Coull 1998)."""
    adjusted = (share * cases + 2) / (cases + 4)
    return adjusted * (1 - adjusted) / (cases + 4)


def share_interval(share: float, cases: float) -> tuple[float, float]:
    """Return the 95% interval of a share of independent cases (Wilson 1927)."""
    added = INTERVAL**2
    centre = (share * cases + added / 2) / (cases + added)
    reach = INTERVAL * np.sqrt(max(0.0, share * (1 - share)) * cases + added / 4) / (cases + added)
    return centre - reach, centre + reach
