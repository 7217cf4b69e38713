"""Which column to predict, and what kind of task that is."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from embedder import limits
from embedder.errors import EmbedderError
from embedder.reading import Table
from embedder.roles import hints
from embedder.roles.profiles import ColumnProfile, column_profile
from embedder.roles.suggestion import holds_numbers

Task = Literal["regression", "binary", "multiclass"]

_MOST_CLASS_CODES = 5


def suggest_target(table: Table, profiles: Sequence[ColumnProfile]) -> str | None:
    """A column named like a target, or else the last one that could be."""
    possible = [
        profile
        for profile in profiles
        if profile.role == "numeric"
        or (profile.role == "categorical" and profile.distinct <= limits.MAX_CLASSES)
    ]
    possible = [profile for profile in possible if profile.missing < len(table) / 2] or possible
    if not possible:
        return None
    ranks = {profile.name: hints.target_rank(profile.name) for profile in possible}
    if {"x", "y"} <= {name.lower() for name in table.columns}:
        # Beside an x, y is a coordinate.
        ranks = {name: rank for name, rank in ranks.items() if name.lower() != "y"}
    if named := [(rank, len(name), name) for name, rank in ranks.items() if rank is not None]:
        return min(named)[2]
    numeric = [profile for profile in possible if profile.role == "numeric"]
    last = possible[-1]
    is_outcome = last.distinct == 2 and sum(p.role == "categorical" for p in possible) > 1
    return last.name if is_outcome or not numeric else numeric[-1].name


def suggest_task(table: Table, target: str) -> Task:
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
    is_coded = hints.names_a_code(name) or "codes with" in profile.reason
    return "multiclass" if is_coded or n_values <= _MOST_CLASS_CODES else "regression"
