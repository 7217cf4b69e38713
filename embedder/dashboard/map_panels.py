"""The panels beside and below a map: neighbours, the selection, differences and groups."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from embedder.analysis.attributes import category_table
from embedder.analysis.differences import difference, explain
from embedder.analysis.findings import describe_groups
from embedder.analysis.neighbours import MAX_HEAT_MAP, distance_table, neighbours
from embedder.analysis.scene import Scene
from embedder.analysis.wording import distance_unit
from embedder.dashboard.category_picker import category_picker
from embedder.dashboard.map_controls import Address
from embedder.dashboard.text import md
from embedder.figures.contrasts import difference_figure, heat_map
from embedder.figures.style import toolbar
from embedder.outputs.names import file_name
from embedder.outputs.spreadsheet import csv_bytes

NO_SIGNAL = "This column shows no signal, so any difference between its categories is noise."


def show_table(table: pd.DataFrame, name: str, **options: Any) -> None:
    st.dataframe(table, hide_index=True, placeholder="", **options)
    st.download_button(
        "Download as CSV",
        partial(csv_bytes, table),
        f"{file_name(name)}.csv",
        icon=":material/download:",
        on_click="ignore",
        key=f"download-{name}",
    )


def search_panel(address: Address, scene: Scene) -> None:
    column, state = scene.column, scene.state
    category_picker(
        "Find a category",
        column,
        state.focus,
        lambda label: address.change(focus=label),
        placeholder="Type, or click a point" if state.dims == 2 else "Type its name",
    )
    if state.focus is None:
        return
    if scene.focus not in scene.points.index:
        st.caption("It is not among the isolated categories.")
    near = neighbours(column, state.view, state.focus, among=scene.codes)
    st.markdown(f"**Nearest to {md(state.focus)}**")
    st.dataframe(
        near[["category", "difference", "rows"]].rename(columns={"difference": "distance"}),
        hide_index=True,
        row_height=28,
        height="content",
    )
    st.caption("From the vectors, not from the picture.")


def selection_panel(address: Address, scene: Scene) -> None:
    state, table = scene.state, category_table(address.run, scene.column, scene.state.view)
    if not len(scene.selection):
        st.caption(
            "Choose the lasso or the box in the toolbar of the 2D map to select some of these."
        )
        show_table(table.loc[scene.codes], f"{state.column} categories")
        return
    show_table(table.loc[scene.selection], f"{state.column} selection")


def selection_buttons(address: Address, scene: Scene) -> None:
    state = scene.state
    if len(scene.selection):
        st.markdown(f"**{len(scene.selection):,} selected**, listed under the map.")
        with st.container(horizontal=True):
            isolate = {"isolated": state.selection, "selection": (), "perplexity": None}
            st.button(
                "Isolate",
                on_click=address.change,
                kwargs=isolate,
                disabled=len(scene.selection) < 2,
                help="Show only these, and project them again.",
            )
            st.button("Clear", on_click=address.change, kwargs={"selection": ()})
    if state.isolated:
        st.markdown(f"Showing {len(state.isolated):,} of {len(scene.column):,}, projected again.")
        st.button("Show all", on_click=address.change, kwargs={"isolated": (), "perplexity": None})


def difference_panel(address: Address, scene: Scene) -> None:
    column = scene.column
    if column.facts.signal == "none" or len(column) < 2:
        st.info(NO_SIGNAL)
        return
    pair = st.session_state.setdefault(
        f"pair-{address.run.id}-{column.name}-{scene.focus}",
        [column.labels[code] for code in _pair_to_start_with(scene)],
    )
    *sides, third = st.columns(3)
    for at, label in enumerate(("First", "Second")):
        with sides[at]:
            category_picker(label, column, pair[at], partial(pair.__setitem__, at))
    first, second = pair
    if first == second or None in pair:
        st.info("Choose two different categories.")
        return
    codes = [column.code(first), column.code(second)]
    found = difference(column, codes[:1], codes[1:])
    st.markdown(md(explain(column, found, first, second)))
    if column.rare[codes].any():
        st.caption("One of these has too few rows to place, so take this as a guess.")
    if options := {across.breakdown.column: across for across in found.across}:
        across = options[third.selectbox("Across", list(options))]
        shares = column.target.task != "regression"
        figure = difference_figure(across, (first, second), found.outcome, shares=shares)
        st.plotly_chart(figure, config=toolbar("difference"), key="difference")


def _pair_to_start_with(scene: Scene) -> tuple[int, int]:
    """A pair worth comparing: the searched category, or one end of the map, and the farthest."""
    placed = scene.points[~scene.column.rare[scene.codes]]
    if len(placed) < 2:
        return 0, 1
    first = next((c for c in placed.index if c == scene.focus), placed["x"].idxmin())
    return int(first), int((placed - placed.loc[first]).pow(2).sum(axis=1).idxmax())


def groups_panel(address: Address, scene: Scene) -> None:
    if scene.column.facts.signal == "none":
        st.info(NO_SIGNAL)
        return
    groups = describe_groups(address.run, scene.column, scene.state.view)
    if not groups:
        st.info("No clear groups in this view: the categories shade into one another.")
        return
    for group in groups:
        st.markdown(
            f"**{group.name}** ({group.size:,}): {md(group.members)}. {md(group.description)}"
        )
    st.button("Colour the map by group", on_click=address.change, kwargs={"colour": "group"})


def distances_panel(address: Address, scene: Scene) -> None:
    codes = scene.selection if len(scene.selection) > 1 else scene.codes
    if not 2 <= len(codes) <= MAX_HEAT_MAP:
        st.info(f"The heat map shows 2 to {MAX_HEAT_MAP} categories. Select some with the lasso.")
        return
    view = scene.state.view
    figure = heat_map(
        distance_table(scene.column, view, codes), distance_unit(scene.column.target, view)
    )
    st.plotly_chart(figure, config=toolbar("distances"), key="distances")
