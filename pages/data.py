"""Upload a table or take a sample, and see how it was read."""

import streamlit as st

from embedder.dashboard.navigation import go_to
from embedder.dashboard.reading_form import reading_form
from embedder.dashboard.tags import Tags
from embedder.dashboard.text import md, show_notes, showing_errors
from embedder.dashboard.training import get_ready
from embedder.dashboard.workspace import Upload, Workspace, workspace
from embedder.reading import ReadOptions
from embedder.samples import SAMPLES, Sample

N_ROWS_SHOWN = 200


def take_upload() -> None:
    if (file := st.session_state["upload"]) is not None:
        workspace().take(Upload(file.name, file.getvalue()))


def take_sample(space: Workspace, sample: Sample, target: str) -> None:
    space.like = None
    space.take(Upload(sample.path.name, sample.path.read_bytes()))
    table = space.read(ReadOptions())
    space.tags = Tags.given(
        table, target=[target], categorical=sample.categorical, numeric=sample.numeric
    )
    space.first_map = sample.first_map
    go_to("tag")


def show_samples(space: Workspace) -> None:
    for place, sample in zip(st.columns(len(SAMPLES), border=True), SAMPLES, strict=True):
        place.markdown(f"**{sample.name}**  \n{sample.about}")
        for target, label in sample.targets.items():
            if place.button(label, width="stretch"):
                take_sample(space, sample, target)
        place.caption(sample.credit)


def show_table(space: Workspace, upload: Upload) -> None:
    top, rows = st.container(), st.container()
    with top, showing_errors():
        summary = st.container()
        with st.expander("Change how the file is read"):
            options = reading_form(upload, space.options, f"reading-{id(upload)}")
        with summary:
            with st.spinner("Reading"):
                table = space.read(options)
            with st.container(horizontal=True, vertical_alignment="center"):
                size = f"{len(table):,} rows, {len(table.columns):,} columns"
                st.markdown(f"**{md(table.name)}**: {size}", width="stretch")
                if st.button("Next: tag the columns", type="primary"):
                    go_to("tag")
            show_notes(table.notes)
            rows.dataframe(table.head(N_ROWS_SHOWN), hide_index=True, height=300, placeholder="")
            assert space.tags is not None
            show_notes(space.tags.reading_notes(table))


space = workspace()
st.title("Which of your categories behave alike?")
st.caption(
    "Pick a column to explain, and get a map of the days, stores or products that act alike."
)
if space.like is not None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info(
            "Upload the newer file. It takes the tags and settings used for "
            f"{md(space.like.table_name)}."
        )
        st.button("Start afresh", on_click=setattr, args=(space, "like", None))
st.file_uploader(
    "Upload a table with a row for each sale, trip or case: CSV, Excel or Parquet",
    key="upload",
    on_change=take_upload,
)
if space.upload is not None:
    show_table(space, space.upload)
st.subheader("Or try a sample")
show_samples(space)
if space.table is not None:
    get_ready()
