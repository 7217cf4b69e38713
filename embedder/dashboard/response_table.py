"""Every category by the levels of another column, as a heat map that sorts and downloads."""

import numpy as np
import pandas as pd
import streamlit as st

from embedder.analysis.differences import as_levels
from embedder.analysis.profiles import cells, main_output, profile, profile_table
from embedder.analysis.wording import adjusted_meaning, outcome
from embedder.dashboard.downloads import download_table
from embedder.dashboard.map_panels import figure_format
from embedder.dashboard.text import md
from embedder.encoding.categories import unused_name
from embedder.figures.segments import shades
from embedder.run import Column
from embedder.run.column import MIN_CELL_ROWS
from embedder.viewer.words import warning

# Each shaded cell is a rule of CSS, and this many take about a second.
MAX_CELLS = 30_000


def response_table(column: Column, codes: np.ndarray, segments: pd.Series | None = None) -> None:
    """Of the categories with these codes. `segments` has a name for every code."""
    others = [breakdown.column for breakdown in column.facts.breakdowns]
    if not others:
        st.info(f"No other input varies within the categories of {md(column.name)}.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        other = st.selectbox("Across", others, width=220)
        kinds = ["Actual", "Adjusted"] if column.is_checked else ["Adjusted"]
        kind = st.segmented_control("Figures", kinds, default=kinds[0], required=True)
        is_by_row = st.toggle("Shade against each category's own level", True)
    output = main_output(column)
    grid, own = cells(column, other, output), profile(column, output)
    values, overall = (
        (grid.actual, own.actual) if kind == "Actual" else (grid.adjusted, own.adjusted)
    )
    levels, own_levels = as_levels(column.target, values), as_levels(column.target, overall)
    middles = own_levels[:, None] if is_by_row else pd.Series(own_levels).median()
    if len(codes) * len(grid.levels) > MAX_CELLS:
        n_shown = MAX_CELLS // len(grid.levels)
        st.caption(f"These are the {n_shown:,} largest categories. The download has them all.")
        codes = np.sort(codes[np.argsort(-column.counts[codes], kind="stable")[:n_shown]])
    table = pd.DataFrame(values, columns=grid.levels)
    about = {"category": column.labels, "segment": segments, "rows": column.counts, "all": overall}
    for title, known in reversed(about.items()):
        if known is not None:
            table.insert(0, unused_name(title, table), known)
    styles = shades((levels - middles)[codes])
    if text := warning(column):
        st.error(md(text), icon=":material/block:")
    st.dataframe(
        table.iloc[codes].style.apply(lambda _: styles, axis=None, subset=list(grid.levels)),
        hide_index=True,
        placeholder="",
        column_config=dict.fromkeys(table.columns[-len(grid.levels) - 1 :], figure_format(column)),
    )
    st.caption(
        md(
            f"The figures are of {outcome(column.target, output)}: orange is high, and blue low. "
            f"Click a heading to sort. A cell with no rows is empty, as is an actual one with "
            f"under {MIN_CELL_ROWS}. {adjusted_meaning(column)}"
        )
    )
    download_table(profile_table(column, other), f"{column.name} by {other}", "Download as CSV")
