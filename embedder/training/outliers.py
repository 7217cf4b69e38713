"""Finds outliers in the target, such as 999999 among ordinary values: a slip, or a code for
"unknown".

One such row outweighs all the others in a squared error, and in any mean. The rule is meant to
leave every long tail alone: an outlier lies across a gap several times the whole range of the rest,
and as far off on a log scale too. A value that an input explains, as an enterprise plan does its
price, is data.
"""

from dataclasses import dataclass

import numpy as np

from embedder.base.text import counted
from embedder.settings import Settings
from embedder.tables.reading import Table
from embedder.tables.roles import Roles

# Tukey's three interquartile ranges would take the tail of any table of amounts.
RANGES_AWAY = 5
LOG_DEVIATIONS_AWAY = 3
# Slips are few, and a code for "unknown" is one value. More than this is a part of the data.
MAX_VALUES = 5
MAX_SHARE = 0.01
MIN_ORDINARY_ROWS = 30
N_NAMED = 10


@dataclass(frozen=True)
class OutlierBounds:
    """The range outside which a target is an outlier."""

    low: float = -np.inf
    high: float = np.inf

    def excludes(self, values: np.ndarray) -> np.ndarray:
        return np.isfinite(values) & ((values < self.low) | (values > self.high))


def _reach(ordinary: np.ndarray, sign: int) -> float:
    """Return how far up (1) or down (-1) a value may lie beside these ordinary ones.

    It is the larger of max + RANGES_AWAY × range and, in logs, max + LOG_DEVIATIONS_AWAY × SD.
    """
    values = sign * ordinary
    reach = values.max() + RANGES_AWAY * np.ptp(values)
    if len(logs := np.log(values[values > 0])):
        reach = max(reach, np.exp(min(700, logs.max() + LOG_DEVIATIONS_AWAY * logs.std())))
    return sign * float(reach)


def _around(ordinary: np.ndarray) -> OutlierBounds:
    """Return the bounds that these ordinary values imply."""
    # Beside rows that are nearly all one value, any other would look like an outlier.
    if np.sum(ordinary != np.median(ordinary)) < MIN_ORDINARY_ROWS // 2:
        return OutlierBounds()
    return OutlierBounds(_reach(ordinary, -1), _reach(ordinary, 1))


def bounds_around(values: np.ndarray) -> OutlierBounds:
    """Return the bounds for values that may include outliers.

    The values farthest from the median are set aside, as many as allowed at first, to see whether
    all of them lie outside the bounds of the rest.
    """
    values = values[np.isfinite(values)]
    if len(values) <= MIN_ORDINARY_ROWS:
        return OutlierBounds()
    distances = np.abs(values - np.median(values))
    n_most = max(1, int(MAX_SHARE * len(values)))
    farthest = np.unique(np.partition(distances, -n_most - 1)[-n_most - 1 :])
    for limit in farthest[-MAX_VALUES - 1 : -1]:
        ordinary = values[distances <= limit]
        if (bounds := _around(ordinary)).excludes(values[distances > limit]).all():
            return bounds
    return _around(values)


def _explained(table: Table, roles: Roles, far: np.ndarray) -> np.ndarray:
    """Mark the far rows that make up most of a category or a day, or are far out in an input."""
    explained, target = np.zeros(len(table), bool), roles.target_numbers(table)
    days = (table.dates(name).astype("datetime64[D]") for name in roles.dates)
    for values in (*(table.labels(name).codes for name in roles.categorical), *days):
        codes = np.unique(values, return_inverse=True)[1]
        n_far = np.bincount(codes, far)
        explained |= ((n_far >= 2) & (2 * n_far >= np.bincount(codes)))[codes]
    for numbers in map(table.numbers, (*roles.numeric, *roles.weighing)):
        if len(usual := numbers[~far & np.isfinite(numbers)]):
            reach = OutlierBounds(usual.min() - np.ptp(usual), usual.max() + np.ptp(usual))
            # A code for "unknown" may fill a whole row.
            explained |= reach.excludes(numbers) & (numbers != target)
    return explained & far


def find_outlier_bounds(table: Table, roles: Roles, settings: Settings) -> OutlierBounds:
    """Return the bounds on a numeric target, widened to take in what the inputs explain."""
    if roles.task != "regression" or settings.keep_extremes:
        return OutlierBounds()
    values = roles.target_numbers(table)
    far = (bounds := bounds_around(values)).excludes(values)
    if not far.any() or not (explained := _explained(table, roles, far)).any():
        return bounds
    return _around(values[np.isfinite(values) & (~far | explained)])


def outlier_note(target: str, n_rows: int, numbers: list[int], values: list[float] | None) -> str:
    """Return the sentence on the outliers that were left out.

    Only the person training is given the `values`, and only the run's owner the row `numbers`.
    """
    names = [f"{number:,}" for number in numbers[:N_NAMED]]
    if values is not None:
        names = [f"{name} ({value:,.12g})" for name, value in zip(names, values, strict=False)]
    if n_rows > len(names):
        names.append(f"{n_rows - len(names):,} more")
    which = ""
    if numbers:
        which = f": {'rows' if n_rows > 1 else 'row'} {', '.join(names)}, not counting the header"
    return (
        f"Left out {counted(n_rows, 'row')} whose '{target}' lies far from all the others, as a "
        f"slip or a code for unknown would{which}."
    )
