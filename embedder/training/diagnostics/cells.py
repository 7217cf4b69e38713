"""The plain figures of each category at each level of the other columns, over all the rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from embedder.network.specification import Rows
from embedder.runs.manifest import Breakdown
from embedder.training.diagnostics.sample import DiagnosticSample, positions, totals
from embedder.training.ranges import N_RANGES, range_breakdown, upper_edges

MAX_COLUMNS = 16
MAX_LEVELS = 60
# For one column, so that a run stays small enough to send.
MAX_CELLS = 600_000
NO_LEVEL = -1


@dataclass(frozen=True)
class Levels:
    """`keys` turn a code into its level or, for a number, are the bins' upper edges."""

    breakdown: Breakdown
    keys: np.ndarray
    is_number: bool

    def __len__(self) -> int:
        return len(self.breakdown.levels)

    def of(self, found: dict[str, np.ndarray]) -> np.ndarray:
        """Each row's level, from the rows' positions."""
        own = found[self.breakdown.column]
        if not self.is_number:
            return self.keys[own]
        return np.where(np.isfinite(own), np.searchsorted(self.keys[:-1], own), NO_LEVEL)


def all_levels(
    sample: DiagnosticSample, counts: list[np.ndarray], numbers: dict[str, np.ndarray]
) -> dict[str, Levels]:
    """`numbers` has the sample's numeric columns as the table has them."""
    found = {}
    for column, own in zip(sample.encoder.categorical, counts, strict=True):
        shown = np.sort(np.argsort(-own, kind="stable")[:MAX_LEVELS])
        keys = np.full(len(column) + 1, NO_LEVEL)
        keys[shown] = np.arange(len(shown))
        labels = tuple(column.labels[code] for code in shown)
        about = Breakdown(column=column.name, levels=labels, ordered=column.ordered)
        found[column.name] = Levels(about, keys, is_number=False)
    for name, values in numbers.items():
        edges = upper_edges(sample.positions[name], N_RANGES)
        bins = np.searchsorted(edges, sample.positions[name])
        ranges = (values[bins == at] for at in range(len(edges)))
        about = range_breakdown(name, ((own.min(), own.max()) for own in ranges))
        found[name] = Levels(about, edges, is_number=True)
    return found


def affordable(candidates: Iterable[Levels], n_cells_per_level: int) -> list[Levels]:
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
    """(n, n_levels, 2 + k): each cell's rows, weight, and weighted sums of (n_rows, k) values.

    `across` has each other column's levels by row, and their number.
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


@dataclass
class CellTotals:
    """One column's cells, and each category's least and greatest scaled target.

    `commonest` has each category's commonest code in other columns, as far as the sample shows
    it, and `commonest_rows` counts all its rows that have that code.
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

    def count_commonest(self, found: dict[str, np.ndarray]) -> None:
        is_seen = found[self.name] < self.n
        codes = found[self.name][is_seen]
        for other, commonest in self.commonest.items():
            others = found[other][is_seen]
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
    family = sample.family
    wanted = {levels.breakdown.column: levels for tally in tallies for levels in tally.across}
    for rows in filter(len, chunks):
        found = positions(sample.encoder, rows)
        by_row = {name: (levels.of(found), len(levels)) for name, levels in wanted.items()}
        values = family.in_units(family.observed(rows.target))
        for tally in tallies:
            across = [by_row[levels.breakdown.column] for levels in tally.across]
            sums = cell_totals(found[tally.name], tally.n + 1, across, values, rows.weight)
            tally.sums = tally.sums + sums
            tally.count_commonest(found)
            np.minimum.at(tally.ranges[0], found[tally.name], rows.target)
            np.maximum.at(tally.ranges[1], found[tally.name], rows.target)
