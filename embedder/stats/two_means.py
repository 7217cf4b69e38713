"""The exact two-means clustering of values on a line."""

import numpy as np


def two_means(values: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, np.ndarray]:
    """Return the sum of squares that the best cut removes, and mark the values above that cut.

    Every cut of the sorted values is tried. If the centred values below it have the weight w and
    the weighted sum s, out of a total weight W, it removes s² W / (w (W − w)).
    """
    weights = np.ones(len(values)) if weights is None else weights
    centred = values - np.average(values, weights=weights)
    order = np.argsort(centred, kind="stable")
    below, sums = np.cumsum(weights[order])[:-1], np.cumsum((weights * centred)[order])[:-1]
    gains = sums**2 * weights.sum() / np.maximum(below * (weights.sum() - below), 1e-300)
    is_above = np.zeros(len(values), bool)
    is_above[order[gains.argmax() + 1 :]] = True
    return float(gains.max()), is_above
