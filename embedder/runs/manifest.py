"""The manifest: everything in a run that is not an array. docs/run-format.md describes the file."""

import math
from collections.abc import Mapping
from datetime import datetime
from itertools import chain, pairwise
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from embedder.base.records import Record
from embedder.network.encoding.encoder import Encoder, InputEncoder
from embedder.network.encoding.folds import FINGERPRINT_FOLDS, FINGERPRINTS, Folds
from embedder.network.encoding.lookup_tables import MAX_KEY, Combination
from embedder.runs.arrays import Axis, ColumnArrays, TargetArrays, stored_name, unknown
from embedder.runs.facts import (
    DEFAULT_VIEW,
    JOINT,
    OTHER_COLUMNS,
    VIEWS,
    Bands,
    Breakdown,
    ColumnFacts,
    JointMap,
    Measure,
    Size,
    TargetFacts,
)
from embedder.runs.scores import Scores
from embedder.runs.stored_findings import SharedFinding
from embedder.settings import MAX_MEMBERS, Settings
from embedder.tables.reading import Remembered
from embedder.tables.roles import AnyRoles, Roles
from embedder.tables.roles.leakage.fixed_rows import FixedTarget

FORMAT_VERSION = 4
# The task of a run that has no target.
NO_TARGET = "no target"
ID_PATTERN = r"^[0-9a-f]{10}$"


class Network(Record):
    """The shape of the ensemble of networks, and its learning curve."""

    members: int = Field(ge=1, le=MAX_MEMBERS)
    layers: tuple[Size, ...] = Field(min_length=1, max_length=6)
    sigmoid_output: bool
    batch_size: int
    curve: tuple[tuple[float, float, float], ...]
    best_epoch: float


class RunNote(Record):
    """A note on a run.

    `for_others` is what a shared copy may say in its place, if the copy has all of `columns`.
    """

    text: str
    for_others: str | None
    columns: tuple[str, ...] = ()


class LeftOut(Record):
    """Marks a run as a shared copy, and records what it lacks.

    `n_categories` counts the hidden categories of each column. `min_rows` counts people where they
    have several rows. `summary` is the whole run's, less the `n_findings` that rest on hidden
    groups.
    """

    min_rows: int = Field(ge=1)
    n_categories: dict[str, int]
    no_model: Literal["chosen columns", "paper preset"] | None
    is_rounded: bool = False
    summary: tuple[SharedFinding, ...] | None = None
    n_findings: int = 0


class PeopleCount(Record):
    """The number of distinct people in the table. A shared copy leaves `column` empty."""

    column: str
    n: int = Field(ge=1)


