"""Chooses the small categories and cross-table cells that a shared copy hides.

A group of too few people is hidden. Where a total less its shown parts would give such a group
straight back, the smallest of those parts is hidden too. Statistical offices call these primary and
complementary suppression. One pass goes over these totals:

- The whole table is the sum of a column's categories.
- A category is the sum of those that lie within it, as a department is of its divisions.
- A category is the sum of its cells across another column.

Longer chains of subtraction are left to the rounding, whose errors add up along them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from embedder.runs import Column, StoredRun
from embedder.runs.privacy.people import People


@dataclass(frozen=True)
class Shown:
    """Boolean masks, by column name, of what a copy may show.

    `categories[name]` has an entry for each category, or for each range of a numeric column.
    `cells[name]` has the shape (n_categories, n_levels), like that column's arrays.
    """

    categories: dict[str, np.ndarray]
    cells: dict[str, np.ndarray]


class Groups(NamedTuple):
    """The rows and the people of some categories or cells, and a mask of those that are shown."""

    rows: np.ndarray
    people: np.ndarray
    shown: np.ndarray


def _complements(
    parts: Groups,
    totals: Groups,
    belongs_to: np.ndarray,
    threshold: int,
    earlier: np.ndarray | None = None,
) -> np.ndarray:
    """Return a mask of the smallest shown part of each total that exposes a small group.

    Part i belongs to the total `belongs_to[i]`, or to none if that is -1. An `earlier` complement
    must not be recoverable either, or it would protect nothing.
    """
    n_totals = len(totals.rows)
    shown = np.flatnonzero(parts.shown & (belongs_to >= 0))
    hidden = np.flatnonzero(~parts.shown & (belongs_to >= 0))

    def left_of(total: np.ndarray, part: np.ndarray) -> np.ndarray:
        return total - np.bincount(belongs_to[shown], part[shown], n_totals)

    rows_left, people_left = left_of(totals.rows, parts.rows), left_of(totals.people, parts.people)
    # A person may be in several parts, so both of these are lower bounds.
    np.maximum.at(people_left, belongs_to[hidden], parts.people[hidden])
    is_exposed = (rows_left > 0) & (people_left < threshold)
    if earlier is not None:
        lines = belongs_to[earlier]
        is_exposed[lines[parts.rows[earlier] == rows_left[lines]]] = True
    candidates = shown[(is_exposed & totals.shown)[belongs_to[shown]]]
    candidates = candidates[np.argsort(parts.rows[candidates], kind="stable")]
    marks = np.zeros(len(parts.rows), bool)
    marks[candidates[np.unique(belongs_to[candidates], return_index=True)[1]]] = True
    return marks


def _parents(run: StoredRun, column: Column) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each coarser column that this one is nested in, the finest first.

    Each name comes with every category's code in that parent. A category with rows in several of
    the parent's categories has -1.
    """
    nested = {*column.facts.determines, column.facts.parent}.intersection(column.facts.companions)
    coarser = [run.embedded[name] for name in run.columns if name in nested]
    for parent in sorted(coarser, key=len, reverse=True):
        if len(parent) < len(column):
            position = column.facts.companions.index(parent.name)
            codes, rows = (
                column.arrays.companions[:, position],
                column.arrays.companion_rows[:, position],
            )
            is_within = (rows == column.counts) & (codes >= 0) & (codes < len(parent))
            yield parent.name, np.where(is_within, codes, -1).astype(np.int64)


def _suppress_categories(run: StoredRun, people: People, threshold: int) -> dict[str, Groups]:
    """Decide which categories of each column are shown.

    Coarse columns come first, since a category that they hide is not a known total for a finer one.
    """
    table = Groups(np.array([people.n_rows]), np.array([people.total]), np.array([True]))
    columns: dict[str, Groups] = {}
    for column in sorted(run.embedded.values(), key=len):
        counted = people.in_categories[column.name]
        parts = Groups(column.counts, counted, counted >= threshold)
        sums = [(columns[name], codes) for name, codes in _parents(run, column)]
        for totals, belongs_to in (*sums, (table, np.zeros(len(column), np.int64))):
            parts.shown[_complements(parts, totals, belongs_to, threshold)] = False
        columns[column.name] = parts
    return columns


