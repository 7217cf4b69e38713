"""Find categories whose rows all have one value of the target, as closed days all sell 0.

Such rows say nothing about the other columns, and pull every average towards that value. Classes
are not searched: that a category never churns is a finding, and no reason to drop its rows.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from embedder.base import limits
from embedder.base.text import quoted
from embedder.errors import EmbedderError
from embedder.tables.reading import Table, TextCells
from embedder.tables.roles.assignment import Roles
from embedder.tables.roles.conditions import BLANK, Condition, spelled
from embedder.tables.roles.leakage.search import sampled_rows

# If at most half of the other rows have a value, twenty rows share it by chance once in a million.
_FEWEST_ROWS = 20
_MOST_ELSEWHERE = 0.5
_ALIKE = 0.99
# A smaller share of the rows hardly moves a figure. More fixed categories suggest a price list.
_LEAST_SHARE = 0.02
_MOST_CATEGORIES = 5
_MOST_FILTERS = 3
_MOST_LABELS_IF_UNUSED = 50


@dataclass(frozen=True)
class SuggestedFilter:
    """A filter that would leave out rows whose target is fixed.

    The `n_rows` rows that meet `fixed` have the target `value`, and `condition` keeps the others.
    """

    condition: Condition
    fixed: Condition
    target: str
    value: float
    n_rows: int
    share: float
    is_exact: bool

    @property
    def fact(self) -> str:
        return self._sentences(f"{spelled(self.value)} where {self.fixed}")

    @property
    def fact_without_values(self) -> str:
        return self._sentences(f"the same in part of {quoted(self.fixed.column)}")

    def _sentences(self, what: str) -> str:
        return (
            f"{quoted(self.target)} is {'always' if self.is_exact else 'nearly always'} {what}. "
            f"Those rows, {self.share:.0%} of all, pull every average towards that value, "
            "and say nothing about the other columns."
        )


@dataclass(frozen=True)
class FixedTarget:
    """The `n_rows` rows that meet `rows`, which the filter left out, had the target `value`."""

    rows: Condition
    value: float
    n_rows: int


def fixed_outside(table: Table, roles: Roles) -> tuple[FixedTarget, ...]:
    """Return the fixed targets among the rows that the run's filter left out.

    These need no model to predict: a closed day sells 0.
    """
    fixed = []
    for condition in roles.where if roles.task == "regression" else ():
        if condition.column == roles.target or condition.read_as == "date":
            continue
        outside = table.take(np.flatnonzero(~condition.holds(table)))
        try:
            target, labels = outside.numbers(roles.target), outside.labels(condition.column)
        except EmbedderError:
            continue
        for code in pd.Series(labels.codes).value_counts().index[:_MOST_CATEGORIES]:
            counts = pd.Series(target[labels.codes == code]).value_counts()
            if counts.sum() >= _FEWEST_ROWS and counts.iloc[0] >= _ALIKE * counts.sum():
                label = BLANK if code < 0 else str(labels.categories[code])
                rows = Condition(condition.column, "=", (label,))
                fixed.append(FixedTarget(rows, float(counts.index[0]), int(counts.iloc[0])))
    return tuple(fixed)


def find_filters(table: Table, roles: Roles) -> list[SuggestedFilter]:
    """Search for filters to suggest, one after another.

    The one that covers most rows comes first, since with closed days gone, Sundays are ordinary.
    """
    if roles.task != "regression":
        return []
    try:
        target = table.numbers(roles.target)
    except EmbedderError:
        return []
    left, filters = ~np.isnan(target), []
    rows = sampled_rows(left, roles)
    if len(rows) < _FEWEST_ROWS + limits.MIN_ROWS:
        return []
    columns = _label_columns(table, roles, rows)
    for _ in range(_MOST_FILTERS):
        kept = left[rows]
        values = target[rows][kept]
        value = _frequent_value(values)
        if value is None:
            break
        fixed = {
            name: _fixed_labels(labels[kept], values, value) for name, labels in columns.items()
        }
        name = max(fixed, key=lambda name: fixed[name][1], default=None)
        if name is None or not fixed[name][1]:
            break
        filters.append(_build_filter(table, roles.target, name, fixed[name][0], value))
        left &= filters[-1].condition.holds(table)
    return filters


def _label_columns(table: Table, roles: Roles, rows: np.ndarray) -> dict[str, pd.Categorical]:
    """Return the columns to search, as labels of the sampled rows.

    Unused columns with few values count too, since closed days are in the table whether or not the
    column that marks them is an input.
    """
    columns, sample = {}, table.take(rows)
    for name in table.columns:
        if name in roles.categorical:
            columns[name] = table.labels(name)[rows]
        elif name not in (roles.target, *roles.numeric, *roles.dates):
            cells = sample.cells(name)
            distinct = cells.values if isinstance(cells, TextCells) else cells.unique()
            if len(distinct) <= _MOST_LABELS_IF_UNUSED:
                columns[name] = sample.labels(name)
    return columns


def _frequent_value(target: np.ndarray) -> float | None:
    """Return the target's commonest value, or None if it is too rare to matter."""
    values, counts = np.unique(target, return_counts=True)
    is_common = counts.max() >= max(_FEWEST_ROWS, _LEAST_SHARE * len(target))
    # A target of a handful of values is much like classes.
    return float(values[counts.argmax()]) if is_common and len(values) > _MOST_CATEGORIES else None


def _fixed_labels(
    labels: pd.Categorical, target: np.ndarray, value: float
) -> tuple[tuple[str, ...], int]:
    """Return the labels whose rows have the value, and their row count, which is 0 for none."""
    codes, is_value = labels.codes.astype(np.int64) + 1, target == value
    counts = np.bincount(codes)
    is_fixed = (counts >= _FEWEST_ROWS) & (np.bincount(codes, is_value) >= _ALIKE * counts)
    rest = ~is_fixed[codes]
    n_rows = int(counts[is_fixed].sum())
    if (
        n_rows < _LEAST_SHARE * len(codes)
        or is_fixed.sum() > _MOST_CATEGORIES
        or rest.sum() < limits.MIN_ROWS
        or is_value[rest].mean() > _MOST_ELSEWHERE
        # Where the other categories have one value each too, the column is a price list.
        or (pd.Series(target[rest]).groupby(codes[rest]).transform("nunique") == 1).mean() > 0.5
    ):
        return (), 0
    fixed = (labels.categories[code - 1] if code else BLANK for code in np.flatnonzero(is_fixed))
    return tuple(map(str, fixed)), n_rows


def _build_filter(
    table: Table, target: str, column: str, labels: tuple[str, ...], value: float
) -> SuggestedFilter:
    """Return the filter that leaves out these labels, as `= other` if only one other remains."""
    is_one = len(labels) == 1
    fixed = Condition(column, "=" if is_one else "in", labels)
    keep = Condition(column, "!=" if is_one else "not in", labels)
    read = table.labels(column)
    others = [label for label in read.categories[: _MOST_CATEGORIES + 2] if label not in labels]
    if len(others) == 1 and (BLANK in labels or not read.isna().any()):
        keep = Condition(column, "=", tuple(others))
    values = table.numbers(target)[fixed.holds(table)]
    is_exact = bool((values[~np.isnan(values)] == value).all())
    return SuggestedFilter(
        keep, fixed, target, value, len(values), len(values) / len(table), is_exact
    )
