"""Explore one column's map."""

import streamlit as st

from embedder.analysis.findings import finding
from embedder.analysis.verdicts import cautions, level_hint, view_meaning
from embedder.dashboard import map_panels
from embedder.dashboard.launcher import is_read_only
from embedder.dashboard.map_additions import additions_panel, save_menu
from embedder.dashboard.map_chart import scene_with_progress, show_map, show_verdict
from embedder.dashboard.map_controls import map_controls, read_address
from embedder.dashboard.runs import current_run
from embedder.dashboard.text import md

run = current_run()
address = read_address(run)
column, view = address.column, address.state.view

controls = st.container(horizontal=True, vertical_alignment="bottom")
with controls:
    map_controls(address)
show_verdict(column, view)

picture, side = st.columns([7, 3])
with picture:
    scene = scene_with_progress(address)
    if scene.points.empty:
        st.info("Every category here has too few rows, and is hidden. Show them again under Style.")
    show_map(address, scene)
    st.caption(md(f"{view_meaning(column, view)} {scene.projection.description}"))
with controls:
    save_menu(address, scene)
with side:
    map_panels.search_panel(address, scene)
    map_panels.selection_buttons(address, scene)
    if scene.focus is None and (found := finding(column, view)):
        st.markdown(md(found))
    for caution in filter(None, [level_hint(column, view), *cautions(run, column)]):
        st.caption(f":material/info: {md(caution)}")

panels = {
    "Table": map_panels.selection_panel,
    "Why do these differ?": map_panels.difference_panel,
    "Groups": map_panels.groups_panel,
    "Distances": map_panels.distances_panel,
}
if not is_read_only():
    panels["Add a look-up or an order"] = additions_panel
tabs = st.tabs(list(panels), key="panel", on_change="rerun")
for tab, panel in zip(tabs, panels.values(), strict=True):
    if tab.open:
        with tab:
            panel(address, scene)
