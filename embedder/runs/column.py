"""One categorical column of a run: its labels, its profile and its vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from embedder.base.notes import Note, Remedy
from embedder.base.text import listed, quoted, readable
from embedder.errors import EmbedderError
from embedder.network.encoding.categories import Categories
from embedder.runs.arrays import ColumnArrays, Spec
from embedder.runs.facts import DEFAULT_VIEW, JOINT_NAME, Breakdown, ColumnFacts, Measure, View
from embedder.runs.profile import Profile, blocks_of
from embedder.runs.train_again import TRAIN_AGAIN
from embedder.stats.group_profiles import Block
from embedder.stats.neighbours import replication
from embedder.tables.reading import is_missing_marker, label_key, name_key

# A convention. Even the mean of ten rows is off by about a third of their spread.
MIN_ROWS_TO_PLACE = 10
# The mean of fewer rows says too much about each. Five is the usual rule of official statistics.
MIN_CELL_ROWS = 5
MIN_CLUSTERS_TO_PLACE = 3
MAX_KEPT_PROFILES = 8
# A designed experiment gives each treatment about as many rows, and at least so many.
MIN_REPLICATES = 3


def fewest_to_place(counts: np.ndarray) -> int:
    """Return how many rows a category needs. In a designed experiment, none is rare."""
    is_designed = len(counts) and counts.min() >= max(MIN_REPLICATES, counts.max() / 2)
    return int(min(counts.min(), MIN_ROWS_TO_PLACE)) if is_designed else MIN_ROWS_TO_PLACE


@dataclass(frozen=True, eq=False)
class Column:
    """An embedded column. Row i of every array belongs to `labels[i]`, and i is its code."""

    categories: Categories
    facts: ColumnFacts
    arrays: ColumnArrays
    # For this column and the others, by label: what to call a category in place of its code.
    known_names: Mapping[str, Mapping[str, str]] = field(default_factory=dict, kw_only=True)
    # The columns of its profile, if the user chose them.
    chosen_measures: tuple[str, ...] = field(default=(), kw_only=True)

    def __len__(self) -> int:
        return len(self.categories)

    @property
    def name(self) -> str:
        return self.categories.name

    @property
    def title(self) -> str:
        """The column's name as a sentence has it."""
        is_of_the_date = self.categories.part and self.categories.source.casefold() == "date"
        return str(self.categories.part) if is_of_the_date else readable(self.name)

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

    def name_column(self, title: str, codes: np.ndarray) -> dict[str, list[str]]:
        """Return a table's column of these categories' names, or none if they have only labels."""
        return {title: [self.names[code] for code in codes]} if self.names != self.labels else {}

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
        return self.arrays.cases if self._has_cases else self.arrays.counts

    @property
    def cases(self) -> np.ndarray:
        """The number of rows or baskets behind each category's vector. `case_noun` says which.

        Where a weight counts the cases in each row, it is their sum.
        """
        return self.arrays.cases.astype(np.int64) if self._has_cases else self.counts

    @property
    def _has_cases(self) -> bool:
        return bool(self.arrays.cases.size and np.isfinite(self.arrays.cases).all())

    @property
    def case_noun(self) -> str:
        return "case" if self._has_cases else "row"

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

    @cached_property
    def unnamed(self) -> np.ndarray:
        """A mask of what stands for no one category: blanks, "NULL" and the pooled rare ones."""
        marks = np.array(is_missing_marker(pa.array(self.labels, pa.string())), bool)
        marks[[c for c in (self.categories.blank, self.categories.other) if c is not None]] = True
        return marks

    @property
    def is_readable(self) -> bool:
        return self.facts.is_readable

    @property
    def is_idle(self) -> bool:
        """Whether no test found anything to say about the column."""
        return not self.is_readable

    @property
    def prominence(self) -> float:
        """A score for ordering the columns. The greater it is, the sooner the map is shown."""
        return self.facts.size or 0.0

    @property
    def orientation(self) -> np.ndarray:
        """A figure for each category that retraining would keep. It rises to a map's right."""
        return np.log(self.counts)

    @property
    def held_equal(self) -> tuple[str, ...]:
        """The columns that the adjusted figures hold equal."""
        return ()

    def of_class(self, label: str | None) -> Self:
        """Return the column as seen for one class of the target."""
        if label is not None:
            raise EmbedderError("This run has no target, and so no class to choose.")
        return self

    @property
    def own_views(self) -> tuple[View, ...]:
        """The views whose vectors the run stores."""
        return (DEFAULT_VIEW,) if self.facts.n_axes else ()

    @property
    def views(self) -> tuple[View, ...]:
        has_profile = self.facts.measures and self.name != JOINT_NAME
        return (*self.own_views, "profile") if has_profile or not self.own_views else self.own_views

    def resolved(self, view: str) -> View:
        """Return the view of this name, or raise. The default stands for a column's only view."""
        for known in self.views:
            if view == known or (view == DEFAULT_VIEW and not self.own_views):
                return known
        if view == "profile":
            raise EmbedderError(
                f"This run has no profile of {quoted(self.name)}. {TRAIN_AGAIN['profiles']}"
            )
        raise EmbedderError(f"There is no view '{view}'. Choose one of: {', '.join(self.views)}.")

    @cached_property
    def blocks(self) -> dict[Measure, Block]:
        """The categories' means in every other column that was measured."""
        return blocks_of(self.facts, self.arrays)

    def plain_means(self, measure: Measure) -> Block:
        """Return a measure's block in the table's own units: shares, or a number's means."""
        return self.blocks[measure] if measure.levels else self._number_means[measure]

    @cached_property
    def _number_means(self) -> dict[Measure, Block]:
        return {
            m: replace(self.blocks[m], means=self.arrays.profile[:, place][:, 1:].astype(float))
            for m, place in self.facts.feature_places.items()
            if not m.levels and m in self.blocks
        }

    @cached_property
    def profile(self) -> Profile:
        """The profile in the chosen columns, or else in those where the categories differ."""
        related = {m.column for m in self.blocks if m.is_related} or {m.column for m in self.blocks}
        names = self.chosen_measures or related
        return Profile(
            {m: block for m, block in self.blocks.items() if m.column in names}, len(self)
        )

    @cached_property
    def _by_measures(self) -> dict[tuple[str, ...], Self]:
        return {self.chosen_measures: self}

    def using(self, names: str | Sequence[str], view: str = "profile") -> Self:
        """Return the column with its profile in these columns, or in the usual ones."""
        known = {name_key(m.column): m.column for m in self.facts.measures}
        names = [names] if isinstance(names, str) else names
        if names and self.resolved(view) != "profile":
            fact = "Columns can be chosen only for the profile view."
            raise EmbedderError(
                Note(fact, "using", Remedy("Choose that view", "view", ("profile",)))
            )
        if lacking := [name for name in names if name_key(name) not in known]:
            raise EmbedderError(
                f"The profile of {quoted(self.name)} has no column {listed(lacking)}. It leaves "
                "out ids, people, ignored or mostly blank columns, and its own parents and "
                f"children. Choose from: {', '.join(known.values())}."
            )
        chosen = tuple(dict.fromkeys(known[name_key(name)] for name in names))
        if chosen not in self._by_measures:
            if len(self._by_measures) > MAX_KEPT_PROFILES:
                self._by_measures.popitem()
            self._by_measures[chosen] = replace(self, chosen_measures=chosen)
        return self._by_measures[chosen]

    def among(self, codes: np.ndarray) -> Self:
        """Return the column with only these categories, so that findings are about them."""
        places = {int(code): place for place, code in enumerate(codes)}
        changes = {
            "labels": tuple(self.labels[code] for code in codes),
            "blank": places.get(-1 if self.categories.blank is None else self.categories.blank),
            "other": places.get(-1 if self.categories.other is None else self.categories.other),
        }

        def take(array: np.ndarray, spec: Spec) -> np.ndarray:
            taken = {"category": codes, "category_or_unseen": np.append(codes, len(self))}
            for position, axis in enumerate(spec.axes):
                array = array.take(taken[axis], position) if axis in taken else array
            return array

        return replace(
            self,
            categories=Categories.model_validate(self.categories.model_dump() | changes),
            facts=self.facts.model_copy(update={"findings": None}),
            arrays=self.arrays.mapped(take),
        )

    def can_be_read(self, view: str) -> bool:
        """Return whether the view's map shows more than noise."""
        return self.profile.is_readable if self.resolved(view) == "profile" else self.is_readable

    @cached_property
    def _profile_replication(self) -> float | None:
        vectors, noise = self.profile.vectors, self.profile.noise
        return replication(vectors, np.array([vectors - noise, vectors + noise]), ~self.rare)

    def replication(self, view: str) -> float | None:
        """Return the share of nearest neighbours that other rows would keep, if it is known."""
        view = self.resolved(view)
        return self._profile_replication if view == "profile" else self.facts.replication[view]

    def noise(self, view: View) -> np.ndarray | None:
        """Return one random draw of the sampling error of `vectors`, or None if it is unknown."""
        noise = self.profile.noise if self.resolved(view) == "profile" else self.arrays.noise
        return None if np.isnan(noise).any() else noise

    def vectors_with_neutral(self, view: View) -> np.ndarray:
        """Return the vectors, and a last one for unseen labels, as (n_categories + 1, n_axes).

        That neutral vector is the average over the training rows.
        """
        vectors = self.profile.vectors if self.resolved(view) == "profile" else self.arrays.vectors
        return np.vstack([vectors, self.counts @ vectors / self.counts.sum()], dtype=np.float64)

    def vectors(self, view: View) -> np.ndarray:
        """Return the categories' vectors, as (n_categories, n_axes)."""
        return self.vectors_with_neutral(view)[:-1]

    @cached_property
    def _code_by_name(self) -> dict[str, int]:
        named = enumerate(self.names) if self.known_names.get(self.name) else ()
        return {label_key(name, keep_case=False): code for code, name in named}

    def find(self, label: str) -> int | None:
        """Return the code of a label, in any spelling or by name, or None."""
        if label in self.code_by_label:
            return self.code_by_label[label]
        code = self.categories.code_by_key.get(label_key(label, self.categories.keep_case))
        return self._code_by_name.get(label_key(label, keep_case=False)) if code is None else code

    def code(self, label: str) -> int:
        """Return what `find` does, or raise an error that suggests close labels."""
        code = self.find(label)
        if code is None:
            close = get_close_matches(label, self.names[:5000], cutoff=0.5) or self.names[:3]
            examples = ", ".join(f"'{other}'" for other in close)
            raise EmbedderError(f"'{self.name}' has no category '{label}'. Try {examples}.")
        return code
