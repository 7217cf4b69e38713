"""Treats nested columns, such as product, group and category, as one hierarchy."""

from dataclasses import dataclass

import numpy as np

from embedder.analysis import figure_text
from embedder.analysis.opening import default_view, makes_a_map, well_placed
from embedder.analysis.verdicts import ROUGHLY_STABLE, STABLE
from embedder.runs import Column, StoredRun

# With more points than this, a map is too crowded for its labels to be read.
MAX_TO_OPEN_AT = 100
# With fewer points than this, a map has little to show.
FULL_MAP = 7
FULL_SCALE = 13


@dataclass(frozen=True)
class Hierarchy:
    """A chain of nested columns, from the coarsest to the finest. Most chains have one column."""

    levels: tuple[Column, ...]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.levels]

    @property
    def title(self) -> str:
        return " › ".join(" = ".join((c.name, *c.facts.same_as)) for c in self.levels)

    @property
    def opening(self) -> Column:
        """The level to show first: the finest with a readable, stable and uncrowded map.

        If no level has all of that, it is the coarsest of those that come closest.
        """

        def merit(column: Column) -> tuple[bool, ...]:
            repeats = (column.facts.replication["effect"] or 0) >= ROUGHLY_STABLE
            return column.is_readable, len(column) > 2, len(column) <= MAX_TO_OPEN_AT, repeats

        best = max(map(merit, self.levels))
        fitting = [column for column in self.levels if merit(column) == best]
        return fitting[-1] if all(best) else fitting[0]

    @property
    def best_map(self) -> Column:
        """The finest level that makes a full map, or else `opening`.

        A crowded map is passed over, unless other rows would keep its neighbours.
        """
        maps = [column for column in self.levels if _is_full_map(column)]
        clear = list(filter(_is_clear, maps))
        return clear[-1] if clear else next(iter(maps), self.opening)


def _is_clear(column: Column) -> bool:
    view = default_view(column)
    is_stable = (column.replication(view) or 0) >= STABLE or well_placed(column, view) is not None
    return is_stable or len(column) <= MAX_TO_OPEN_AT


def _is_full_map(column: Column) -> bool:
    """Return whether a column makes a map worth opening on. A short scale only shows its order."""
    least = FULL_SCALE if column.categories.ordered else FULL_MAP
    return bool(np.sum(~column.rare) >= least) and makes_a_map(column, default_view(column))


def by_importance(run: StoredRun) -> list[Column]:
    """Return the columns, the most important first. Of one-to-one columns, only the
    first is kept.
    """
    places = {name: position for position, name in enumerate(run.columns)}
    columns = [
        column
        for name, column in run.embedded.items()
        if all(places[name] < places[twin] for twin in column.facts.same_as)
    ]
    return sorted(columns, key=lambda column: (not column.is_readable, -column.prominence))


def chains(run: StoredRun) -> list[Hierarchy]:
    """Divide the columns into hierarchies, and return these with the most important first."""
    ranked = by_importance(run)
    left = {column.name: column for column in ranked}

    def upwards(column: Column) -> list[Column]:
        levels = [column]
        while (parent := left.get(levels[0].facts.parent or "")) and parent not in levels:
            levels.insert(0, parent)
        return levels

    hierarchies = []
    while left:
        levels = max(map(upwards, left.values()), key=len)
        hierarchies.append(Hierarchy(tuple(levels)))
        for column in levels:
            del left[column.name]
    return sorted(hierarchies, key=lambda chain: min(map(ranked.index, chain.levels)))


def chain_of(run: StoredRun, column: Column) -> Hierarchy:
    """Return the hierarchy that holds this column, or a column that is one to one with it."""
    names = (column.name, *column.facts.same_as)
    matching = (chain for chain in chains(run) if any(c.name in names for c in chain.levels))
    return next(matching, Hierarchy((column,)))


def first_map(run: StoredRun) -> Column:
    """Return the most important column that makes a full map, or else the map of all small ones."""
    hierarchies = chains(run)
    maps = [chain.best_map for chain in hierarchies]
    maps = [column for column in maps if makes_a_map(column, default_view(column))]
    if full := [column for column in maps if _is_full_map(column)]:
        return full[0]
    if run.joint is not None and run.joint.is_readable:
        return run.joint
    openings = [chain.opening for chain in hierarchies]
    return next(
        iter(maps), next((c for c in openings if len(c) > 2 and c.is_readable), openings[0])
    )


def inside(run: StoredRun, column: Column, label: str) -> tuple[Column, tuple[str, ...]] | None:
    """Return the next finer column and its labels that lie in this category, if there
    are several.
    """
    for child in chain_of(run, column).levels:
        if child.facts.parent == column.name and column.name in child.facts.companions:
            parents = child.arrays.companions[:, child.facts.companions.index(column.name)]
            codes = np.flatnonzero(parents == column.code(label))
            return (child, tuple(child.labels[code] for code in codes)) if len(codes) > 1 else None
    return None


def idle_line(run: StoredRun) -> str:
    """Return a sentence that names the columns with nothing to show, if there are any."""
    names = [chain.opening.name for chain in chains(run) if all(c.is_idle for c in chain.levels)]
    return f"Nothing clear to add from {figure_text.some(names, 6)}." if names else ""
