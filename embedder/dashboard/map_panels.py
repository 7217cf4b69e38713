"""The panels below a map: its table, differences, groups and distances."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from embedder.analysis.attributes import category_table, figure_titles
from embedder.analysis.differences import difference, explain, side_by_side
from embedder.analysis.findings import describe_groups
from embedder.analysis.neighbours import MAX_HEAT_MAP, distance_table
from embedder.analysis.profiles import main_output, profile
from embedder.analysis.wording import (
    adjusted_meaning,
    distance_unit,
    named,
    plain_figure,
    plain_subject,
)
from embedder.dashboard.category_picker import category_picker
from embedder.dashboard.downloads import download_table
from embedder.dashboard.map_controls import Address
from embedder.dashboard.text import md
from embedder.figures.contrasts import difference_figure, heat_map, warned
from embedder.figures.style import toolbar
from embedder.maps.scene import Scene
from embedder.run import Column
from embedder.run.column import MIN_CELL_ROWS
from embedder.viewer.words import warning


def show_table(table: pd.DataFrame, name: str, **options: Any) -> None:
    st.dataframe(table, hide_index=True, placeholder="", **options)
    download_table(table, name, "Download as CSV")


def table_panel(address: Address, scene: Scene) -> None:
    column, is_selection = scene.column, bool(len(scene.selection))
    table = category_table(address.run, column, scene.state.view)
    hint = "" if is_selection else " Lasso some points to list only those."
    st.caption(md(adjusted_meaning(column)) + hint)
    show_table(
        table.loc[scene.selection if is_selection else scene.shown],
        f"{column.name} {'selection' if is_selection else 'categories'}",
        column_config=dict.fromkeys(figure_titles(column, table), figure_format(column)),
    )


def figure_format(column: Column) -> Any:
    """A grid has one format for a column, so its digits are those of a category in the middle."""
    found, is_share = profile(column, main_output(column)), column.target.task != "regression"
    values, margins = (pd.Series(part).abs().median() for part in (found.actual, found.margin))
    decimals = len(plain_figure(column.target, values, margins).rstrip("%").partition(".")[2])
    step = 10.0 ** -min(8, decimals + 2 * is_share)
    return st.column_config.NumberColumn(format="percent" if is_share else "localized", step=step)


def difference_panel(address: Address, scene: Scene) -> None:
    column = scene.column
    if len(column) < 2:
        st.info("This column has only one category.")
        return
    pair = st.session_state.setdefault(
        f"pair-{address.run.id}-{column.name}-{scene.state.focus}",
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
    if column.is_readable:
        st.markdown(md(explain(column, found, first, second)))
    else:
        plain, _ = side_by_side(column, found, *(named(column.name, label) for label in pair))
        st.markdown(md(f"{plain_subject(column.target, found.output)} is {plain}."))
    if column.rare[codes].any():
        st.caption("One of these has too few rows to place, so take this as a guess.")
    if options := {across.breakdown.column: across for across in found.across}:
        across = options[third.selectbox("Across", list(options))]
        shares = column.target.task != "regression"
        figure = difference_figure(across, (first, second), found.outcome, shares=shares)
        st.plotly_chart(
            warned(figure, warning(column)), config=toolbar("difference"), key="difference"
        )
        st.caption(
            f"A gap means that the table has no such rows. Under {MIN_CELL_ROWS} rows, "
            "no actual figure is kept."
            if column.is_checked
            else "Train again to see the actual figures too, and where the table has no such rows."
        )


def _pair_to_start_with(scene: Scene) -> tuple[int, int]:
    """A pair worth comparing: the searched category, or one end of the map, and the farthest."""
    placed = pd.DataFrame(scene.projection.points, scene.codes)[~scene.column.rare[scene.codes]]
    if len(placed) < 2:
        return 0, 1
    searched = (code for code in placed.index if scene.column.labels[code] == scene.state.focus)
    first = next(searched, placed[0].idxmin())
    return int(first), int((placed - placed.loc[first]).pow(2).sum(axis=1).idxmax())


def groups_panel(address: Address, scene: Scene) -> None:
    if not scene.column.is_readable:
        st.info("This column has no effect of its own, so any groups in its map are noise.")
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
    codes = scene.selection if len(scene.selection) > 1 else scene.shown
    if not 2 <= len(codes) <= MAX_HEAT_MAP:
        st.info(f"The heat map shows 2 to {MAX_HEAT_MAP} categories. Select some with the lasso.")
        return
    view = scene.state.view
    figure = heat_map(
        distance_table(scene.column, view, codes), distance_unit(scene.column.target, view)
    )
    st.plotly_chart(
        warned(figure, warning(scene.column)), config=toolbar("distances"), key="distances"
    )
