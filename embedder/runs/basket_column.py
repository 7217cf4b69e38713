"""A column of the items of baskets."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from embedder.runs.column import Column


@dataclass(frozen=True, eq=False)
class BasketColumn(Column):
    """A column of items, which are alike if the same other items share their baskets."""

    n_baskets: int

    @property
    def cases(self) -> np.ndarray:
        """Each item's baskets that hold another item too. The rest show no co-occurrence."""
        return self.arrays.baskets_with_others.astype(np.int64)

    @property
    def case_noun(self) -> str:
        return "basket"

    def among(self, codes: np.ndarray) -> Self:
        fewer, places = super().among(codes), np.full(len(self) + 1, np.nan)
        places[codes] = np.arange(len(codes))
        partners = places[np.nan_to_num(fewer.arrays.partners, nan=-1).astype(int)]
        return replace(fewer, arrays=replace(fewer.arrays, partners=partners))

    def partners(self, code: int) -> dict[int, int]:
        """Return the codes of this item's significant partners, with the baskets that hold both."""
        codes, baskets = self.arrays.partners[code], self.arrays.partner_baskets[code]
        known = np.isfinite(codes) & np.isfinite(baskets)
        return {
            int(partner): int(n) for partner, n in zip(codes[known], baskets[known], strict=True)
        }
