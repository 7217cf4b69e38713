"""The manifest: everything in a run that is not an array. docs/run-format.md describes the file."""

import math
from collections.abc import Mapping
from datetime import datetime
from itertools import accumulate, chain, pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from embedder.base.records import Record
from embedder.base.text import plain_number
from embedder.network.encoding.categories import Categories, unused_name
from embedder.network.encoding.encoder import Encoder, InputEncoder
from embedder.network.encoding.folds import FINGERPRINT_FOLDS, FINGERPRINTS, Folds
from embedder.network.encoding.lookup_tables import MAX_KEY, Combination
from embedder.runs.arrays import Axis, ColumnArrays, TargetArrays, stored_name, unknown
from embedder.settings import MAX_MEMBERS, MAX_WIDTH, Settings
from embedder.stats.links import Link
from embedder.tables.reading import Remembered
from embedder.tables.roles import AnyRoles, Roles
from embedder.tables.roles.leakage.fixed_rows import FixedTarget

FORMAT_VERSION = 4
# The task of a run that has no target.
NO_TARGET = "no target"
ID_PATTERN = r"^[0-9a-f]{10}$"

View = Literal["effect", "pattern", "weights", "profile"]
# The views of the network, which can serve as features and be compared between runs.
VIEWS: tuple[View, ...] = ("effect", "pattern", "weights")
DEFAULT_VIEW: View = "effect"
Signal = Literal["strong", "weak", "none"]
Standing = Literal["matters", "adds little", "cannot tell"]
Size = Annotated[int, Field(ge=1, le=4096)]
Shares = dict[View, Annotated[float, Field(ge=0, le=1)] | None]
# In standard errors: evidence that no number of tests could have given by chance.
BEYOND_DOUBT = 5.0
# What a copy of chosen columns calls the rest, in the lists of a column's facts.
OTHER_COLUMNS = "other columns"
# The map of all small columns: what it is called, and its position among the arrays.
JOINT_NAME, JOINT = "All small columns", "joint"


def as_rows(figures: np.ndarray) -> tuple[tuple[float | None, ...], ...]:
    """Return a table of figures as a manifest holds it, with None for an unknown one."""
    return tuple(tuple(x if math.isfinite(x) else None for x in row) for row in figures.tolist())


class Breakdown(Record):
    """Another column, by whose levels a category's predictions are summarised.

    The levels of a numeric column are ranges, and `spans` has each one's ends, or None for an open
    one. With `excludes_low`, a range of several values begins just above its low end. The pair of
    columns `interacts` if the rows show an interaction beyond chance, and that `is_missed` if the
    network did not learn it.
    """

    column: str
    levels: tuple[str, ...]
    ordered: bool
    spans: tuple[tuple[float | None, float | None], ...] = ()
    excludes_low: bool = False
    interacts: bool = False
    is_missed: bool = False

    def range_label(self, first: int, last: int) -> str:
        """Return the label of some adjacent ranges, such as "18 to 30" or "over 30"."""
        (low, first_high), high = self.spans[first], self.spans[last][1]
        if low is None:
            return "any" if high is None else f"up to {plain_number(high)}"
        if high is None:
            is_above = self.excludes_low and low != first_high
            return f"over {plain_number(low)}" if is_above else f"{plain_number(low)} or more"
        return " to ".join(dict.fromkeys(map(plain_number, (low, high))))

    def with_spans(self, spans: tuple[tuple[float | None, float | None], ...]) -> Self:
        """Return the breakdown with these ranges, and their labels."""
        changed, labels = self.model_copy(update={"spans": spans}), list[str]()
        for level in range(len(spans)):
            labels.append(unused_name(changed.range_label(level, level), labels))
        return changed.model_copy(update={"levels": tuple(labels)})

    def range_of(self, values: np.ndarray) -> np.ndarray:
        """Return the level that each number falls in, and -1 for a blank."""
        upper_ends = np.array([high for _, high in self.spans[:-1]], float)
        return np.where(np.isfinite(values), np.searchsorted(upper_ends, values), -1)


