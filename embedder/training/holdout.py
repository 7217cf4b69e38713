"""Chooses the validation rows: at random, the latest in time, or whole groups."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from embedder.errors import EmbedderError
from embedder.tables.reading import Table
from embedder.tables.roles import Roles
from embedder.tables.roles.profiles import column_profile

SHARE = 0.1
# So many rows fix a squared error to about 1.4%. More would slow every check of the training.
MAX_ROWS = 10_000
# However many rows they have, fewer clusters would make the held-out loss a matter of luck.
MIN_CLUSTERS = 100


@dataclass(frozen=True)
class SplitKey:
    """The column to split by. Dates and measures split in time; categories into whole groups."""

    column: str
    by_time: bool
    is_date: bool

    @classmethod
    def of(cls, table: Table, roles: Roles, column: str) -> Self:
        column = table.find(column)
        if column == roles.target:
            raise EmbedderError(
                f"'{column}' is the target. Split by a date or by a column of groups instead."
            )
        if column in roles.categorical + roles.numeric + roles.dates:
            return cls(column, column not in roles.categorical, column in roles.dates)
        role = column_profile(table, column).role
        return cls(column, role in ("date", "numeric"), role == "date")

    def times(self, table: Table) -> np.ndarray:
        """Return each row's time. Rows with none count as the earliest, and so always train."""
        if not self.is_date:
            return np.nan_to_num(table.numbers(self.column), nan=-np.inf)
        dates = table.dates(self.column)
        return np.where(np.isnat(dates), -np.inf, dates.astype("datetime64[s]").astype(np.int64))

    def refusal(self) -> EmbedderError:
        """Return the error for a column that cannot be split by."""
        return EmbedderError(
            f"'{self.column}' has too few different values to split by. Choose a date or a "
            "column of groups, or validate on random rows."
        )


@dataclass(frozen=True)
class Split:
    """The rows that every member leaves out: the latest ones, or whole groups."""

    key: SplitKey
    start: float = 0.0
    groups: tuple[str, ...] = ()

    @classmethod
    def choose(cls, sample: Table, key: SplitKey, share: float, rng: np.random.Generator) -> Self:
        """Choose a start time, or groups, that hold out about this share of the rows."""
        if key.by_time:
            times = np.sort(key.times(sample))
            later = times[times > times[0]]
            if not len(later):
                raise key.refusal()
            return cls(key, start=max(later[0], times[-max(2, int(share * len(times)))]))
        counts = pd.Series(sample.labels(key.column)).value_counts(sort=False)
        counts = counts[counts > 0]
        if len(counts) < 2:
            raise key.refusal()
        # The largest group always trains, or one group could take most of the table away.
        counts = counts.drop(counts.idxmax()).sample(frac=1, random_state=rng)
        n_groups = np.searchsorted(counts.cumsum(), max(2, share * len(sample))) + 1
        return cls(key, groups=tuple(counts.index[:n_groups]))

    def holds(self, table: Table) -> np.ndarray:
        """Mark the rows that are held out."""
        if self.key.by_time:
            return self.key.times(table) >= self.start
        labels = table.labels(self.key.column)
        return np.append(labels.categories.isin(self.groups), False)[labels.codes]

    def description(self) -> str:
        if self.key.by_time:
            return f"the latest rows by {self.key.column}"
        return f"{len(self.groups):,} whole groups of {self.key.column}"


def random_slices(
    strata: np.ndarray, n_members: int, rng: np.random.Generator, most: int = MAX_ROWS
) -> list[np.ndarray]:
    """Return a different stratified tenth of the positions for each member.

    Left to chance, the held-out rows could miss most of a rare class.
    """
    n = len(strata)
    size = min(most, max(2, int(SHARE * n)))
    order = rng.permutation(n)
    order = order[np.argsort(strata[order], kind="stable")]
    n_drawn = min(n, size * n_members)
    drawn = order[((np.arange(n_drawn) + rng.random()) * n / n_drawn).astype(np.int64)]
    turns = np.arange(size) * n_members
    return [np.unique(drawn.take(turns + member, mode="wrap")) for member in range(n_members)]


def cluster_slices(
    clusters: np.ndarray, strata: np.ndarray, n_members: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Return the positions in a different tenth of the clusters for each member."""
    distinct, first = np.unique(clusters, return_index=True)
    most = max(MIN_CLUSTERS, MAX_ROWS * len(distinct) // len(clusters))
    slices = random_slices(strata[first], n_members, rng, most)
    return [np.flatnonzero(np.isin(clusters, distinct[chosen])) for chosen in slices]
