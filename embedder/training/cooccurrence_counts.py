"""Counts, a batch at a time, all that a run with no target needs from the rows."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from embedder.network.encoding.encoder import InputEncoder
from embedder.stats.association import (
    agreement,
    commonest,
    neighbouring_rows,
    parent_columns,
    twin_columns,
)
from embedder.tables.reading import Table

MAX_NESTING_ROWS = 200_000


class Counts:
    """The running counts of a table with no target.

    The sample decides which columns nest. With a `basket`, the lines are kept as codes.
    """

    def __init__(self, encoder: InputEncoder, sample: Table, basket: str | None) -> None:
        self.encoder, self.basket, self.n_rows = encoder, basket, 0
        self.columns = {categories.name: categories for categories in encoder.categorical}
        self.rows = {name: np.zeros(len(categories)) for name, categories in self.columns.items()}
        codes = self._codes(sample)
        self.parents = {name: self._parents(name, codes) for name in codes}
        self.parent_rows = {
            name: {other: np.zeros(len(parent)) for other, parent in parents.items()}
            for name, parents in self.parents.items()
        }
        self.baskets: list[np.ndarray] = []
        self.items: dict[str, list[np.ndarray]] = {name: [] for name in codes}

    def _codes(self, table: Table) -> dict[str, np.ndarray]:
        return {
            name: categories.encode(table, exact=True) for name, categories in self.columns.items()
        }

    def _parents(self, name: str, codes: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """For each column that this one determines, return each category's code there."""
        if len(codes) == 1:
            return {}
        drawn = np.random.default_rng(0).permutation(len(codes[name]))[:MAX_NESTING_ROWS]
        pairs = neighbouring_rows(codes[name][drawn])
        return {
            other: commonest(codes[name], column_codes, len(self.columns[name]) + 1)[:-1]
            for other, column_codes in codes.items()
            if other != name and agreement(column_codes[drawn], *pairs).is_determined
        }

    def add(self, batch: Table) -> None:
        codes = self._codes(batch)
        self.n_rows += len(batch)
        for name, column_codes in codes.items():
            self.rows[name] += np.bincount(column_codes, minlength=len(self.columns[name]))
            for other, parents in self.parents[name].items():
                is_new = np.isnan(parents[column_codes])
                parents[column_codes[is_new]] = codes[other][is_new]
                agrees = parents[column_codes] == codes[other]
                self.parent_rows[name][other] += np.bincount(
                    column_codes[agrees], minlength=len(parents)
                )
        if self.basket is not None:
            self.baskets.append(batch.label_hashes(self.basket))
            for name, column_codes in codes.items():
                self.items[name].append(column_codes)

    @cached_property
    def basket_numbers(self) -> np.ndarray:
        """Each line's basket, numbered in a way that does not depend on the order of the lines."""
        return np.asarray(pd.factorize(np.hstack(self.baskets), sort=True)[0], np.int32)

    @property
    def n_baskets(self) -> int:
        return int(self.basket_numbers.max()) + 1 if self.baskets else 0

    def nesting(self, name: str) -> dict[str, Any]:
        """Return the facts of how this column nests in others."""
        determined = tuple(self.parents[name])
        sizes = {other: len(column) for other, column in self.columns.items()}
        return {
            "determines": determined,
            "companions": determined,
            "same_as": twin_columns(name, self.parents, sizes),
            "parent": next(iter(parent_columns(name, determined, sizes)), None),
        }

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        """Return each category's rows, and its code and rows in each column that it determines."""
        none = np.empty((len(self.columns[name]), 0))
        return {
            "counts": self.rows[name],
            "companions": np.column_stack([none, *self.parents[name].values()]),
            "companion_rows": np.column_stack([none, *self.parent_rows[name].values()]),
        }
