"""A run as its file holds it. The public `Run` adds all that is computed from it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from embedder.errors import EmbedderError
from embedder.network.encoding.categories import Categories
from embedder.network.encoding.lookup_tables import Corrections
from embedder.network.families import Family
from embedder.network.weights import Weights
from embedder.runs import file
from embedder.runs.annotations import Annotations
from embedder.runs.arrays import ColumnArrays, TargetArrays, stored_name
from embedder.runs.banded_column import BandedColumn, banded_column
from embedder.runs.basket_column import BasketColumn
from embedder.runs.column import Column
from embedder.runs.display_names import name_sources, shown_names
from embedder.runs.facts import JOINT, JOINT_NAME, Breakdown
from embedder.runs.manifest import Manifest, TargetManifest
from embedder.runs.target_column import TargetColumn
from embedder.runs.train_again import TRAIN_AGAIN
from embedder.tables.reading import ReadOptions, Table, name_key, open_table


@dataclass(frozen=True, eq=False, repr=False)
class StoredRun:
    """The result of one training: its description, its arrays, and what people added later.

    Every run has columns with profiles. A `TargetRun` also has a model of a target.
    """

    manifest: Manifest
    arrays: Mapping[str, Any]
    annotations: Annotations = field(default_factory=Annotations)
    # In a copy to share, which of the whole run's categories are there. A link numbers them as the
    # whole run does, so that it means the same to all who open it. No file holds this.
    kept: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def id(self) -> str:
        """The run's identifier.

        Returns
        -------
        str
            The id by which `embedder.load` and the commands find the run in the library.
        """
        return self.manifest.id

    @property
    def task(self) -> str:
        """The kind of problem that was trained.

        Returns
        -------
        str
            ``"regression"``, ``"binary"``, ``"multiclass"`` or ``"no target"``.
        """
        return self.manifest.task

    @property
    def target(self) -> str | None:
        """The column that the run explains and predicts.

        Returns
        -------
        str or None
            Its name, or None if the run has no target.
        """
        return None

    @property
    def metrics(self) -> dict[str, float]:
        """The model's scores on held-out rows.

        Returns
        -------
        dict of str to float
            Scores such as ``rmse``, ``mae``, ``r2``, ``rmsle`` and ``mape`` for a number, or
            ``accuracy``, ``log_loss`` and ``auc`` for a class, where each is defined. Each network
            is scored on the rows that it left out. A run with no target has no scores.
        """
        return {}

    @property
    def baseline(self) -> dict[str, float]:
        """The scores of a constant guess: the average, or the commonest class.

        Returns
        -------
        dict of str to float
            Scores named as in `metrics`, to compare them with. A run with no target has none.
        """
        return {}

    @property
    def columns(self) -> list[str]:
        """The embedded columns.

        Returns
        -------
        list of str
            The names of the categorical inputs, each of which has vectors and a map.
        """
        return list(self.embedded)

    @property
    def notes(self) -> list[str]:
        """The warnings and remarks that were recorded with the run.

        Returns
        -------
        list of str
            The text of each note.
        """
        return [note.text for note in self.manifest.notes]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole run to one file, which `embedder.load` opens.

        Nothing is hidden or rounded, so the file is not a copy to share.

        Parameters
        ----------
        path : str or path-like
            Where to write, usually with the suffix ``.embedder``. A file there is replaced.

        Returns
        -------
        None

        Raises
        ------
        EmbedderError
            If the file cannot be written.
        """
        file.write_file(path, self.to_bytes())

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.manifest.usual_name}, {self.task}, {self.columns}>"

    @staticmethod
    def from_file(source: file.RunFile) -> "StoredRun":
        """Open a run from its file's path or bytes."""
        manifest, arrays, annotations = file.read_run(source)
        if isinstance(manifest, TargetManifest):
            return TargetRun(manifest, arrays, annotations)
        return StoredRun(manifest, arrays, annotations)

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
        """The embedded columns by name, less any of which a shared copy has no category left."""
        columns = map(self.column_at, range(len(self.manifest.columns)))
        by_name = {column.name: column for column in columns if len(column)}
        names = {
            name: shown_names(column, name_sources(column, by_name, self.annotations))
            for name, column in by_name.items()
        }
        return {name: replace(column, known_names=names) for name, column in by_name.items()}

    @cached_property
    def joint(self) -> Column | None:
        """The categories of all small columns as one column, if the run has that map."""
        if (joint := self.manifest.joint) is None:
            return None
        return Column(joint.categories, joint.facts, ColumnArrays.from_stored(self.arrays, JOINT))

    def column_at(self, position: int) -> Column:
        """Return the column at this position in the manifest, without its display names."""
        manifest, arrays = self.manifest, ColumnArrays.from_stored(self.arrays, position)
        parts = manifest.encoder.categorical[position], manifest.columns[position], arrays
        return BasketColumn(*parts, manifest.n_baskets) if manifest.n_baskets else Column(*parts)

    def with_target(self, purpose: str) -> "TargetRun":
        """Return this run if it has a target, and raise an error otherwise.

        `purpose` names what needs the target, such as "Predicting", for the error's message.
        """
        raise EmbedderError(
            f"{purpose} needs a target, and this run has none. Train again with the column to "
            "explain as the target. This run has maps, neighbours, segments and vectors."
        )

    @property
    def inputs(self) -> Mapping[str, Column]:
        """The columns that have figures of their own, by name."""
        return self.embedded

    def subject(self, name: str) -> Column:
        """Return the column that a finding is about."""
        return self.inputs[name] if name in self.inputs else self.mapped(name)

    def mapped(self, name: str) -> Column:
        """Return the column that a map is of: an embedded one, or all the small ones together."""
        if name != JOINT_NAME or name in self.embedded:
            return self.column(name)
        if self.joint is None:
            raise EmbedderError(
                "This run has no map of all columns together. That takes three or more columns of "
                "up to seven categories, in a run that this release trained."
            )
        return self.joint

    def column(self, name: str) -> Column:
        """Return the embedded column of this name, in any letter case if that is unambiguous."""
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
        """Return each level's code in its own column. A number's ranges are numbered from 0."""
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
class TargetRun(StoredRun):
    """A run that trained a network to predict a target."""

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
        return dict(self.manifest.scores.metrics)

    @property
    def baseline(self) -> dict[str, float]:
        return dict(self.manifest.scores.baseline)

    def column_at(self, position: int) -> TargetColumn:
        encoder = self.manifest.encoder
        return TargetColumn(
            encoder.categorical[position],
            self.manifest.columns[position],
            TargetArrays.from_stored(self.arrays, position),
            encoder.target,
            self.manifest.importance[encoder.categorical[position].name],
        )

    @cached_property
    def banded(self) -> Mapping[str, BandedColumn]:
        """The numeric inputs as columns of bands, by name. An older run has none."""
        manifest, by_name = self.manifest, {b.breakdown.column: b for b in self.manifest.bands}
        return {
            name: banded_column(bands, manifest.encoder.target, manifest.importance[name])
            for name, bands in by_name.items()
        }

    @property
    def inputs(self) -> Mapping[str, TargetColumn]:
        return {**self.embedded, **self.banded}

    def input(self, name: str) -> TargetColumn:
        """Return the embedded or the numeric input of this name."""
        numbers = {name_key(scale.name): scale.name for scale in self.manifest.encoder.numeric}
        if name in self.embedded or (number := numbers.get(name_key(name))) is None:
            return self.column(name)
        if number not in self.banded:
            raise EmbedderError(f"This run has no bands of '{number}'. {TRAIN_AGAIN['bands']}")
        return self.banded[number]

    @property
    def why_no_model(self) -> str:
        """A message on why this shared copy cannot predict, or "" if the run can."""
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
        """The network's embeddings and layers, as NumPy arrays."""
        if reason := self.why_no_model:
            raise EmbedderError(reason)
        columns = range(len(self.manifest.columns))
        layers = range(len(self.manifest.network.layers) + 1)
        return Weights(
            tuple(self.arrays[stored_name(i, "embedding")] for i in columns),
            tuple(self.arrays[f"layer{i}/kernel"] for i in layers),
            tuple(self.arrays[f"layer{i}/bias"] for i in layers),
            self.manifest.network.sigmoid_output,
        )

    @cached_property
    def corrections(self) -> Corrections:
        """The look-up tables that correct the network's predictions for combinations of inputs."""
        tables = range(len(self.manifest.combinations))
        return Corrections(
            self.manifest.network_share,
            self.manifest.combinations,
            tuple(self.arrays[f"combination{i}/keys"] for i in tables),
            tuple(self.arrays[f"combination{i}/shifts"] for i in tables),
            tuple(self.arrays[f"combination{i}/rows"] for i in tables),
        )
