"""Suggest a role for one column by itself, and give the reason.

The values decide first, and the column's name settles what they leave open.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import EmbedderError
from embedder.tables.reading import (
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
from embedder.tables.roles import name_hints
from embedder.tables.roles.role import Role, count_values

_MOSTLY = 0.8
_MANY_VALUES = 20
_ROWS_TO_JUDGE_IDS = 20
_ONE_PER_ROW = "a different value in nearly every row, like an id"
_ROWS_TO_JUDGE_NAMED_IDS = 8
_FEW_VALUES = 12
_DAYS_IN_A_YEAR = 366
# More years than this would crowd a map, and leave each year few rows.
_MOST_YEARS_AS_LABELS = 30


def holds_numbers(table: Table, name: str) -> bool:
    """Whether the column holds numbers, apart from a few stray words."""
    cells = table.cells(name)
    if not isinstance(cells, TextCells):
        return bool(pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))
    return _mostly_reads_as("decimal", cells, is_named_so=name_hints.names_a_measure(name))


def _mostly_reads_as(kind: str, cells: TextCells, *, is_named_so: bool) -> bool:
    """Whether enough of the distinct values read as this kind. A fitting name lowers the bar."""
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
    """Return the column's likely role, and the reason in a few words."""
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
    if are_clock_times(spaced_sample(cells.values, 200)) and not name_hints.names_a_span(name):
        is_on_the_clock = readable_share("date_order", cells.values) == 1
        if is_on_the_clock and _reads_as_dates(table, name):
            return "date", "times of day"
    if holds_numbers(table, name):
        if reason := _why_numbers_are_codes(name, cells):
            role, label_reason = _label_role(table, name, cells)
            return role, reason if role == "categorical" else label_reason
        return _number_role(table, name)
    if _mostly_reads_as("date_order", cells, is_named_so=name_hints.names_a_date(name)):
        try:
            table.dates(name)
        except EmbedderError as error:
            return "date", error.note
        return "date", "dates"
    return _label_role(table, name, cells)


def _why_numbers_are_codes(name: str, cells: TextCells) -> str | None:
    """Return what the numbers really are, such as versions or phone numbers, or None if numbers."""
    sample = pc.utf8_trim_whitespace(spaced_sample(cells.values, 5_000))
    sample = sample.filter(~is_missing_marker(sample))
    if name_hints.names_a_measure(name):
        return None
    if _are_versions(name, sample):
        return "versions"
    # A number with an exponent has a sign, a point or a small e, as in 1E+02, 1.5E3 and 1e5.
    if matches(sample, "^[0-9]+E[0-9]+$").any() and matches(sample, "^[0-9A-Z]+$").all():
        return "codes"
    is_long = matches(sample, r"^\+?[0-9][0-9 ]{6,}$").all()
    if is_long and (name_hints.names_a_written_code(name) or matches(sample, r"^\+").mean() > 0.5):
        return "phone numbers"
    if len(sample) <= _MANY_VALUES and matches(sample, WITH_UNIT).all():
        return "labels"
    if matches(sample, r"^[0-9]+[A-Za-z]$").any() and matches(sample, r"^[0-9]+[A-Z]?$").all():
        is_flat_or_seat = matches(sample, "B$").any() or name_hints.names_a_code(name)
        return "codes" if is_flat_or_seat else None
    if not matches(sample, r"^\+?[0-9]+$").all():
        return None
    if has_leading_zeros(cells):
        return "codes with leading zeros"
    return "long codes" if matches(sample, "[0-9]{15}").all() else None


def _are_versions(name: str, sample: pa.Array) -> bool:
    """Whether the values are version numbers.

    Either the name says so, or both 1.1 and 1.10 occur and the parts after the point stay small.
    Measurements may also have both 1.1 and 1.10, but then they have values like 1.05 or 1.75 too.
    """
    sample = pc.replace_substring(sample, ",", ".")
    if not matches(sample, r"^[0-9]{1,4}(\.(0|[1-9][0-9]?))?$").all():
        return False
    written = set(sample.to_pylist())
    minors = [int(text.partition(".")[2]) for text in written if "." in text]
    collide = any(f"{text}0" in written for text in written if "." in text)
    return bool(minors) and (
        name_hints.names_a_written_code(name) or (collide and max(minors) < 25)
    )


