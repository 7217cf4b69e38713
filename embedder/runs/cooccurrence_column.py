"""The categorical columns of a run with no target."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from embedder.errors import EmbedderError
from embedder.runs.arrays import CooccurrenceArrays
from embedder.runs.column import Column
from embedder.runs.manifest import CooccurrenceFacts, View


@dataclass(frozen=True, eq=False)
class CooccurrenceColumn(Column):
    """A column whose categories are alike if the other columns look alike in their rows."""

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
    """A column of items, which are alike if the same other items share their baskets."""

    n_baskets: int

    @property
    def cases(self) -> np.ndarray:
        """Each item's baskets that hold another item too. The rest show no co-occurrence."""
        return self.arrays.baskets_with_others.astype(np.int64)

    @property
    def case_noun(self) -> str:
        return "basket"

    def partners(self, code: int) -> dict[int, int]:
        """Return the codes of this item's significant partners, with the baskets that hold both."""
        codes, baskets = self.arrays.partners[code], self.arrays.partner_baskets[code]
        known = np.isfinite(codes) & np.isfinite(baskets)
        return {
            int(partner): int(n) for partner, n in zip(codes[known], baskets[known], strict=True)
        }
