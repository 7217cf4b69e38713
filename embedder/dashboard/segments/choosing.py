"""The controls that Segments and Matches share: the column, the kind of likeness, and the map."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from embedder.analysis.hierarchies import by_importance, first_map
from embedder.analysis.segments.space import Space, space_of
from embedder.dashboard.controls import measure_picker
from embedder.dashboard.maps.view import show_map
from embedder.dashboard.state import State, control
from embedder.plots.scene import build_scene
from embedder.runs import DEFAULT_VIEW, Column, StoredRun
from embedder.runs.map_state import MapState

OWN_COLOURS = "own"
ALIKE_HELP = (
    "**Effect**: the same outcome in the same circumstances.  \n"
    "**Pattern**: the same response to the other columns, whatever the level.  \n"
    "**Profile**: rows that look alike in the other columns.  \n"
    "**Actual**: the same plain mean, with nothing held equal, as for pay bands."
)


def usual_column(run: StoredRun) -> Column:
    """Return the column to start with: the readable one with the most categories.

    People group long columns, such as stores, and seldom weekdays.
    """
    first = first_map(run)
    return max(
        by_importance(run), key=lambda column: (column.is_readable or column is first, len(column))
    )


def choose_space(run: StoredRun, space: Space, choose: Callable[[Space], object]) -> None:
    """Draw the choice of column and view, and call `choose` with the new space."""

    def with_column(name: str) -> None:
        column = run.column(name)
        is_lacking = space.view == "profile" and "profile" not in column.views
        choose(space_of(column, DEFAULT_VIEW if is_lacking else space.view))

    names, whole = [column.name for column in by_importance(run)], run.column(space.column.name)
    st.selectbox("Column", names, width=170, **control("column", space.column.name, with_column))
    if len(space.views) > 1:
        st.segmented_control(
            "Alike in",
            space.views,
            format_func=str.capitalize,
            required=True,
            help=ALIKE_HELP,
            **control("alike", space.view, lambda view: choose(space_of(space.column, view))),
        )
    if space.view == "profile":
        measure_picker(space.column, lambda using: choose(space_of(whole, "profile", using)))


def _map_state(space: Space) -> State[MapState]:
    name = f"map of {space.column.name} by {space.view} {space.using}"
    return State(name, lambda: space.map_state(OWN_COLOURS).changed(tool="lasso"), "tab")


def selected(space: Space) -> tuple[str, ...]:
    """Return the labels that are lassoed, or else the one that was clicked or searched for."""
    state = _map_state(space).get()
    return state.selection or (() if state.focus is None else (state.focus,))


def select_none(space: Space) -> None:
    _map_state(space).change(selection=(), focus=None)


def show_coloured_map(run: StoredRun, space: Space, colours: pd.Series) -> None:
    state = _map_state(space)
    scene = build_scene(run, state.get(), colourings={OWN_COLOURS: colours})
    show_map(scene, "map", state.change, layout="stacked", height=400)
