"""Counts the people behind each figure, since a shared copy's threshold is of people.

Training counts them for the column that was marked as naming people. For a column that was marked
later, and for a run of an earlier format, the stored figures give an upper bound. With no such
column, each row is taken to be a different person.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from embedder.base.text import listed, quoted
from embedder.errors import EmbedderError
from embedder.runs import Column, StoredRun
from embedder.runs.facts import Breakdown
from embedder.runs.manifest import Manifest
from embedder.tables.reading import name_key
from embedder.tables.roles.people import Person, listed_people, names_people


@dataclass(frozen=True)
class People:
    """The number of people in a run's table, in each category and in each cell.

    `columns` are the columns that name people. For each embedded column, `in_categories` has the
    shape (n_categories,) and `in_cells` has the shape (n_categories, n_levels).
    """

    columns: tuple[str, ...]
    were_counted: bool
    total: int
    n_rows: int
    in_categories: dict[str, np.ndarray]
    in_cells: dict[str, np.ndarray]

    @property
    def have_several_rows(self) -> bool:
        return self.total < self.n_rows

    def among(self, rows: np.ndarray | float) -> np.ndarray:
        """Estimate the people among so many rows, from the average number of rows per person."""
        return np.asarray(rows * (self.total / self.n_rows))


def markable_columns(manifest: Manifest) -> list[str]:
    """Return the columns that can be marked as naming people after training.

    A run knows nothing of the people in a column that was neither marked nor an input.
    """
    roles = manifest.roles
    return list(dict.fromkeys([*(roles.people or ()), *roles.categorical, *dict(roles.labels)]))


def marked_people(manifest: Manifest, person: Person = None) -> tuple[str, ...]:
    """Return the columns that name people: those in `person`, or else the run's own.

    An older run has none marked, so they are guessed from the columns' names.
    """
    if person is not None:
        known = {name_key(name): name for name in markable_columns(manifest)}
        if unknown := [name for name in listed_people(person) if name_key(name) not in known]:
            raise EmbedderError(
                f"This run cannot count people by {quoted(unknown[0])}. It can by "
                f"{listed(list(known.values()), 20)}. For another column, mark it and train again."
            )
        return tuple(known[name_key(name)] for name in listed_people(person))
    if manifest.roles.people is not None:
        return manifest.roles.people
    labels = {column.name: column.labels for column in manifest.encoder.categorical}
    codes = {name: name for name in manifest.roles.categorical} | dict(manifest.roles.labels)
    columns = manifest.reading.columns
    return tuple(
        name
        for name, code in codes.items()
        if code in labels and names_people(name, columns, len(labels[code]), labels[code])
    )


def _max_people(rows: np.ndarray, groups: np.ndarray, known_rows: np.ndarray) -> np.ndarray:
    """Return an upper bound on the people in each group, which has so many `rows`.

    Person i is known to have `known_rows[i]` rows in `groups[i]`. Each of a group's other rows
    could be a different person's.
    """
    known = (groups >= 0) & (groups < len(rows)) & (known_rows > 0)
    spare = np.bincount(groups[known].astype(int), known_rows[known] - 1, len(rows))
    return np.maximum(rows - spare, np.minimum(rows, 1))


class _PeopleBounds:
    """Upper bounds on the people in other columns' groups, from the figures of a person column."""

    def __init__(self, run: StoredRun, person: Column) -> None:
        self.run, self.person = run, person
        # The category that pools the rarest labels is not a single person.
        self.is_one = np.arange(len(person)) != person.categories.other

    @property
    def total(self) -> int:
        return self.run.manifest.n_rows - int(np.sum((self.person.counts - 1)[self.is_one]))

    def _commonest(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Return each person's commonest code, or mean, in that column, and the rows behind it."""
        arrays, companions = self.person.arrays, self.person.facts.companions
        if name not in companions:
            return np.full(len(self.person), -1), np.zeros(len(self.person))
        position = companions.index(name)
        return arrays.companions[:, position], arrays.companion_rows[:, position] * self.is_one

    def in_categories(self, column: Column) -> np.ndarray:
        if self.person.name in (column.name, *column.facts.determines):
            return np.ones(len(column))
        bound = _max_people(column.counts, *self._commonest(column.name))
        for breakdown in self.person.facts.breakdowns:
            if breakdown.column == column.name:
                places = self.person.facts.level_places[column.name]
                rows = self.person.arrays.cell_rows[self.is_one, places]
                codes = np.broadcast_to(self.run.level_codes(breakdown), rows.shape)
                bound = np.minimum(bound, _max_people(column.counts, codes.ravel(), rows.ravel()))
        return bound

    def _constant_value(self, name: str) -> np.ndarray:
        """Return the one value that each person has in all their rows, or NaN if it varies."""
        values, rows = self._commonest(name)
        is_constant = name in self.run.embedded or name in self.person.facts.determines
        return np.where((rows == self.person.counts) & is_constant, values, np.nan)

    def in_cells(self, column: Column, breakdown: Breakdown) -> np.ndarray:
        rows = column.arrays.cell_rows[:, column.facts.level_places[breakdown.column]]
        values = self._constant_value(breakdown.column)
        if breakdown.spans:
            levels = breakdown.range_of(values)
        else:
            is_level = values[:, None] == self.run.level_codes(breakdown)
            levels = np.where(is_level.any(axis=1), is_level.argmax(axis=1), -1)
        cells = np.where(
            levels >= 0, self._constant_value(column.name) * rows.shape[1] + levels, -1
        )
        return _max_people(rows.ravel(), cells, self.person.counts).reshape(rows.shape)


def count_people(run: StoredRun, marked: tuple[str, ...]) -> People:
    """Count the people in every category and cell, by the least of all known bounds."""
    manifest, codes = run.manifest, dict(run.manifest.roles.labels)
    columns = tuple(dict.fromkeys([*marked, *(codes[name] for name in marked if name in codes)]))
    counted = (
        manifest.people if manifest.people and manifest.people.column in ("", *marked) else None
    )
    inputs = [run.embedded[name] for name in columns if name in run.embedded]
    most = max(inputs, key=len, default=None)
    bounds = None if most is None or (counted and counted.column) else _PeopleBounds(run, most)

    def in_categories(column: Column) -> np.ndarray:
        # Many lines of one basket are still one person's.
        known = [column.cases.astype(float)]
        known += [column.arrays.people] if counted else []
        # The rows of one order, or of one id that is no input, may all be one person's.
        clustering = column.facts.clustering
        if clustering and clustering.column == manifest.roles.cluster_by not in manifest.inputs:
            known += [] if clustering.are_days else [column.arrays.clusters]
        known += [bounds.in_categories(column)] if bounds else []
        known += [np.ones(len(column))] if column.name in columns else []
        return np.fmin.reduce(known)

    categories = {name: in_categories(column) for name, column in run.embedded.items()}

    def in_cells(column: Column) -> Iterator[np.ndarray]:
        yield np.empty((len(column), 0))
        for breakdown in column.facts.breakdowns:
            places = column.facts.level_places[breakdown.column]
            people = np.fmin(column.arrays.cell_rows[:, places], categories[column.name][:, None])
            if breakdown.column in categories:
                people = np.fmin(people, categories[breakdown.column][run.level_codes(breakdown)])
            if counted:
                people = np.fmin(people, column.arrays.cell_people[:, places])
            yield np.fmin(people, bounds.in_cells(column, breakdown)) if bounds else people

    return People(
        columns,
        counted is not None,
        min(counted.n if counted else manifest.n_rows, bounds.total if bounds else manifest.n_rows),
        manifest.n_rows,
        categories,
        {name: np.hstack(list(in_cells(column))) for name, column in run.embedded.items()},
    )
