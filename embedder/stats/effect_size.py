"""How much a column's categories differ, as a ratio. Grouping the rows does not change it."""

import numpy as np

# The ratios from which a difference is called moderate, and large.
MODERATE, LARGE = 1.1, 1.4
# The categories at either end that hold this share of the weight do not set the size.
_TAIL = 0.025


def high_over_low(
    figures: np.ndarray, errors: np.ndarray, weights: np.ndarray, least_base: float = 0.0
) -> float:
    """Return 1 + (high − low) / low, for the highest and the lowest of some categories' figures.

    Each figure is first shrunk by as much as its error leaves in doubt (empirical Bayes). Where
    figures may be negative, a ratio means nothing near zero, and the divisor is at least
    `least_base`.
    """
    known = np.isfinite(figures) & np.isfinite(errors)
    if known.sum() < 2:
        return 1.0
    figures, errors, weights = figures[known], errors[known], weights[known]
    if least_base:
        low, high = _shrunk_ends(figures, errors, weights)
        return float(1 + (high - low) / max(min(abs(low), abs(high)), least_base))
    # A figure is known only to its error, so one of 0 is not endlessly far from the others.
    figures = np.maximum(np.maximum(figures, errors), 1e-6 * figures.max() + 1e-300)
    low, high = _shrunk_ends(np.log(figures), errors / figures, weights)
    return float(np.exp(high - low))


def _shrunk_ends(figures: np.ndarray, errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    mean, variances = np.average(figures, weights=weights), errors**2
    between = max(0.0, np.average((figures - mean) ** 2 - variances, weights=weights))
    shrunk = mean + (figures - mean) * between / np.maximum(between + variances, 1e-300)
    return np.quantile(shrunk, [_TAIL, 1 - _TAIL], weights=weights, method="inverted_cdf")
