"""Suggest which column to predict, as which task, and how its classes and blanks are meant."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import numpy as np

from embedder.base import limits
from embedder.errors import EmbedderError
from embedder.tables.reading import Table, TextCells
from embedder.tables.roles import name_hints
from embedder.tables.roles.column_types import are_years, has_leading_zeros, holds_numbers
from embedder.tables.roles.profiles import ColumnProfile, column_profile

Task = Literal["regression", "binary", "multiclass"]

BlankTarget = Literal["skip", "zero"]

_MOST_CLASS_CODES = 5
# Of two classes that are about as common, neither stands out as the event.
_MOST_SHARE_OF_AN_EVENT = 0.4
_MANY_BLANKS = 0.05


def suggest_target(table: Table, profiles: Sequence[ColumnProfile]) -> str | None:
    """Return the likeliest target, or None if no column is likely.

    A column that is named like a target comes first, then a last column that looks like one, and
    then the only measure. None is safer than a guess, since a user easily trains on a wrong target.
    """
    possible = [profile for profile in profiles if _could_be_target(table, profile)]
    ranks = {
        p.name: name_hints.target_rank(
            p.name, is_number=p.role == "numeric", is_yes_or_no=p.distinct == 2
        )
        for p in possible
    }
    if named := [(rank, len(name), name) for name, rank in ranks.items() if rank is not None]:
        return min(named)[2]
    numeric = [profile for profile in possible if profile.role == "numeric"]
    used = [profile for profile in profiles if profile.role != "ignore"]
    if len(used) > 1 and used[-1] in possible and _stands_as_a_result(used[-1], used[:-1]):
        return used[-1].name
    return numeric[0].name if len(numeric) == 1 else None


def _could_be_target(table: Table, profile: ColumnProfile) -> bool:
    name = profile.name
    is_given = (
        name_hints.names_a_coordinate(name, table.columns)
        or name_hints.names_a_circumstance(name)
        or name_hints.names_an_exposure(name)
    )
    if profile.missing >= len(table) / 2 or is_given:
        return False
    if profile.role != "numeric":
        return profile.role == "categorical" and profile.distinct <= limits.MAX_CLASSES
    with suppress(EmbedderError):
        return not name_hints.names_a_code(name) and not are_years(name, table.numbers(name))
    return True


def _stands_as_a_result(last: ColumnProfile, before: Sequence[ColumnProfile]) -> bool:
    """Whether the last column looks like a target.

    Tables that are made for prediction end with their target, which is then unlike the column
    before.
    """
    if name_hints.are_of_a_series(last.name, before[-1].name):
        return False
    if last.role == "numeric":
        return True
    has_labels = any(profile.role in ("categorical", "date") for profile in before)
    is_flag_among_flags = before[-1].distinct == 2 and any(p.role == "numeric" for p in before)
    is_class = name_hints.names_a_class(last.name) or (
        last.distinct == 2 and not is_flag_among_flags
    )
    return is_class and has_labels


def suggest_task(table: Table, target: str) -> Task:
    """Return the task that suits the target's values: regression, binary or multiclass."""
    name = table.find(target)
    profile = column_profile(table, name)
    if not holds_numbers(table, name):
        return "binary" if profile.distinct == 2 else "multiclass"
    try:
        numbers = table.numbers(name)
    except EmbedderError:
        return "multiclass" if profile.role == "categorical" else "regression"
    n_values = len(np.unique(numbers[~np.isnan(numbers)]))
    if n_values == 2 or (profile.role == "categorical" and profile.distinct == 2):
        return "binary"
    if profile.role != "categorical" or n_values > limits.MAX_CLASSES:
        return "regression"
    cells = table.cells(name)
    is_coded = name_hints.names_a_code(name) or (
        isinstance(cells, TextCells) and has_leading_zeros(cells)
    )
    return "multiclass" if is_coded or n_values <= _MOST_CLASS_CODES else "regression"


def suggest_positive(table: Table, target: str) -> str | None:
    """Return the class of a binary target that is the event, or None for a plain yes or a 1.

    Its label decides, as "Canceled" does beside "Not_Canceled". Failing that it is the rarer.
    """
    labels = table.labels(target)
    if len(labels.categories) != 2 or holds_numbers(table, target):
        return None
    first, last = map(str, labels.categories)
    lead = name_hints.event_rank(first) - name_hints.event_rank(last)
    is_rare = np.mean(labels.codes[labels.codes >= 0] == 0) < _MOST_SHARE_OF_AN_EVENT
    if lead > 0 or (lead == 0 and is_rare and not labels.ordered):
        return first
    return None if name_hints.is_a_yes(last) else last


def blanks_are_zeros(target: str, values: np.ndarray) -> bool:
    """Whether the target counts events, and is blank in place of 0, as in an advertising export.

    Such a count is often blank and comes down to 1, but is never 0.
    """
    known = values[~np.isnan(values)]
    if not 0 < len(known) <= (1 - _MANY_BLANKS) * len(values):
        return False
    return name_hints.names_events(target) and known.min() == 1 and not (known % 1).any()


def with_blanks_as(meaning: BlankTarget, values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values) if meaning == "zero" else values
