"""What a run's manifest holds about each of its inputs."""

import math
from itertools import accumulate, pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from embedder.base.records import Record
from embedder.base.text import plain_number
from embedder.network.encoding.categories import Categories, unused_name
from embedder.runs.arrays import Axis
from embedder.runs.stored_findings import SharedFinding
from embedder.settings import MAX_WIDTH
from embedder.stats.links import Link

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
# The joint map, of all small columns together: what it is called, and its position among the
# arrays.
JOINT_NAME, JOINT = "All columns together", "joint"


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
    """The joint map. `points` has each category's own column and label."""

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
