"""A small map of every column, the most important first."""

import streamlit as st

from embedder.analysis.findings import by_importance, finding
from embedder.analysis.scene import build_scene, quick_state
from embedder.analysis.verdicts import score_sentence
from embedder.dashboard.links import to_query
from embedder.dashboard.map_chart import show_verdict
from embedder.dashboard.navigation import link_to
from embedder.dashboard.runs import current_run
from embedder.dashboard.text import md, show_notes
from embedder.figures.maps import map_figure
from embedder.run import Column, StoredRun

N_ACROSS = 3
N_AT_FIRST = 24


def show_card(run: StoredRun, column: Column) -> None:
    state = quick_state(column)
    link_to(
        "maps",
        f"**{md(column.name)}** · {len(column):,} categories",
        to_query(run, state),
        icon_position="right",
    )
    figure = map_figure(build_scene(run, state), width=310, height=190, small=True)
    st.plotly_chart(figure, config={"staticPlot": True}, key=f"small-{column.name}")
    show_verdict(column, state.view, brief=True)
    if found := finding(column):
        st.markdown(md(found))
    related = [c.name for c in run.embedded.values() if column.name in c.facts.determines]
    if related := list(dict.fromkeys([*related, *column.facts.determines])):
        st.caption(f"Shares its signal with {md(', '.join(related))}.")


run = current_run()
st.title(md(run.name), anchor=False)
st.markdown(f"{md(score_sentence(run))} The columns that matter most come first.")
if run.annotations.notes:
    st.text(run.annotations.notes)
show_notes(run.notes)
columns = by_importance(run)
if len(columns) > N_AT_FIRST and not st.toggle(f"Show all {len(columns):,} columns"):
    columns = columns[:N_AT_FIRST]
for start in range(0, len(columns), N_ACROSS):
    for place, column in zip(st.columns(N_ACROSS), columns[start:], strict=False):
        with place.container(border=True, height="stretch"):
            show_card(run, column)
