"""Weighted summaries that NumPy lacks."""

import numpy as np


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    """Midway between the two middle values where they tie, as a plain median is."""
    lower, upper = (
        sign * np.quantile(sign * values, 0.5, weights=weights.astype(float), method="inverted_cdf")
        for sign in (1, -1)
    )
    return float(lower + upper) / 2


def weighted_deviation(values: np.ndarray, weights: np.ndarray) -> float:
    centred = values - np.average(values, weights=weights)
    return float(np.sqrt(np.average(centred**2, weights=weights)))
