"""A categorical column of a run with no target."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from embedder.errors import EmbedderError
from embedder.runs.arrays import CooccurrenceArrays
from embedder.runs.column import Column
from embedder.runs.manifest import CooccurrenceFacts, View


@dataclass(frozen=True, eq=False)
class CooccurrenceColumn(Column):
    """Its categories are alike if the other columns look alike in their rows."""

    facts: CooccurrenceFacts
    arrays: CooccurrenceArrays

    @property
    def prominence(self) -> float:
        return self.facts.size

    @property
    def orientation(self) -> np.ndarray:
        return np.log(self.counts)

    def of_class(self, label: str | None) -> Self:
        if label is not None:
            raise EmbedderError("This run has no target, and so no class to choose.")
        return self

    def noise(self, view: View) -> np.ndarray | None:
        return None if np.isnan(self.arrays.noise).any() else self.arrays.noise

    def vectors_with_neutral(self, view: View) -> np.ndarray:
        if view not in self.views:
            raise EmbedderError(
                f"A run with no target has one kind of vector, and no view '{view}'. "
                "Leave the view out."
            )
        vectors = self.arrays.vectors
        return np.vstack([vectors, self.counts @ vectors / self.counts.sum()], dtype=np.float64)


@dataclass(frozen=True, eq=False)
class BasketColumn(CooccurrenceColumn):
    """Its categories are items, and are alike if the same other items share their baskets."""

    n_baskets: int

    @property
    def cases(self) -> np.ndarray:
        """A basket with nothing else in it says nothing of an item's company."""
        return self.arrays.baskets_with_others.astype(np.int64)

    @property
    def case_noun(self) -> str:
        return "basket"

    def partners(self, code: int) -> dict[int, int]:
        """The items that are found with this one beyond chance, and in how many baskets."""
        codes, baskets = self.arrays.partners[code], self.arrays.partner_baskets[code]
        known = np.isfinite(codes) & np.isfinite(baskets)
        return {int(at): int(n) for at, n in zip(codes[known], baskets[known], strict=True)}
