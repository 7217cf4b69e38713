"""The decisions behind one shared copy: what it keeps, and how coarsely it rounds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from embedder.runs import StoredRun
from embedder.runs.privacy.people import People
from embedder.runs.privacy.rounding import least_coarseness
from embedder.runs.privacy.suppression import Shown


@dataclass(frozen=True)
class CopyPlan:
    """Everything that is decided about a shared copy before it is built.

    `inputs` are the columns chosen for the copy. `min_rows` is the threshold for showing a group,
    and it counts people.
    """

    run: StoredRun
    min_rows: int
    inputs: frozenset[str]
    people: People
    shown: Shown

    @property
    def has_all_inputs(self) -> bool:
        return self.inputs == set(self.run.manifest.inputs)

    @property
    def rounds(self) -> bool:
        """Whether figures must be rounded. A copy of a rounded copy keeps them as they are."""
        left_out = self.run.manifest.left_out
        return self.min_rows > 1 and not (left_out and left_out.is_rounded)

    def has(self, name: str) -> bool:
        """Return whether this input was chosen, and has any category left."""
        return name in self.inputs and any(self.shown.categories.get(name, [True]))

    def new_codes(self, name: str) -> np.ndarray:
        """Return each category's code in the copy, indexed by its old code. NaN if it is hidden."""
        kept = self.shown.categories[name]
        return np.where(kept, np.cumsum(kept) - 1, np.nan)

    def _coarseness(self, figures: list[tuple[np.ndarray, np.ndarray]]) -> float:
        """Return the least safe coarseness for `figures`, which are pairs of (people, rows)."""
        people, rows = (np.concatenate(part) for part in zip(*figures, strict=True))
        return least_coarseness(people, rows / self.people.n_rows)

    @cached_property
    def category_coarseness(self) -> float:
        """The coarseness for the figures of categories, as `rounding` defines it.

        All columns count, chosen or not, so that two copies of one run round alike.
        """
        figures = [(np.array([self.people.total]), np.array([self.people.n_rows]))]
        for name, column in self.run.embedded.items():
            shown = self.shown.categories[name]
            figures.append((self.people.in_categories[name][shown], column.counts[shown]))
        return self._coarseness(figures)

    def _cell_figures(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the people in the shown cells, and their rows times the figures per cell."""
        yield np.empty(0), np.empty(0)
        for name, column in self.run.embedded.items():
            for breakdown in column.facts.breakdowns:
                other = self.run.embedded.get(breakdown.column)
                # Two columns that hold the same cells have one mean of each between them. A pair
                # that interacts has each cell's residual too.
                is_held_twice = other is not None and name in other.facts.level_places
                n_figures = (0.5 if is_held_twice else 1) + breakdown.interacts
                places = column.facts.level_places[breakdown.column]
                shown = self.shown.cells[name][:, places]
                rows = column.arrays.cell_rows[:, places][shown]
                yield self.people.in_cells[name][:, places][shown], n_figures * rows

    @cached_property
    def cell_coarseness(self) -> float:
        """The coarseness for the figures of cells."""
        return self._coarseness(list(self._cell_figures()))
