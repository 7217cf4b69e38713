"""Decides, for each column, which rows count as one in its tests and standard errors.

The unit differs by column: an order for its payment method, a day for its weekday, and a store for
its assortment.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from embedder.network.encoding.categories import Categories
from embedder.runs.facts import Clustering
from embedder.stats.association import agreement, combinations_in, neighbouring_rows
from embedder.tables.reading import Table
from embedder.tables.roles import AnyRoles, name_hints
from embedder.tables.roles.clusters import FEWEST_CLUSTERS, cluster_keys, cluster_numbers
from embedder.tables.roles.profiles import column_profile

# A column is a fact about a cluster if its rows agree with this tau. A few stores change hands.
FACT = 0.9
# With fewer clusters to a category, the clusters are the categories under another name.
LEAST_CLUSTERS_PER_CATEGORY = 1.5
MAX_ROWS = 50_000
LEAST_ROWS_IN_A_DAY = 3


@dataclass(frozen=True, eq=False)
class Clusters:
    """Each row's cluster, by the table's rows.

    `column` is the one that names the clusters. They are its days if `are_days`, and are held out
    together if `are_held_out`.
    """

    column: str
    numbers: np.ndarray
    are_days: bool = False
    are_held_out: bool = False

    def __len__(self) -> int:
        return self._count

    @cached_property
    def _count(self) -> int:
        return int(self.numbers.max()) + 1

    @cached_property
    def mean_others(self) -> float:
        """How many other rows the average row's cluster has."""
        sizes = np.bincount(self.numbers).astype(float)
        return float(sizes @ sizes / sizes.sum() - 1)


@dataclass(frozen=True)
class Unit:
    """The clusters of one column's tests, and whether the column is constant in each."""

    clusters: Clusters
    is_constant: bool

    @property
    def clustering(self) -> Clustering:
        return Clustering(column=self.clusters.column, are_days=self.clusters.are_days)

    def counts(self, table: Table, column: Categories) -> np.ndarray:
        """Count the clusters in each of the column's categories."""
        codes = column.encode(table, exact=True)
        in_category = combinations_in(codes, self.clusters.numbers, len(self.clusters))[0]
        counts = np.bincount(in_category, minlength=len(column))[: len(column)]
        return np.where(counts, counts, np.nan).astype(np.float32)


def _whole_days(table: Table, roles: AnyRoles, columns: list[Categories]) -> Iterator[Clusters]:
    """Yield the days of each date. With no date, a stretch of rows with one weekday is a day."""
    for name in roles.dates:
        if name != roles.cluster_by:
            yield Clusters(name, cluster_numbers(cluster_keys(table, name)), are_days=True)
    for column in () if roles.dates else columns:
        if name_hints.names_a_weekday(column.name):
            codes = table.labels(column.source).codes
            days = Clusters(
                column.name, np.cumsum(np.r_[0, codes[1:] != codes[:-1]]), are_days=True
            )
            if len(table) >= LEAST_ROWS_IN_A_DAY * len(days):
                yield days


def units_of(
    table: Table,
    roles: AnyRoles,
    columns: list[Categories],
    values: Mapping[str, np.ndarray],
    rows: np.ndarray,
) -> dict[str, Unit]:
    """Return the unit of each input whose rows are not independent.

    `values` has the inputs' codes or numbers for these `rows` of the table, which are in random
    order. A column takes the coarsest clusters that it is a fact about, or else the run's own.
    Among inputs only the finest counts, since a store's type is no sample of anything.
    """
    of_run = []
    if (name := roles.cluster_by) is not None:
        numbers = cluster_numbers(cluster_keys(table, name))
        is_date = column_profile(table, name).role == "date"
        of_run = [Clusters(name, numbers, is_date, name not in roles.categorical)]
    general = [*of_run, *_whole_days(table, roles, columns)]
    inputs = [
        Clusters(column.name, table.labels(column.source).codes.astype(np.int64) + 1)
        for column in sorted(columns, key=len, reverse=True)
        if len(column) >= FEWEST_CLUSTERS
        and column.part is None
        and not name_hints.names_a_calendar_part(column.name)
    ]
    rows = rows[:MAX_ROWS]
    pairs = {each: neighbouring_rows(each.numbers[rows]) for each in (*general, *inputs)}
    sizes, units = {column.name: len(column) for column in columns}, {}
    for name, by_row in values.items():
        fewest = max(FEWEST_CLUSTERS, LEAST_CLUSTERS_PER_CATEGORY * sizes.get(name, 0))
        fixing = [
            each
            for each, paired in pairs.items()
            if len(each) >= fewest and agreement(by_row[: len(rows)], *paired).tau >= FACT
        ]
        finest_input = [each for each in fixing if each in inputs][:1]
        if fitting := [each for each in fixing if each in general] + finest_input:
            units[name] = Unit(min(fitting, key=len), is_constant=True)
        elif of_run and not _lie_within(by_row[: len(rows)], of_run[0].numbers[rows]):
            units[name] = Unit(of_run[0], is_constant=False)
    return units


def _lie_within(values: np.ndarray, clusters: np.ndarray) -> bool:
    """Whether each value keeps to one cluster, as a store does when the clusters are stores."""
    return agreement(clusters, *neighbouring_rows(values)).tau >= FACT
