"""Measures of association between two columns.

Rank correlation is for numbers. Agreement shows whether one column determines another, as a product
determines its group.
"""

import numpy as np
import pandas as pd

# One column determines another if their `agreement` is at least this.
DETERMINED = 0.98
# Agreement is measured only if chance would make at least this many pairs of rows differ.
MIN_REPEATS = 20


def rank_correlation(first: np.ndarray, second: np.ndarray, min_rows: float = 2) -> float:
    """Return Spearman's ρ over the rows where both are known: Pearson's r of their ranks.

    It is 0 where fewer than `min_rows` rows are known, or where either column is constant.
    """
    known = np.isfinite(first) & np.isfinite(second)
    if known.sum() < min_rows or not (np.ptp(first[known]) and np.ptp(second[known])):
        return 0.0
    ranks = [pd.Series(values[known]).rank() for values in (first, second)]
    return float(np.corrcoef(ranks)[0, 1])


def neighbouring_rows(
    values: np.ndarray, *, of_one_value: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Pair each row with the next in sorted order, and return the two arrays of positions.

    With `of_one_value`, only pairs of equal values, such as rows of one category, are kept.
    """
    order = np.argsort(values, kind="stable")
    paired = values[order[1:]] == values[order[:-1]] if of_one_value else slice(None)
    return order[:-1][paired], order[1:][paired]


def agreement(values: np.ndarray, first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Return Goodman and Kruskal's tau, and its z-score, for the pairs of rows `first` and
    `second`.

    Tau is 1 − (pairs whose values differ) / (pairs expected to differ by chance). It is 1 if paired
    rows always agree, and 0 if they agree no more than any two rows. Estimating it from pairs keeps
    rare values from inflating it.
    """
    by_chance = np.mean(values[1:] != values[:-1])
    expected = by_chance * len(first)
    if expected < MIN_REPEATS:
        return 0.0, 0.0
    spared = expected - np.count_nonzero(values[first] != values[second])
    return spared / expected, spared / np.sqrt(expected * (1 - by_chance) + 1)


def combinations_in(codes: np.ndarray, bins: np.ndarray, n_bins: int) -> tuple[np.ndarray, ...]:
    """Return the code, the bin and the row count of each combination that occurs.

    This is a sparse contingency table. No code or bin may be negative.
    """
    keys = codes.astype(np.int64) * n_bins + bins
    if keys.max() < 8 * len(keys):
        counts = np.bincount(keys)
        keys, counts = np.flatnonzero(counts), counts[counts > 0]
    else:
        keys, counts = np.unique(keys, return_counts=True)
    return keys // n_bins, keys % n_bins, counts


def commonest(codes: np.ndarray, others: np.ndarray, n: int) -> np.ndarray:
    """Return the mode of `others` within each of `n` categories, or NaN for one with no rows."""
    category, other, counts = combinations_in(codes, others, int(others.max()) + 1)
    order = np.lexsort((-counts, category))
    present, first = np.unique(category[order], return_index=True)
    typical = np.full(n, np.nan)
    typical[present] = other[order[first]]
    return typical