def has_leading_zeros(cells: TextCells) -> bool:
    return bool(matches(spaced_sample(cells.values, 5_000), r"^\s*0[0-9]+\s*$").any())


def _number_role(table: Table, name: str) -> tuple[Role, str]:
    """Return the role and the reason for a column that reads as numbers."""
    try:
        numbers = table.numbers(name)
    except EmbedderError as error:
        cells = as_text(table.cells(name))
        if name_hints.names_a_code(name) and not isinstance(error, AmbiguousColumn):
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
    return _whole_number_role(name, numbers)


def _are_day_counts(name: str, numbers: np.ndarray) -> bool:
    """Whether the numbers are dates as a spreadsheet stores them, in days since 1900."""
    is_named_so = name_hints.names_a_date(name) and not name_hints.names_a_measure(name)
    return is_named_so and bool(numbers.min() >= 20_000 and numbers.max() < 60_000)


def _are_epoch_times(table: Table, name: str, numbers: np.ndarray) -> bool:
    """Whether the numbers are Unix times, in seconds or milliseconds.

    If the name gives no hint, they must lie in 2001 to 2033 and spread as times do: over more than
    a day, but not over the whole range as account numbers would.
    """
    unit = 1000 if numbers.min() > 1e11 else 1
    low, high = numbers.min() / unit, numbers.max() / unit
    if name_hints.names_a_moment(name) and not name_hints.names_an_id(name):
        is_likely = low >= 1e8 and high < 4.1e9
    else:
        is_named = name_hints.names_a_code(name) or name_hints.names_a_measure(name)
        is_spread = max(86_400, 10 * len(numbers)) < high - low < 6e8
        is_likely = not is_named and low > 1.01e9 and high < 2e9 and is_spread
    return is_likely and _reads_as_dates(table, name)


def _are_compact_times(table: Table, name: str, numbers: np.ndarray) -> bool:
    """Whether the numbers are times such as 2024050109, with or without minutes and seconds."""
    scale = 10 ** (len(f"{numbers.max():.0f}") - 4)
    is_long = scale in (10**6, 10**8, 10**10) and numbers.min() >= 1900 * scale
    if not is_long or name_hints.names_a_measure(name) or name_hints.names_a_code(name):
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
    """Whether the numbers are days such as 20240501, or months such as 202405."""
    low, high = numbers.min(), numbers.max()
    are_days = low >= 1900_01_01 and high <= 2100_12_31 and not name_hints.names_a_measure(name)
    are_months = low >= 1900_01 and high <= 2100_12
    if not (are_days or (are_months and name_hints.names_a_date(name))):
        return False
    is_code = name_hints.names_a_code(name) and not name_hints.names_a_date(name)
    return not is_code and _reads_as_dates(table, name)


def _label_role(table: Table, name: str, cells: TextCells) -> tuple[Role, str]:
    """Return the role and the reason for a column of labels. Free text and ids are ignored."""
    distinct, missing = count_values(table, name, "ignore")
    n_filled = len(table) - missing
    if name_hints.names_part_of_a_name(name):
        return "ignore", "part of a person's name"
    sample = spaced_sample(cells.values, 200).to_pylist()
    # Chinese and Japanese put no spaces between words.
    is_long = bool(sample) and (
        np.mean([len(text.split()) for text in sample]) >= 5
        or np.mean([sum(character >= "\u3040" for character in text) for text in sample]) >= 15
    )
    seldom_repeats = distinct > n_filled / 2 or distinct > max(100, n_filled / 5)
    if is_long and seldom_repeats and n_filled >= 5:
        return "ignore", "free text"
    if n_filled >= _ROWS_TO_JUDGE_IDS and distinct > 0.95 * n_filled:
        return "ignore", _ONE_PER_ROW
    return "categorical", "labels"


