"""Explore one column's map."""

import streamlit as st

from embedder.dashboard import map_panels
from embedder.dashboard.map_additions import additions_panel, link_menu
from embedder.dashboard.map_controls import map_controls, read_address
from embedder.dashboard.map_view import scene_with_progress, show_basis, show_map, show_verdict
from embedder.dashboard.response_table import response_table
from embedder.dashboard.runs import current_run, may_edit

run = current_run()
# What may or may not appear has a place of its own, so that the map keeps its place, and lives on.
with st.container():
    address = read_address(run)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        map_controls(address)
        link_menu(address)
    show_verdict(address.column, address.state.view)
    scene = scene_with_progress(run, address.state)
show_map(scene, "map", address.change, can_isolate=True)
show_basis(run, address.column.facts.held_equal)

panels = {
    "Table": map_panels.table_panel,
    "Why do these differ?": map_panels.difference_panel,
    "Groups": map_panels.groups_panel,
    "Distances": map_panels.distances_panel,
    "Response table": lambda _, scene: response_table(
        scene.column, scene.selection if len(scene.selection) else scene.shown
    ),
}
if may_edit(run.id):
    panels["Add a look-up or an order"] = additions_panel
tabs = st.tabs(list(panels), key="panel", on_change="rerun")
for tab, panel in zip(tabs, panels.values(), strict=True):
    if tab.open:
        with tab:
            panel(address, scene)
