"""A scene is the server's part of one map: which categories it shows, where, and in what chart."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from embedder.analysis.comparison import Changes
from embedder.analysis.figures import usual_colour
from embedder.analysis.groups import column_groups
from embedder.analysis.map_text import describe_map
from embedder.analysis.opening import default_view, is_ranked, well_placed
from embedder.analysis.statements import Subject
from embedder.base.progress import Listener, ignore_progress
from embedder.plots.projection import Projection, project
from embedder.runs import Column, StoredRun, TargetColumn, View
from embedder.runs.facts import JOINT_NAME
from embedder.runs.map_state import Chart, MapState
from embedder.stats.pca import procrustes

MAX_LINE_POINTS = 400
MAX_PARENT_COLOURS = 20


@dataclass(frozen=True)
class Scene:
    """A map's state with its projection, in which row i belongs to the category `codes[i]`.

    `colourings` are those that a page adds to the run's attributes. Each is indexed by code and
    named by its title, and its key serves as the state's `colour`. A categorical one keeps its
    order.
    """

    run: StoredRun
    state: MapState
    codes: np.ndarray
    projection: Projection
    colourings: Mapping[str, pd.Series] = field(default_factory=dict)

    @property
    def column(self) -> Column:
        return column_of(self.run, self.state)

    @cached_property
    def subject(self) -> Column:
        """The column with only the projected categories, which the findings are about."""
        return self.column if len(self.codes) == len(self.column) else self.column.among(self.codes)

    @property
    def selection(self) -> np.ndarray:
        return np.intersect1d(codes_of(self.column, self.state.selection), self.codes)

    @property
    def shown(self) -> np.ndarray:
        """The visible codes. Hidden rare ones are still projected, so that hiding moves nothing."""
        return self.codes[~self.column.rare[self.codes]] if self.state.hide_rare else self.codes


def column_of(run: StoredRun, state: MapState) -> Column:
    return run.mapped(state.column).using(state.using, state.view)


def codes_of(column: Column, labels: Iterable[str]) -> np.ndarray:
    """Return the codes of the labels in the order given, skipping any that the column lacks."""
    if not (wanted := list(labels)):
        return np.empty(0, int)
    codes = pd.Index(column.labels).get_indexer(wanted)
    return codes[codes >= 0]


def category_order(run: StoredRun, column: Column) -> np.ndarray:
    """Return the codes in their declared or natural order, or none if the column has no order."""
    if declared := run.annotations.orders.get(column.name):
        return codes_of(column, declared)
    categories = column.categories
    if not categories.ordered or len(column) > MAX_LINE_POINTS:
        return np.empty(0, int)
    return np.array(
        [code for code in range(len(column)) if code not in (categories.blank, categories.other)]
    )


def opening_chart(column: Column, state: MapState) -> Chart:
    """Return whether the column opens as a ranking or as a map."""
    is_left_open = state.method == "auto" and state.dims == 2
    return "ranked" if is_left_open and is_ranked(column, state.view) else "map"


def coloured_as_usual(column: Column, state: MapState) -> MapState:
    """Return the state with the default colouring.

    A profile is coloured by the target. Any other map is coloured by the parent column if that has
    few categories, or else by its groups if there are several.
    """
    usual = usual_colour(column)
    if usual != "rows" and (state.view == "profile" or column.name == JOINT_NAME):
        return state.changed(colour=usual)
    if (parent := column.facts.parent) in column.facts.companions:
        codes = column.arrays.companions[:, column.facts.companions.index(str(parent))]
        if len(np.unique(codes[np.isfinite(codes)])) <= MAX_PARENT_COLOURS:
            return state.changed(colour=f"column:{parent}")
    has_groups = column_groups(column, state.view).max() > 1
    return state.changed(colour="group" if has_groups else usual)


def opening_state(column: Column, view: View | None = None) -> MapState:
    """Return how a column's map opens. If only its commonest are placed well, it shows those."""
    view = view or default_view(column)
    placed = well_placed(column, view)
    isolated = () if placed is None else tuple(column.labels[code] for code in np.sort(placed))
    return coloured_as_usual(column, MapState(column=column.name, view=view, isolated=isolated))


def shown_meaning(column: Column, state: MapState) -> str:
    """Return a sentence on how to read the picture that a state opens."""
    if isinstance(column, TargetColumn) and opening_chart(column, state) == "ranked":
        return f"The categories are ranked by {column.target.title}."
    return describe_map(column, state.view).meaning


def quick_state(column: Column, max_tsne: int, view: View | None = None) -> MapState:
    """Return the opening state, but with PCA for a long column, so that many maps load quickly."""
    state = opening_state(column, view)
    if len(state.isolated or column.labels) <= max_tsne or opening_chart(column, state) == "ranked":
        return state
    return state.changed(method="pca")


def state_showing(claim: Subject) -> MapState:
    """Return the column's default state, with the categories of the claim selected."""
    column = claim.column
    codes = claim.first + claim.second * (len(claim.second) == 1)
    state = coloured_as_usual(column, MapState(column=column.name, view=default_view(column)))
    return state.changed(selection=tuple(column.labels[code] for code in codes))


def build_scene(
    run: StoredRun,
    state: MapState,
    listener: Listener = ignore_progress,
    colourings: Mapping[str, pd.Series] | None = None,
) -> Scene:
    """Project the categories that the state asks for, and return the scene."""
    column = column_of(run, state)
    isolated = np.unique(codes_of(column, state.isolated))
    codes = isolated if len(isolated) else np.arange(len(column))
    # Nobody should wait for a t-SNE that a ranking hides.
    method = "pca" if opening_chart(column, state) == "ranked" else state.method
    projection = project(
        column, state.view, method, state.dims, state.perplexity, codes=codes, listener=listener
    )
    return Scene(run, state, codes, projection, colourings or {})


def aligned_scenes(
    runs: tuple[StoredRun, StoredRun], name: str, view: View, changes: Changes
) -> tuple[Scene, Scene]:
    """Return PCA scenes of the categories that two runs share, with the changed ones selected.

    The second is aligned to the first by orthogonal Procrustes.
    """
    scenes, changed = [], changes.table["changed"].to_numpy()
    kinds = pd.Categorical.from_codes(changed.astype(int), ["no", "yes"])
    for run, codes in zip(runs, changes.codes, strict=True):
        column = run.column(name)
        labels = np.array(column.labels, object)[codes]
        state = MapState(
            column=column.name,
            view=view,
            method="pca",
            isolated=tuple(labels),
            selection=tuple(labels[changed]),
            colour="changed" if changed.any() else "mean",
        )
        colouring = pd.Series(kinds, codes, name="changed")
        scenes.append(build_scene(run, state, colourings={"changed": colouring}))
    first, second = scenes
    rows = [np.searchsorted(s.codes, codes) for s, codes in zip(scenes, changes.codes, strict=True)]
    reference = np.empty_like(second.projection.points)
    reference[rows[1]] = first.projection.points[rows[0]]
    points = procrustes(second.projection.points, reference - reference.mean(axis=0))
    return first, replace(
        second, projection=replace(second.projection, points=points, explained=())
    )
