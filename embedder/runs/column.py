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


@dataclass(frozen=True, eq=False)
class Column(ABC):
    """Row i of every array belongs to `labels[i]`."""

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
        """What sentences call each category."""
        return self._named(self.name, self.labels)

    def level_names(self, about: Breakdown) -> tuple[str, ...]:
        return self._named(about.column, about.levels)

    def _named(self, column: str, labels: tuple[str, ...]) -> tuple[str, ...]:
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
        """What each category's place rests on. `case_noun` says what they are."""
        return self.counts

    @property
    def case_noun(self) -> str:
        return "row"

    @property
    def worth(self) -> np.ndarray:
        """How many rows of the mean weight each category is worth."""
        return np.asarray(self.weights * (self.arrays.counts.sum() / self.weights.sum()))

    @property
    def rare(self) -> np.ndarray:
        return self.cases < MIN_ROWS_TO_PLACE

    @property
    def is_readable(self) -> bool:
        return self.facts.is_readable

    @property
    @abstractmethod
    def prominence(self) -> float:
        """The greater, the sooner its map is shown."""

    @property
    @abstractmethod
    def orientation(self) -> np.ndarray:
        """A figure for each category that a retrain would keep. It rises to a map's right."""

    @abstractmethod
    def of_class(self, label: str | None) -> Self: ...

    @abstractmethod
    def noise(self, view: View) -> np.ndarray | None:
        """One draw of the error of `vectors`, as other rows would change them, if it is known."""

    @abstractmethod
    def vectors_with_neutral(self, view: View) -> np.ndarray:
        """(n + 1, n_axes): the last row, the average over the rows, is for unseen labels."""

    def vectors(self, view: View) -> np.ndarray:
        """(n, n_axes)."""
        return self.vectors_with_neutral(view)[:-1]

    def code(self, label: str) -> int:
        if label in self.code_by_label:
            return self.code_by_label[label]
        found = self.categories.code_by_key.get(label_key(label, self.categories.keep_case))
        if found is None:
            close = get_close_matches(label, self.labels[:5000], cutoff=0.5) or self.labels[:3]
            examples = ", ".join(f"'{other}'" for other in close)
            raise EmbedderError(f"'{self.name}' has no category '{label}'. Try {examples}.")
        return found
