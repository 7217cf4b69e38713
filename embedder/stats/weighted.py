"""Weighted summaries that NumPy lacks."""

import numpy as np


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
