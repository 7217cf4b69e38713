"""Measures of association between two columns.

Rank correlation is for numbers. Agreement shows whether one column determines another, as a product
determines its group.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

# Two numbers whose ranks have this correlation are one measure in two forms.
SAME_NUMBER = 0.98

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


class Agreement(NamedTuple):
    """Goodman and Kruskal's tau of one column given another, and its z-score."""

    tau: float
    z: float

    @property
    def is_determined(self) -> bool:
        """The test for nesting: whether the given column fixes the other, as a store its type."""
        return self.tau >= DETERMINED


def agreement(values: np.ndarray, first: np.ndarray, second: np.ndarray) -> Agreement:
    """Return Goodman and Kruskal's tau, and its z-score, for the pairs of rows `first` and
    `second`.

    Tau is 1 − (pairs whose values differ) / (pairs expected to differ by chance). It is 1 if paired
    rows always agree, and 0 if they agree no more than any two rows. Estimating it from pairs keeps
    rare values from inflating it.
    """
    by_chance = np.mean(values[1:] != values[:-1])
    expected = by_chance * len(first)
    if expected < MIN_REPEATS:
        return Agreement(0.0, 0.0)
    spared = expected - np.count_nonzero(values[first] != values[second])
    return Agreement(spared / expected, spared / np.sqrt(expected * (1 - by_chance) + 1))


def twin_columns(
    name: str, determines: Mapping[str, Collection[str]], n_categories: Mapping[str, int]
) -> tuple[str, ...]:
    """Return the columns that are one to one with this one, as a store's name is with its code.

    `determines` lists what each column determines. `n_categories` has only the categorical columns.
    """
    return tuple(
        other
        for other in determines[name]
        if name in determines[other]
        and name in n_categories
        and n_categories.get(other) == n_categories[name]
    )


def parent_columns(
    name: str, containing: Iterable[str], n_categories: Mapping[str, int], max_ratio: float = 1.0
) -> list[str]:
    """Return the coarser of the columns that contain this one, the finest first.

    A coarser column has fewer than `max_ratio` times as many categories.
    """
    coarser = [c for c in containing if n_categories[c] < max_ratio * n_categories[name]]
    return sorted(coarser, key=lambda other: -n_categories[other])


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
