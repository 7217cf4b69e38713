"""All that a run with no target needs of the rows, counted a batch at a time."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from embedder.network.encoding.encoder import InputEncoder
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
from embedder.training.ranges import N_RANGES, range_breakdown, upper_edges

# For one column across all the others. Past it, only their most frequent levels are counted.
MAX_CELLS = 2_000_000
MAX_LEVELS = 300
MAX_NESTING_ROWS = 200_000
NO_LEVEL = -1


class Counts:
    """The sample decides which columns nest, and what the levels are. With a `basket`, the lines
    are kept as codes. Without one, each column is crossed with the others."""

    def __init__(self, encoder: InputEncoder, sample: Table, basket: str | None) -> None:
        self.encoder, self.basket, self.n_rows = encoder, basket, 0
        self.about = {about.name: about for about in encoder.categorical}
        self.rows = {name: np.zeros(len(about)) for name, about in self.about.items()}
        codes = self._codes(sample)
        self.parents = {name: self._parents(name, codes) for name in codes}
        self.parent_rows = {
            name: {other: np.zeros(len(own)) for other, own in parents.items()}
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
        most = MAX_CELLS // (max(map(len, self.about.values())) * (len(codes) + len(self.edges)))
        self.listed = {
            name: _frequent(own, len(self.about[name]), int(np.clip(most, N_RANGES, MAX_LEVELS)))
            for name, own in codes.items()
        }
        sizes = {name: len(own) for name, own in (self.listed | self.edges).items() if len(own)}
        # A finer column, as a product is to its group, is different in every category's rows.
        self.cells = {
            name: {
                other: np.zeros((len(about), size), np.float32)
                for other, size in sizes.items()
                if basket is None and other != name and name not in self.parents.get(other, ())
            }
            for name, about in self.about.items()
        }

    def _codes(self, table: Table) -> dict[str, np.ndarray]:
        return {name: about.encode(table, exact=True) for name, about in self.about.items()}

    def _parents(self, name: str, codes: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """For each column that this one determines, each category's code there."""
        others = {other: own for other, own in codes.items() if other != name}
        if not others:
            return {}
        drawn = np.random.default_rng(0).permutation(len(codes[name]))[:MAX_NESTING_ROWS]
        pairs = neighbouring_rows(codes[name][drawn])
        return {
            other: commonest(codes[name], own, len(self.about[name]) + 1)[:-1]
            for other, own in others.items()
            if agreement(own[drawn], *pairs).is_determined
        }

    def add(self, batch: Table) -> None:
        codes = self._codes(batch)
        self.n_rows += len(batch)
        for name, own in codes.items():
            self.rows[name] += np.bincount(own, minlength=len(self.about[name]))
            for other, parents in self.parents[name].items():
                is_new = np.isnan(parents[own])
                parents[own[is_new]] = codes[other][is_new]
                agrees = parents[own] == codes[other]
                self.parent_rows[name][other] += np.bincount(own[agrees], minlength=len(parents))
        if self.basket is not None:
            labels = batch.labels(self.basket)
            # A hash tells baskets apart across batches, with no list of millions of labels.
            self.baskets.append(
                pd.util.hash_pandas_object(labels.categories).to_numpy()[labels.codes]
            )
            for name, own in codes.items():
                self.items[name].append(own)
            return
        levels = {name: pd.Index(own).get_indexer(codes[name]) for name, own in self.listed.items()}
        levels |= {name: self._ranges(name, batch.numbers(name)) for name in self.edges}
        for name, tables in self.cells.items():
            for other, table in tables.items():
                keys = codes[name].astype(np.int64) * table.shape[1] + levels[other]
                counted = np.bincount(keys[levels[other] != NO_LEVEL], minlength=table.size)
                table += counted.reshape(table.shape)

    def _ranges(self, name: str, values: np.ndarray) -> np.ndarray:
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
                table, table.sum(axis=0, dtype=float) / self.n_rows, other in self.edges
            )
            for other, table in self.cells[name].items()
        }

    def breakdown(self, name: str) -> Breakdown:
        if name in self.spans:
            return range_breakdown(name, self.spans[name].tolist())
        about = self.about[name]
        levels = tuple(about.labels[code] for code in self.listed[name])
        return Breakdown(
            column=name, levels=levels, ordered=about.ordered and len(levels) == len(about)
        )

    def nesting(self, name: str) -> dict[str, Any]:
        """The facts of how this column lies in others."""
        determined = tuple(self.parents[name])
        sizes = {other: len(column) for other, column in self.about.items()}
        return {
            "determines": determined,
            "companions": determined,
            "same_as": twin_columns(name, self.parents, sizes),
            "parent": next(iter(parent_columns(name, determined, sizes)), None),
        }

    def companions(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """(n, n_companions) each: a category's code in each of them, and the rows that have it."""
        none = np.empty((len(self.about[name]), 0))
        return (
            np.column_stack([none, *self.parents[name].values()]),
            np.column_stack([none, *self.parent_rows[name].values()]),
        )


def _frequent(codes: np.ndarray, n: int, most: int) -> np.ndarray:
    counts = np.bincount(codes, minlength=n)[:n]
    ranked = np.argsort(-counts, kind="stable")[:most]
    return np.sort(ranked[counts[ranked] >= significance.FEWEST_ROWS])
