"""Warns before training that nearly all of a column's categories are too rare to place."""

from embedder.base.text import quoted
from embedder.runs.column import MIN_ROWS_TO_PLACE
from embedder.tables.reading import Table
from embedder.tables.roles import CooccurrenceRoles, profile_columns
from embedder.tables.roles.cooccurrence import item_columns

LEAST_PLACED_SHARE = 0.1
# This many points make a map, however many others are too rare.
ENOUGH_PLACED = 30


def _placed(table: Table, name: str) -> tuple[int, int]:
    """Return how many of a column's categories have enough rows, and how many it has."""
    counts = table.labels(name).value_counts()
    return int((counts >= MIN_ROWS_TO_PLACE).sum()), int((counts > 0).sum())


def rarity_warnings(table: Table, roles: CooccurrenceRoles) -> list[str]:
    """Return a warning for each such input, which names a coarser column if the table has one."""
    others = [profile.name for profile in profile_columns(table) if profile.role == "categorical"]
    warnings = []
    for name in roles.categorical:
        n_placed, n_all = _placed(table, name)
        if n_placed >= min(ENOUGH_PLACED, LEAST_PLACED_SHARE * n_all):
            continue
        usable = item_columns(table, roles.basket, others) if roles.basket else others
        coarser = max(usable, key=lambda other: _placed(table, other)[0], default=name)
        advice = (
            f"The coarser column {quoted(coarser)} will give a better map."
            if _placed(table, coarser)[0] > max(2, n_placed)
            else "Add a column that groups them, or use more rows."
        )
        warnings.append(
            f"Only {n_placed:,} of the {n_all:,} categories of {quoted(name)} have the "
            f"{MIN_ROWS_TO_PLACE} rows that a place on the map needs. {advice}"
        )
    return warnings