class Evidence(Record):
    """The results of a column's significance tests on all rows, besides its cells' residuals.

    `least_gap` is the smallest difference that matters, on the scale of `link`. On that scale,
    `adds_at_most` bounds the standard deviation that the column adds to the others. `adds_share` is
    the share that it explains of the variation that they leave. A column `is_collinear` if the
    others nearly determine it between them. `freedom` is that of its standard errors.
    """

    link: Link
    least_gap: float = Field(gt=0)
    adds_at_most: float | None
    adds_share: float
    is_collinear: bool = False
    freedom: float | None = None


class Series(Record):
    name: str
    values: tuple[float | None, ...]


class SmallChart(Record):
    """The figures behind a finding, to draw as bars or as curves. `marked` labels are its own."""

    kind: Literal["bars", "curves"]
    labels: tuple[str, ...]
    series: tuple[Series, ...] = Field(min_length=1, max_length=2)
    marked: tuple[int, ...] = ()
    is_share: bool = False

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if any(len(series.values) != len(self.labels) for series in self.series):
            raise ValueError("a chart needs a figure for each label")
        return self


class SharedFinding(Record):
    """A finding of a whole run as its shared copy states it, with the copy's own figures.

    `first` and `second` are the codes of the two sides that it compares. The first row of `table`
    is the heading.
    """

    text: str
    column: str
    first: tuple[Annotated[int, Field(ge=0)], ...]
    second: tuple[Annotated[int, Field(ge=0)], ...]
    table: tuple[tuple[str, ...], ...] = Field(min_length=1)
    note: str
    claim: dict[str, Any]
    chart: SmallChart | None = None


class Clustering(Record):
    """What counts as one case in a column's tests: the rows that share a `column`, or its day."""

    column: str
    are_days: bool


class Measure(Record):
    """Another column in a category's profile.

    Its features are the shares of these `levels` or, for a number, the mean normal score and the
    plain mean. `spread` is a number's standard deviation. Clusters raise the variance of a mean by
    the `design_effect`, and `signal` says how clearly the categories differ in it.
    """

    column: str
    levels: tuple[str, ...] = ()
    spread: float = Field(default=1.0, ge=0)
    design_effect: float = Field(default=1.0, ge=1)
    signal: Signal = "none"

    @property
    def n_features(self) -> int:
        return len(self.levels) or 2

    @property
    def is_related(self) -> bool:
        return self.signal != "none"


class ColumnFacts(Record):
    """What training measured of one embedded column. None marks what it did not measure."""

    is_readable: bool
    signal: Signal
    signal_z: float | None = None
    replication: Shares
    determines: tuple[str, ...] = ()
    same_as: tuple[str, ...] = ()
    companions: tuple[str, ...] = ()
    breakdowns: tuple[Breakdown, ...] = ()
    measures: tuple[Measure, ...] = ()
    # The sizes of the stored vectors and of an item's list of partners, where there are any.
    n_axes: int = Field(default=0, ge=0, le=4096)
    n_partners: int = Field(default=0, ge=0, le=100)
    # With no target, how far its categories depart from those of shuffled rows, as a share.
    size: float | None = None
    # The next coarser column that this one lies in, as a product does in its group.
    parent: str | None = None
    clustering: Clustering | None = None
    # Only a shared copy stores findings, since its rounded figures could lead to different ones.
    findings: tuple[SharedFinding, ...] | None = None

    @property
    def other_columns(self) -> set[str]:
        """The names of all the columns that these facts refer to."""
        return {
            *self.determines,
            *self.same_as,
            *self.companions,
            *filter(None, [self.parent]),
            *(breakdown.column for breakdown in self.breakdowns),
        }

    @property
    def level_places(self) -> dict[str, slice]:
        """The slice of the level axis that holds each other column's levels."""
        ends = accumulate((len(breakdown.levels) for breakdown in self.breakdowns), initial=0)
        places = (slice(start, end) for start, end in pairwise(ends))
        return {b.column: place for b, place in zip(self.breakdowns, places, strict=True)}

    @property
    def feature_places(self) -> dict[Measure, slice]:
        """The slice of the feature axis that holds each measure's features."""
        ends = accumulate((measure.n_features for measure in self.measures), initial=0)
        return dict(zip(self.measures, (slice(*pair) for pair in pairwise(ends)), strict=True))

    def axis_sizes(self, n_categories: int) -> dict[Axis, int]:
        """Return the length of each axis of the column's arrays."""
        return {
            "category": n_categories,
            "level": sum(len(breakdown.levels) for breakdown in self.breakdowns),
            "companion": len(self.companions),
            "measure": len(self.measures),
            "feature": sum(measure.n_features for measure in self.measures),
            "axis": self.n_axes,
            "partner": self.n_partners,
        }


