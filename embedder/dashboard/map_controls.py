"""The controls above a map. The address holds their state, so a link is always up to date."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import streamlit as st

from embedder.analysis.findings import by_importance
from embedder.dashboard.links import from_query, to_query
from embedder.dashboard.text import md
from embedder.maps.flattening import fitting_perplexity
from embedder.maps.projection import METHOD_NAMES, MIN_TSNE_POINTS
from embedder.maps.scene import coloured_as_usual
from embedder.run import VIEWS, Column, StoredRun
from embedder.run.map_state import MapState

ABOUT_VIEWS = (
    "**Effect**: close if swapping one for the other hardly moves the prediction.\n\n"
    "**Pattern**: the same, apart from each one's overall level.\n\n"
    "**Weights**: the network's own learned matrix."
)
ABOUT_METHODS = (
    "How the vectors are flattened. Auto takes the picture that shows the groups, or else the more "
    "faithful one. Where categories differ only in level, it ranks them."
)


def _last_maps() -> dict[str, MapState]:
    """By run. It outlasts a visit to other pages, which empties the address."""
    return st.session_state.setdefault("last-maps", {})


@dataclass(frozen=True)
class Address:
    run: StoredRun
    state: MapState

    @property
    def column(self) -> Column:
        return self.run.column(self.state.column)

    def go(self, state: MapState) -> None:
        _last_maps()[self.run.id] = state
        st.query_params.from_dict(to_query(self.run, state))

    def change(self, **changes: Any) -> None:
        """Starts from the latest state, which the browser's address may not have caught up with."""
        before = _last_maps().get(self.run.id, self.state)
        state = before.changed(**changes)
        is_new = state.column != before.column
        self.go(coloured_as_usual(self.run.column(state.column), state) if is_new else state)

    def bind(self, name: str, shown: Any = None) -> dict[str, Any]:
        """A widget's arguments, to make it show and set one part of the state."""
        key = f"map-{name}"
        st.session_state[key] = getattr(self.state, name) if shown is None else shown
        return {"key": key, "on_change": lambda: self.change(**{name: st.session_state[key]})}


def read_address(run: StoredRun) -> Address:
    query, last = st.query_params.to_dict(), _last_maps().get(run.id)
    is_return = last is not None and not query.keys() & MapState.model_fields.keys()
    state, mangled = from_query(run, to_query(run, last) if last and is_return else query)
    _last_maps()[run.id] = state
    if mangled and not is_return:
        st.warning(
            f"Part of this link does not fit this run: {md(', '.join(mangled))}. "
            "The defaults are shown instead; carry on from here.",
            icon=":material/link_off:",
        )
    address = Address(run, state)
    if query != to_query(run, state):
        address.go(state)
    return address


def _switch(
    address: Address, label: str, name: str, options: Any, names: Callable[[Any], str], **more: Any
) -> None:
    st.segmented_control(
        label, options, format_func=names, required=True, **address.bind(name), **more
    )


def _perplexity(address: Address) -> None:
    state = address.state
    n_points = len(state.isolated or address.column.labels)
    if state.method == "pca" or n_points < MIN_TSNE_POINTS:
        return
    st.popover("Perplexity").slider(
        "t-SNE perplexity",
        1.0,
        fitting_perplexity(n_points, 100),
        step=1.0,
        format="%d",
        width=260,
        help="About how many neighbours each point keeps close. It starts fitted to the count.",
        **address.bind("perplexity", fitting_perplexity(n_points, state.perplexity)),
    )


def column_titles(run: StoredRun, chosen: str) -> dict[str, str]:
    """One entry for each map. Columns that are one to one share it, under the name in use."""
    titles = {}
    for column in by_importance(run):
        names = sorted((column.name, *column.facts.same_as), key=lambda name: name != chosen)
        titles[names[0]] = " = ".join(names)
    return titles


def map_controls(address: Address) -> None:
    """Call it inside a horizontal container."""
    titles = column_titles(address.run, address.column.name)
    st.selectbox(
        "Column", list(titles), format_func=titles.__getitem__, width=190, **address.bind("column")
    )
    _switch(address, "View", "view", VIEWS, str.capitalize, help=ABOUT_VIEWS)
    _switch(address, "Method", "method", METHOD_NAMES, METHOD_NAMES.__getitem__, help=ABOUT_METHODS)
    _switch(address, "Axes", "dims", (2, 3), "{}D".format)
    _perplexity(address)
