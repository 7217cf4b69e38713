"""The Share page sets what others may see of a run, and offers a report, a copy and exports."""

from dataclasses import dataclass, field, replace
from functools import partial

import streamlit as st

from embedder.analysis.run_text import describe_run
from embedder.dashboard.access import library
from embedder.dashboard.downloads import offer_download
from embedder.dashboard.maps.links import to_query
from embedder.dashboard.navigation import link_to
from embedder.dashboard.runs import current_run, may_edit, offer_copy, offer_whole_run
from embedder.dashboard.state import State, callback, control
from embedder.dashboard.text import md, show_notes, showing_errors
from embedder.dashboard.undo import change_run
from embedder.exports.file_names import file_name
from embedder.exports.report import WHAT_IT_HOLDS, report_html
from embedder.exports.shared_copy import people_of, shared_copy, what_is_left_out
from embedder.exports.vectors import Format, export_zip
from embedder.runs import VIEWS, StoredRun, View
from embedder.runs.annotations import SavedView
from embedder.runs.library.permissions import Level
from embedder.runs.privacy.people import markable_columns

FORMATS: dict[Format, str] = {
    "csv": "CSV: vectors and map coordinates, ready to join",
    "parquet": "Parquet: the same, with labels kept exactly",
    "projector": "TensorBoard Projector: vectors and metadata",
    "keras": "Keras: the model, with its vocabularies",
}


@dataclass(frozen=True)
class Choices:
    """What the visitor chose on this page. A title or notes of None stand for the run's own."""

    title: str | None = None
    notes: str | None = None
    columns: list[str] = field(default_factory=list)
    views_left_out: frozenset[str] = frozenset()
    weights: bool = False
    format: Format = "csv"
    vectors: View = VIEWS[0]


CHOICES = State("share", Choices, "run")
# A view that is removed keeps its line, so that no other moves under a second click.
LISTED_VIEWS: State[dict[str, SavedView]] = State("listed views", dict, "tab")


def privacy_form(run: StoredRun, chosen: Choices) -> None:
    people, is_owner = people_of(run), library().may(run.id, Level.OWN)
    unit = "people" if people else "rows"

    def set_people(names: list[str]) -> None:
        text = f"Viewers and reports now show nobody of {', '.join(names)}."
        if unmarked := [name for name in people if name not in names]:
            text = f"Viewers and reports may now show each {' and '.join(unmarked)} by name."
        change_run(run.id, lambda _: {"people": tuple(names)}, text)

    def set_threshold(min_rows: int | None) -> None:
        if min_rows is not None:
            text = f"Others now see categories and cells of {min_rows:,} or more {unit}."
            change_run(run.id, lambda _: {"min_rows": min_rows}, text)

    with st.container(horizontal=True):
        st.multiselect(
            "Columns",
            run.columns,
            placeholder="All",
            help="The report and the copy hold nothing of the columns that you leave out.",
            **CHOICES.field("columns"),
        )
        st.multiselect(
            "Columns that name people",
            markable_columns(run.manifest),
            placeholder="None",
            disabled=not is_owner,
            help="Such as employees, customers or patients. Others see none of them. The owner "
            "sets this, for viewers too. To mark a column that is not listed, do so on Tag and "
            "train again.",
            **control("share-people", list(people), set_people),
        )
        st.number_input(
            f"Leave out groups of fewer {unit} than",
            min_value=1,
            value=None,
            step=1,
            width=260,
            disabled=not is_owner,
            help="The owner sets this, for viewers too. 1 is for data that is not private.",
            **control("share-min_rows", run.annotations.min_rows, set_threshold),
        )
    with showing_errors():
        show_notes(what_is_left_out(run, columns=chosen.columns or None))