class JointMap(Record):
    """The map of all small columns. `points` has each category's own column and label."""

    categories: Categories
    points: tuple[tuple[str, str], ...]
    facts: ColumnFacts


class TargetFacts(ColumnFacts):
    """The facts of a column in a run with a target."""

    width: int = Field(ge=1, le=MAX_WIDTH)
    n_effect_axes: Size
    n_pattern_axes: Size
    association: Signal | None
    association_z: float | None
    association_share: float | None
    # The highest category's figure over the lowest's: adjusted, and plain.
    ratio: float | None = None
    plain_ratio: float | None = None
    stability: Shares
    owners: tuple[str, ...]
    held_equal: tuple[str, ...]
    carried: tuple[str, ...]
    explaining: tuple[str, ...] | None
    evidence: Evidence
    # The significance tests were not run on this column, so `evidence` has neutral values.
    is_untested: bool = False

    @property
    def standing(self) -> Standing | None:
        """Whether the column matters, or None if it has no signal and was not tested.

        A column with no signal "adds little" only if the rows rule out a gap that matters.
        """
        if self.signal != "none":
            return "matters"
        if self.is_untested:
            return None
        most = None if self.evidence.is_collinear else self.evidence.adds_at_most
        return (
            "adds little" if most is not None and most <= self.evidence.least_gap else "cannot tell"
        )

    @property
    def other_columns(self) -> set[str]:
        lists = (self.owners, self.held_equal, self.carried, self.explaining or ())
        return super().other_columns.union(*lists)


class Bands(Record):
    """The target's figures in each band of a numeric input, with one for each output."""

    breakdown: Breakdown
    rows: tuple[Annotated[int, Field(ge=1)], ...]
    weights: tuple[Annotated[float, Field(gt=0)], ...]
    clusters: tuple[float | None, ...]
    means: tuple[tuple[float, ...], ...]
    errors: tuple[tuple[float | None, ...], ...]
    adjusted: tuple[tuple[float | None, ...], ...]
    signal: Signal
    association: Signal
    association_share: float
    evidence: Evidence
    clustering: Clustering | None = None

    def has_shape(self, n_outputs: int) -> bool:
        """Check that every list has an entry for each band, and each table one for each output."""
        tables, n = (self.means, self.errors, self.adjusted), len(set(self.breakdown.levels))
        lists = (self.breakdown.levels, self.rows, self.weights, self.clusters, *tables)
        is_wide = all(len(row) == n_outputs for table in tables for row in table)
        return n > 1 and is_wide and all(len(each) == n for each in lists)


class Histogram(Record):
    edges: tuple[float, ...]
    counts: tuple[int, ...]


class Line(Record):
    name: str
    x: tuple[float, ...]
    y: tuple[float, ...]


class HeldOutCharts(Record):
    """The binned held-out predictions, from which the model's charts are drawn.

    `grid[actual][predicted]` counts rows, by the bins of `edges` or by class.
    """

    grid: tuple[tuple[int, ...], ...]
    edges: tuple[float, ...] = ()
    residuals: Histogram | None = None
    roc: tuple[Line, ...] = ()
    calibration: Line | None = None


class Lift(Record):
    """How well the model's top tenth of the held-out rows concentrates the rarest class.

    `share` is that class's share of all held-out rows, and `top_share` its share of the top tenth.
    `caught` is the share of the class that is in that tenth. For a target that is mostly zero,
    `label` is its name, and the first two figures are its means.
    """

    label: str
    share: float
    top_share: float
    caught: float


class Scores(Record):
    """The model's scores on held-out rows, and those of a constant guess."""

    metrics: dict[str, float]
    baseline: dict[str, float]
    n_rows: int
    held_out: str
    # The constant that the baseline's MAE is of.
    mae_guess: Literal["mean", "median"] = "median"
    diagnostics: HeldOutCharts | None
    # For a fit of logs: mean = (typical + offset) * mean_factor - offset.
    mean_factor: float | None = Field(default=None, gt=0)
    beats_guessing: bool
    lift: Lift | None = None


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
