"""The panels below a map: its table, differences, groups, distances and responses."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from plotly.graph_objects import Figure

from embedder.analysis.attributes import category_table
from embedder.analysis.claim_text import members
from embedder.analysis.differences import compared, difference, pair, silence
from embedder.analysis.figure_text import adjusted_meaning, distance_unit, outcome, plain_figure
from embedder.analysis.figures import RANGE, target_figures
from embedder.analysis.map_findings import described_groups, pair_findings
from embedder.analysis.map_text import describe_map
from embedder.analysis.neighbours import MAX_HEAT_MAP, distance_table
from embedder.analysis.profiles import cells, main_output, profile
from embedder.dashboard.controls import category_picker
from embedder.dashboard.downloads import offer_table
from embedder.dashboard.maps.links import map_state
from embedder.dashboard.maps.view import show_findings
from embedder.dashboard.state import State, callback, control
from embedder.dashboard.text import md
from embedder.network.encoding.categories import unused_name
from embedder.plots.charts.contrasts import difference_figure, heat_map, shades, warned
from embedder.plots.charts.style import toolbar
from embedder.plots.scene import Scene
from embedder.runs import DEFAULT_VIEW, Column, TargetColumn, View
from embedder.runs.column import MIN_CELL_ROWS
from embedder.runs.train_again import TRAIN_AGAIN

# Each shaded cell is a rule of CSS, and this many take about a second.
MAX_CELLS = 30_000


def show_table(table: pd.DataFrame, name: str, **options: Any) -> None:
    st.dataframe(table, hide_index=True, placeholder="", **options)
    offer_table(table, name)


def show_chart(
    column: Column, figure: Figure, name: str, key: str | None = None, view: View = DEFAULT_VIEW
) -> None:
    """Draw a chart, with the view's warning inside it if there is one."""
    st.plotly_chart(
        warned(figure, describe_map(column, view).warning), config=toolbar(name), key=key or name
    )


def table_panel(scene: Scene) -> None:
    column, is_selection = scene.column, bool(len(scene.selection))
    table = category_table(scene.run, column, scene.state.view)
    hint = "" if is_selection else " Lasso some points to list only those."
    meaning = (
        adjusted_meaning(column, names_columns=False) if isinstance(column, TargetColumn) else ""
    )
    st.caption(md(meaning) + hint)
    show_table(
        table.loc[scene.selection if is_selection else scene.shown],
        f"{column.name} {'selection' if is_selection else 'categories'}",
        column_config=figure_formats(column),
    )


def figure_formats(column: Column) -> dict[str, Any]:
    """Return the number formats for the table of a column's categories."""
    if not isinstance(column, TargetColumn):
        return {}
    titles = [*(str(values.name) for values in target_figures(column).values()), *RANGE]
    return dict.fromkeys(titles, figure_format(column))


def figure_format(column: TargetColumn) -> Any:
    """Return the number format for figures of the target.

    A grid has one format for a whole column, so this takes the decimals of the median figure.
    """
    figures, is_share = profile(column, main_output(column)), column.family.is_share
    values, margins = (pd.Series(part).abs().median() for part in (figures.actual, figures.margin))
    decimals = len(plain_figure(column.target, values, margins).rstrip("%").partition(".")[2])
    # Streamlit's `step` cuts digits off without rounding, and its percent has only two decimals.
    fixed = f"%,.{min(8, decimals + 2 * is_share)}f"
    return st.column_config.NumberColumn(format="percent" if is_share and decimals < 4 else fixed)


