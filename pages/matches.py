"""Find controls for test categories."""

import numpy as np
import pandas as pd
import streamlit as st

from embedder.dashboard.controls import offer_file
from embedder.dashboard.map_panels import figure_format
from embedder.dashboard.runs import current_run
from embedder.dashboard.segments.choosing import show_coloured_map
from embedder.dashboard.segments.matching import list_controls, option_controls, question
from embedder.dashboard.segments.panels import side_by_side
from embedder.dashboard.text import md, showing_errors
from embedder.outputs.names import file_name
from embedder.outputs.segment_files import matches_workbook
from embedder.outputs.spreadsheet import marked_csv_bytes
from embedder.segments.matching import Matches, match, meaning
from embedder.segments.space import space_of

run = current_run()
asked = question(run)
space = space_of(run.column(asked.column), asked.view)
column = space.column

with st.container(horizontal=True, vertical_alignment="bottom"):
    option_controls(run, space)
verdicts = st.container()
lists, picture = st.columns(2)
with lists:
    list_controls(run, space)

found: Matches | None = None
with verdicts, showing_errors():
    if asked.tests:
        found = match(
            run,
            space,
            asked.tests,
            asked.count,
            same=asked.same,
            once=asked.once,
            exclude=asked.exclude,
        )
        if found.notes:
            st.warning(md(" ".join(found.notes)), icon=":material/warning:")
        else:
            st.success("Every test category has a good match.")
    else:
        st.info("Paste, upload or lasso the test categories, and each gets its controls.")

roles = np.full(len(column), -1)
for test, own in found.controls.items() if found else ():
    roles[test], roles[own] = 0, 1
with picture:
    kinds = pd.Categorical.from_codes(roles, ["test", "control"])
    show_coloured_map(run, space, pd.Series(kinds, name="role"))

if found:
    formats = dict.fromkeys(("actual", "actual, controls"), figure_format(column))
    summary = found.summary()
    height = min(290, 38 + 35 * len(summary))
    lists.dataframe(summary, height=height, hide_index=True, placeholder="", column_config=formats)
    st.caption(md(" ".join(meaning(space))))
    with lists.container(horizontal=True):
        stem, matches = file_name(f"{column.name} matches"), found
        offer_file("Make the workbook", f"{stem}.xlsx", lambda: matches_workbook(run, matches))
        offer_file(
            "Make the CSV", f"{stem}.csv", lambda: marked_csv_bytes(matches.table()), primary=False
        )
    if matched := {column.labels[t]: t for t, own in found.controls.items() if len(own)}:
        label = st.selectbox("Look closer at", list(matched), width=300)
        table = found.table(details=True)
        closer = table[table["category"] == label].drop(columns=["category", "distance"])
        st.dataframe(closer.rename(columns={"difference": "distance"}), hide_index=True)
        side_by_side(column, found.beside_controls(matched[label]), ("Test", "Controls"))
