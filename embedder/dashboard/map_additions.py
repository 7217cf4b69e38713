"""What people add to a map, and take from it: look-up files, an order, saved views, pictures."""

from functools import partial
from urllib.parse import urlencode

import streamlit as st

from embedder.analysis.lookups import read_lookup
from embedder.analysis.scene import MAX_LINE_POINTS, Scene
from embedder.dashboard.launcher import is_read_only
from embedder.dashboard.links import to_query
from embedder.dashboard.map_controls import Address
from embedder.dashboard.runs import annotate
from embedder.dashboard.text import md, showing_errors
from embedder.errors import EmbedderError
from embedder.figures.maps import titled_map
from embedder.figures.style import toolbar
from embedder.outputs.names import file_name
from embedder.outputs.report import map_html
from embedder.reading import read_table
from embedder.run.annotations import SavedView

MAX_LOOKUP_MB = 20


def _lookup_form(address: Address) -> None:
    run, column = address.run, address.column
    file = st.file_uploader(
        f"A look-up file: a column of {md(column.name)}, and others such as a region or a name",
        max_upload_size=MAX_LOOKUP_MB,
        key=f"lookup-{run.id}-{column.name}",
    )
    if file is not None:
        found = read_lookup(column, read_table(file.getvalue(), name=file.name))
        n_matched = len(set().union(*found.values()))
        st.caption(
            f"It has {md(', '.join(found))} for {n_matched:,} of {len(column):,} categories."
        )
        if st.button("Add it, and colour the map by it", type="primary"):
            annotate(
                run.id,
                lambda now: {
                    "lookups": now.lookups | {column.name: now.lookups.get(column.name, {}) | found}
                },
            )
            coarsest = min(found, key=lambda name: len(set(found[name].values())))
            address.change(colour=f"lookup:{coarsest}")
            st.rerun()
    if (known := run.annotations.lookups.get(column.name)) and st.button(
        f"Remove {md(', '.join(known))}"
    ):
        annotate(run.id, lambda now: {"lookups": now.lookups | {column.name: {}}})
        address.change(colour="mean", size="none")
        st.rerun()


def _order_form(address: Address) -> None:
    run, column = address.run, address.column
    if len(column) > MAX_LINE_POINTS:
        return
    declared = [x for x in run.annotations.orders.get(column.name, ()) if x in column.labels]
    with st.form(f"order-{run.id}-{column.name}", border=False):
        order = st.multiselect(
            "An order, such as Fair to Ideal: pick the categories from first to last",
            column.labels,
            declared,
        )
        if st.form_submit_button("Save the order"):
            annotate(run.id, lambda now: {"orders": now.orders | {column.name: tuple(order)}})
            address.change(line=bool(order))
            st.rerun()


def additions_panel(address: Address, scene: Scene) -> None:
    left, right = st.columns(2, gap="large")
    with left, showing_errors():
        _lookup_form(address)
    with right, showing_errors():
        _order_form(address)


@st.dialog("Save this map", width="large")
def _picture_dialog(address: Address, scene: Scene) -> None:
    left, right = st.columns([3, 1], vertical_alignment="bottom")
    title = left.text_input("Title", placeholder="Optional", max_chars=90)
    kind = right.segmented_control("Format", ["PNG", "SVG", "HTML"], default="PNG", required=True)
    stem = file_name(title or scene.column.name)
    if kind == "HTML":
        page = partial(map_html, address.run, address.state, title=title)
        st.download_button(
            "Download", page, f"{stem}.html", "text/html", on_click="ignore", type="primary"
        )
    camera = {"modeBarButtons": [["toImage"]], "displayModeBar": kind != "HTML"}
    figure = titled_map(scene, title)
    st.plotly_chart(figure, theme=None, config=toolbar(stem, kind.lower()) | camera, key="picture")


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


def save_menu(address: Address, scene: Scene) -> None:
    if st.button("Picture", icon=":material/download:", help="Save as PNG, SVG or HTML."):
        _picture_dialog(address, scene)
    with st.popover("Link", icon=":material/link:"):
        st.caption("A link to this very picture, for anyone who can reach this server:")
        query = urlencode(to_query(address.run, address.state))
        st.code(f"{st.context.url or ''}?{query}", None, width=340)
        if not is_read_only():
            _save_view(address)
