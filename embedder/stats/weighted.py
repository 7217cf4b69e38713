"""Weighted summaries, and sums and means by group, that NumPy lacks."""

import numpy as np
from scipy import sparse


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the weighted median. Like a plain median, it lies midway between two tied middles."""
    lower, upper = (
        sign * np.quantile(sign * values, 0.5, weights=weights.astype(float), method="inverted_cdf")
        for sign in (1, -1)
    )
    return float(lower + upper) / 2


def weighted_deviation(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the weighted standard deviation, √(Σ w (x − mean)² / Σ w)."""
    centred = values - np.average(values, weights=weights)
    return float(np.sqrt(np.average(centred**2, weights=weights)))


def totals(codes: np.ndarray, values: np.ndarray, n: int) -> np.ndarray:
    """Sum (n_rows, k) values by code, and return (n, k)."""
    if values.shape[1] == 1:
        return np.bincount(codes, values[:, 0], n)[:, None]
    ones = np.ones(len(codes))
    return sparse.csc_array((ones, codes, np.arange(len(codes) + 1)), (n, len(codes))) @ values


def averages(
    codes: np.ndarray, values: np.ndarray, n: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Average (n_rows, k) values by code, and return (n, k). A code with no rows gets NaN."""
    counts = np.bincount(codes, weights, n)[:, None]
    weighted = values if weights is None else values * weights[:, None]
    return totals(codes, weighted, n) / np.where(counts, counts, np.nan)
