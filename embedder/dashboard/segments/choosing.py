"""What both pages ask first, a column and what alike means, and the map that goes with them."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from embedder.analysis.findings import by_importance
from embedder.dashboard.controls import bound
from embedder.dashboard.map_view import show_map
from embedder.dashboard.page_state import page_state
from embedder.maps.scene import build_scene
from embedder.run import Column, StoredRun
from embedder.run.map_state import MapState
from embedder.segments.space import ALIKE, Space

OWN_COLOURS = "own"
ALIKE_HELP = (
    "**Effect**: the same outcome in the same circumstances.  \n"
    "**Pattern**: the same response to the other columns, whatever the level.  \n"
    "**Actual**: the same plain mean, with nothing held equal, as for pay bands."
)


def usual_column(run: StoredRun) -> Column:
    """People group the long columns, such as stores, and seldom weekdays."""
    return max(by_importance(run), key=lambda column: (column.is_readable, len(column)))


def choose_space(run: StoredRun, space: Space, choose: Callable[[Column, str], object]) -> None:
    st.selectbox(
        "Column",
        [column.name for column in by_importance(run)],
        width=170,
        **bound("column", space.column.name, lambda name: choose(run.column(name), space.view)),
    )
    st.segmented_control(
        "Alike in",
        ALIKE,
        format_func=str.capitalize,
        required=True,
        help=ALIKE_HELP,
        **bound("alike", space.view, lambda view: choose(space.column, view)),
    )


def _state(run: StoredRun, space: Space) -> MapState:
    first = space.map_state(OWN_COLOURS).changed(tool="lasso")
    return page_state().get(_state_key(run, space), first)


def _state_key(run: StoredRun, space: Space) -> str:
    return f"map {run.id} {space.view} {space.column.name}"


def change_map(run: StoredRun, space: Space, **changes: object) -> None:
    page_state()[_state_key(run, space)] = _state(run, space).changed(**changes)


def selected(run: StoredRun, space: Space) -> tuple[str, ...]:
    """The labels that are lassoed, or else the one that was clicked or searched for."""
    state = _state(run, space)
    return state.selection or (() if state.focus is None else (state.focus,))


def show_coloured_map(run: StoredRun, space: Space, colours: pd.Series) -> None:
    scene = build_scene(run, _state(run, space), colourings={OWN_COLOURS: colours})
    show_map(
        scene, "map", lambda **own: change_map(run, space, **own), layout="stacked", height=400
    )
