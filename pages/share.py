"""Reports, saved views and exports."""

from functools import partial

import streamlit as st

from embedder.analysis.findings import by_importance
from embedder.dashboard.launcher import is_read_only
from embedder.dashboard.links import to_query
from embedder.dashboard.navigation import link_to
from embedder.dashboard.runs import annotate, current_run, download_run
from embedder.dashboard.text import md, showing_errors
from embedder.outputs.exports import Format, export_zip
from embedder.outputs.names import file_name
from embedder.outputs.report import WHAT_IT_HOLDS, report_html
from embedder.run import VIEWS, StoredRun
from embedder.run.annotations import SavedView

FORMATS: dict[Format, str] = {
    "csv": "CSV: vectors and map coordinates, ready to join",
    "parquet": "Parquet: the same, with labels kept exactly",
    "projector": "TensorBoard Projector: vectors and metadata",
    "keras": "Keras: the model, with its vocabularies",
}


def offer(label: str, name: str, choices: object, make: partial[bytes]) -> None:
    """Builds on request, so that a fault can be shown, and offers it while the choices stand."""
    slot = st.empty()
    made = st.session_state.get(f"made-{label}")
    if made is None or made[0] != choices:
        if not slot.button(f"Make the {label}", type="primary"):
            return
        with st.spinner(f"Making the {label}"):
            made = st.session_state[f"made-{label}"] = (choices, make())
    size = f"{max(0.1, len(made[1]) / 2**20):.1f} MB"
    slot.download_button(
        f"Download the {label} ({size})",
        made[1],
        name,
        type="primary",
        icon=":material/download:",
        on_click="ignore",
    )


def report_form(run: StoredRun) -> None:
    title = st.text_input("Title", run.name, max_chars=200)
    notes = st.text_area("Your notes", run.annotations.notes, height=80)
    names = [column.name for column in by_importance(run)]
    columns = st.multiselect("Columns", names, placeholder="All") or None
    views = [view.name for view in run.annotations.views]
    views = st.multiselect("Saved views", views, views, placeholder="None") if views else []
    min_rows = st.number_input("Leave out categories with fewer rows than", 0, value=0)
    st.caption(WHAT_IT_HOLDS)
    choices = {
        "columns": columns,
        "title": title,
        "notes": notes,
        "min_rows": min_rows,
        "views": views,
    }
    make = partial(lambda **chosen: report_html(run, **chosen).encode(), **choices)
    offer(
        "report", f"{file_name(title or run.name)}.html", (run.id, run.annotations, choices), make
    )


def export_form(run: StoredRun) -> None:
    kind = st.radio(
        "Format", list(FORMATS), format_func=FORMATS.__getitem__, label_visibility="collapsed"
    )
    view = st.selectbox("Vectors", VIEWS, format_func=str.capitalize, disabled=kind == "keras")
    make = partial(export_zip, run, kind, view)
    offer("export", f"{file_name(run.name)} {kind}.zip", (run.id, kind, view), make)


def show_view(run: StoredRun, view: SavedView, at: int) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        link_to("maps", md(view.name), to_query(run, view.state))
        st.text(view.note, width="stretch")
        if not is_read_only() and st.button("Remove", key=f"remove-{at}", type="tertiary"):
            annotate(run.id, lambda now: {"views": tuple(v for v in now.views if v != view)})
            st.rerun()


st.title("Share")
run = current_run()
left, right = st.columns(2)
with left.container(border=True), showing_errors():
    st.subheader("A report in one file", anchor=False)
    st.caption("It opens in any browser, offline, with nothing to install.")
    report_form(run)
with right.container(border=True), showing_errors():
    st.subheader("Exports", anchor=False)
    export_form(run)
with right.container(border=True):
    st.subheader("The run itself", anchor=False)
    st.caption("For a colleague's Embedder: they import it in their library. It holds no rows.")
    download_run(run)
with right.container(border=True), showing_errors():
    st.subheader("Saved views", anchor=False)
    for at, view in enumerate(run.annotations.views):
        show_view(run, view, at)
    if not run.annotations.views:
        st.caption("None yet. On the Maps page, Link lets you save a view under a name.")
