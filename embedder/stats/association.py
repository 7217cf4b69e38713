"""How closely two columns go together: by their ranks, or as a product does with its group."""

import numpy as np
import pandas as pd

# Share of repeated rows that must agree with their category, beyond what chance would give.
DETERMINED = 0.98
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
    """Pairs of rows of one category, or else of rows that are next to each other in a number."""
    order = np.argsort(values, kind="stable")
    paired = values[order[1:]] == values[order[:-1]] if of_one_value else slice(None)
    return order[:-1][paired], order[1:][paired]


def agreement(values: np.ndarray, first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Goodman and Kruskal's tau, from pairs of rows so that rare values do not inflate it.

    It is 1 if the paired rows always agree, and 0 if no more than any two do. Also its z.
    """
    by_chance = np.mean(values[1:] != values[:-1])
    expected = by_chance * len(first)
    if expected < MIN_REPEATS:
        return 0.0, 0.0
    spared = expected - np.count_nonzero(values[first] != values[second])
    return spared / expected, spared / np.sqrt(expected * (1 - by_chance) + 1)


def combinations_in(codes: np.ndarray, bins: np.ndarray, n_bins: int) -> tuple[np.ndarray, ...]:
    """The category, bin and row count of each combination that occurs."""
    keys = codes.astype(np.int64) * n_bins + bins
    if keys.max() < 8 * len(keys):
        counts = np.bincount(keys)
        keys, counts = np.flatnonzero(counts), counts[counts > 0]
    else:
        keys, counts = np.unique(keys, return_counts=True)
    return keys // n_bins, keys % n_bins, counts


def commonest(codes: np.ndarray, others: np.ndarray, n: int) -> np.ndarray:
    """Each category's commonest code in another column, or NaN."""
    category, other, counts = combinations_in(codes, others, int(others.max()) + 1)
    order = np.lexsort((-counts, category))
    found, first = np.unique(category[order], return_index=True)
    typical = np.full(n, np.nan)
    typical[found] = other[order[first]]
    return typical
