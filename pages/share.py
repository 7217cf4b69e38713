"""Reports, saved views and exports."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from embedder.analysis.findings import by_importance
from embedder.dashboard.access import library
from embedder.dashboard.controls import bound, offer_file
from embedder.dashboard.links import to_query
from embedder.dashboard.navigation import link_to
from embedder.dashboard.runs import annotate, current_run, download_run, may_edit
from embedder.dashboard.text import md, showing_errors
from embedder.dashboard.workspace import workspace
from embedder.outputs.exports import Format, export_zip
from embedder.outputs.names import file_name
from embedder.outputs.report import WHAT_IT_HOLDS, report_html
from embedder.run import VIEWS, StoredRun, View
from embedder.run.annotations import SavedView, with_views

FORMATS: dict[Format, str] = {
    "csv": "CSV: vectors and map coordinates, ready to join",
    "parquet": "Parquet: the same, with labels kept exactly",
    "projector": "TensorBoard Projector: vectors and metadata",
    "keras": "Keras: the model, with its vocabularies",
}


@dataclass
class ShareDraft:
    """What a visitor has set for one run. A title or notes of None follow the run's own.

    `listed` has every saved view seen here. One that is removed keeps its line, so that it can be
    restored, and so that no other view moves under a second click.
    """

    title: str | None = None
    notes: str | None = None
    columns: list[str] = field(default_factory=list)
    views_left_out: set[str] = field(default_factory=set)
    min_rows: int | None = None
    format: Format = "csv"
    vectors: View = VIEWS[0]
    listed: list[SavedView] = field(default_factory=list)


def control(name: str, shown: Any) -> dict[str, Any]:
    return bound(f"share-{name}", shown, partial(setattr, draft, name))


def choose_views(run: StoredRun) -> list[str]:
    names = [
        view.name
        for view in run.annotations.views
        if not draft.columns or view.state.column in draft.columns
    ]

    def write(chosen: list[str]) -> None:
        draft.views_left_out = (draft.views_left_out | set(names)) - set(chosen)

    shown = [name for name in names if name not in draft.views_left_out]
    if names:
        st.multiselect(
            "Saved views", names, placeholder="None", **bound("share-views", shown, write)
        )
    return shown


def report_form(run: StoredRun) -> None:
    title = run.name if draft.title is None else draft.title
    notes = run.annotations.notes if draft.notes is None else draft.notes
    st.text_input("Title", max_chars=200, placeholder=run.name, **control("title", title))
    st.text_area("Your notes", height=80, **control("notes", notes))
    names = [column.name for column in by_importance(run)]
    st.multiselect("Columns", names, placeholder="All", **control("columns", draft.columns))
    with st.container():
        views = choose_views(run)
    st.number_input(
        "Leave out categories with fewer rows than",
        value=None,
        step=1,
        placeholder="Keep them all",
        **control("min_rows", draft.min_rows),
    )
    st.caption(WHAT_IT_HOLDS)
    make = partial(
        report_html,
        columns=draft.columns or None,
        title=title,
        notes=notes,
        min_rows=max(0, draft.min_rows or 0),
        views=views,
    )
    name = f"{file_name(title or run.name)}.html"
    offer_file("Make the report", name, lambda: make(library().load(run.id)).encode())


def export_form(run: StoredRun) -> None:
    kind, view = draft.format, draft.vectors
    st.radio(
        "Format",
        list(FORMATS),
        format_func=FORMATS.__getitem__,
        label_visibility="collapsed",
        **control("format", kind),
    )
    st.selectbox(
        "Vectors",
        VIEWS,
        format_func=str.capitalize,
        disabled=kind == "keras",
        **control("vectors", view),
    )
    name = f"{file_name(run.name)} {kind}.zip"
    offer_file("Make the export", name, lambda: export_zip(library().load(run.id), kind, view))


def show_view(run: StoredRun, view: SavedView, at: int) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        is_saved = view in run.annotations.views
        link_to("maps", md(view.name), to_query(run, view.state), disabled=not is_saved)
        if not is_saved and st.button("Restore", key=f"restore-{at}", type="tertiary"):
            annotate(run.id, lambda now: {"views": with_views(now.views, [view])})
            if view not in library().load(run.id).annotations.views:
                draft.listed.remove(view)
            st.rerun()
        st.text(view.note, width="stretch")
        label, key = "Remove" if is_saved else "Removed", f"remove-{at}"
        if may_edit(run.id) and st.button(label, key=key, type="tertiary", disabled=not is_saved):
            annotate(run.id, lambda now: {"views": tuple(v for v in now.views if v != view)})
            st.rerun()


st.title("Share")
run = current_run()
draft: ShareDraft = workspace().extras.setdefault(f"share {run.id}", ShareDraft())
draft.listed += [view for view in run.annotations.views if view not in draft.listed]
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
    if origin := run.manifest.reading.origin:
        named = filter(None, (origin.connection, origin.url, origin.table, origin.query))
        st.caption(f"It says where they came from, with no password: {md(', '.join(named))}")
    download_run(run.id, run.name)
with right.container(border=True), showing_errors():
    st.subheader("Saved views", anchor=False)
    for at, view in enumerate(draft.listed):
        show_view(run, view, at)
    if not draft.listed:
        st.caption("None yet. On the Maps page, Link lets you save a view under a name.")
