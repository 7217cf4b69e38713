"""Whole numbers: codes, or counts and measures?"""

import numpy as np
import pandas as pd

from embedder.roles import hints
from embedder.roles.role import Role

ROWS_TO_JUDGE_IDS = 20
ONE_PER_ROW = "a different value in nearly every row, like an id"
_ROWS_TO_JUDGE_NAMED_IDS = 8
_FEW_VALUES = 12
_DAYS_IN_A_YEAR = 366
# Up to a generation, years are few enough to read on a map and to have rows enough each.
_MOST_YEARS_AS_LABELS = 30


def whole_number_role(name: str, numbers: np.ndarray) -> tuple[Role, str]:
    """`numbers` are the column's values in row order, without the missing ones."""
    values, counts = np.unique(numbers, return_counts=True)
    n_rows, n_values = len(numbers), len(values)
    is_measure, is_code = hints.names_a_measure(name), hints.names_a_code(name)
    fill = n_values / (float(values[-1]) - float(values[0]) + 1)
    if n_values == 2 and set(values) == {0, 1}:
        return "categorical", "a 0/1 flag"
    if n_rows >= 2 * n_values and hints.fits_a_calendar_part(name, values[0], values[-1]):
        return "categorical", "a part of the calendar"
    if are_years(name, values) and n_values > _MOST_YEARS_AS_LABELS:
        return "numeric", "years, too many to treat one by one"
    if is_measure and not are_years(name, values):
        return "numeric", "counts or amounts"
    if n_rows >= ROWS_TO_JUDGE_IDS and n_values > 0.95 * n_rows:
        counts_rows = fill == 1 or (fill > 0.5 and (np.diff(numbers) > 0).all())
        if hints.names_a_calendar_part(name):
            return "numeric", "a count of time"
        if is_code or counts_rows or values[0] >= 1e14:
            return "ignore", ONE_PER_ROW
    if hints.names_an_id(name) and n_values == n_rows >= _ROWS_TO_JUDGE_NAMED_IDS:
        return "ignore", ONE_PER_ROW
    if values[0] < -1:
        return "numeric", "measurements"
    is_part = hints.names_a_calendar_part(name) and values[-1] <= _DAYS_IN_A_YEAR
    if are_years(name, values) or (is_part and not _tails_off(values, counts)):
        return "categorical", "a part of the calendar"
    if is_code:
        return "categorical", "codes"
    are_few = n_values <= _FEW_VALUES and n_rows >= 3 * n_values
    if are_few and (fill >= 0.5 or n_values <= 3) and not _tails_off(values, counts):
        return "categorical", "a few small codes"
    if fill > 0.9 and values[0] in (0, 1) and n_rows >= 5 * n_values and _is_level(counts):
        return "categorical", "numbered codes, used about equally"
    if n_rows >= 3 * n_values and fill > 0.3 and _is_ragged(values, counts):
        return "categorical", "numbered codes, some used far more than the next"
    # Such as postcodes: of one length, each used often, and scattered over a far wider range.
    is_one_length = values[0] >= 1000 and len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}")
    is_round = (values % 5 == 0).mean() > 0.5
    if is_one_length and n_rows >= 10 * n_values and fill < 0.05 and not is_round:
        return "categorical", "codes of one length, each used often"
    return "numeric", "counts or amounts"


def are_years(name: str, values: np.ndarray) -> bool:
    """A zero may stand for "never", as in the year of a renovation."""
    years = values[values > 0]
    return (
        hints.names_a_year(name) and len(years) > 0 and 1500 <= years.min() <= years.max() <= 2200
    )


def _is_ragged(values: np.ndarray, counts: np.ndarray) -> bool:
    """Neighbouring values of a measure are about equally common, and those of an id need not be.

    Where only chance parts two counts, (a - b)² / (a + b) averages 1. A measure that people round,
    or that was converted from another unit, is ragged too, but it thins out towards its ends.
    """
    if len(values) < 2 * _FEW_VALUES or counts[values % 5 == 0].sum() > 0.4 * counts.sum():
        return False
    gaps = np.diff(counts) ** 2 / (counts[1:] + counts[:-1])
    ranks = pd.Series(counts).rank(pct=True).to_numpy()
    parts = np.array_split(np.arange(len(values)), 4)
    spans = [values[part[-1]] - values[part[0]] + 1 for part in parts]
    is_even = min(spans) > 0.6 * max(spans) and min(ranks[part].mean() for part in parts) > 0.35
    return bool(gaps.mean() > 3 and is_even and np.corrcoef(ranks[1:], ranks[:-1])[0, 1] < 0.4)


def _tails_off(values: np.ndarray, counts: np.ndarray) -> bool:
    """Counts start at zero, and their largest values are rare."""
    return len(values) > 5 and values[0] == 0 and counts[-2:].sum() < 0.05 * counts.max()


def _is_level(counts: np.ndarray) -> bool:
    """Codes are used no less at the ends of their range, where a measure thins out."""
    means = [part.mean() for part in np.array_split(counts, min(len(counts), 8))]
    return bool(min(means) > 0.6 * max(means))
