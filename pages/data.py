"""Upload a table or take a sample, and see how it was read."""

from functools import partial

import streamlit as st

from embedder.analysis.wording import joined
from embedder.dashboard.controls import file_chooser
from embedder.dashboard.drafting.database_form import database_form, take_upload
from embedder.dashboard.drafting.draft import Draft, EarlierRun
from embedder.dashboard.drafting.editing import own_change, shown_draft
from embedder.dashboard.drafting.reading_form import reading_form, show_reading_notes
from embedder.dashboard.drafting.upload import Reading, Upload
from embedder.dashboard.navigation import go_to
from embedder.dashboard.text import md
from embedder.dashboard.training import get_ready
from embedder.dashboard.workspace import workspace
from embedder.phrases import counted
from embedder.reading import ReadOptions, Table, open_table
from embedder.roles import Role
from embedder.samples import SAMPLES, Sample

N_ROWS_SHOWN = 200


def take_sample(sample: Sample, target: str) -> None:
    upload, options = Upload(sample.path.name, sample.path.read_bytes()), ReadOptions()
    table = open_table(upload.data, options, name=upload.name)
    draft, earlier = Draft(upload, options, table, first_map=sample.first_map), space.earlier
    inputs: dict[str, Role] = dict.fromkeys(sample.categorical, "categorical")
    inputs |= dict.fromkeys(sample.numeric, "numeric")
    if earlier is not None and draft.is_table_of(earlier.manifest):
        space.begin(draft.like(earlier))
    else:
        space.begin(draft.with_roles(target, inputs))
    go_to("tag")


def show_samples() -> None:
    for place, sample in zip(st.columns(len(SAMPLES), border=True), SAMPLES, strict=True):
        place.markdown(f"**{sample.name}**  \n{sample.about}")
        for target, label in sample.targets.items():
            if place.button(label, width="stretch"):
                take_sample(sample, target)
        place.caption(sample.credit)


def show_earlier(earlier: EarlierRun, draft: Draft | None) -> None:
    name = md(earlier.manifest.table_name)
    get, what = ("fetch", "table") if earlier.manifest.reading.origin else ("upload", "file")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info(
            f"A run holds no rows, so {get} {name} again. It takes the same tags and settings, "
            f"without {md(joined(earlier.without))}."
            if earlier.without
            else f"{get.capitalize()} the newer {what}. It takes the tags and settings used for "
            f"{name}."
        )
        label = f"Go on with {md(draft.table.name)}" if draft else "Start afresh"
        st.button(label, on_click=space.stop_waiting)


def go_back() -> None:
    with own_change():
        space.go_back()


def show_refusal(refused: Reading, draft: Draft | None) -> None:
    st.error(md(refused.refusal), icon=":material/error:")
    if draft is not None:
        how = ", as it was read before" if draft.upload == refused.upload else ""
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"Your table is still **{md(draft.table.name)}**{how}, with its tags.")
            st.button("Show it", on_click=space.stop_waiting)


def show_summary(draft: Draft) -> None:
    table, previous = draft.table, space.previous
    with st.container(horizontal=True, vertical_alignment="center"):
        size = f"{counted(len(table), 'row')}, {counted(len(table.columns), 'column')}"
        st.markdown(f"**{md(table.name)}**: {size}", width="stretch")
        if previous is not None:
            label = f"Back to {md(previous.table.name)} as you had it"
            st.button(label, icon=":material/undo:", on_click=go_back)
        if st.button("Next: tag the columns", type="primary"):
            go_to("tag")


def show_rows(table: Table) -> None:
    st.dataframe(
        table.head(N_ROWS_SHOWN),
        hide_index=True,
        height=min(300, 38 + 35 * len(table)),
        placeholder="",
    )


space = workspace()
st.title("Which of your categories behave alike?")
st.caption(
    "Pick a column to explain, and get a map of the days, stores or products that act alike."
)
notices = st.container()
coming = space.incoming or space.draft
file_chooser(
    "Upload a table with a row for each sale, trip or case: CSV, Excel, Parquet or SQLite",
    "upload",
    coming.upload if coming else None,
    partial(take_upload, space),
)
is_choosing = database_form(space)
summary = st.container()
with summary, st.spinner("Reading"), own_change():
    space.read_incoming()
with notices:
    draft = shown_draft()
    if space.earlier is not None:
        show_earlier(space.earlier, draft)
# While another file is awaited, the table in hand would pass for the one that gets its tags.
if (shown := space.incoming or (None if space.earlier or is_choosing else draft)) is not None:
    with summary:
        if isinstance(shown, Draft):
            show_summary(shown)
        elif shown.refusal is not None:
            show_refusal(shown, draft)
        if shown.table is not None:
            by_column = shown.reading_notes if isinstance(shown, Draft) else list
            write = partial(space.offer, shown.upload)
            show_reading_notes(shown.table, by_column, shown.options, write)
    earlier = shown.earlier if isinstance(shown, Draft) else space.earlier
    options = shown.options.following(earlier.manifest.reading) if earlier else shown.options
    reading_form(shown.upload, options, partial(space.offer, shown.upload))
    if shown.table is not None:
        show_rows(shown.table)
st.subheader("Or try a sample")
show_samples()
get_ready()
