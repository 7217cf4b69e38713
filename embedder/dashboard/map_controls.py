"""The controls above a map. The address holds their state, so a link is always up to date."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import streamlit as st

from embedder.analysis.attributes import attribute_titles
from embedder.analysis.findings import by_importance
from embedder.analysis.flattening import fitting_perplexity
from embedder.analysis.projection import METHOD_NAMES, MIN_TSNE_POINTS
from embedder.analysis.scene import category_order
from embedder.dashboard.links import from_query, to_query
from embedder.dashboard.text import md
from embedder.run import VIEWS, Column, StoredRun
from embedder.run.map_state import MapState

ABOUT_VIEWS = (
    "**Effect**: close if swapping one for the other hardly moves the prediction.\n\n"
    "**Pattern**: the same, apart from each one's overall level.\n\n"
    "**Weights**: the network's own learned matrix."
)


@dataclass(frozen=True)
class Address:
    run: StoredRun
    state: MapState

    @property
    def column(self) -> Column:
        return self.run.column(self.state.column)

    def go(self, state: MapState) -> None:
        st.query_params.from_dict(to_query(self.run, state))

    def change(self, **changes: Any) -> None:
        """Starts from the address as it is now, since two controls may change in one rerun."""
        now, _ = from_query(self.run, st.query_params)
        if changes.get("column", now.column) != now.column:
            now = MapState(column=now.column, view=now.view, method=now.method, dims=now.dims)
        self.go(now.model_copy(update=changes))

    def bind(self, name: str, shown: Any = None) -> dict[str, Any]:
        """A widget's arguments, to make it show and set one part of the state."""
        key = f"map-{name}"
        st.session_state[key] = getattr(self.state, name) if shown is None else shown
        return {"key": key, "on_change": lambda: self.change(**{name: st.session_state[key]})}


def read_address(run: StoredRun) -> Address:
    state, mangled = from_query(run, st.query_params)
    if mangled:
        st.warning(
            f"Part of this link does not fit this run: {md(', '.join(mangled))}. "
            "The defaults are shown instead; carry on from here.",
            icon=":material/link_off:",
        )
    address = Address(run, state)
    if st.query_params.to_dict() != to_query(run, state):
        address.go(state)
    return address


def _switch(
    address: Address, label: str, name: str, options: Any, names: Callable[[Any], str], **more: Any
) -> None:
    st.segmented_control(
        label, options, format_func=names, required=True, **address.bind(name), **more
    )


def _appearance(address: Address) -> None:
    run, column, state = address.run, address.column, address.state
    titles = {"none": "nothing"} | attribute_titles(run, column)
    st.selectbox(
        "Colour by", list(titles), format_func=titles.__getitem__, **address.bind("colour")
    )
    st.selectbox("Size by", list(titles), format_func=titles.__getitem__, **address.bind("size"))
    st.toggle(
        "Hide categories with too few rows",
        disabled=not column.rare.any(),
        **address.bind("hide_rare"),
    )
    st.toggle(
        "Join the points in order",
        disabled=not len(category_order(run, column)),
        help="For hours, months and the like. Declare any other order under the map, in Add.",
        **address.bind("line"),
    )
    n_points = len(state.isolated or column.labels)
    if state.method != "pca" and n_points >= MIN_TSNE_POINTS:
        st.slider(
            "t-SNE perplexity",
            1.0,
            fitting_perplexity(n_points, 100),
            step=1.0,
            format="%d",
            help="About how many neighbours each point keeps close. It starts fitted to the count.",
            **address.bind("perplexity", fitting_perplexity(n_points, state.perplexity)),
        )


def map_controls(address: Address) -> None:
    """Call it inside a horizontal container."""
    names = [column.name for column in by_importance(address.run)]
    st.selectbox("Column", names, width=170, **address.bind("column"))
    _switch(address, "View", "view", VIEWS, str.capitalize, help=ABOUT_VIEWS)
    about_methods = "How the vectors are flattened. Auto takes the more faithful picture."
    _switch(address, "Method", "method", METHOD_NAMES, METHOD_NAMES.__getitem__, help=about_methods)
    _switch(address, "Axes", "dims", (2, 3), "{}D".format)
    with st.popover("Style", icon=":material/palette:"):
        _appearance(address)