def _chosen_pair(scene: Scene, places: Sequence[Any]) -> tuple[str, str] | None:
    """Draw two category pickers, and return their labels if two different ones are chosen."""
    column = scene.column
    if len(column) < 2:
        st.info("This column has only one category.")
        return None
    # Only what the user chose is kept, so that the rest follows the search and the points shown.
    name = f"pair of {column.name} among {hash(scene.state.isolated)}"
    chosen: State[dict[str, str | None]] = State(name, dict, "tab")
    shown = _first_pair(scene) | chosen.get()

    def choose(side: str, label: str | None) -> None:
        chosen.set(shown | chosen.get() | {side: label})

    for place, (side, label) in zip(places, shown.items(), strict=True):
        with place:
            category_picker(side, column, label, partial(choose, side))
    first, second = shown.values()
    if first == second or first is None or second is None:
        st.info("Choose two different categories.")
        return None
    return first, second


def _chosen_across(column: Column, names: list[str], place: Any, **options: Any) -> str:
    """Draw the choice of another column, which is kept while it is among `names`."""
    chosen = State(f"across {column.name}", str, "tab")
    shown = chosen.get() if chosen.get() in names else names[0]
    widget = control(f"across-{column.name}", shown, chosen.set)
    # The order stays the same, since a box with other options is a new box, and closes its list.
    offered = [b.column for b in column.facts.breakdowns if b.column in names]
    place.selectbox("Across", offered, **options, **widget)
    return shown


def cooccurrence_panel(scene: Scene) -> None:
    """Show how two categories differ in the other columns, or in their baskets."""
    if (labels := _chosen_pair(scene, st.columns(3)[:2])) is None:
        return
    column = scene.column
    show_findings(findings := pair_findings(column, scene.state.view, *map(column.code, labels)))
    if not findings:
        st.markdown(f"The {column.case_noun}s show no clear difference between these two.")


def difference_panel(column: TargetColumn, scene: Scene) -> None:
    """Show how two categories differ in the target, overall and across another column."""
    *places, third = st.columns(3)
    if (labels := _chosen_pair(scene, places)) is None:
        return
    sides = pair(column, *labels)
    if scene.state.view == "profile":
        show_findings(pair_findings(column, "profile", *sides.first, *sides.second))
    contrast, names = (
        difference(sides),
        [members(column, side) for side in (sides.first, sides.second)],
    )
    show_findings(findings := compared(sides, *names))
    if remark := silence(sides, findings):
        st.markdown(md(remark))
    if options := {across.breakdown.column: across for across in contrast.across}:
        across = options[_chosen_across(column, list(options), third)]
        first, second = (column.names[code] for code in (*sides.first, *sides.second))
        levels = column.level_names(across.breakdown)
        across = replace(across, breakdown=across.breakdown.model_copy(update={"levels": levels}))
        shares = column.family.is_share
        figure = difference_figure(across, (first, second), contrast.outcome, shares=shares)
        show_chart(column, figure, "difference")
        st.caption(
            f"A gap means that the table has no such rows. Under {MIN_CELL_ROWS} rows, "
            "no actual figure is kept."
            if np.isfinite(column.arrays.adjusted_error).any()
            else TRAIN_AGAIN["cell figures"]
        )


def _first_pair(scene: Scene) -> dict[str, str | None]:
    """Return the pair of categories to compare at first.

    One is the searched category, or else the leftmost on the map. The other is the farthest from
    it.
    """
    labels, first, second = scene.column.labels, 0, 1
    placed = pd.DataFrame(scene.projection.points, scene.codes)[~scene.column.rare[scene.codes]]
    if len(placed) > 1:
        searched = (code for code in placed.index if labels[code] == scene.state.focus)
        first = next(searched, placed[0].idxmin())
        second = (placed - placed.loc[first]).pow(2).sum(axis=1).idxmax()
    return {"First": labels[first], "Second": labels[second]}


def groups_panel(scene: Scene) -> None:
    subject, view = scene.subject, scene.state.view
    if not (groups := described_groups(subject, view)):
        st.info(md(describe_map(scene.column, view).no_groups))
        return
    for group in groups:
        st.markdown(f"**{md(group.name)}** ({group.size:,}): {md(group.members)}.")
        show_findings(group.findings)
    colour = callback(map_state(scene.run).change, colour="group")
    st.button("Colour the map by group", on_click=colour)


