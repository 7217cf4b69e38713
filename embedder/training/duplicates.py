"""Finds duplicate rows, such as a repeated export or a bad join makes.

A held-out row whose duplicate is trained on has been seen, so noise would pass every test. But
equal rows are natural in a table of a few small columns, and holding those out together would hide
whole combinations from the network. So rows count as duplicates only where chance cannot explain
them.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from embedder.network.encoding.folds import joined_keys
from embedder.tables.reading import Table
from embedder.tables.roles import Roles
from embedder.tables.roles.clusters import cluster_keys

MIN_REPEATED_SHARE = 0.02
# Fewer different rows than this are a short list that was meant to repeat.
MIN_DISTINCT_ROWS = 50
MIN_ROWS_TO_SHUFFLE = 2.5


@dataclass(frozen=True)
class Duplicates:
    """The duplicates of a table. `original[i]` is the first of row i's set, which may be itself."""

    original: np.ndarray

    @property
    def n_repeats(self) -> int:
        return int(np.sum(self.original != np.arange(len(self.original))))


def _column_keys(table: Table, roles: Roles) -> list[np.ndarray]:
    labels, numbers = [*roles.categorical], [*roles.numeric, *roles.weighing]
    if roles.task == "regression":
        numbers.append(roles.target)
    else:
        labels.append(roles.target)
    columns = [
        *map(table.labels, labels),
        *map(table.numbers, numbers),
        *map(table.dates, roles.dates),
    ]
    # Equal lines of different orders are different rows.
    clusters = [cluster_keys(table, roles.cluster_by)] if roles.cluster_by else []
    return [pd.util.hash_array(column) for column in columns] + clusters


def row_keys(table: Table, roles: Roles) -> np.ndarray:
    """Return a hash that is equal for rows with the same inputs and target, in any batch."""
    return joined_keys(_column_keys(table, roles))


def _finest_strata(columns: list[np.ndarray], n_distinct_rows: int, n_rows: int) -> np.ndarray:
    """Return the codes of the finest column whose categories have several different rows."""
    strata = np.zeros(n_rows, np.int64)
    for column in columns:
        codes, categories = pd.factorize(column)
        if strata.max() < len(categories) <= n_distinct_rows / MIN_ROWS_TO_SHUFFLE:
            strata = codes
    return strata


def find_duplicates(table: Table, roles: Roles, usable: np.ndarray) -> Duplicates | None:
    """Return the duplicates among the rows numbered in `usable`, or None if chance explains them.

    The yardstick is twice the repeats that are left when each column is shuffled on its own, within
    the categories of one column. A store's sales repeat more often than those of any two stores.
    """
    columns = _column_keys(table, roles)
    columns = [column[usable] for column in columns]
    groups, distinct = pd.factorize(joined_keys(columns))
    n_repeats = len(usable) - len(distinct)
    if n_repeats < MIN_REPEATED_SHARE * len(usable) or len(distinct) < MIN_DISTINCT_ROWS:
        return None
    rng, counts = np.random.default_rng(0), np.bincount(groups)
    strata = _finest_strata(columns[: len(roles.categorical)], len(distinct), len(usable))
    shuffled = joined_keys(
        [column[np.lexsort((rng.random(len(usable)), strata))] for column in columns]
    )
    order = np.argsort(groups, kind="stable")
    if n_repeats > 2 * (len(usable) - len(pd.unique(shuffled))):
        sizes = counts
    elif (times := int(np.gcd.reduce(counts))) > 1:
        # Equal rows are natural here, yet the whole table was repeated on top of that.
        sizes = np.full(len(usable) // times, times)
    else:
        return None
    original = np.arange(len(table))
    original[usable[order]] = np.repeat(usable[order[np.cumsum(sizes) - sizes]], sizes)
    return Duplicates(original)
