"""What a run file holds. The public `Run` adds all that is worked out from it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from embedder.errors import EmbedderError
from embedder.network.encoding.categories import Categories
from embedder.network.encoding.lookup_tables import Corrections
from embedder.network.families import Family
from embedder.network.weights import Weights
from embedder.runs import file
from embedder.runs.annotations import Annotations
from embedder.runs.arrays import CooccurrenceArrays, TargetArrays, stored_name
from embedder.runs.column import Column
from embedder.runs.cooccurrence_column import BasketColumn, CooccurrenceColumn
from embedder.runs.display_names import name_sources, shown_names
from embedder.runs.manifest import Breakdown, CooccurrenceManifest, Manifest, TargetManifest
from embedder.runs.target_column import TargetColumn
from embedder.tables.reading import ReadOptions, Table, open_table


@dataclass(frozen=True, eq=False, repr=False)
class StoredRun(ABC):
    manifest: Manifest
    arrays: Mapping[str, Any]
    annotations: Annotations = field(default_factory=Annotations)
    # In a copy to share, which of the whole run's categories are there. A link numbers them as the
    # whole run does, so that it means the same to all who open it. No file holds this.
    kept: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.manifest.id

    @property
    def task(self) -> str:
        return self.manifest.task

    @property
    def target(self) -> str | None:
        return None

    @property
    def metrics(self) -> dict[str, float]:
        return {}

    @property
    def baseline(self) -> dict[str, float]:
        return {}

    @property
    def columns(self) -> list[str]:
        """The names of the embedded columns."""
        return list(self.embedded)

    @property
    def notes(self) -> list[str]:
        return [note.text for note in self.manifest.notes]

    def save(self, path: str | os.PathLike[str]) -> None:
        file.write_file(path, self.to_bytes())

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.manifest.usual_name}, {self.task}, {self.columns}>"

    @staticmethod
    def from_file(source: file.RunFile) -> "StoredRun":
        manifest, arrays, annotations = file.read_run(source)
        if isinstance(manifest, TargetManifest):
            return TargetRun(manifest, arrays, annotations)
        return CooccurrenceRun(cast(CooccurrenceManifest, manifest), arrays, annotations)

    def to_bytes(self) -> bytes:
        return file.run_bytes(self.manifest, self.arrays, self.annotations)

    @property
    def name(self) -> str:
        return self.annotations.name or self.manifest.usual_name

    @property
    def chosen_people(self) -> tuple[str, ...] | None:
        """The columns that name people, as they were last marked. An older run has None."""
        marked = self.annotations.people
        return self.manifest.roles.people if marked is None else marked

    @cached_property
    def embedded(self) -> Mapping[str, Column]:
        """Without any column of which a copy to share has no category left."""
        columns = map(self.column_at, range(len(self.manifest.columns)))
        found = {column.name: column for column in columns if len(column)}
        names = {
            name: shown_names(column, name_sources(column, found, self.annotations))
            for name, column in found.items()
        }
        return {name: replace(column, known_names=names) for name, column in found.items()}

    @abstractmethod
    def column_at(self, at: int) -> Column: ...

    @abstractmethod
    def with_target(self, purpose: str) -> "TargetRun":
        """This run, if it has a target. `purpose` is what needs one, such as "Predicting"."""

    def column(self, name: str) -> Column:
        if (code := dict(self.manifest.roles.labels).get(name)) in self.embedded:
            # A column of names stands for the column that it names.
            column = self.embedded[str(code)]
            renamed = {"name": name, "source": name, "labels": column.names, "spellings": None}
            categories = Categories.model_validate(dict(column.categories) | renamed)
            return replace(column, categories=categories)
        if name in self.embedded:
            return self.embedded[name]
        alike = [c for c in self.columns if c.casefold() == str(name).strip().casefold()]
        if len(alike) == 1:
            return self.embedded[alike[0]]
        if (left_out := self.manifest.left_out) and name in left_out.n_categories:
            raise EmbedderError(
                f"No category of '{name}' can be shared: each is of under {left_out.min_rows:,} "
                "rows or people, or would give such a one back. The run's owner can choose a "
                "lower count."
            )
        raise EmbedderError(
            f"This run has no categorical column '{name}'. It has: {', '.join(self.columns)}."
        )

    def level_codes(self, breakdown: Breakdown) -> np.ndarray:
        """Each level's code in its own column. A number's ranges are simply counted."""
        if breakdown.column not in self.embedded:
            return np.arange(len(breakdown.levels))
        codes = self.embedded[breakdown.column].code_by_label
        return np.array([codes.get(level, -1) for level in breakdown.levels], np.int64)

    def read(self, data: Any, options: ReadOptions | None = None, name: str | None = None) -> Table:
        """Read new rows the way the training table was read."""
        remembered = self.manifest.reading
        return open_table(
            data, options or ReadOptions(), name=name, remembered=remembered, new_rows=True
        )


@dataclass(frozen=True, eq=False, repr=False)
class CooccurrenceRun(StoredRun):
    """A run with no target."""

    manifest: CooccurrenceManifest

    if TYPE_CHECKING:

        @cached_property
        def embedded(self) -> Mapping[str, CooccurrenceColumn]: ...

    def column_at(self, at: int) -> CooccurrenceColumn:
        manifest, arrays = self.manifest, CooccurrenceArrays.from_stored(self.arrays, at)
        parts = manifest.encoder.categorical[at], manifest.columns[at], arrays
        return (
            BasketColumn(*parts, manifest.n_baskets)
            if manifest.n_baskets
            else CooccurrenceColumn(*parts)
        )

    def with_target(self, purpose: str) -> "TargetRun":
        raise EmbedderError(
            f"{purpose} needs a target, and this run has none. Train again with the column to "
            "explain as the target. This run has maps, neighbours, segments and vectors."
        )


@dataclass(frozen=True, eq=False, repr=False)
class TargetRun(StoredRun):
    manifest: TargetManifest

    if TYPE_CHECKING:

        @cached_property
        def embedded(self) -> Mapping[str, TargetColumn]: ...

        def column(self, name: str) -> TargetColumn: ...

    def with_target(self, purpose: str) -> "TargetRun":
        return self

    @property
    def family(self) -> Family:
        return self.manifest.encoder.target.family

    @property
    def target(self) -> str:
        return self.manifest.encoder.target.name

    @property
    def metrics(self) -> dict[str, float]:
        """Scores of each member on the rows that it left out."""
        return dict(self.manifest.scores.metrics)

    @property
    def baseline(self) -> dict[str, float]:
        """The same scores for always guessing the average, or the commonest class."""
        return dict(self.manifest.scores.baseline)

    def column_at(self, at: int) -> TargetColumn:
        encoder = self.manifest.encoder
        return TargetColumn(
            encoder.categorical[at],
            self.manifest.columns[at],
            TargetArrays.from_stored(self.arrays, at),
            encoder.target,
            self.manifest.importance[encoder.categorical[at].name],
        )

    @property
    def why_no_model(self) -> str:
        """Empty if the run can predict."""
        if (left_out := self.manifest.left_out) is None or left_out.no_model is None:
            return ""
        reason = {
            "chosen columns": "it holds only some of the columns that the model needs",
            "paper preset": "the paper's recipe would give the target's greatest value away",
        }[left_out.no_model]
        return (
            f"This copy to share has no model, and cannot predict: {reason}. Ask its owner for "
            "the predictions, or for the whole run."
        )

    @cached_property
    def weights(self) -> Weights:
        if reason := self.why_no_model:
            raise EmbedderError(reason)
        columns = range(len(self.manifest.columns))
        layers = range(len(self.manifest.network.layers) + 1)
        return Weights(
            tuple(self.arrays[stored_name(at, "embedding")] for at in columns),
            tuple(self.arrays[f"layer{at}/kernel"] for at in layers),
            tuple(self.arrays[f"layer{at}/bias"] for at in layers),
            self.manifest.network.sigmoid_output,
        )

    @cached_property
    def corrections(self) -> Corrections:
        tables = range(len(self.manifest.combinations))
        return Corrections(
            self.manifest.network_share,
            self.manifest.combinations,
            tuple(self.arrays[f"combination{at}/keys"] for at in tables),
            tuple(self.arrays[f"combination{at}/shifts"] for at in tables),
            tuple(self.arrays[f"combination{at}/rows"] for at in tables),
        )
