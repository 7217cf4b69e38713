"""Represents a column's categories as points with sampling errors, for one meaning of "alike"."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, cast

import numpy as np

from embedder.analysis import figure_text
from embedder.analysis.cache import remembered
from embedder.analysis.groups import NO_GROUP, column_groups, find_groups
from embedder.analysis.map_text import describe_map
from embedder.analysis.profiles import cells
from embedder.errors import EmbedderError
from embedder.runs import DEFAULT_VIEW, Column, TargetColumn, View
from embedder.runs.annotations import Alike
from embedder.runs.map_state import MapState
from embedder.runs.train_again import TRAIN_AGAIN

ALIKE: tuple[Alike, ...] = ("effect", "pattern", "profile", "actual")
TINY = 1e-24


@dataclass(frozen=True, eq=False)
class Space(ABC):
    """The points that segments and matches are computed from.

    `points` has the shape (n, n_axes), in the view's own units. Another sample of rows would move
    point i with the covariance `variances[i] * error_shape`, where the shape has a trace of 1.
    `variances` is None if the run did not measure them.
    """

    column: Column
    view: Alike
    points: np.ndarray
    variances: np.ndarray | None
    error_shape: np.ndarray

    @cached_property
    def weights(self) -> np.ndarray:
        """Each category's share of the total weight, so that noise in rare ones steers nothing."""
        return self.column.weights / self.column.weights.sum()

    @cached_property
    def variance(self) -> float:
        """The weighted variance of the points, summed over the axes."""
        return _total_variance(self.points, self.weights)

    @property
    def views(self) -> tuple[Alike, ...]:
        """The meanings of "alike" that this column offers."""
        offered = (
            *self.column.views,
            *(["actual"] if isinstance(self.column, TargetColumn) else []),
        )
        return tuple(view for view in ALIKE if view in offered)

    @property
    def using(self) -> tuple[str, ...]:
        return self.column.chosen_measures if self.view == "profile" else ()

    def distance_text(self, distance: float) -> str:
        return figure_text.number(distance)

    @property
    @abstractmethod
    def is_noise(self) -> bool:
        """Whether the differences among the points could all be chance."""

    @abstractmethod
    def natural_groups(self) -> np.ndarray:
        """Return the groups that clear gaps divide, as on the map, or all NO_GROUP if there are
        none.
        """

    @abstractmethod
    def map_state(self, colour: str) -> MapState:
        """Return the settings of the map that shows these points."""

    @abstractmethod
    def meaning(self) -> str:
        """Return a sentence on what "alike" means here."""

    @abstractmethod
    def cautions(self) -> list[str]: ...


@dataclass(frozen=True, eq=False)
class MapSpace(Space):
    """The vectors of a profile or of baskets, which have no unit."""

    view: Literal["effect", "profile"]

    @property
    def is_noise(self) -> bool:
        return not self.column.can_be_read(self.view)

    def natural_groups(self) -> np.ndarray:
        return column_groups(self.column, self.view)

    def map_state(self, colour: str) -> MapState:
        return MapState(column=self.column.name, view=self.view, using=self.using, colour=colour)

    def meaning(self) -> str:
        return describe_map(self.column, self.view).meaning

    def cautions(self) -> list[str]:
        return [describe_map(self.column, self.view).warning] if self.is_noise else []


@dataclass(frozen=True, eq=False)
class TargetSpace(Space):
    """Points in the target's units, its log, log-odds or shares."""

    column: TargetColumn

    @property
    def is_noise(self) -> bool:
        if self.view == "actual":
            return self.column.facts.association == "none"
        return not self.column.is_readable

    def natural_groups(self) -> np.ndarray:
        if self.view != "actual":
            return column_groups(self.column, self.view)
        groups, placed = np.full(len(self.points), NO_GROUP), ~self.column.rare
        if placed.any() and not self.is_noise:
            groups[placed] = remembered(find_groups, self.points[placed])
        return groups

    def map_state(self, colour: str) -> MapState:
        """Return a PCA map, which is quick and keeps a segment in one piece, or a ranking of plain
        means.
        """
        return MapState(
            column=self.column.name,
            view="effect" if self.view == "actual" else self.view,
            method="pca",
            chart="ranked" if self.view == "actual" or len(self.column) < 3 else "map",
            colour=colour,
        )

    def distance_text(self, distance: float) -> str:
        if self.view == "actual" and self.column.family.is_share:
            return f"{figure_text.number(100 * distance)} points"
        return figure_text.distance_text(self.column, "effect", distance)

    def meaning(self) -> str:
        target, held = self.column.target, self.column.facts.held_equal
        if self.view == "actual":
            plain = figure_text.plain_name(target) + ("s" if target.family.is_share else "")
            return f"Alike means much the same plain {plain} of {target.name}, nothing held equal."
        if self.view == "pattern":
            return "Alike means responding alike to the other columns, whatever the level."
        equal = f", with {figure_text.some(held)} held equal" if held else ""
        return f"Alike means much the same {target.name} in the same circumstances{equal}."

    def cautions(self) -> list[str]:
        column = self.column
        if self.is_noise and column.facts.association in ("none", None):
            return [
                f"There is no sign that {column.name} affects {column.target.name}, so these "
                "differences are noise. Do not act on them."
            ]
        if self.is_noise:
            return [
                f"{column.name} adds nothing clear to the other columns, so its {self.view} is "
                "noise. Go by its actual means instead."
            ]
        if self.variances is None:
            return [TRAIN_AGAIN["vector errors"]]
        return []


