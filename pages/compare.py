"""The Compare page shows how one column changed between two runs. Its choices are in the URL."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from embedder.analysis.comparison import changes
from embedder.analysis.figure_text import distance_unit, in_units
from embedder.analysis.hierarchies import by_importance
from embedder.dashboard.access import library
from embedder.dashboard.downloads import offer_table
from embedder.dashboard.maps.view import show_basis, show_map, show_verdict
from embedder.dashboard.navigation import dead_end
from embedder.dashboard.runs import current_target_run, run_titles
from embedder.dashboard.state import AddressState, callback
from embedder.dashboard.text import md
from embedder.plots.scene import aligned_scenes
from embedder.runs import VIEWS, View
from embedder.runs.library import Entry
from embedder.runs.manifest import NO_TARGET

HOW_PIXELS, HOW_LETTERS = 480, 70


@dataclass(frozen=True)
class Choices:
    other: str
    column: str
    view: View
    is_swapped: bool

    def changed(self, **fields: Any) -> "Choices":
        """Replace fields. Choosing another run also undoes a swap."""
        choices = replace(self, **fields)
        return replace(choices, is_swapped=False) if "other" in fields else choices


def shared_columns(other: Entry) -> list[str]:
    theirs = {name.casefold() for name in other.columns}
    return [name for name in own_columns if name.casefold() in theirs]


def from_query(query: Mapping[str, str]) -> tuple[Choices, list[str]]:
    """Return the choices in a URL's query, and the names of the parts that do not fit."""
    unfit = []

    def chosen(part: str, options: Sequence[Any]) -> Any:
        if (asked := query.get(part, options[0])) in options:
            return asked
        unfit.append(part)
        return options[0]

    other = chosen("with", list(others))
    column, view = chosen("column", others[other]), chosen("view", VIEWS)
    return Choices(other, column, view, chosen("swap", ("0", "1")) == "1"), unfit


def to_query(choices: Choices) -> dict[str, str]:
    query = {"run": run.id, "with": choices.other, "column": choices.column, "view": choices.view}
    return query | {"swap": "1"} if choices.is_swapped else query


st.title("Compare two runs")
run, titles = current_target_run("Comparing"), run_titles()
own_columns = [name for c in by_importance(run) for name in (c.name, *c.facts.same_as)]
others = {
    entry.id: shared
    for entry in library().listing().entries
    if entry.id != run.id and entry.task != NO_TARGET and (shared := shared_columns(entry))
}
if not others:
    dead_end(
        f"No other run shares a column with {md(run.name)}. Train one on another year's file, or "
        "for another target, or choose another run in the sidebar."
    )
state = AddressState("compare", from_query, to_query)
with st.container():
    shown = state.follow_address()
other, name, view = library().load(shown.other).with_target("Comparing"), shown.column, shown.view
with st.container(horizontal=True, vertical_alignment="bottom"):
    label = f"Compare {md(run.name)} with"
    st.selectbox(label, list(others), format_func=titles.__getitem__, **state.field("other"))
    st.selectbox("Column", others[other.id], width=220, **state.field("column"))
    st.segmented_control(
        "View", VIEWS, format_func=str.capitalize, required=True, **state.field("view")
    )

first, second = sorted(
    (run, other), key=lambda each: each.manifest.created, reverse=shown.is_swapped
)
with st.container(horizontal=True, vertical_alignment="center"):
    order = "the later run to the earlier" if shown.is_swapped else "the earlier run to the later"
    st.markdown(f"From **{md(titles[first.id])}** to **{md(titles[second.id])}**: {order}.")
    swap = callback(state.change, is_swapped=not shown.is_swapped)
    st.button("Swap", icon=":material/swap_horiz:", on_click=swap)
with st.container():
    with st.spinner("Comparing"):
        comparison = changes(first.column(name), second.column(name), view)
        scenes = aligned_scenes((first, second), name, view, comparison)
    st.markdown(md(comparison.summary))
for side, (place, scene) in enumerate(zip(st.columns(2), scenes, strict=True)):
    with place.container(border=True, height="stretch"):
        st.markdown(f"{('From', 'To')[side]} **{md(titles[scene.run.id])}**")
        show_map(scene, f"side-{side}", layout="stacked", height=300)
        show_verdict(scene.column, view, brief=True)
        show_basis(scene.run, scene.column.held_equal, key=f"without-{side}")
st.caption(
    "Both are PCA maps, and the second is turned to match the first. Changed categories are lit."
)
table, target = comparison.table, first.column(name).target
if comparison.is_by_rank:
    unit, number_format = "places", "%d"
else:
    unit, number_format = distance_unit(scenes[0].column, view), "%.3g"
    table = table.assign(distance=in_units(scenes[0].column, view, table["distance"].to_numpy()))
moved = f"distance ({unit})" if unit else "distance"
table = table.sort_values(["changed", "distance"], ascending=False)
table = table.rename(columns={"distance": moved})
formats = {moved: st.column_config.NumberColumn(format=number_format)}
formats["how"] = st.column_config.TextColumn(width=HOW_PIXELS)
# A grid wraps its text only in rows that are tall enough for it.
n_lines = 1 + max(map(len, table.get("how", ())), default=0) // HOW_LETTERS
st.dataframe(
    table, hide_index=True, placeholder="", column_config=formats, row_height=15 + 20 * n_lines
)
direction = {"from": titles[first.id], "to": titles[second.id]}
offer_table(table.assign(**direction), f"{name} changes from {first.name} to {second.name}")