def _shown_ranges(run: StoredRun, people: People, threshold: int) -> dict[str, np.ndarray]:
    """Return, for each numeric column, a mask of the ranges that have enough people."""
    rows: dict[str, np.ndarray] = {}
    for column in run.embedded.values():
        for other, places in column.facts.level_places.items():
            if other not in run.embedded:
                in_ranges = np.nansum(column.arrays.cell_rows[:, places], axis=0, dtype=float)
                rows[other] = np.maximum(rows.get(other, 0), in_ranges)
    return {
        name: (people.among(range_rows) >= threshold) & (name not in people.columns)
        for name, range_rows in rows.items()
    }


class _CellTable(NamedTuple):
    """The non-empty cells of a pair of columns, as one of the two, the `holder`, stores them.

    `places` index the holder's arrays, and `codes` has each cell's code in both columns.
    """

    holder: str
    places: tuple[np.ndarray, np.ndarray]
    codes: dict[str, np.ndarray]
    rows: np.ndarray
    people: np.ndarray


def _cell_tables(run: StoredRun, people: People) -> dict[tuple[str, ...], list[_CellTable]]:
    """Group the stored cells by pair of columns.

    Both columns of a pair may store its cells, and must then hide the same ones.
    """
    pairs: dict[tuple[str, ...], list[_CellTable]] = {}
    for name, column in run.embedded.items():
        for breakdown in column.facts.breakdowns:
            span = column.facts.level_places[breakdown.column]
            categories, levels = np.nonzero(column.arrays.cell_rows[:, span] > 0)
            places = categories, span.start + levels
            codes = {name: categories, breakdown.column: run.level_codes(breakdown)[levels]}
            counts = column.arrays.cell_rows[places], people.in_cells[name][places]
            pairs.setdefault(tuple(sorted(codes)), []).append(
                _CellTable(name, places, codes, *counts)
            )
    return pairs


def what_to_show(run: StoredRun, people: People, threshold: int) -> Shown:
    """Apply primary and complementary suppression to the categories, and then to the cells."""
    cells = {n: np.zeros(c.arrays.cell_rows.shape, bool) for n, c in run.embedded.items()}
    empty = {vocabulary.name: np.zeros(0, bool) for vocabulary in run.manifest.encoder.categorical}
    if threshold == 1:
        every = {name: np.ones(len(column), bool) for name, column in run.embedded.items()}
        ranges = {name: mask | True for name, mask in _shown_ranges(run, people, 0).items()}
        return Shown(empty | every | ranges, {name: ~mask for name, mask in cells.items()})
    columns = _suppress_categories(run, people, threshold)
    categories = {name: groups.shown for name, groups in columns.items()}
    categories = empty | categories | _shown_ranges(run, people, threshold)
    for pair, tables in _cell_tables(run, people).items():
        first, second = (np.concatenate([table.codes[name] for table in tables]) for name in pair)
        _, unique, inverse = np.unique(first << 32 | second, return_index=True, return_inverse=True)
        codes = dict(zip(pair, (first[unique], second[unique]), strict=True))
        counted = np.concatenate([table.people for table in tables])[unique]
        shown = np.all([counted >= threshold, *(categories[n][codes[n]] for n in pair)], axis=0)
        parts = Groups(np.concatenate([table.rows for table in tables])[unique], counted, shown)
        complements = None
        for name in filter(columns.__contains__, pair):
            complements = _complements(parts, columns[name], codes[name], threshold, complements)
            shown[complements] = False
        marks = np.split(shown[inverse], np.cumsum([len(table.rows) for table in tables])[:-1])
        for table, mask in zip(tables, marks, strict=True):
            cells[table.holder][table.places] = mask
    return Shown(categories, cells)