def distances_panel(scene: Scene) -> None:
    codes = scene.selection if len(scene.selection) > 1 else scene.shown
    if not 2 <= len(codes) <= MAX_HEAT_MAP:
        st.info(f"The heat map shows 2 to {MAX_HEAT_MAP} categories. Select some with the lasso.")
        return
    column, view = scene.column, scene.state.view
    figure = heat_map(distance_table(column, view, codes), distance_unit(column, view))
    show_chart(column, figure, "distances", view=view)


def response_table(
    column: TargetColumn, codes: np.ndarray, segments: pd.Series | None = None
) -> None:
    """Draw a shaded table of the target for these categories, by the levels of another column.

    `segments`, if given, has a segment's name for every code.
    """
    others = [breakdown.column for breakdown in column.facts.breakdowns]
    if not others:
        st.info(f"No other input varies within the categories of {md(column.name)}.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        other = _chosen_across(column, others, st, width=220)
        kinds = (
            ["Actual", "Adjusted"] if np.isfinite(column.arrays.cell_rows).any() else ["Adjusted"]
        )
        kind = st.segmented_control("Figures", kinds, default=kinds[0], required=True)
        is_by_row = st.toggle("Shade against each category's own level", True)
    output = main_output(column)
    grid, figures = cells(column, other, output), profile(column, output)
    values, overall = (
        (grid.actual, figures.actual) if kind == "Actual" else (grid.adjusted, figures.adjusted)
    )
    levels, overall_levels = (
        column.family.positions(column.family.scale(x)) for x in (values, overall)
    )
    middles = overall_levels[:, None] if is_by_row else pd.Series(overall_levels).median()
    drawn = codes
    if len(codes) * len(grid.levels) > MAX_CELLS:
        n_shown = MAX_CELLS // len(grid.levels)
        st.caption(f"These are the {n_shown:,} largest categories. The download has them all.")
        drawn = np.sort(codes[np.argsort(-column.counts[codes], kind="stable")[:n_shown]])
    table = pd.DataFrame(values, columns=(names := list(column.level_names(grid.breakdown))))
    leading_columns = {
        "category": column.names,
        "segment": segments,
        "rows": column.counts,
        "all": overall,
    }
    for title, known in reversed(leading_columns.items()):
        if known is not None:
            table.insert(0, unused_name(title, table), known)
    styles = shades((levels - middles)[drawn])
    if text := describe_map(column, DEFAULT_VIEW).warning:
        st.error(md(text), icon=":material/block:")
    st.dataframe(
        table.iloc[drawn].style.apply(lambda _: styles, axis=None, subset=names),
        hide_index=True,
        placeholder="",
        column_config=dict.fromkeys(table.columns[-len(grid.levels) - 1 :], figure_format(column)),
    )
    st.caption(
        md(
            f"The figures are of {outcome(column.target, output)}: orange is high, and blue low. "
            f"Click a heading to sort. A cell with no rows is empty, as is an actual one with "
            f"under {MIN_CELL_ROWS}. {adjusted_meaning(column, names_columns=False)}"
        )
    )
    offer_table(table.iloc[codes], f"{column.name} by {other} {kind.lower()}")


def panels_for(scene: Scene) -> dict[str, Callable[[], None]]:
    """Return the functions that draw the panels of this map, by their titles."""
    column, why = scene.column, "Why do these differ?"
    panels: dict[str, Callable[[], None]] = {
        "Table": partial(table_panel, scene),
        why: partial(cooccurrence_panel, scene),
        "Groups": partial(groups_panel, scene),
        "Distances": partial(distances_panel, scene),
    }
    if isinstance(column, TargetColumn):
        listed = scene.selection if len(scene.selection) else scene.shown
        panels[why] = partial(difference_panel, column, scene)
        panels["Response table"] = partial(response_table, column, listed)
    elif column is scene.run.joint:
        del panels[why]
    return panels
