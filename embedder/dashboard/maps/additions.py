"""Forms that add to a map (look-up files, an order, saved views), and the menu that shares it."""

from functools import partial
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from embedder.analysis.lookups import Lookup, first_colouring, read_lookup
from embedder.base.text import joined
from embedder.dashboard.controls import file_chooser
from embedder.dashboard.downloads import offer_download
from embedder.dashboard.maps.links import map_state, to_query
from embedder.dashboard.runs import may_edit
from embedder.dashboard.setup.draft import Upload
from embedder.dashboard.setup.reading_form import reading_form, show_reading_notes
from embedder.dashboard.sharing_form import who_can_open
from embedder.dashboard.state import State, callback
from embedder.dashboard.text import md, showing_errors
from embedder.dashboard.undo import change_run
from embedder.errors import EmbedderError
from embedder.exports.file_names import file_name
from embedder.exports.report import map_html
from embedder.exports.shared_copy import people_of
from embedder.network.encoding.categories import unused_name
from embedder.plots.scene import MAX_LINE_POINTS
from embedder.runs import Column, StoredRun
from embedder.runs.annotations import Annotations, SavedView
from embedder.runs.map_state import MapState
from embedder.tables.reading import ReadOptions, open_table

MAX_LOOKUP_MB = 20
REPLACE, FILL_IN, KEEP_BOTH = "Replace", "Fill in", "Keep both"
ANSWERS = {
    REPLACE: "The file's values take the place of all the old ones.",
    FILL_IN: "The old values stay, and the file's go where there is none.",
    KEEP_BOTH: "The file's values get a name of their own.",
}
DONE: dict[str | None, str] = {REPLACE: "Replaced {} of {}.", FILL_IN: "Filled in {} of {}."}


def _clashes(known: Lookup, new: Lookup) -> list[str]:
    """Return the names that both look-ups have, with different values."""
    return [name for name in new if known.get(name, new[name]) != new[name]]


def _to_add(known: Lookup, new: Lookup, answer: str | None) -> Lookup:
    """Return the new look-up as it is to be stored. `answer` says what to do about a clash."""
    clashes = _clashes(known, new)
    if clashes and answer is None:
        raise EmbedderError(f"Someone has just added {joined(clashes)}. Choose what to do.")
    added: Lookup = {}
    for name, values in new.items():
        if name in clashes and answer == KEEP_BOTH:
            name = unused_name(name, known | new | added)
        elif name in clashes and answer == FILL_IN:
            values = values | known[name]
            if len({isinstance(value, str) for value in values.values()}) > 1:
                raise EmbedderError(f"One {name} is text, and one numbers. Replace, or keep both.")
        added[name] = values
    return added


def _lookup_form(run: StoredRun, column: Column) -> None:
    upload: State[Upload | None] = State(f"look-up of {column.name}", lambda: None, "tab")
    known = run.annotations.lookups.get(column.name, {})

    def add(new: Lookup, answer: str | None) -> None:
        added: Lookup = {}

        def with_lookup(now: Annotations) -> dict[str, Any]:
            stored = now.lookups.get(column.name, {})
            added.update(_to_add(stored, new, answer))
            return {"lookups": now.lookups | {column.name: stored | added}}

        done = DONE.get(answer, "Added {} to {}.")
        change_run(run.id, with_lookup, lambda _: done.format(joined(list(added)), column.name))
        upload.set(None)
        if name := first_colouring(column, added):
            map_state(run).change(colour=f"lookup:{name}")

    def offer(new: Lookup) -> None:
        n_matched = len(set().union(*new.values()))
        st.caption(f"It has {md(', '.join(new))} for {n_matched:,} of {len(column):,} categories.")
        if clashes := _clashes(known, new):
            st.warning(md(f"{column.name} already has {joined(clashes)}."), icon=":material/help:")
            with st.container(horizontal=True):
                for answer, meaning in ANSWERS.items():
                    st.button(answer, help=meaning, on_click=callback(add, new, answer))
        else:
            st.button("Add it to the map", type="primary", on_click=callback(add, new, None))

    label = f"A look-up file: a column of {md(column.name)}, and others such as a region or a name"
    file_chooser(label, "lookup", file := upload.get(), upload.set, max_upload_size=MAX_LOOKUP_MB)
    if file is not None:
        options = State(f"reading of {file.id}", ReadOptions, "tab")
        place = st.container()
        reading_form(file, options.get(), options.set)
        with place, showing_errors():
            table = open_table(file.data, options.get(), name=file.name)
            show_reading_notes(table, options.get(), options.set)
            offer(read_lookup(column, table))

    def without(now: Annotations, name: str) -> dict[str, Any]:
        others = {n: v for n, v in now.lookups.get(column.name, {}).items() if n != name}
        return {"lookups": now.lookups | {column.name: others}}

    with st.container(horizontal=True):
        for name in known:
            done = f"Removed {name} from {column.name}."
            remove = callback(change_run, run.id, partial(without, name=name), done)
            st.button(f"Remove {md(name)}", on_click=remove)


def _order_form(run: StoredRun, column: Column) -> None:
    declared = [x for x in run.annotations.orders.get(column.name, ()) if x in column.labels]
    with st.form(f"order-{run.id}-{column.name}", border=False):
        order = st.multiselect(
            "An order, such as Fair to Ideal: pick the categories from first to last",
            column.labels,
            declared,
        )
        if st.form_submit_button("Save the order"):
            change_run(
                run.id,
                lambda now: {"orders": now.orders | {column.name: tuple(order)}},
                lambda old: (
                    f"{'Replaced' if old.orders.get(column.name) else 'Saved'} the order of "
                    f"{column.name}."
                ),
            )
            map_state(run).change(line=bool(order))
            st.rerun()


def additions_panel(run: StoredRun, column: Column) -> None:
    """Draw the forms that add a look-up file or an order to a column."""
    left, right = st.columns(2, gap="large")
    with left:
        _lookup_form(run, column)
    if len(column) <= MAX_LINE_POINTS:
        with right, showing_errors():
            _order_form(run, column)


def _save_view(run: StoredRun, state: MapState) -> None:
    def with_view(now: Annotations) -> dict[str, Any]:
        if not name:
            raise EmbedderError("Give the view a name.")
        if any(other.name == name for other in now.views):
            raise EmbedderError(f"There is a view called '{name}'. Choose another name.")
        return {"views": (*now.views, SavedView(name=name, note=note, state=state))}

    with st.form("save-view", border=False, clear_on_submit=True), showing_errors():
        name = st.text_input("Name this view", max_chars=100).strip()
        note = st.text_area("Note", height=68, max_chars=2000)
        if st.form_submit_button("Save the view"):
            change_run(
                run.id, with_view, "Saved. It is on the Share page, and goes into the report."
            )


def link_menu(run: StoredRun, state: MapState) -> None:
    """Draw the menu with the map's link, its download as a web page, and the form to save it."""
    with st.popover("Link", icon=":material/link:"):
        st.caption(f"A link to this very picture. {who_can_open(run.id)}")
        st.code(f"{st.context.url or ''}?{urlencode(to_query(run, state))}", None, width=340)
        name = f"{file_name(state.column)}.html"
        offer_download("Save as a web page", name, lambda: map_html(run, state).encode())
        if (min_rows := run.annotations.min_rows) > 1:
            st.caption(
                f"The page leaves out categories and cells of under {min_rows:,} "
                f"{'people' if people_of(run) else 'rows'}, and rounds its averages. Share has the "
                "details.",
                width=340,
            )
        if may_edit(run.id):
            _save_view(run, state)
