"""One column in two runs, side by side."""

import streamlit as st

from embedder.analysis.comparison import compare
from embedder.analysis.findings import by_importance
from embedder.dashboard.map_chart import show_verdict
from embedder.dashboard.map_panels import show_table
from embedder.dashboard.navigation import dead_end
from embedder.dashboard.runs import current_run, load_run, run_titles
from embedder.dashboard.text import md
from embedder.figures.maps import side_by_side
from embedder.figures.style import toolbar
from embedder.library import Library
from embedder.run import VIEWS

st.title("Compare two runs")
first = current_run()
titles = run_titles()
others = {
    entry.id: {column.name.casefold() for column in entry.manifest.encoder.categorical}
    for entry in Library().listing().entries
    if entry.id != first.id
}
others = {
    key: names for key, names in others.items() if names & set(map(str.casefold, first.columns))
}
if not others:
    dead_end(
        f"No other run shares a column with {md(first.name)}. Train one on another year's file, or "
        "for another target, or choose another run in the sidebar.",
        "data",
        "Choose a table",
    )
with st.container(horizontal=True, vertical_alignment="bottom"):
    label = f"Compare {md(first.name)} with"
    second = load_run(st.selectbox(label, list(others), format_func=titles.__getitem__))
    shared = [c.name for c in by_importance(first) if c.name.casefold() in others[second.id]]
    name = st.selectbox("Column", shared, width=220)
    view = st.segmented_control(
        "View", VIEWS, default=VIEWS[0], format_func=str.capitalize, required=True
    )

with st.spinner("Comparing"):
    comparison = compare(first, second, name, view)
st.markdown(f"**{md(comparison.summary)}**")
figures = side_by_side(comparison.scenes)
for at, (place, run) in enumerate(zip(st.columns(2), (first, second), strict=True)):
    with place.container(border=True, height="stretch"):
        st.markdown(md(titles[run.id]))
        st.plotly_chart(figures[at], config=toolbar("comparison"), key=f"side-{at}")
        show_verdict(comparison.scenes[at].column, view, brief=True)
st.caption(
    "Both are PCA maps, and the second is turned to match the first. Changed categories are lit."
)
if len(comparison.changed):
    share = st.column_config.NumberColumn(format="percent")
    shares = dict.fromkeys(comparison.changed.select_dtypes("number"), share)
    show_table(comparison.changed, f"{name} changes", column_config=shares)
