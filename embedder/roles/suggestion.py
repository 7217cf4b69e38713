"""The role that a column's values speak for."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import EmbedderError
from embedder.reading import (
    WITH_UNIT,
    AmbiguousColumn,
    Table,
    TextCells,
    are_clock_times,
    as_text,
    is_missing_marker,
    matches,
    readable_share,
    spaced_sample,
)
from embedder.roles import hints
from embedder.roles.counting import count_values
from embedder.roles.integers import ONE_PER_ROW, ROWS_TO_JUDGE_IDS, whole_number_role
from embedder.roles.role import Role

_MOSTLY = 0.8
_MANY_VALUES = 20


def holds_numbers(table: Table, name: str) -> bool:
    """Whether the column is one of numbers, a few stray words aside."""
    cells = table.cells(name)
    if not isinstance(cells, TextCells):
        return bool(pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))
    return _mostly("decimal", cells, is_named_so=hints.names_a_measure(name))


def _mostly(kind: str, cells: TextCells, *, is_named_so: bool) -> bool:
    share = readable_share(kind, cells.values)
    if share == 1 or share < 0.5:
        return share == 1
    # "1", "2", "3", "4+" are labels; many different numbers and one word are not.
    n_values = len(cells.values)
    if n_values > _MANY_VALUES:
        return share >= _MOSTLY or is_named_so
    has_one_off = cells.counts.min() == 1 and round((1 - share) * n_values) == 1
    return has_one_off and (is_named_so or (share >= _MOSTLY and n_values > len(cells) / 2))


def suggest_role(table: Table, name: str) -> tuple[Role, str]:
    cells = table.cells(name)
    if not isinstance(cells, TextCells):
        if pa.types.is_timestamp(cells.type):
            return "date", "dates"
        if pa.types.is_boolean(cells.type):
            return "categorical", "yes or no"
        return _number_role(table, name)
    if cells.ordered:
        return "categorical", "ordered categories"
    if len(cells.values) < 10 and is_missing_marker(cells.values).all():
        return _label_role(table, name, cells)
    if are_clock_times(spaced_sample(cells.values, 200)) and not hints.names_a_span(name):
        is_on_the_clock = readable_share("date_order", cells.values) == 1
        if is_on_the_clock and _reads_as_dates(table, name):
            return "date", "times of day"
    if holds_numbers(table, name):
        if reason := _written_as_codes(name, cells):
            role, label_reason = _label_role(table, name, cells)
            return role, reason if role == "categorical" else label_reason
        return _number_role(table, name)
    if _mostly("date_order", cells, is_named_so=hints.names_a_date(name)):
        try:
            table.dates(name)
        except EmbedderError as error:
            return "date", error.note
        return "date", "dates"
    return _label_role(table, name, cells)


def _written_as_codes(name: str, cells: TextCells) -> str | None:
    sample = pc.utf8_trim_whitespace(spaced_sample(cells.values, 5_000))
    sample = sample.filter(~is_missing_marker(sample))
    if hints.names_a_measure(name):
        return None
    if _are_versions(name, sample):
        return "versions"
    # A number with an exponent has a sign, a point or a small e, as in 1E+02, 1.5E3 and 1e5.
    if matches(sample, "^[0-9]+E[0-9]+$").any() and matches(sample, "^[0-9A-Z]+$").all():
        return "codes"
    is_long = matches(sample, r"^\+?[0-9][0-9 ]{6,}$").all()
    if is_long and (hints.names_a_written_code(name) or matches(sample, r"^\+").mean() > 0.5):
        return "phone numbers"
    if len(sample) <= _MANY_VALUES and matches(sample, WITH_UNIT).all():
        return "labels"
    if matches(sample, r"^[0-9]+[A-Za-z]$").any() and matches(sample, r"^[0-9]+[A-Z]?$").all():
        is_flat_or_seat = matches(sample, "B$").any() or hints.names_a_code(name)
        return "codes" if is_flat_or_seat else None
    if not matches(sample, r"^\+?[0-9]+$").all():
        return None
    if has_leading_zeros(cells):
        return "codes with leading zeros"
    return "long codes" if matches(sample, "[0-9]{15}").all() else None


def _are_versions(name: str, sample: pa.Array) -> bool:
    """By the name, or where 1.1 and 1.10 both occur and the parts after the point count up.

    Measurements that are written now with a last zero and now without also have 1.05 and 1.75.
    """
    sample = pc.replace_substring(sample, ",", ".")
    if not matches(sample, r"^[0-9]{1,4}(\.(0|[1-9][0-9]?))?$").all():
        return False
    written = set(sample.to_pylist())
    minors = [int(text.partition(".")[2]) for text in written if "." in text]
    collide = any(f"{text}0" in written for text in written if "." in text)
    return bool(minors) and (hints.names_a_written_code(name) or (collide and max(minors) < 25))


def has_leading_zeros(cells: TextCells) -> bool:
    return bool(matches(spaced_sample(cells.values, 5_000), r"^\s*0[0-9]+\s*$").any())


def _number_role(table: Table, name: str) -> tuple[Role, str]:
    try:
        numbers = table.numbers(name)
    except EmbedderError as error:
        cells = as_text(table.cells(name))
        if hints.names_a_code(name) and not isinstance(error, AmbiguousColumn):
            return _label_role(table, name, cells)
        return "numeric", error.note
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) and _are_day_counts(name, numbers):
        return "date", "a spreadsheet's count of days"
    if len(numbers) and _are_compact_times(table, name, numbers):
        return "date", "dates and times written without separators"
    if len(numbers) and _are_epoch_times(table, name, numbers):
        return "date", "a computer's count of time since 1970"
    if len(numbers) == 0 or (numbers != np.floor(numbers)).any():
        return "numeric", "measurements"
    cells = table.cells(name)
    if isinstance(cells, TextCells) and matches(cells.values[:200], r"[\p{Sc}%,]").any():
        return "numeric", "amounts"
    if _are_compact_dates(table, name, numbers):
        return "date", "dates written without separators"
    return whole_number_role(name, numbers)


def _are_day_counts(name: str, numbers: np.ndarray) -> bool:
    is_named_so = hints.names_a_date(name) and not hints.names_a_measure(name)
    return is_named_so and bool(numbers.min() >= 20_000 and numbers.max() < 60_000)


def _are_epoch_times(table: Table, name: str, numbers: np.ndarray) -> bool:
    """Seconds or milliseconds. With no name to go by, they lie in 2001 to 2033, and spread as
    times do: over more than a day, but not over the whole range as account numbers would."""
    unit = 1000 if numbers.min() > 1e11 else 1
    low, high = numbers.min() / unit, numbers.max() / unit
    if hints.names_a_moment(name) and not hints.names_an_id(name):
        is_likely = low >= 1e8 and high < 4.1e9
    else:
        is_named = hints.names_a_code(name) or hints.names_a_measure(name)
        is_spread = max(86_400, 10 * len(numbers)) < high - low < 6e8
        is_likely = not is_named and low > 1.01e9 and high < 2e9 and is_spread
    return is_likely and _reads_as_dates(table, name)


def _are_compact_times(table: Table, name: str, numbers: np.ndarray) -> bool:
    """2024050109, with or without minutes and seconds."""
    scale = 10 ** (len(f"{numbers.max():.0f}") - 4)
    is_long = scale in (10**6, 10**8, 10**10) and numbers.min() >= 1900 * scale
    if not is_long or hints.names_a_measure(name) or hints.names_a_code(name):
        return False
    if not _reads_as_dates(table, name):
        return False
    years = pd.DatetimeIndex(table.dates(name)).year.dropna()
    return bool(np.array_equal(years, numbers // scale))


def _reads_as_dates(table: Table, name: str) -> bool:
    try:
        table.dates(name)
    except EmbedderError:
        return False
    return True


def _are_compact_dates(table: Table, name: str, numbers: np.ndarray) -> bool:
    low, high = numbers.min(), numbers.max()
    are_days = low >= 1900_01_01 and high <= 2100_12_31 and not hints.names_a_measure(name)
    are_months = low >= 1900_01 and high <= 2100_12
    if not (are_days or (are_months and hints.names_a_date(name))):
        return False
    return (hints.names_a_date(name) or not hints.names_a_code(name)) and _reads_as_dates(
        table, name
    )


def _label_role(table: Table, name: str, cells: TextCells) -> tuple[Role, str]:
    distinct, missing = count_values(table, name, "ignore")
    n_filled = len(table) - missing
    sample = spaced_sample(cells.values, 200).to_pylist()
    # Chinese and Japanese put no spaces between words.
    is_long = bool(sample) and (
        np.mean([len(text.split()) for text in sample]) >= 5
        or np.mean([sum(character >= "\u3040" for character in text) for text in sample]) >= 15
    )
    seldom_repeats = distinct > n_filled / 2 or distinct > max(100, n_filled / 5)
    if is_long and seldom_repeats and n_filled >= 5:
        return "ignore", "free text"
    if n_filled >= ROWS_TO_JUDGE_IDS and distinct > 0.95 * n_filled:
        return "ignore", ONE_PER_ROW
    return "categorical", "labels"