class Manifest(Record):
    """The description of a run's columns. `TargetManifest` adds the model of a target."""

    arrays_type: ClassVar[type[ColumnArrays]] = ColumnArrays

    format: int = FORMAT_VERSION
    id: str = Field(pattern=ID_PATTERN)
    created: datetime
    seconds: float
    table_name: str
    n_rows: int
    notes: tuple[RunNote, ...]
    reading: Remembered
    roles: AnyRoles
    # For each condition of the filter, the rows that have the rarest value that it names.
    where_rows: tuple[int | None, ...]
    settings: Settings
    encoder: InputEncoder
    columns: tuple[ColumnFacts, ...]
    joint: JointMap | None = None
    n_baskets: int = Field(default=0, ge=0)
    people: PeopleCount | None = None
    left_out: LeftOut | None = None

    @property
    def task(self) -> str:
        return NO_TARGET

    @property
    def usual_name(self) -> str:
        return f"{'Baskets' if self.n_baskets else 'Rows'} of {self.table_name}"

    @property
    def inputs(self) -> list[str]:
        """The embedded columns, and then the numeric ones."""
        return [c.name for c in self.encoder.categorical] + [s.name for s in self.encoder.numeric]

    @model_validator(mode="after")
    def _columns_agree(self) -> Self:
        encoder, names = self.encoder, self.inputs
        agree = (
            len(self.columns) == len(encoder.categorical)
            and any(map(len, encoder.categorical))
            and len(self.where_rows) == len(self.roles.where)
            and all(len(s.knots) == len(s.levels) > 0 and s.spread > 0 for s in encoder.numeric)
            and all(
                len(set(column.labels)) == len(column)
                and all(c is None or 0 <= c < len(column) for c in (column.blank, column.other))
                for column in encoder.categorical
            )
            and all(
                facts.other_columns <= {*names, OTHER_COLUMNS}
                and set(facts.same_as) <= set(names[: len(self.columns)])
                and DEFAULT_VIEW in facts.replication
                and all(len(b.spans) in (0, len(b.levels)) for b in facts.breakdowns)
                for facts in self.columns
            )
            and (not self.joint or len(self.joint.points) == len(self.joint.categories))
            and self._levels_are_labels()
            and all(map(self._is_valid_finding, self._shared_findings()))
        )
        if not agree:
            raise ValueError("its columns do not agree")
        return self

    def _levels_are_labels(self) -> bool:
        """Check that each level is a label of its column, since a shared copy hides by label."""
        labels = {column.name: set(column.labels) for column in self.encoder.categorical}
        return all(
            len(labels[breakdown.column].intersection(breakdown.levels)) == len(breakdown.levels)
            for facts in self.columns
            for breakdown in chain[Breakdown | Measure](facts.breakdowns, facts.measures)
            if breakdown.column in labels
        )

    def _shared_findings(self) -> list[SharedFinding]:
        summary = (self.left_out and self.left_out.summary) or ()
        return [*summary, *(finding for facts in self.columns for finding in facts.findings or ())]

    def _n_categories(self) -> dict[str, int]:
        """Return the size of each column that a finding can be about."""
        columns = (*self.encoder.categorical, *([self.joint.categories] if self.joint else []))
        return {column.name: len(column) for column in reversed(columns)}

    def _is_valid_finding(self, finding: SharedFinding) -> bool:
        """Check that a finding's table is rectangular, and that its codes are categories."""
        sizes = self._n_categories()
        is_table = len(set(map(len, finding.table))) == 1
        return is_table and max((0, *finding.first, *finding.second)) < sizes.get(finding.column, 0)

    def axis_sizes(self, position: int) -> dict[Axis, int]:
        """Return the length of each axis of the arrays of the column at this position."""
        return self.columns[position].axis_sizes(len(self.encoder.categorical[position]))

    def array_shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the name and shape of every array that belongs to this run."""
        parts: list[tuple[int | str, dict[Axis, int], type[ColumnArrays]]] = [
            (position, self.axis_sizes(position), self.arrays_type)
            for position in range(len(self.columns))
        ]
        if self.joint:
            parts.append((JOINT, self.joint.facts.axis_sizes(len(self.joint.points)), ColumnArrays))
        return {
            stored_name(position, name): tuple(sizes[axis] for axis in spec.axes)
            for position, sizes, kind in parts
            for name, spec in kind.specs().items()
        }

    def completed(self, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Return the arrays, with NaN of the right shape for those that were not measured."""
        return {
            name: arrays[name] if name in arrays and arrays[name].size else unknown(shape)
            for name, shape in self.array_shapes().items()
        }

    def check(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Raise a ValueError if arrays of the right shapes still cannot be this run's."""
        if self.joint and np.isnan(arrays[stored_name(JOINT, "vectors")]).any():
            raise ValueError("a category has no vector")
        for position, categories in enumerate(self.encoder.categorical):
            column = ColumnArrays.from_stored(arrays, position)
            if np.isnan(column.vectors).any():
                raise ValueError("a category has no vector")
            if ((column.partners < 0) | (column.partners >= len(categories))).any():
                raise ValueError("a partner is no category")
            if (
                self.n_baskets
                and not ((column.baskets >= 0) & (column.baskets_with_others >= 0)).all()
            ):
                raise ValueError("a category's baskets are not counted")


class TargetManifest(Manifest):
    """The description of a run that has a target."""

    arrays_type = TargetArrays

    roles: Roles
    encoder: Encoder
    columns: tuple[TargetFacts, ...]
    fixed: tuple[FixedTarget, ...] = ()
    # Inputs that follow the target so closely that they may be outcomes and not causes.
    possible_outcomes: tuple[str, ...] = ()
    network: Network
    network_share: float = Field(ge=0, le=1)
    combinations: tuple[Combination, ...]
    scores: Scores
    importance: dict[str, float]
    bands: tuple[Bands, ...] = ()
    folds: Folds | None = None

    @property
    def task(self) -> str:
        return self.encoder.target.task

    @property
    def usual_name(self) -> str:
        return f"{self.encoder.target.name} from {self.table_name}"

    @property
    def has_model(self) -> bool:
        return self.left_out is None or self.left_out.no_model is None

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        encoder, target, names = self.encoder, self.encoder.target, self.inputs
        n_classes = len(target.class_labels)
        agree = (
            sorted(names) == sorted(self.importance)
            and (n_classes == 0 if target.task == "regression" else n_classes >= 2)
            and (target.task != "binary" or n_classes == 2)
            and target.spread > 0
            and all(
                bands.has_shape(target.n_outputs)
                and bands.breakdown.column in names[len(self.columns) :]
                for bands in self.bands
            )
            and (target.overall is None or target.overall > 0)
            and target.family.usual_metrics
            <= self.scores.metrics.keys() & self.scores.baseline.keys()
            and all(set(f.stability) == set(f.replication) == set(VIEWS) for f in self.columns)
            and all(
                set(combination.categorical) <= set(names[: len(self.columns)])
                and set(combination.edges) <= set(names[len(self.columns) :])
                and combination.n_cells > 0
                and math.prod(combination.radices(encoder)) < MAX_KEY
                for combination in self.combinations
            )
        )
        if not agree:
            raise ValueError("its parts do not agree")
        return self

    def _n_categories(self) -> dict[str, int]:
        return super()._n_categories() | {b.breakdown.column: len(b.rows) for b in self.bands}

    def axis_sizes(self, position: int) -> dict[Axis, int]:
        facts, sizes = self.columns[position], super().axis_sizes(position)
        return sizes | {
            "category_or_unseen": sizes["category"] + 1,
            "overall_or_level": 1 + sizes["level"],
            "output": self.encoder.target.n_outputs,
            "effect_axis": facts.n_effect_axes,
            "pattern_axis": facts.n_pattern_axes,
            "explaining": len(facts.explaining or ()),
            "member": self.network.members,
            "fold": self.folds.n if self.folds else 0,
            "width": facts.width,
        }

    def array_shapes(self) -> dict[str, tuple[int, ...]]:
        members, n_outputs = self.network.members, self.encoder.target.n_outputs
        shapes = super().array_shapes()
        n_inputs = sum(facts.width for facts in self.columns) + self.encoder.n_numbers
        units = (n_inputs, *self.network.layers, n_outputs) if self.has_model else ()
        for i, (n_in, n_out) in enumerate(pairwise(units)):
            shapes[f"layer{i}/kernel"] = (members, n_in, n_out)
            shapes[f"layer{i}/bias"] = (members, n_out)
        for i, combination in enumerate(self.combinations):
            shapes[f"combination{i}/keys"] = (combination.n_cells,)
            shapes[f"combination{i}/shifts"] = (combination.n_cells, n_outputs)
            shapes[f"combination{i}/rows"] = (combination.n_cells,)
        if self.folds and self.folds.n_fingerprints:
            shapes[FINGERPRINTS] = shapes[FINGERPRINT_FOLDS] = (self.folds.n_fingerprints,)
        return shapes

    def check(self, arrays: Mapping[str, np.ndarray]) -> None:
        super().check(arrays)
        weights = (
            arrays[stored_name(position, "weights")] for position in range(len(self.columns))
        )
        if self.encoder.target.is_weighted and not all((array > 0).all() for array in weights):
            raise ValueError("a category has no weight")
        if (
            self.folds
            and FINGERPRINTS in arrays
            and arrays[FINGERPRINT_FOLDS].max() >= self.folds.n
        ):
            raise ValueError("a fingerprint has no fold")


def read_manifest(description: dict[str, Any]) -> Manifest:
    """Validate a description in the current format as the right kind of manifest."""
    kind = TargetManifest if "target" in description["encoder"] else Manifest
    return kind.model_validate(description)