def _whole_number_role(name: str, numbers: np.ndarray) -> tuple[Role, str]:
    """Decide whether whole numbers are codes or measures, and return the role and the reason.

    `numbers` are in row order, without the missing ones.
    """
    values, counts = np.unique(numbers, return_counts=True)
    n_rows, n_values = len(numbers), len(values)
    is_measure, is_code = name_hints.names_a_measure(name), name_hints.names_a_code(name)
    fill = n_values / (float(values[-1]) - float(values[0]) + 1)
    if n_values == 2 and set(values) == {0, 1}:
        return "categorical", "a 0/1 flag"
    if n_rows >= 2 * n_values and name_hints.fits_a_calendar_part(name, values[0], values[-1]):
        return "categorical", "a part of the calendar"
    if are_years(name, values) and n_values > _MOST_YEARS_AS_LABELS:
        return "numeric", "years, too many to treat one by one"
    if is_measure and not are_years(name, values):
        return "numeric", "counts or amounts"
    if n_rows >= _ROWS_TO_JUDGE_IDS and n_values > 0.95 * n_rows:
        counts_rows = fill == 1 or (fill > 0.5 and (np.diff(numbers) > 0).all())
        if name_hints.names_a_calendar_part(name):
            return "numeric", "a count of time"
        if is_code or counts_rows or values[0] >= 1e14:
            return "ignore", _ONE_PER_ROW
    if name_hints.names_an_id(name) and n_values == n_rows >= _ROWS_TO_JUDGE_NAMED_IDS:
        return "ignore", _ONE_PER_ROW
    if values[0] < -1:
        return "numeric", "measurements"
    is_part = name_hints.names_a_calendar_part(name) and values[-1] <= _DAYS_IN_A_YEAR
    if are_years(name, values) or (is_part and not _tails_off(values, counts)):
        return "categorical", "a part of the calendar"
    if is_code:
        return "categorical", "codes"
    are_few = n_values <= _FEW_VALUES and n_rows >= 3 * n_values
    if are_few and (fill >= 0.5 or n_values <= 3) and not _tails_off(values, counts):
        return "categorical", "a few small codes"
    if fill > 0.9 and values[0] in (0, 1) and n_rows >= 5 * n_values and _is_uniform(counts):
        return "categorical", "numbered codes, used about equally"
    if n_rows >= 3 * n_values and fill > 0.3 and _is_ragged(values, counts):
        return "categorical", "numbered codes, some used far more than the next"
    # Codes such as postcodes have one length, are each used often, and are thinly scattered.
    is_one_length = values[0] >= 1000 and len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}")
    is_round = (values % 5 == 0).mean() > 0.5
    # A measure of six digits or more hardly ever comes twice, where a material's number does.
    n_uses = 1.5 if values[0] >= 100_000 else 10
    if is_one_length and n_rows >= n_uses * n_values and fill < 0.05 and not is_round:
        return "categorical", "codes of one length, each used often"
    return "numeric", "counts or amounts"


def are_years(name: str, values: np.ndarray) -> bool:
    """Whether the name and the values are those of years.

    A zero may stand for "never", as in the year of a renovation.
    """
    years = values[values > 0]
    return (
        name_hints.names_a_year(name)
        and len(years) > 0
        and 1500 <= years.min() <= years.max() <= 2200
    )


def _is_ragged(values: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the counts of neighbouring values differ too much for a measure, as an id's may.

    For two Poisson counts with one mean, (a - b)² / (a + b) averages 1. A measure that people
    round, or that was converted from another unit, is ragged too, but is rarer towards its ends.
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
    """Whether the values start at zero and the largest are rare, as with a count."""
    return len(values) > 5 and values[0] == 0 and counts[-2:].sum() < 0.05 * counts.max()


def _is_uniform(counts: np.ndarray) -> bool:
    """Whether the whole range is used about equally, as with codes. A measure thins out."""
    means = [part.mean() for part in np.array_split(counts, min(len(counts), 8))]
    return bool(min(means) > 0.6 * max(means))
