"""Find categories whose rows all have one value of the target, as closed days all sell 0.

Such rows say nothing about the other columns, and pull every average towards that value. Classes
are not searched: that a category never churns is a finding, and no reason to drop its rows.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from embedder.base import limits
from embedder.base.text import counted, quoted
from embedder.errors import EmbedderError
from embedder.tables.reading import Table
from embedder.tables.roles.conditions import BLANK, Condition, spelled
from embedder.tables.roles.decisions import Decision
from embedder.tables.roles.leakage.search import sampled_rows
from embedder.tables.roles.training_roles import Roles

_FEWEST_ROWS = 20
# Where the value is common in the other rows too, a category that has only it is a finding.
_MOST_ELSEWHERE = 0.02
_ALIKE = 0.99
# A smaller share of the rows hardly moves a figure, and a larger one is the table itself.
_LEAST_SHARE = 0.02
_MOST_SHARE = 0.5
_MOST_CATEGORIES = 5
# A status or a day of the week, which may mean that nothing happened, has no more labels than this.
_MOST_LABELS = 7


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
    is_exact: bool

    @property
    def decision(self) -> Decision:
        always = f"{quoted(self.target)} is {'always' if self.is_exact else 'nearly always'}"
        column = self.fixed.column
        fact = (
            f"The {counted(self.n_rows, 'row')} where {self.fixed} are left out, because {always} "
            f"{spelled(self.value)} there. Such rows are still predicted at that value."
        )
        for_others = f"Some rows are left out by {quoted(column)}, because {always} the same there."
        return Decision("fixed rows", column, fact, for_others)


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
            target, labels = roles.target_numbers(outside), outside.labels(condition.column)
        except EmbedderError:
            continue
        for code in pd.Series(labels.codes).value_counts().index[:_MOST_CATEGORIES]:
            counts = pd.Series(target[labels.codes == code]).value_counts()
            if counts.sum() >= _FEWEST_ROWS and counts.iloc[0] >= _ALIKE * counts.sum():
                label = BLANK if code < 0 else str(labels.categories[code])
                rows = Condition(condition.column, "=", (label,))
                fixed.append(FixedTarget(rows, float(counts.index[0]), int(counts.iloc[0])))
    return tuple(fixed)


def find_filter(table: Table, target: str, flags: Iterable[str]) -> SuggestedFilter | None:
    """Return the filter on one of the `flags` that leaves out the most rows with a fixed target."""
    numbers = table.numbers(target)
    rows = sampled_rows(~np.isnan(numbers), len(table.columns))
    if len(rows) < _FEWEST_ROWS + limits.MIN_ROWS:
        return None
    if (value := _frequent_value(numbers[rows])) is None:
        return None
    fixed = {
        name: _fixed_labels(table.labels(name)[rows], numbers[rows], value)
        for name in flags
        if len(table.labels(name).categories) <= (_MOST_LABELS if value == 0 else 2)
    }
    name = max(fixed, key=lambda name: fixed[name][1], default=None)
    if name is None or not fixed[name][1]:
        return None
    return _build_filter(table, target, name, fixed[name][0], value)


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
        not _LEAST_SHARE <= n_rows / len(codes) < _MOST_SHARE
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
    return SuggestedFilter(keep, fixed, target, value, len(values), is_exact)
