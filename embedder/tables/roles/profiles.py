"""Summarise each column for the user: counts, examples, and a suggested role with its reason."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import pandas as pd
import pyarrow.compute as pc

from embedder.errors import EmbedderError
from embedder.tables.reading import Table, TextCells, as_text
from embedder.tables.roles.column_types import suggest_role
from embedder.tables.roles.role import Role, count_values

_profiles: "WeakKeyDictionary[Table, dict[str, ColumnProfile]]" = WeakKeyDictionary()


@dataclass(frozen=True)
class ColumnProfile:
    """One column's suggested role, its numbers of distinct and missing values, and examples."""

    name: str
    role: Role
    reason: str
    distinct: int
    missing: int
    examples: list[str]


def profile_columns(table: Table) -> list[ColumnProfile]:
    return [column_profile(table, name) for name in table.columns]


def column_profile(table: Table, name: str) -> ColumnProfile:
    """Return a column's profile, which is computed once for each table."""
    known = _profiles.setdefault(table, {})
    if name not in known:
        role, reason = suggest_role(table, name)
        try:
            distinct, missing = count_values(table, name, role)
        except EmbedderError:
            distinct, missing = count_values(table, name, "ignore")
        if distinct == 1 and missing and role != "date":
            role, reason = "categorical", "one value, or none"
            distinct, missing = count_values(table, name, role)
        elif distinct <= 1:
            role, reason = "ignore", "the same in every row" if distinct else "empty"
        known[name] = ColumnProfile(name, role, reason, distinct, missing, _examples(table, name))
    return known[name]


def input_role(table: Table, name: str) -> Role:
    """Return the role in which a column is an input, even if it is an id or free text."""
    role = column_profile(table, name).role
    return "categorical" if role == "ignore" else role


def _examples(table: Table, name: str) -> list[str]:
    """Return up to five distinct values from the top of the column, as text."""
    cells = table.cells(name)
    if isinstance(cells, TextCells):
        codes = pd.unique(cells.codes[:5_000])
        values = (
            cells.values.take(codes[codes >= 0][:5]) if codes.max(initial=-1) >= 0 else cells.values
        )
    else:
        values = as_text(pc.unique(cells.drop_null()[:5_000])[:5]).values
    return list(dict.fromkeys(text.strip()[:80] for text in values[:5].to_pylist()))
