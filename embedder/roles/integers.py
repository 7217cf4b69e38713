"""Whole numbers: codes, or counts and measures?"""

import numpy as np

from embedder.roles import hints
from embedder.roles.role import Role

ROWS_TO_JUDGE_IDS = 20
ONE_PER_ROW = "a different value in nearly every row, like an id"
_ROWS_TO_JUDGE_NAMED_IDS = 8
_FEW_VALUES = 12
_DAYS_IN_A_YEAR = 366


def whole_number_role(name: str, numbers: np.ndarray) -> tuple[Role, str]:
    """`numbers` are the column's values in row order, without the missing ones."""
    values, counts = np.unique(numbers, return_counts=True)
    n_rows, n_values = len(numbers), len(values)
    is_measure, is_code = hints.names_a_measure(name), hints.names_a_code(name)
    fill = n_values / (float(values[-1]) - float(values[0]) + 1)
    if n_values == 2 and set(values) == {0, 1}:
        return "categorical", "a 0/1 flag"
    if is_measure:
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
    are_years = values[0] >= 1800 and values[-1] <= 2200
    if hints.names_a_calendar_part(name) and (are_years or values[-1] <= _DAYS_IN_A_YEAR):
        return "categorical", "a part of the calendar"
    if is_code:
        return "categorical", "codes"
    are_few = n_values <= _FEW_VALUES and n_rows >= 3 * n_values
    if are_few and (fill >= 0.5 or n_values <= 3) and not _tails_off(values, counts):
        return "categorical", "a few small codes"
    if fill > 0.9 and values[0] in (0, 1) and n_rows >= 5 * n_values and _is_level(counts):
        return "categorical", "numbered codes, used about equally"
    # Such as postcodes: of one length, each used often, and scattered over a far wider range.
    is_one_length = values[0] >= 1000 and len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}")
    is_round = (values % 5 == 0).mean() > 0.5
    if is_one_length and n_rows >= 10 * n_values and fill < 0.05 and not is_round:
        return "categorical", "codes of one length, each used often"
    return "numeric", "counts or amounts"


def _tails_off(values: np.ndarray, counts: np.ndarray) -> bool:
    """Counts start at zero, and their largest values are rare."""
    return len(values) > 5 and values[0] == 0 and counts[-2:].sum() < 0.05 * counts.max()


def _is_level(counts: np.ndarray) -> bool:
    """Codes are used no less at the ends of their range, where a measure thins out."""
    means = [part.mean() for part in np.array_split(counts, min(len(counts), 8))]
    return bool(min(means) > 0.6 * max(means))
