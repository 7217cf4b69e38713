"""One categorical column of a run: its labels and vectors, which need no target."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from embedder.errors import EmbedderError
from embedder.network.encoding.categories import Categories
from embedder.runs.arrays import ColumnArrays
from embedder.runs.manifest import DEFAULT_VIEW, Breakdown, ColumnFacts, View
from embedder.tables.reading import label_key

# A convention. Even the mean of ten rows is off by about a third of their spread.
MIN_ROWS_TO_PLACE = 10
# The mean of fewer rows says too much about each. Five is the usual rule of official statistics.
MIN_CELL_ROWS = 5
MIN_CLUSTERS_TO_PLACE = 3
# A designed experiment gives each treatment about as many rows, and at least so many.
MIN_REPLICATES = 3


def fewest_to_place(counts: np.ndarray) -> int:
    """Return how many rows a category needs. In a designed experiment, none is rare."""
    is_designed = len(counts) and counts.min() >= max(MIN_REPLICATES, counts.max() / 2)
    return int(min(counts.min(), MIN_ROWS_TO_PLACE)) if is_designed else MIN_ROWS_TO_PLACE


@dataclass(frozen=True, eq=False)
class Column(ABC):
    """An embedded column. Row i of every array belongs to `labels[i]`, and i is its code."""

    views: ClassVar[tuple[View, ...]] = (DEFAULT_VIEW,)

    categories: Categories
    facts: ColumnFacts
    arrays: ColumnArrays
    # For this column and the others, by label: what to call a category in place of its code.
    known_names: Mapping[str, Mapping[str, str]] = field(default_factory=dict, kw_only=True)

    def __len__(self) -> int:
        return len(self.categories)

    @property
    def name(self) -> str:
        return self.categories.name

    @property
    def labels(self) -> tuple[str, ...]:
        return self.categories.labels

    @cached_property
    def code_by_label(self) -> dict[str, int]:
        return {label: code for code, label in enumerate(self.labels)}

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The display name of each category: a name that stands for its code, or else its label."""
        return self._display_names(self.name, self.labels)

    def level_names(self, breakdown: Breakdown) -> tuple[str, ...]:
        """Return the display names of the other column's levels in a breakdown."""
        return self._display_names(breakdown.column, breakdown.levels)

    def _display_names(self, column: str, labels: tuple[str, ...]) -> tuple[str, ...]:
        names = self.known_names.get(column)
        return tuple(names.get(label, label) for label in labels) if names else labels

    @property
    def counts(self) -> np.ndarray:
        return self.arrays.counts.astype(np.int64)

    @property
    def weights(self) -> np.ndarray:
        return self.arrays.counts

    @property
    def cases(self) -> np.ndarray:
        """The number of rows or baskets behind each category's vector. `case_noun` says which."""
        return self.counts

    @property
    def case_noun(self) -> str:
        return "row"

    @property
    def worth(self) -> np.ndarray:
        """Each category's weight, expressed as a number of rows of the mean weight."""
        return np.asarray(self.weights * (self.arrays.counts.sum() / self.weights.sum()))

    @property
    def rare(self) -> np.ndarray:
        """A mask of the categories that have too few cases to be placed reliably."""
        return (self.cases < self.fewest_cases) | (self.arrays.clusters < MIN_CLUSTERS_TO_PLACE)

    @property
    def fewest_cases(self) -> int:
        return fewest_to_place(self.cases)

    @property
    def is_readable(self) -> bool:
        return self.facts.is_readable

    @property
    def is_idle(self) -> bool:
        """Whether no test found anything to say about the column."""
        return not self.is_readable

    @property
    @abstractmethod
    def prominence(self) -> float:
        """A score for ordering the columns. The greater it is, the sooner the map is shown."""

    @property
    @abstractmethod
    def orientation(self) -> np.ndarray:
        """A figure for each category that retraining would keep. It rises to a map's right."""

    @abstractmethod
    def of_class(self, label: str | None) -> Self:
        """Return the column as seen for one class of the target."""

    @abstractmethod
    def noise(self, view: View) -> np.ndarray | None:
        """Return one random draw of the sampling error of `vectors`, or None if it is unknown."""

    @abstractmethod
    def vectors_with_neutral(self, view: View) -> np.ndarray:
        """Return the vectors, and a last one for unseen labels, as (n_categories + 1, n_axes).

        That neutral vector is the average over the training rows.
        """

    def vectors(self, view: View) -> np.ndarray:
        """Return the categories' vectors, as (n_categories, n_axes)."""
        return self.vectors_with_neutral(view)[:-1]

    def code(self, label: str) -> int:
        """Return the code of a label in any of its spellings. The error suggests close labels."""
        if label in self.code_by_label:
            return self.code_by_label[label]
        code = self.categories.code_by_key.get(label_key(label, self.categories.keep_case))
        if code is None:
            close = get_close_matches(label, self.labels[:5000], cutoff=0.5) or self.labels[:3]
            examples = ", ".join(f"'{other}'" for other in close)
            raise EmbedderError(f"'{self.name}' has no category '{label}'. Try {examples}.")
        return code
