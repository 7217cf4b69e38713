"""Everything that one map shows, worked out before anything is drawn."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from embedder.analysis.attributes import attribute, attribute_titles
from embedder.analysis.neighbours import N_LISTED, nearest_codes
from embedder.analysis.projection import Projection, project
from embedder.progress import Listener, ignore_progress
from embedder.run import Column, StoredRun
from embedder.run.map_state import MapState
from embedder.run.nearness import n_neighbours

MAX_LINE_POINTS = 400
MAX_QUICK_TSNE = 60


@dataclass(frozen=True)
class Scene:
    """`points` has x, y and perhaps z for each category shown. Everything is by code."""

    column: Column
    state: MapState
    projection: Projection
    points: pd.DataFrame
    colour: pd.Series | None
    size: pd.Series | None
    focus: int | None
    neighbours: np.ndarray
    selection: np.ndarray
    path: np.ndarray

    @property
    def codes(self) -> np.ndarray:
        return self.points.index.to_numpy()

    def without_focus(self) -> Self:
        return replace(self, focus=None, neighbours=np.empty(0, int))


def codes_of(column: Column, labels: Iterable[str]) -> np.ndarray:
    """In the order given. A label that the column lacks is passed over."""
    codes = pd.Index(column.labels).get_indexer(list(labels))
    return codes[codes >= 0]


def category_order(run: StoredRun, column: Column) -> np.ndarray:
    """The codes in their declared or natural order; none if the column has no order."""
    if declared := run.annotations.orders.get(column.name):
        return codes_of(column, declared)
    about = column.categories
    if not about.ordered or len(column) > MAX_LINE_POINTS:
        return np.empty(0, int)
    return np.array([code for code in range(len(column)) if code not in (about.blank, about.other)])


def quick_state(column: Column, max_tsne: int = MAX_QUICK_TSNE) -> MapState:
    """The usual map, except that a page of many maps does not wait for a long t-SNE."""
    worth_trying = len(column) <= max_tsne and column.facts.signal != "none"
    return MapState(column=column.name, method="auto" if worth_trying else "pca")


def build_scene(run: StoredRun, state: MapState, listener: Listener = ignore_progress) -> Scene:
    column = run.column(state.column)
    isolated = np.unique(codes_of(column, state.isolated))
    codes = isolated if len(isolated) else np.arange(len(column))
    projection = project(
        column,
        state.view,
        state.method,
        state.dims,
        state.perplexity,
        codes=codes,
        listener=listener,
    )
    points = pd.DataFrame(projection.points, index=codes, columns=list("xyz"[: state.dims]))
    focus = next(iter(codes_of(column, [state.focus] if state.focus is not None else [])), None)
    if state.hide_rare:
        # Hiding moves nothing, so it needs no new projection.
        points = points[~column.rare[codes] | (codes == focus)]
    shown = points.index.to_numpy()
    neighbours = np.empty(0, int)
    if focus is not None:
        n_lit = min(N_LISTED, n_neighbours(len(shown)))
        neighbours, _ = nearest_codes(column, state.view, focus, n_lit, shown)
    titles = attribute_titles(run, column)
    colour, size = (
        attribute(run, column, state.view, key).loc[shown] if key in titles else None
        for key in (state.colour, state.size)
    )
    order = category_order(run, column) if state.line else np.empty(0, int)
    return Scene(
        column=column,
        state=state,
        projection=projection,
        points=points,
        colour=colour,
        size=size,
        focus=focus,
        neighbours=neighbours,
        selection=np.intersect1d(codes_of(column, state.selection), shown),
        path=order[np.isin(order, shown)],
    )
