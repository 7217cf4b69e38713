"""Columns that nest, as product, group and category do, taken as one thing."""

from dataclasses import dataclass

import numpy as np

from embedder.analysis import figure_text
from embedder.analysis.verdicts import ROUGHLY_STABLE
from embedder.runs import Column, StoredRun

# More points than this are a crowd, in which no label can be read.
MAX_TO_OPEN_AT = 100


@dataclass(frozen=True)
class Hierarchy:
    """From the coarsest column to the finest. Most chains have one."""

    levels: tuple[Column, ...]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.levels]

    @property
    def title(self) -> str:
        return " › ".join(" = ".join((c.name, *c.facts.same_as)) for c in self.levels)

    @property
    def opening(self) -> Column:
        """The finest level that can be read."""

        def merit(column: Column) -> tuple[bool, ...]:
            repeats = (column.facts.replication["effect"] or 0) >= ROUGHLY_STABLE
            return column.is_readable, len(column) > 2, len(column) <= MAX_TO_OPEN_AT, repeats

        best = max(map(merit, self.levels))
        fitting = [column for column in self.levels if merit(column) == best]
        return fitting[-1] if all(best) else fitting[0]


def by_importance(run: StoredRun) -> list[Column]:
    """Columns that are one to one give one map, under the name of the first."""
    places = {name: at for at, name in enumerate(run.columns)}
    columns = [
        column
        for name, column in run.embedded.items()
        if all(places[name] < places[twin] for twin in column.facts.same_as)
    ]
    return sorted(columns, key=lambda column: (not column.is_readable, -column.prominence))


def chains(run: StoredRun) -> list[Hierarchy]:
    """Each column is in one. Those that matter most come first."""
    ranked = by_importance(run)
    left = {column.name: column for column in ranked}

    def upwards(column: Column) -> list[Column]:
        levels = [column]
        while (parent := left.get(levels[0].facts.parent or "")) and parent not in levels:
            levels.insert(0, parent)
        return levels

    found = []
    while left:
        levels = max(map(upwards, left.values()), key=len)
        found.append(Hierarchy(tuple(levels)))
        for column in levels:
            del left[column.name]
    return sorted(found, key=lambda chain: min(map(ranked.index, chain.levels)))


def opening_names(run: StoredRun) -> list[str]:
    """One column of each chain, those that matter most first."""
    return [chain.opening.name for chain in chains(run)]


def chain_of(run: StoredRun, column: Column) -> Hierarchy:
    names = (column.name, *column.facts.same_as)
    found = (chain for chain in chains(run) if any(c.name in names for c in chain.levels))
    return next(found, Hierarchy((column,)))


def first_map(run: StoredRun) -> Column:
    """The most important column with enough categories to make a picture."""
    openings = [chain.opening for chain in chains(run)]
    return next((c for c in openings if len(c) > 2 and c.is_readable), openings[0])


def inside(run: StoredRun, column: Column, label: str) -> tuple[Column, tuple[str, ...]] | None:
    """The next level down, and the labels there that lie in this category."""
    for child in chain_of(run, column).levels:
        if child.facts.parent == column.name and column.name in child.facts.companions:
            parents = child.arrays.companions[:, child.facts.companions.index(column.name)]
            codes = np.flatnonzero(parents == column.code(label))
            return (child, tuple(child.labels[code] for code in codes)) if len(codes) > 1 else None
    return None


def idle_line(run: StoredRun) -> str:
    """Names the columns with nothing to show."""
    names = [chain.opening.name for chain in chains(run) if not chain.opening.is_readable]
    return f"Nothing clear to add from {figure_text.some(names, 6)}." if names else ""
