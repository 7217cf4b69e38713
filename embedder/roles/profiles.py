"""A suggested role for each column, with the reason."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from embedder.errors import EmbedderError
from embedder.reading import AmbiguousColumn, Table
from embedder.reading.cells import TextCells, as_text, is_missing_marker, matches, spaced_sample
from embedder.reading.forms import readable_share
from embedder.roles import hints
from embedder.roles.integers import ROWS_TO_JUDGE_IDS, Role, whole_number_role

__all__ = ["ColumnProfile", "Role", "column_profile", "holds_numbers", "profile_columns"]

_MOSTLY = 0.8
_MOST_LABELS_TO_MERGE = 200_000
_profiles: "WeakKeyDictionary[Table, dict[str, ColumnProfile]]" = WeakKeyDictionary()


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    role: Role
    reason: str
    distinct: int
    missing: int
    examples: list[str]


def profile_columns(table: Table) -> list[ColumnProfile]:
    return [column_profile(table, name) for name in table.columns]


def column_profile(table: Table, name: str) -> ColumnProfile:
    known = _profiles.setdefault(table, {})
    if name not in known:
        role, reason = _suggest(table, name)
        try:
            distinct, missing = count_values(table, name, role)
        except EmbedderError:
            distinct, missing = count_values(table, name, "ignore")
        if distinct <= 1:
            role, reason = "ignore", "the same in every row" if distinct else "empty"
            if distinct and missing:
                reason = "only one value"
        known[name] = ColumnProfile(name, role, reason, distinct, missing, _examples(table, name))
    return known[name]


def count_values(table: Table, name: str, role: Role) -> tuple[int, int]:
    """Return how many values are distinct and how many are missing, when read in that role."""
    cells = table.cells(name)
    if role in ("numeric", "date"):
        values = table.numbers(name) if role == "numeric" else table.dates(name)
        missing = np.isnan(values)
        return len(pd.unique(values[~missing])), int(missing.sum())
    if not isinstance(cells, TextCells):
        return pc.count_distinct(cells).as_py(), cells.null_count
    if role == "ignore" and len(cells.values) > _MOST_LABELS_TO_MERGE:
        used = np.bincount(cells.codes.astype(np.int64) + 1, minlength=1)
        return int(np.count_nonzero(used[1:])), int(used[0])
    labels = table.labels(name)
    return len(labels.categories), int((labels.codes < 0).sum())


def holds_numbers(table: Table, name: str) -> bool:
    """Whether the column is one of numbers, a few stray words aside."""
    cells = table.cells(name)
    if not isinstance(cells, TextCells):
        return bool(pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))
    return _mostly("decimal", cells)


def _mostly(kind: str, cells: TextCells) -> bool:
    share = readable_share(kind, cells.values)
    if share == 1 or share < 0.5:
        return share == 1
    # "1", "2", "3", "4+" are labels; many different numbers and one word are not.
    n_values = len(cells.values)
    return share >= _MOSTLY and (n_values > 12 or n_values > cells.counts.sum() / 2)


def _suggest(table: Table, name: str) -> tuple[Role, str]:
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
    if holds_numbers(table, name):
        if reason := _written_as_codes(name, cells):
            role, label_reason = _label_role(table, name, cells)
            return role, reason if role == "categorical" else label_reason
        return _number_role(table, name)
    if _mostly("date_order", cells):
        try:
            table.dates(name)
        except AmbiguousColumn as error:
            return "date", str(error)
        except EmbedderError as error:
            if len(cells.values) > 12 or hints.names_a_date(name):
                return "date", str(error)
        else:
            return "date", "dates"
    return _label_role(table, name, cells)


def _written_as_codes(name: str, cells: TextCells) -> str | None:
    sample = pc.utf8_trim_whitespace(spaced_sample(cells.values, 5_000))
    sample = sample.filter(~is_missing_marker(sample))
    if hints.names_a_measure(name):
        return None
    if matches(sample, r"^[0-9]+[A-Za-z]$").any() and matches(sample, r"^[0-9]+[A-Z]?$").all():
        is_flat_or_seat = matches(sample, "B$").any() or hints.names_a_code(name)
        return "codes" if is_flat_or_seat else None
    if not matches(sample, r"^\+?[0-9]+$").all():
        return None
    if matches(sample, "^0[0-9]").any():
        return "codes with leading zeros"
    return "long codes" if matches(sample, "[0-9]{15}").all() else None


def _number_role(table: Table, name: str) -> tuple[Role, str]:
    try:
        numbers = table.numbers(name)
    except EmbedderError as error:
        cells = as_text(table.cells(name))
        if hints.names_a_code(name) and not isinstance(error, AmbiguousColumn):
            return _label_role(table, name, cells)
        return "numeric", str(error)
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) == 0 or (numbers != np.floor(numbers)).any():
        return "numeric", "measurements"
    cells = table.cells(name)
    if isinstance(cells, TextCells) and matches(cells.values[:200], r"[\p{Sc}%,]").any():
        return "numeric", "amounts"
    if _are_compact_dates(table, name, numbers):
        return "date", "dates written without separators"
    return whole_number_role(name, numbers)


def _are_compact_dates(table: Table, name: str, numbers: np.ndarray) -> bool:
    low, high = numbers.min(), numbers.max()
    are_days = low >= 1900_01_01 and high <= 2100_12_31 and not hints.names_a_measure(name)
    are_months = low >= 1900_01 and high <= 2100_12
    if not (are_days or (are_months and hints.names_a_date(name))):
        return False
    try:
        table.dates(name)
    except EmbedderError:
        return False
    return hints.names_a_date(name) or not hints.names_a_code(name)


def _label_role(table: Table, name: str, cells: TextCells) -> tuple[Role, str]:
    distinct, missing = count_values(table, name, "ignore")
    n_filled = len(table) - missing
    sample = spaced_sample(cells.values, 200).to_pylist()
    # Chinese and Japanese put no spaces between words.
    is_long = bool(sample) and (
        np.mean([len(text.split()) for text in sample]) >= 5
        or np.mean([sum(character >= "\u3040" for character in text) for text in sample]) >= 15
    )
    if is_long and distinct > n_filled / 2 and n_filled >= 5:
        return "ignore", "free text"
    if n_filled >= ROWS_TO_JUDGE_IDS and distinct > 0.95 * n_filled:
        return "ignore", "a different value in nearly every row, like an id"
    return "categorical", "labels"


def _examples(table: Table, name: str) -> list[str]:
    cells = table.cells(name)
    if isinstance(cells, TextCells):
        codes = pd.unique(cells.codes[:5_000])
        values = (
            cells.values.take(codes[codes >= 0][:5]) if codes.max(initial=-1) >= 0 else cells.values
        )
    else:
        values = as_text(pc.unique(cells.drop_null()[:5_000])[:5]).values
    return list(dict.fromkeys(text.strip()[:80] for text in values[:5].to_pylist()))