def _total_variance(points: np.ndarray, weights: np.ndarray) -> float:
    centred = points - np.average(points, axis=0, weights=weights)
    return float(np.average(np.sum(centred**2, axis=1), weights=weights))


def _level_variances(column: TargetColumn) -> np.ndarray:
    """Return the squared standard error of each category's level in a regression, from its own
    rows.
    """
    arrays = column.arrays
    measured, adjusted = arrays.measured_error[:, 0, 0], arrays.adjusted_error[:, 0]
    errors = np.where(np.isfinite(measured), measured, adjusted).astype(float)
    # A category's own mean stands in where it has no adjusted one.
    levels, plain = arrays.adjusted[:, 0], column.family.scale(column.means[:, 0])
    levels = np.where(np.isfinite(levels), levels, plain)
    return np.asarray(
        np.nan_to_num(errors / column.family.slope(levels) * column.target.spread) ** 2
    )


def plain_positions(column: TargetColumn) -> np.ndarray:
    """Return the plain means on the model's scale, in the shape (n, n_outputs).

    Under a log link, a mean of zero counts as half of the smallest positive mean.
    """
    family, levels = column.family, column.family.scale(column.means.astype(float))
    if family.has_log_link:
        levels = np.maximum(levels, levels[levels > 0].min(initial=1) / 2)
    return family.positions(levels)


def _actual_space(column: TargetColumn) -> TargetSpace:
    """Return the space in which categories are alike if their plain means are."""
    target, counts = column.target, column.worth
    points = plain_positions(column) * target.spread
    variances: np.ndarray | None = None
    if target.family.is_share:
        # Two imagined rows keep a share of 0 or 1 from passing for certain (Laplace's rule).
        shares = (points * counts[:, None] + 1) / (counts[:, None] + 2)
        variances = np.sum(shares * (1 - shares), axis=1) / counts
    elif np.isfinite(column.arrays.adjusted_error).any():
        # A plain mean also moves with which circumstances its rows happen to come from.
        variances = _level_variances(column)
        for breakdown in column.facts.breakdowns:
            grid = cells(column, breakdown.column)
            shares = np.nan_to_num(grid.weight) / column.weights[:, None]
            gaps = np.nan_to_num(column.family.positions(grid.level) * target.spread - points)
            variances += np.sum(shares * gaps**2, axis=1) / column.counts
    return TargetSpace(
        column, "actual", points, variances, np.eye(points.shape[1]) / points.shape[1]
    )


def space_of(column: Column, view: str, using: str | Sequence[str] = ()) -> Space:
    """Return the column's categories as points in this view, or in these columns of its profile."""
    if view not in ALIKE:
        raise EmbedderError(f"There is no view '{view}' here. Choose one of: {', '.join(ALIKE)}.")
    column = column.using(using, DEFAULT_VIEW if view == "actual" else view)
    if isinstance(column, TargetColumn) and view != "profile":
        return _actual_space(column) if view == "actual" else _learned_space(column, view)
    own = cast(Literal["effect", "profile"], column.resolved(view))
    points, shares = column.vectors(own), 1 / np.maximum(column.cases, 1)
    return MapSpace(
        column, own, points, *_sampling_errors(column, points, column.noise(own), shares)
    )


def _learned_space(column: TargetColumn, view: str) -> TargetSpace:
    points, noise = column.vectors(cast(View, view)), column.noise(cast(View, view))
    shares = 1 / column.worth if column.family.is_share else _level_variances(column)
    return TargetSpace(
        column, cast(Alike, view), points, *_sampling_errors(column, points, noise, shares)
    )


def _sampling_errors(
    column: Column, points: np.ndarray, noise: np.ndarray | None, shares: np.ndarray
) -> tuple[np.ndarray | None, np.ndarray]:
    """Return the `variances` and the `error_shape` of a `Space`.

    The run holds one draw of the vectors' error, which says little about any one category. So the
    draw sets the overall size and shape of the errors, and `shares`, which come from each
    category's own rows, divide them among the categories.
    """
    if noise is None:
        return None, np.eye(points.shape[1]) / points.shape[1]
    # A rare category is pulled to the middle, so its draw understates what is unknown.
    seen = ~column.rare if np.sum(~column.rare) > 1 else np.ones(len(column), bool)
    covariance = noise[seen].T @ noise[seen] / max(float(shares[seen].sum()), TINY)
    size = max(float(np.trace(covariance)), TINY)
    # However few its rows, a category is no less known than one drawn at random from the column.
    prior = max(_total_variance(points, column.worth + 1), size * float(np.median(shares)), TINY)
    variances = size * shares * prior / (size * shares + prior)
    return variances, covariance / size
