"""Counts, a batch at a time, all that a run with no target needs from the rows."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from embedder.network.encoding.categories import Categories
from embedder.network.encoding.encoder import InputEncoder
from embedder.runs.arrays import unknown
from embedder.runs.cooccurrence.correspondence import CrossTable
from embedder.runs.manifest import Breakdown
from embedder.stats import significance
from embedder.stats.association import (
    agreement,
    commonest,
    neighbouring_rows,
    parent_columns,
    twin_columns,
)
from embedder.tables.reading import Table
from embedder.tables.roles import CooccurrenceRoles
from embedder.training.clustering import units_of
from embedder.training.ranges import N_RANGES, range_breakdown, upper_edges

# This limits one column's cells with all the others. Past it, only frequent levels are counted.
MAX_CELLS = 2_000_000
MAX_LEVELS = 300
MAX_NESTING_ROWS = 200_000
NO_LEVEL = -1


class Counts:
    """The running counts of a table with no target.

    The sample decides which columns nest, and what the levels are. With a `basket`, the lines are
    kept as codes. Without one, each column is crossed with the others.
    """

    def __init__(self, encoder: InputEncoder, sample: Table, roles: CooccurrenceRoles) -> None:
        basket = roles.basket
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
        self.edges = {
            s.name: upper_edges(sample.numbers(s.name), N_RANGES) for s in encoder.numeric
        }
        self.spans = {
            name: np.tile([np.inf, -np.inf], (len(e), 1)) for name, e in self.edges.items()
        }
        most = MAX_CELLS // (max(map(len, self.columns.values())) * (len(codes) + len(self.edges)))
        self.listed = {
            name: _frequent(
                column_codes, len(self.columns[name]), int(np.clip(most, N_RANGES, MAX_LEVELS))
            )
            for name, column_codes in codes.items()
        }
        sizes = {name: len(keys) for name, keys in (self.listed | self.edges).items() if len(keys)}
        # A finer column, as a product is to its group, is different in every category's rows.
        self.cells = {
            name: {
                other: np.zeros((len(categories), size), np.float32)
                for other, size in sizes.items()
                if basket is None and other != name and name not in self.parents.get(other, ())
            }
            for name, categories in self.columns.items()
        }
        drawn = np.random.default_rng(0).permutation(len(sample))[:MAX_NESTING_ROWS]
        values = codes | {scale.name: sample.numbers(scale.name) for scale in encoder.numeric}
        self._sample_values = {name: by_row[drawn] for name, by_row in values.items()}
        self._drawn, self._sample = drawn, sample
        self.units = {}
        if basket is None:
            columns = list(encoder.categorical)
            self.units = units_of(sample, roles, columns, self._sample_values, drawn)

    def design_effect(self, name: str, other: str) -> float:
        """Return the factor by which clusters inflate a test of this pair of columns.

        It is 1 + (m − 1) ρ ρ′, where m is the size of a row's cluster, and ρ and ρ′ say how far
        each column agrees within clusters (Moulton 1990).
        """
        factors = [1.0]
        for clusters in {self.units[n].clusters for n in (name, other) if n in self.units}:
            if clusters.column in (name, other) and not clusters.are_days:
                continue
            pairs, sizes = (
                neighbouring_rows(clusters.numbers[self._drawn]),
                np.bincount(clusters.numbers),
            )
            others = (sizes @ sizes / sizes.sum() - 1) * self.n_rows / len(self._sample)
            taus = [max(0.0, agreement(self._levels(n), *pairs).tau) for n in (name, other)]
            factors.append(1 + others * taus[0] * taus[1])
        return float(max(factors))

    def clusters(self, column: Categories) -> np.ndarray:
        """Count the clusters in each category, or return NaN where the rows are independent."""
        unit = self.units.get(column.name)
        return unit.counts(self._sample, column) if unit else unknown((len(column),))

    def _levels(self, name: str) -> np.ndarray:
        values = self._sample_values[name]
        return np.searchsorted(self.edges[name], values) if name in self.edges else values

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
            return
        levels = {
            name: pd.Index(kept).get_indexer(codes[name]) for name, kept in self.listed.items()
        }
        levels |= {name: self._ranges(name, batch.numbers(name)) for name in self.edges}
        for name, tables in self.cells.items():
            for other, table in tables.items():
                keys = codes[name].astype(np.int64) * table.shape[1] + levels[other]
                counted = np.bincount(keys[levels[other] != NO_LEVEL], minlength=table.size)
                table += counted.reshape(table.shape)

    def _ranges(self, name: str, values: np.ndarray) -> np.ndarray:
        """Return each value's range, and widen the ranges' recorded spans to take it in."""
        ranges, known = np.searchsorted(self.edges[name][:-1], values), np.isfinite(values)
        if len(self.edges[name]):
            np.minimum.at(self.spans[name][:, 0], ranges[known], values[known])
            np.maximum.at(self.spans[name][:, 1], ranges[known], values[known])
        return np.where(known, ranges, NO_LEVEL)

    @cached_property
    def basket_numbers(self) -> np.ndarray:
        """Each line's basket, numbered in a way that does not depend on the order of the lines."""
        return np.asarray(pd.factorize(np.hstack(self.baskets), sort=True)[0], np.int32)

    @property
    def n_baskets(self) -> int:
        return int(self.basket_numbers.max()) + 1 if self.baskets else 0

    def cross_tables(self, name: str) -> dict[str, CrossTable]:
        return {
            other: CrossTable(
                table,
                table.sum(axis=0, dtype=float) / self.n_rows,
                other in self.edges,
                self.design_effect(name, other),
            )
            for other, table in self.cells[name].items()
        }

    def breakdown(self, name: str) -> Breakdown:
        if name in self.spans:
            return range_breakdown(name, self.spans[name].tolist())
        categories = self.columns[name]
        levels = tuple(categories.labels[code] for code in self.listed[name])
        return Breakdown(
            column=name,
            levels=levels,
            ordered=categories.ordered and len(levels) == len(categories),
        )

    def nesting(self, name: str) -> dict[str, Any]:
        """Return the facts of how this column nests in others."""
        determined = tuple(self.parents[name])
        sizes = {other: len(column) for other, column in self.columns.items()}
        return {
            "clustering": self.units[name].clustering if name in self.units else None,
            "determines": determined,
            "companions": determined,
            "same_as": twin_columns(name, self.parents, sizes),
            "parent": next(iter(parent_columns(name, determined, sizes)), None),
        }

    def companions(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Return each category's code in each column that it determines, and the rows that have it.

        Both are (n, n_companions).
        """
        none = np.empty((len(self.columns[name]), 0))
        return (
            np.column_stack([none, *self.parents[name].values()]),
            np.column_stack([none, *self.parent_rows[name].values()]),
        )


def _frequent(codes: np.ndarray, n: int, most: int) -> np.ndarray:
    """Return the codes of the `most` frequent categories that have enough rows for a test."""
    counts = np.bincount(codes, minlength=n)[:n]
    ranked = np.argsort(-counts, kind="stable")[:most]
    return np.sort(ranked[counts[ranked] >= significance.FEWEST_ROWS])
