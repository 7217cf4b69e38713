"""Cross-tables over all the rows: each category's count and plain mean at each level of the other
columns.

A cell is one category at one level. The levels of a numeric column are ranges.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from embedder.network.specification import Rows
from embedder.runs.facts import Breakdown
from embedder.stats.standard_errors import group_errors
from embedder.stats.weighted import totals
from embedder.training.diagnostics.sample import DiagnosticSample, positions
from embedder.training.ranges import round_bands

MAX_COLUMNS = 16
MAX_LEVELS = 60
# This limit on each column keeps a run small enough to send.
MAX_CELLS = 600_000
NO_LEVEL = -1


@dataclass(frozen=True)
class Levels:
    """The levels of a column that other columns are broken down by.

    `keys` turn a code into its level or, for a number, are the bins' upper edges.
    """

    breakdown: Breakdown
    keys: np.ndarray
    is_number: bool

    def __len__(self) -> int:
        return len(self.breakdown.levels)

    def of(self, by_column: dict[str, np.ndarray]) -> np.ndarray:
        """Return each row's level, given the rows' positions."""
        values = by_column[self.breakdown.column]
        if not self.is_number:
            return self.keys[values]
        return np.where(np.isfinite(values), np.searchsorted(self.keys[:-1], values), NO_LEVEL)


def all_levels(
    sample: DiagnosticSample, counts: list[np.ndarray], numbers: dict[str, np.ndarray]
) -> dict[str, Levels]:
    """Return each input's levels: its most frequent categories, or ranges of its values.

    `numbers` has the sample's numeric columns in the table's own units.
    """
    levels = {}
    for column, category_rows in zip(sample.encoder.categorical, counts, strict=True):
        shown = np.sort(np.argsort(-category_rows, kind="stable")[:MAX_LEVELS])
        keys = np.full(len(column) + 1, NO_LEVEL)
        keys[shown] = np.arange(len(shown))
        labels = tuple(column.labels[code] for code in shown)
        breakdown = Breakdown(column=column.name, levels=labels, ordered=column.ordered)
        levels[column.name] = Levels(breakdown, keys, is_number=False)
    for name, values in numbers.items():
        breakdown = round_bands(name, values)
        scale = next(scale for scale in sample.encoder.numeric if scale.name == name)
        edges = scale.encode(np.array([high for _, high in breakdown.spans], float))[:, 1]
        levels[name] = Levels(breakdown, edges, is_number=True)
    return levels


def affordable(candidates: Iterable[Levels], n_cells_per_level: int) -> list[Levels]:
    """Take the candidates in order, as far as the limits on cells and columns allow."""
    chosen: list[Levels] = []
    for levels in candidates:
        fits = (sum(map(len, chosen)) + len(levels)) * n_cells_per_level <= MAX_CELLS
        if len(levels) > 1 and fits and len(chosen) < MAX_COLUMNS:
            chosen.append(levels)
    return chosen


def cell_totals(
    codes: np.ndarray,
    n: int,
    across: Iterable[tuple[np.ndarray, int]],
    values: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Return each cell's rows, weight, and weighted sums of (n_rows, k) values.

    The shape is (n, n_levels, 2 + k). `across` has, for each other column, each row's level and the
    number of levels.
    """
    parts = [np.zeros((n, 0, 2 + values.shape[1]))]
    weighted, is_even = values * weights[:, None], bool((weights == 1).all())
    for levels, n_levels in across:
        # One more place in front takes the rows with no level.
        keys, size = codes * np.int64(n_levels + 1) + (levels + 1), n * (n_levels + 1)
        rows = np.bincount(keys, minlength=size)
        weight = rows if is_even else np.bincount(keys, weights, size)
        sums = np.column_stack([rows, weight, totals(keys, weighted, size)])
        parts.append(sums.reshape(n, n_levels + 1, -1)[:, 1:])
    return np.concatenate(parts, axis=1)


def cell_errors(
    categories: tuple[np.ndarray, int],
    levels: tuple[np.ndarray, int],
    values: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray | None,
    shape: np.ndarray | None = None,
) -> np.ndarray:
    """Return the standard error of each cell's mean of the `values`, as (n, n_levels).

    `categories` and `levels` each have the rows' codes and their number. `shape` is as in
    `group_errors`.
    """
    (codes, n), (level_codes, n_levels) = categories, levels
    rows = level_codes != NO_LEVEL
    if not rows.any():
        return np.full((n, n_levels), np.nan)
    kept = slice(None) if rows.all() else rows
    return group_errors(
        (codes.astype(np.int64) * n_levels + level_codes)[kept],
        n * n_levels,
        values[kept],
        weights[kept],
        None if clusters is None else clusters[kept],
        None if shape is None else shape.ravel(),
    ).errors.reshape(n, n_levels)


@dataclass
class CellTotals:
    """Running totals of one column's cells, with each category's range of the scaled target.

    `commonest` has each category's commonest code in other columns, as far as the sample shows it,
    and `commonest_rows` counts all its rows that have that code.
    """

    name: str
    n: int
    across: list[Levels]
    commonest: dict[str, np.ndarray]
    commonest_rows: dict[str, np.ndarray] = field(default_factory=dict)
    sums: np.ndarray | float = 0.0
    ranges: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.ranges = np.full((2, self.n + 1), [[np.inf], [-np.inf]], np.float32)

    def count_commonest(self, by_column: dict[str, np.ndarray]) -> None:
        """Add a chunk's rows to `commonest_rows`."""
        is_seen = by_column[self.name] < self.n
        codes = by_column[self.name][is_seen]
        for other, commonest in self.commonest.items():
            others = by_column[other][is_seen]
            # A category that the sample missed takes the code of any of its rows.
            is_new = np.isnan(commonest)[codes]
            commonest[codes[is_new]] = others[is_new]
            rows = np.bincount(codes, others == commonest[codes], self.n)
            self.commonest_rows[other] = self.commonest_rows.get(other, 0) + rows

    @property
    def rows(self) -> np.ndarray:
        return np.asarray(self.sums)[:-1, :, 0]

    @property
    def weights(self) -> np.ndarray:
        return np.asarray(self.sums)[:-1, :, 1]

    @property
    def means(self) -> np.ndarray:
        weights = np.where(self.rows, self.weights, np.nan)[..., None]
        return np.asarray(self.sums)[:-1, :, 2:] / weights


def tally_rows(sample: DiagnosticSample, tallies: list[CellTotals], chunks: Iterable[Rows]) -> None:
    """Add every chunk of rows to each column's totals."""
    family = sample.family
    wanted = {levels.breakdown.column: levels for tally in tallies for levels in tally.across}
    for rows in filter(len, chunks):
        by_column = positions(sample.encoder, rows)
        by_row = {name: (levels.of(by_column), len(levels)) for name, levels in wanted.items()}
        values = family.in_units(family.observed(rows.target))
        for tally in tallies:
            across = [by_row[levels.breakdown.column] for levels in tally.across]
            sums = cell_totals(by_column[tally.name], tally.n + 1, across, values, rows.weight)
            tally.sums = tally.sums + sums
            tally.count_commonest(by_column)
            np.minimum.at(tally.ranges[0], by_column[tally.name], rows.target)
            np.maximum.at(tally.ranges[1], by_column[tally.name], rows.target)
