"""Do embeddings help here? Four encodings by four models, on the visitor's own table."""

from functools import partial

import streamlit as st

from embedder.dashboard.evaluating import EVALUATION, Evaluated, choices_form, start_evaluation
from embedder.dashboard.job_panel import follow, show_failure
from embedder.dashboard.navigation import dead_end, link_to
from embedder.dashboard.tags import Tags
from embedder.dashboard.text import md, show_notes
from embedder.dashboard.training import get_ready
from embedder.dashboard.workspace import Workspace, workspace
from embedder.errors import EmbedderError
from embedder.figures.evaluation import evaluation_figure
from embedder.figures.style import toolbar
from embedder.outputs.names import file_name
from embedder.outputs.spreadsheet import csv_bytes
from embedder.reading import Table

ENCODINGS_EXPLAINED = """
A model needs numbers, and there are several ways to turn a category into them:

- **Integer codes** number the categories: 0, 1, 2.
- **One-hot** gives each category a column of its own, with 1 or 0.
- **Target encoding** puts each category's average target in its place.
- **Embeddings** are the short lists of numbers that Embedder learns, and draws its maps from.

Each is tried in four kinds of model, and scored on rows that neither the model nor the encoding
has seen.
"""


def show_result(evaluated: Evaluated) -> None:
    result = evaluated.result
    (st.success if result.embeddings_win() else st.info)(f"**{md(result.conclusion())}**")
    left, right = st.columns([10, 11])
    right.dataframe(result.grid(), hide_index=True, row_height=25, height="content")
    with left:
        st.plotly_chart(evaluation_figure(result), config=toolbar("evaluation"))
        st.caption(
            f"{md(result.target.name)} in {md(evaluated.table_name)}: {md(result.footnote())}"
        )
        st.download_button(
            "Download the predictions",
            partial(csv_bytes, result.predictions),
            f"{file_name(f'{result.target.name} evaluation')}.csv",
            help="A line for each tested row, with its number in your table and every prediction.",
            icon=":material/download:",
            on_click="ignore",
        )
    show_notes(result.notes)
    with st.expander("What is compared"):
        st.markdown(ENCODINGS_EXPLAINED)


def offer_start(space: Workspace, table: Table, tags: Tags, *, again: bool) -> None:
    try:
        roles = tags.checked(table)
    except EmbedderError as error:
        dead_end(md(error), "tag", "Tag the columns")
    if not again:
        st.markdown(ENCODINGS_EXPLAINED)
    top = st.container(horizontal=True, vertical_alignment="center")
    with st.expander("Expert settings"):
        settings, plan = choices_form(space, table, roles)
    with top:
        if st.button("Compare again" if again else "Compare", type="primary"):
            start_evaluation(space, table, roles, settings, plan)
            st.rerun()
        st.caption(
            f"Predicts {md(roles.target)} in {md(table.name)}, with the columns as tagged. "
            "It takes a few minutes.",
            width="content",
        )
        link_to("tag", "Change the tags")
    get_ready()


space = workspace()
st.title("Do embeddings help here?")
job = space.jobs.get(EVALUATION)
if job is not None and not job.finished.is_set():
    follow(job)
    st.markdown(ENCODINGS_EXPLAINED)
    st.stop()
evaluated = job.result if job else None
if evaluated is not None:
    show_result(evaluated)
elif job is not None:
    show_failure(job)
if space.table is None or space.tags is None:
    dead_end(
        "This comparison needs rows, and a run holds none. Upload a table, or take a sample.",
        "data",
        "Choose a table",
    )
offer_start(space, space.table, space.tags, again=evaluated is not None)
