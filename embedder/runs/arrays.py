"""Declares the arrays of one categorical column: their names, their axes and where NaN may be.

Shapes, the checks on a file and the shared copy all follow from the declarations here. A copy loses
the hidden categories of whatever has a category axis, and the hidden cells of whatever has a level
axis, so a new array takes one line. One that is a total of rows must also be rounded, in
`privacy/figures.py`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Literal, Self, get_type_hints

import numpy as np

Axis = Literal[
    "category",
    # The categories, and then one more for a label that training never saw.
    "category_or_unseen",
    # The levels of all the columns in the breakdowns, one column after another.
    "level",
    "overall_or_level",
    "output",
    "effect_axis",
    "pattern_axis",
    "companion",
    "explaining",
    "member",
    # The networks that each left out a part of the rows. A copy to share has none.
    "fold",
    "width",
    # The other columns in a profile, and their features, one column after another.
    "measure",
    "feature",
    # The axes of vectors that need no model, and what an item is most often found with.
    "axis",
    "partner",
]
# A "level" is a scaled mean, and an "error" its standard error. A "distance" is between outputs.
Unit = Literal["level", "error", "distance"]
Array = np.ndarray


class Spec:
    """The declaration of one array: its axes, its unit, and how it is checked and shared.

    An array that `is_required` has no NaN. A shared copy rounds one that `mixes_categories`, since
    the figures of hidden categories went into those of the others.
    """

    def __init__(
        self,
        *axes: Axis,
        unit: Unit | None = None,
        is_required: bool = False,
        mixes_categories: bool = False,
    ) -> None:
        self.axes, self.unit = axes, unit
        self.is_required, self.mixes_categories = is_required, mixes_categories


def _not_measured() -> Array:
    """Return the default of an array, which `Manifest.completed` turns into NaN."""
    return np.empty(0)


@dataclass(frozen=True, eq=False, kw_only=True)
class ColumnArrays:
    """The arrays that every column has. docs/run-format.md says what each holds.

    NaN stands where the table has no such rows, where an older format did not measure the figure,
    and where a shared copy leaves it out.
    """

    counts: Annotated[Array, Spec("category", is_required=True)]
    companions: Annotated[Array, Spec("category", "companion")] = field(
        default_factory=_not_measured
    )
    companion_rows: Annotated[Array, Spec("category", "companion")] = field(
        default_factory=_not_measured
    )
    cell_rows: Annotated[Array, Spec("category", "level")] = field(default_factory=_not_measured)
    people: Annotated[Array, Spec("category")] = field(default_factory=_not_measured)
    cell_people: Annotated[Array, Spec("category", "level")] = field(default_factory=_not_measured)
    cases: Annotated[Array, Spec("category")] = field(default_factory=_not_measured)
    clusters: Annotated[Array, Spec("category")] = field(default_factory=_not_measured)
    profile: Annotated[Array, Spec("category", "feature")] = field(default_factory=_not_measured)
    profile_weights: Annotated[Array, Spec("category", "measure")] = field(
        default_factory=_not_measured
    )
    cases_per_weight: Annotated[Array, Spec("category")] = field(default_factory=_not_measured)
    vectors: Annotated[Array, Spec("category", "axis", mixes_categories=True)] = field(
        default_factory=_not_measured
    )
    noise: Annotated[Array, Spec("category", "axis", mixes_categories=True)] = field(
        default_factory=_not_measured
    )
    baskets: Annotated[Array, Spec("category")] = field(default_factory=_not_measured)
    baskets_with_others: Annotated[Array, Spec("category")] = field(default_factory=_not_measured)
    partners: Annotated[Array, Spec("category", "partner")] = field(default_factory=_not_measured)
    partner_baskets: Annotated[Array, Spec("category", "partner")] = field(
        default_factory=_not_measured
    )

    @classmethod
    @cache
    def specs(cls) -> dict[str, Spec]:
        """Return the declaration of each array, by name."""
        hints = get_type_hints(cls, include_extras=True)
        return {name: hint.__metadata__[0] for name, hint in hints.items()}

    @classmethod
    def from_stored(cls, stored: Mapping[str, np.ndarray], position: int | str) -> Self:
        """Pick the arrays of the column at this position out of all the run's arrays."""
        return cls(**{name: stored[stored_name(position, name)] for name in cls.specs()})

    def to_stored(self, position: int | str) -> dict[str, np.ndarray]:
        """Return the arrays under the names that they have in a run file."""
        return {stored_name(position, name): getattr(self, name) for name in self.specs()}

    def mapped(self, change: Callable[[np.ndarray, Spec], np.ndarray]) -> Self:
        """Return a copy in which each array is replaced by `change(array, spec)`."""
        return type(self)(**{n: change(getattr(self, n), s) for n, s in self.specs().items()})


@dataclass(frozen=True, eq=False, kw_only=True)
class TargetArrays(ColumnArrays):
    """The arrays of a column in a run with a target.

    `weights` and `cell_weights` are NaN in a run with no weight or exposure.
    """

    embedding: Annotated[Array, Spec("member", "category_or_unseen", "width", is_required=True)]
    weights: Annotated[Array, Spec("category")]
    means: Annotated[Array, Spec("category", "output", is_required=True)]
    mean_errors: Annotated[Array, Spec("category", "output")]
    deviations: Annotated[Array, Spec("category", "output")]
    effect: Annotated[Array, Spec("category", "effect_axis", unit="distance", is_required=True)]
    pattern: Annotated[Array, Spec("category", "pattern_axis", unit="distance", is_required=True)]
    effect_noise: Annotated[Array, Spec("category", "effect_axis", unit="distance")]
    pattern_noise: Annotated[Array, Spec("category", "pattern_axis", unit="distance")]
    fold_effect: Annotated[Array, Spec("category", "fold", "effect_axis")]
    fold_pattern: Annotated[Array, Spec("category", "fold", "pattern_axis")]
    fold_embedding: Annotated[Array, Spec("category", "fold", "width")]
    adjusted: Annotated[Array, Spec("category", "output", unit="level")]
    adjusted_error: Annotated[Array, Spec("category", "output", unit="error")]
    mix: Annotated[
        Array, Spec("category", "explaining", "output", unit="distance", mixes_categories=True)
    ]
    cell_weights: Annotated[Array, Spec("category", "level")]
    cell_means: Annotated[Array, Spec("category", "level", "output")]
    cell_excess: Annotated[Array, Spec("category", "level", "output")]
    cell_information: Annotated[Array, Spec("category", "level", "output")]
    cell_error: Annotated[Array, Spec("category", "level", "output")]
    cell_adjusted: Annotated[Array, Spec("category", "level", "output", unit="level")]
    measured: Annotated[Array, Spec("category", "overall_or_level", "output", unit="level")]
    measured_error: Annotated[Array, Spec("category", "overall_or_level", "output", unit="error")]


SPECS = TargetArrays.specs()


def stored_name(position: int | str, name: str) -> str:
    """Return the name in the run file of an array of the column at this position."""
    return f"column{position}/{name}"


def unknown(shape: tuple[int, ...]) -> np.ndarray:
    """Return a read-only array of NaN that takes no memory."""
    return np.broadcast_to(np.float32("nan"), shape)
