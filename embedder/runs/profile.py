"""A column's profile: what each category's rows are like in the other columns.

The run stores the means, and the vectors are worked out when they are asked for. So the user can
choose the columns, with no training.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from embedder.runs.arrays import ColumnArrays
from embedder.runs.facts import ColumnFacts, Measure, Signal
from embedder.stats.group_profiles import Block, profile_vectors


def blocks_of(facts: ColumnFacts, arrays: ColumnArrays) -> dict[Measure, Block]:
    """Return each measure's block. That of a number has its normal scores alone."""
    blocks = {}
    for position, (measure, places) in enumerate(facts.feature_places.items()):
        means = arrays.profile[:, places].astype(float)[:, : len(measure.levels) or 1]
        weights = np.nan_to_num(arrays.profile_weights[:, position].astype(float))
        cases = weights * np.nan_to_num(arrays.cases_per_weight) / measure.design_effect
        blocks[measure] = Block(means, weights, cases, bool(measure.levels))
    return blocks


def strongest(measures: Iterable[Measure]) -> Signal:
    signals = {measure.signal for measure in measures}
    return "strong" if "strong" in signals else "weak" if "weak" in signals else "none"


@dataclass(frozen=True, eq=False)
class Profile:
    """The profile of `n` categories in some chosen measures."""

    blocks: Mapping[Measure, Block]
    n: int

    @cached_property
    def _vectors_and_noise(self) -> tuple[np.ndarray, np.ndarray]:
        return profile_vectors(list(self.blocks.values()), self.n)

    @property
    def vectors(self) -> np.ndarray:
        return self._vectors_and_noise[0]

    @property
    def noise(self) -> np.ndarray:
        return self._vectors_and_noise[1]

    @property
    def is_readable(self) -> bool:
        return self.signal != "none"

    @property
    def signal(self) -> Signal:
        return strongest(self.blocks)

    @property
    def names(self) -> list[str]:
        """The measures' columns, those in which the categories differ most first."""
        return [m.column for m in sorted(self.blocks, key=lambda m: -self.blocks[m].between)]
