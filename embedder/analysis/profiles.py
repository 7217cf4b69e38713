"""Gives each category's plain figure beside its adjusted one, overall and across another column."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from embedder.errors import EmbedderError
from embedder.network.encoding.target import Target
from embedder.runs import TargetColumn, TargetRun
from embedder.runs.banded_column import BandedColumn
from embedder.runs.facts import Breakdown
from embedder.stats.significance import interval
from embedder.tables.reading import name_key


@dataclass(frozen=True)
class Profile:
    """The figures of a column's categories, indexed by code.

    They are in the target's units or are a class's share, and are NaN where the table has no such
    rows. `low` and `high` bound the adjusted figure's 95% interval. `level` and `error` are the
    adjusted figure and its standard error on the model's own scale. `weight` is the summed weight
    or exposure, or else the number of rows.
    """

    rows: np.ndarray
    weight: np.ndarray
    actual: np.ndarray
    adjusted: np.ndarray
    low: np.ndarray
    high: np.ndarray
    level: np.ndarray
    error: np.ndarray

    @property
    def margin(self) -> np.ndarray:
        """Half the width of each interval."""
        return (self.high - self.low) / 2


@dataclass(frozen=True)
class Cells:
    """The figures of each category at each level of another column.

    Each array has the shape (n_categories, n_levels). `actual` is NaN in empty and very small
    cells, and `rows` is NaN where it is unknown.
    """

    breakdown: Breakdown
    rows: np.ndarray
    weight: np.ndarray
    actual: np.ndarray
    adjusted: np.ndarray
    level: np.ndarray

    @property
    def levels(self) -> tuple[str, ...]:
        return self.breakdown.levels

    @property
    def ordered(self) -> bool:
        return self.breakdown.ordered


def in_units(target: Target, levels: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """Convert levels to the target's units, using `actual` where the two agree to rounding.

    Levels are stored in single precision, which must not turn a plain 0 into -0.0002.
    """
    amounts = target.family.in_units(levels)
    if target.family.is_share:
        return amounts
    return np.where(np.abs(levels - target.family.scale(actual)) < 1e-6, actual, amounts)


def profile(column: TargetColumn, output: int = 0) -> Profile:
    """Return every category's figures for one output of the model."""
    target, arrays = column.target, column.arrays
    level, error = (a[:, output].astype(float) for a in (arrays.adjusted, arrays.adjusted_error))
    actual, reach = column.means[:, output], interval(column.facts.evidence.freedom) * error
    levels = (level, *column.family.interval(level, reach))
    adjusted, low, high = (in_units(target, each, actual) for each in levels)
    return Profile(column.counts, column.weights, actual, adjusted, low, high, level, error)


def relative(column: TargetColumn, figures: np.ndarray) -> np.ndarray | None:
    """Return figures over the mean of all rows (relativities), or None unless the link is a log."""
    return None if column.target.overall is None else figures / column.target.overall


def main_output(column: TargetColumn) -> int:
    """Return the output to describe: the chosen class, or the one whose share varies most."""
    if column.chosen_output is not None:
        return column.chosen_output
    centred = column.means - np.average(column.means, axis=0, weights=column.weights)
    return int(np.argmax(column.weights @ centred**2))


def _find_breakdown(column: TargetColumn, other: str) -> Breakdown:
    breakdowns = column.facts.breakdowns
    for is_same in (other.__eq__, lambda name: name_key(name) == name_key(other)):
        if matching := [breakdown for breakdown in breakdowns if is_same(breakdown.column)]:
            return matching[0]
    kept = ", ".join(breakdown.column for breakdown in breakdowns)
    raise EmbedderError(
        f"This run has no figures of '{column.name}' across '{other}'. "
        + (f"Choose one of: {kept}." if kept else "No other input varies within its categories.")
    )


def cells(column: TargetColumn, other: str, output: int = 0) -> Cells:
    """Return every category's figures at each level of the column `other`."""
    breakdown = _find_breakdown(column, other)
    arrays, places = column.arrays, column.facts.level_places[breakdown.column]
    rows, weight = (
        totals[:, places].astype(float) for totals in (arrays.cell_rows, column.cell_weights)
    )
    actual, level = (
        array[:, places, output].astype(float)
        for array in (arrays.cell_means, arrays.cell_adjusted)
    )
    return Cells(breakdown, rows, weight, actual, in_units(column.target, level, actual), level)


def profile_table(column: TargetColumn, across: str | None = None) -> pd.DataFrame:
    """Return the table that `embedder profile` prints. With several classes, each has its own
    lines.
    """
    labels, parts = pd.array(column.labels, dtype="str"), []
    for output in range(column.target.n_outputs):
        if across is None:
            figures = profile(column, output)
            names = ("rows", "actual", "adjusted", "low", "high")
            part = pd.DataFrame({"category": labels} | {n: getattr(figures, n) for n in names})
            weight = figures.weight
        else:
            grid = cells(column, across, output)
            part = pd.DataFrame(
                {
                    "category": labels.repeat(len(grid.levels)),
                    "level": pd.array(grid.levels * len(labels), dtype="str"),
                    "rows": pd.array(grid.rows.ravel(), dtype="Int64"),
                    "actual": grid.actual.ravel(),
                    "adjusted": grid.adjusted.ravel(),
                }
            )
            weight = grid.weight.ravel()
        if column.family.n_outputs > 1:
            part["class"] = column.target.class_labels[output]
        if column.target.is_weighted:
            part["weight"] = weight
        if (ratios := relative(column, part["adjusted"].to_numpy())) is not None:
            part["relative"] = ratios
        parts.append(part)
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


def input_table(run: TargetRun, name: str, across: str | None) -> pd.DataFrame:
    """Return `profile_table` of any input. A number's cells are stored with the other column."""
    column = run.input(name)
    if across is None or not isinstance(column, BandedColumn):
        return profile_table(column, across)
    if isinstance(other := run.input(across), BandedColumn):
        raise EmbedderError(
            f"'{column.name}' and '{other.name}' are both numbers, and a run crosses a number only "
            f"with categories. Choose one of: {', '.join(run.columns)}."
        )
    table = profile_table(other, column.name)
    table[["category", "level"]] = table[["level", "category"]]
    order = pd.factorize(table["category"])[0]
    return table.iloc[np.argsort(order, kind="stable")].reset_index(drop=True)
