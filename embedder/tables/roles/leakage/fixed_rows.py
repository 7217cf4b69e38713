"""Categories whose rows all have one value of the target, as closed days all sell 0.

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
    """`condition` keeps the other rows. The `n_rows` that meet `fixed` have the target `value`."""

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
    """What the left-out rows teach without a model: that a closed day sells 0."""
    found = []
    for condition in roles.where if roles.task == "regression" else ():
        if condition.column == roles.target or condition.read_as == "date":
            continue
        outside = table.take(np.flatnonzero(~condition.holds(table)))
        try:
            target, labels = outside.numbers(roles.target), outside.labels(condition.column)
        except EmbedderError:
            continue
        for code in pd.Series(labels.codes).value_counts().index[:_MOST_CATEGORIES]:
            own = pd.Series(target[labels.codes == code]).value_counts()
            if own.sum() >= _FEWEST_ROWS and own.iloc[0] >= _ALIKE * own.sum():
                label = BLANK if code < 0 else str(labels.categories[code])
                rows = Condition(condition.column, "=", (label,))
                found.append(FixedTarget(rows, float(own.index[0]), int(own.iloc[0])))
    return tuple(found)


def find_filters(table: Table, roles: Roles) -> list[SuggestedFilter]:
    """The one that covers most rows comes first: with closed days gone, Sundays are ordinary."""
    if roles.task != "regression":
        return []
    try:
        target = table.numbers(roles.target)
    except EmbedderError:
        return []
    left, found = ~np.isnan(target), []
    rows = sampled_rows(left, roles)
    if len(rows) < _FEWEST_ROWS + limits.MIN_ROWS:
        return []
    columns = _label_columns(table, roles, rows)
    for _ in range(_MOST_FILTERS):
        kept = left[rows]
        values = target[rows][kept]
        value = _commonest(values)
        if value is None:
            break
        fixed = {name: _fixed_labels(of[kept], values, value) for name, of in columns.items()}
        name = max(fixed, key=lambda name: fixed[name][1], default=None)
        if name is None or not fixed[name][1]:
            break
        found.append(_suggestion(table, roles.target, name, fixed[name][0], value))
        left &= found[-1].condition.holds(table)
    return found


def _label_columns(table: Table, roles: Roles, rows: np.ndarray) -> dict[str, pd.Categorical]:
    """Closed days are in the rows whether or not the column that marks them is an input."""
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


def _commonest(target: np.ndarray) -> float | None:
    values, counts = np.unique(target, return_counts=True)
    is_common = counts.max() >= max(_FEWEST_ROWS, _LEAST_SHARE * len(target))
    # A target of a handful of values is much like classes.
    return float(values[counts.argmax()]) if is_common and len(values) > _MOST_CATEGORIES else None


def _fixed_labels(
    labels: pd.Categorical, target: np.ndarray, value: float
) -> tuple[tuple[str, ...], int]:
    """The labels whose rows have the value, and how many rows those are; 0 for no suggestion."""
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


def _suggestion(
    table: Table, target: str, column: str, labels: tuple[str, ...], value: float
) -> SuggestedFilter:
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
