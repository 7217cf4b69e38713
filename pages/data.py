"""The Data page, where a visitor uploads a table or takes a sample, and sees how it was read."""

from functools import partial

import streamlit as st

from embedder.base.notes import Note
from embedder.base.text import counted, joined
from embedder.dashboard.controls import file_chooser
from embedder.dashboard.navigation import go_to
from embedder.dashboard.setup.database import database_form, take_upload
from embedder.dashboard.setup.draft import Draft, Upload
from embedder.dashboard.setup.drafts import (
    DRAFTS,
    Incoming,
    begin,
    offer,
    read_incoming,
    shown_drafts,
)
from embedder.dashboard.setup.reading_form import ask_about_layout, reading_form, show_reading_notes
from embedder.dashboard.setup.training import get_ready
from embedder.dashboard.state import callback
from embedder.dashboard.text import md
from embedder.samples import SAMPLES, Sample
from embedder.tables.reading import ReadOptions, is_question, open_table
from embedder.tables.roles import Role
from embedder.training.earlier_run import EarlierRun

N_ROWS_SHOWN = 200
N_ACROSS = 3
stop_waiting = callback(DRAFTS.change, incoming=None, earlier=None)


def take_sample(sample: Sample, target: str | None) -> None:
    """Make the sample the visitor's draft, with its roles, and go to the Tag page."""
    upload, options = Upload(sample.path.name, sample.path.read_bytes()), ReadOptions()
    table = open_table(upload.data, options, name=upload.name)
    draft, earlier = Draft(upload, options, table, first_map=sample.first_map), DRAFTS.get().earlier
    inputs: dict[str, Role] = dict.fromkeys(sample.categorical, "categorical")
    inputs |= dict.fromkeys(sample.numeric, "numeric")
    inputs |= {sample.exposure: "exposure"} if sample.exposure else {}
    if earlier is not None and draft.is_table_of(earlier.manifest):
        begin(draft.like(earlier))
    else:
        begin(draft.with_roles(target, inputs, sample.basket))
    go_to("tag")


def show_samples() -> None:
    places = [place for _ in SAMPLES[::N_ACROSS] for place in st.columns(N_ACROSS, border=True)]
    for place, sample in zip(places, SAMPLES, strict=False):
        place.markdown(f"**{sample.name}**  \n{sample.description}")
        for target, label in sample.targets.items():
            if place.button(label, width="stretch"):
                take_sample(sample, target)
        place.caption(sample.credit)


def show_earlier(earlier: EarlierRun, draft: Draft | None) -> None:
    """Ask for the table on which an earlier run is to be trained again."""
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
        st.button(label, on_click=stop_waiting)


def show_refusal(refused: Incoming, draft: Draft | None) -> None:
    """Say why a file cannot be used, and offer the way back to the present table."""
    st.error(md(refused.refusal), icon=":material/error:")
    if draft is not None:
        how = ", as it was read before" if draft.upload == refused.upload else ""
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"Your table is still **{md(draft.table.name)}**{how}, with its tags.")
            st.button("Show it", on_click=stop_waiting)


def show_summary(draft: Draft) -> None:
    table, previous = draft.table, drafts.previous
    with st.container(horizontal=True, vertical_alignment="center"):
        size = f"{counted(len(table), 'row')}, {counted(len(table.columns), 'column')}"
        st.markdown(f"**{md(table.name)}**: {size}", width="stretch")
        if previous is not None:
            label = f"Back to {md(previous.table.name)} as you had it"
            st.button(label, icon=":material/undo:", on_click=callback(begin, previous))
        is_asking = any(map(is_question, table.notes))
        if st.button("Next: tag the columns", type="secondary" if is_asking else "primary"):
            go_to("tag")


st.title("Which of your categories behave alike?")
st.caption(
    "Pick a column to explain, or none, and map the days, stores or products that act alike."
)
notices = st.container()
coming = DRAFTS.get().incoming or DRAFTS.get().draft
label = "Upload a table with a row for each sale, trip or case: CSV, Excel, Parquet or SQLite"
file_chooser(label, "upload", coming.upload if coming else None, take_upload)
is_choosing = database_form()
summary = st.container()
with summary, st.spinner("Reading"):
    read_incoming()
with notices:
    drafts = shown_drafts()
    if drafts.earlier is not None:
        show_earlier(drafts.earlier, drafts.draft)
# While another file is awaited, the present table would be mistaken for the one that gets its tags.
if shown := drafts.incoming or (None if drafts.earlier or is_choosing else drafts.draft):
    read_again = partial(offer, shown.upload)
    with summary:
        if isinstance(shown, Draft):
            show_summary(shown)
        elif shown.refusal is not None and not is_question(shown.refusal.note):
            show_refusal(shown, drafts.draft)
        refused = [shown.refusal.note] if isinstance(shown, Incoming) and shown.refusal else []
        for note in dict.fromkeys([*refused, *(shown.table.notes if shown.table else ())]):
            if isinstance(note, Note) and is_question(note):
                ask_about_layout(shown.upload, note, shown.options, read_again)
        if shown.table is not None:
            by_column = shown.reading_notes if isinstance(shown, Draft) else list
            show_reading_notes(shown.table, shown.options, read_again, by_column)
    earlier = shown.earlier if isinstance(shown, Draft) else drafts.earlier
    options = shown.options.following(earlier.manifest.reading) if earlier else shown.options
    reading_form(shown.upload, options, read_again, shown.table.columns if shown.table else ())
    if shown.table is not None:
        height = min(300, 38 + 35 * len(shown.table))
        st.dataframe(shown.table.head(N_ROWS_SHOWN), hide_index=True, height=height, placeholder="")
st.subheader("Or try a sample")
show_samples()
get_ready()