def choose_views(run: StoredRun, chosen: Choices) -> list[str]:
    """Draw the choice of saved views for the report, and return the names of those chosen."""
    names = [
        view.name for view in shared_copy(run, columns=chosen.columns or None).annotations.views
    ]

    def with_views(now: Choices, wanted: list[str]) -> Choices:
        return replace(now, views_left_out=now.views_left_out.union(names).difference(wanted))

    shown = [name for name in names if name not in chosen.views_left_out]
    if names:
        views = CHOICES.control("share-views", shown, with_views)
        st.multiselect("Saved views", names, placeholder="None", **views)
    return shown


def report_form(run: StoredRun, chosen: Choices) -> None:
    usual = describe_run(run).title
    title = st.text_input(
        "Title", max_chars=200, placeholder=usual, **CHOICES.field("title", usual)
    )
    notes = st.text_area("Your notes", height=80, **CHOICES.field("notes", run.annotations.notes))
    with st.container():
        views = choose_views(run, chosen)
    if run.target is not None:
        st.checkbox("Add a map of each column's learned weights", **CHOICES.field("weights"))
    st.caption(WHAT_IT_HOLDS)

    def make() -> bytes:
        html = report_html(
            run,
            columns=chosen.columns or None,
            title=title or "",
            notes=notes,
            views=views,
            weights=chosen.weights,
        )
        return html.encode()

    name = f"{file_name(chosen.title or run.name)}.html"
    offer_download("Download the report", name, make, type="primary")


def export_form(run: StoredRun, chosen: Choices) -> None:
    st.radio(
        "Format",
        [name for name in FORMATS if name != "keras" or run.target is not None],
        format_func=FORMATS.__getitem__,
        label_visibility="collapsed",
        **CHOICES.field("format"),
    )
    st.selectbox(
        "Vectors",
        [
            view
            for view in (*VIEWS, "profile")
            if all(view in c.views for c in run.embedded.values())
        ]
        or VIEWS[:1],
        format_func=str.capitalize,
        disabled=chosen.format == "keras",
        **CHOICES.field("vectors"),
    )
    make = partial(export_zip, run, chosen.format, chosen.vectors)
    offer_download("Download the export", f"{file_name(run.name)} {chosen.format}.zip", make)


def show_view(run: StoredRun, view: SavedView) -> None:
    is_saved = view in run.annotations.views
    link_to("maps", md(view.name), to_query(run, view.state), disabled=not is_saved)
    st.text(view.note, width="stretch")
    remove = callback(
        change_run,
        run.id,
        lambda now: {"views": tuple(other for other in now.views if other != view)},
        f"Removed the view {view.name}.",
    )
    if may_edit(run.id):
        label, key = "Remove" if is_saved else "Removed", f"remove-{view.name}"
        st.button(label, key, type="tertiary", disabled=not is_saved, on_click=remove)


st.title("Share")
run = current_run()
with st.container(border=True):
    privacy_form(run, CHOICES.get())
left, right = st.columns(2)
with left.container(border=True), showing_errors():
    st.subheader("A report in one file", anchor=False)
    st.caption("It opens in any browser, offline, with nothing to install.")
    report_form(run, CHOICES.get())
with right.container(border=True):
    st.subheader("A copy for a colleague's Embedder", anchor=False)
    st.caption("They import it in their library. It has the run's name and notes, and no rows.")
    with st.container(horizontal=True):
        offer_copy(run.id, run.name, "Download the copy", CHOICES.get().columns)
        offer_whole_run(run.id, run.name, type="tertiary")
with right.container(border=True):
    st.subheader("Exports", anchor=False)
    if run.manifest.left_out is None:
        st.caption("For your own models. They have every column and category, however small.")
    export_form(run, CHOICES.get())
with right.container(border=True):
    st.subheader("Saved views", anchor=False)
    LISTED_VIEWS.update(lambda seen: seen | {view.name: view for view in run.annotations.views})
    for view in LISTED_VIEWS.get().values():
        with st.container(horizontal=True, vertical_alignment="center"):
            show_view(run, view)
    if not LISTED_VIEWS.get():
        st.caption("None yet. On the Maps page, Link lets you save a view under a name.")
