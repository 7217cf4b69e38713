"""What people add to a map, and take from it: look-up files, an order, saved views, a page."""

from functools import partial
from urllib.parse import urlencode

import streamlit as st

from embedder.analysis.lookups import Lookup, first_colouring, read_lookup
from embedder.dashboard.links import to_query
from embedder.dashboard.map_controls import Address
from embedder.dashboard.runs import annotate, may_edit
from embedder.dashboard.serving.memory import received
from embedder.dashboard.text import md, showing_errors
from embedder.dashboard.undo import offer_undo
from embedder.errors import EmbedderError
from embedder.maps.scene import MAX_LINE_POINTS, Scene
from embedder.outputs.names import file_name
from embedder.outputs.report import map_html
from embedder.reading import read_table
from embedder.run.annotations import SavedView

MAX_LOOKUP_MB = 20


def _lookup_form(address: Address) -> None:
    run, column = address.run, address.column

    def add(lookup: Lookup) -> None:
        def joined(known: dict[str, Lookup]) -> dict[str, Lookup]:
            return known | {column.name: known.get(column.name, {}) | lookup}

        annotate(run.id, lambda now: {"lookups": joined(now.lookups)})

    file = st.file_uploader(
        f"A look-up file: a column of {md(column.name)}, and others such as a region or a name",
        max_upload_size=MAX_LOOKUP_MB,
        key=f"lookup-{run.id}-{column.name}",
    )
    if file is not None:
        found = read_lookup(column, read_table(received(file), name=file.name))
        n_matched = len(set().union(*found.values()))
        st.caption(
            f"It has {md(', '.join(found))} for {n_matched:,} of {len(column):,} categories."
        )
        if st.button("Add it to the map", type="primary"):
            add(found)
            if name := first_colouring(found):
                address.change(colour=f"lookup:{name}")
            st.rerun()
    if (known := run.annotations.lookups.get(column.name)) and st.button(
        f"Remove {md(', '.join(known))}"
    ):
        annotate(run.id, lambda now: {"lookups": now.lookups | {column.name: {}}})
        offer_undo(f"Removed the look-up of {column.name}.", partial(add, known))
        address.change(colour="mean", size="none", label="auto")
        st.rerun()


def _order_form(address: Address) -> None:
    run, column = address.run, address.column
    if len(column) > MAX_LINE_POINTS:
        return

    def save(labels: list[str]) -> None:
        annotate(run.id, lambda now: {"orders": now.orders | {column.name: tuple(labels)}})

    declared = [x for x in run.annotations.orders.get(column.name, ()) if x in column.labels]
    with st.form(f"order-{run.id}-{column.name}", border=False):
        order = st.multiselect(
            "An order, such as Fair to Ideal: pick the categories from first to last",
            column.labels,
            declared,
        )
        if st.form_submit_button("Save the order"):
            save(order)
            if declared and order != declared:
                offer_undo(f"Replaced the order of {column.name}.", partial(save, declared))
            address.change(line=bool(order))
            st.rerun()


def additions_panel(address: Address, scene: Scene) -> None:
    left, right = st.columns(2, gap="large")
    with left, showing_errors():
        _lookup_form(address)
    with right, showing_errors():
        _order_form(address)


def _save_view(address: Address) -> None:
    with st.form("save-view", border=False, clear_on_submit=True), showing_errors():
        name = st.text_input("Name this view", max_chars=100).strip()
        note = st.text_area("Note", height=68, max_chars=2000)
        if st.form_submit_button("Save the view"):
            if not name:
                raise EmbedderError("Give the view a name.")
            view = SavedView(name=name, note=note, state=address.state)

            def added(views: tuple[SavedView, ...]) -> tuple[SavedView, ...]:
                if any(other.name == name for other in views):
                    raise EmbedderError(f"There is a view called '{name}'. Choose another name.")
                return (*views, view)

            annotate(address.run.id, lambda now: {"views": added(now.views)})
            st.success("Saved. It is on the Share page, and goes into the report.")


def link_menu(address: Address) -> None:
    with st.popover("Link", icon=":material/link:"):
        st.caption("A link to this very picture, for anyone who can reach this server:")
        query = urlencode(to_query(address.run, address.state))
        st.code(f"{st.context.url or ''}?{query}", None, width=340)
        st.download_button(
            "Save as a web page",
            partial(map_html, address.run, address.state),
            f"{file_name(address.column.name)}.html",
            "text/html",
            on_click="ignore",
            icon=":material/download:",
        )
        if may_edit(address.run.id):
            _save_view(address)
