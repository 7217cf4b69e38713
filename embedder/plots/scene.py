"""What one map shows, as far as the server decides it: which categories, where, in what chart."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from embedder.analysis.comparison import Changes
from embedder.analysis.explain import explain
from embedder.analysis.explainer import Subject
from embedder.analysis.groups import column_groups
from embedder.base.progress import Listener, ignore_progress
from embedder.plots.projection import Projection, project
from embedder.runs import Column, StoredRun, View
from embedder.runs.map_state import Chart, MapState
from embedder.stats.pca import procrustes

MAX_LINE_POINTS = 400
MAX_PARENT_COLOURS = 20


@dataclass(frozen=True)
class Scene:
    """Row i of the projection belongs to `codes[i]`.

    `colourings` are a page's own, besides the run's attributes. Each is indexed by code and named
    by its title, and its key serves as the state's `colour`. A categorical one keeps its order.
    """

    run: StoredRun
    state: MapState
    codes: np.ndarray
    projection: Projection
    colourings: Mapping[str, pd.Series] = field(default_factory=dict)

    @property
    def column(self) -> Column:
        return self.run.column(self.state.column)

    @property
    def selection(self) -> np.ndarray:
        return np.intersect1d(codes_of(self.column, self.state.selection), self.codes)

    @property
    def shown(self) -> np.ndarray:
        """Hiding the rare moves nothing, so they are projected all the same."""
        return self.codes[~self.column.rare[self.codes]] if self.state.hide_rare else self.codes


def codes_of(column: Column, labels: Iterable[str]) -> np.ndarray:
    """In the order given. A label that the column lacks is passed over."""
    if not (wanted := list(labels)):
        return np.empty(0, int)
    codes = pd.Index(column.labels).get_indexer(wanted)
    return codes[codes >= 0]


def category_order(run: StoredRun, column: Column) -> np.ndarray:
    """The codes in their declared or natural order; none if the column has no order."""
    if declared := run.annotations.orders.get(column.name):
        return codes_of(column, declared)
    about = column.categories
    if not about.ordered or len(column) > MAX_LINE_POINTS:
        return np.empty(0, int)
    return np.array([code for code in range(len(column)) if code not in (about.blank, about.other)])


def opening_chart(column: Column, state: MapState) -> Chart:
    is_left_open = state.method == "auto" and state.dims == 2
    return "ranked" if is_left_open and explain(column).is_ranked(state.view) else "map"


def coloured_as_usual(column: Column, state: MapState) -> MapState:
    """By the parent column or the groups, where a glance can take those in."""
    if (parent := column.facts.parent) in column.facts.companions:
        codes = column.arrays.companions[:, column.facts.companions.index(str(parent))]
        if len(np.unique(codes[np.isfinite(codes)])) <= MAX_PARENT_COLOURS:
            return state.changed(colour=f"column:{parent}")
    has_groups = column_groups(column, state.view).max() > 1
    return state.changed(colour="group" if has_groups else explain(column).usual_colour())


def quick_state(column: Column, max_tsne: int) -> MapState:
    """The usual map, except that a page of many maps does not wait for a long t-SNE."""
    state = coloured_as_usual(column, MapState(column=column.name))
    if len(column) <= max_tsne or opening_chart(column, state) == "ranked":
        return state
    return state.changed(method="pca")


def state_showing(claim: Subject) -> MapState:
    """The column's usual map, with the categories that the claim is about selected."""
    column = claim.column
    codes = claim.first + claim.second * (len(claim.second) == 1)
    state = coloured_as_usual(column, MapState(column=column.name))
    return state.changed(selection=tuple(column.labels[code] for code in codes))


def build_scene(
    run: StoredRun,
    state: MapState,
    listener: Listener = ignore_progress,
    colourings: Mapping[str, pd.Series] | None = None,
) -> Scene:
    column = run.column(state.column)
    isolated = np.unique(codes_of(column, state.isolated))
    codes = isolated if len(isolated) else np.arange(len(column))
    # Nobody should wait for a t-SNE that a ranking hides.
    method = "pca" if opening_chart(column, state) == "ranked" else state.method
    projection = project(
        column, state.view, method, state.dims, state.perplexity, codes=codes, listener=listener
    )
    return Scene(run, state, codes, projection, colourings or {})


def aligned_scenes(
    runs: tuple[StoredRun, StoredRun], name: str, view: View, found: Changes
) -> tuple[Scene, Scene]:
    """PCA of the shared categories, the second turned to match the first. The changed are lit."""
    scenes, changed = [], found.table["changed"].to_numpy()
    kinds = pd.Categorical.from_codes(changed.astype(int), ["no", "yes"])
    for run, codes in zip(runs, found.codes, strict=True):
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
    rows = [np.searchsorted(s.codes, codes) for s, codes in zip(scenes, found.codes, strict=True)]
    model = np.empty_like(second.projection.points)
    model[rows[1]] = first.projection.points[rows[0]]
    points = procrustes(second.projection.points, model - model.mean(axis=0))
    return first, replace(
        second, projection=replace(second.projection, points=points, explained=())
    )
