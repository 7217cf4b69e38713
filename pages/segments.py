"""Cut a column into named segments, edit them, and take them away."""

import numpy as np
import pandas as pd
import streamlit as st

from embedder.dashboard.page_state import page_state
from embedder.dashboard.response_table import response_table
from embedder.dashboard.runs import current_run
from embedder.dashboard.segments import editing, keeping, panels
from embedder.dashboard.segments.board import Board
from embedder.dashboard.segments.choosing import show_coloured_map, usual_column
from embedder.dashboard.text import md
from embedder.run import DEFAULT_VIEW

run = current_run()
board = Board(run)
if not board.steps:
    board.begin(usual_column(run), DEFAULT_VIEW)
found = board.step.found
names = pd.Series(pd.Categorical.from_codes(found.groups, found.names), name="segment")

# What may or may not appear has a place of its own, so that the map keeps its place, and lives on.
with st.container():
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        editing.cut_controls(board)
        keeping.keeping_buttons(board)
    if refusal := page_state().pop("refusal", None):
        st.error(md(refusal), icon=":material/error:")
    for caution in found.space.cautions():
        st.warning(md(caution), icon=":material/warning:")
    st.info(md(" ".join(filter(None, [found.space.meaning(), found.borders(), found.guesses()]))))

picture, side = st.columns([3, 2])
with picture:
    show_coloured_map(run, found.space, names)
with side:
    editing.show_curve(board)
    editing.edit_controls(board)

shown = {
    "Profiles": panels.profiles_panel,
    "Categories": panels.categories_panel,
    "Response table": lambda _: response_table(found.column, np.arange(len(names)), names),
    "Saved segments": keeping.saved_panel,
}
for tab, panel in zip(
    st.tabs(list(shown), key="panel", on_change="rerun"), shown.values(), strict=True
):
    if tab.open:
        with tab:
            panel(board)
