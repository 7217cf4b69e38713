"""The Maps page shows one column's map. Its state is in the URL, so a link is always current."""

from functools import partial

import streamlit as st

from embedder.analysis.explain import explain, explain_run
from embedder.analysis.figure_text import shortened
from embedder.analysis.hierarchies import by_importance, chain_of, inside
from embedder.dashboard.controls import show_panels
from embedder.dashboard.maps import panels
from embedder.dashboard.maps.additions import additions_panel, link_menu
from embedder.dashboard.maps.links import map_state
from embedder.dashboard.maps.view import scene_with_progress, show_basis, show_map, show_verdict
from embedder.dashboard.navigation import link_to
from embedder.dashboard.runs import current_run, may_edit
from embedder.dashboard.state import callback, control
from embedder.dashboard.text import md
from embedder.plots.projection import METHOD_NAMES, MIN_TSNE_POINTS
from embedder.plots.scene import coloured_as_usual
from embedder.plots.tsne import usable_perplexity
from embedder.runs import Column, StoredRun
from embedder.runs.map_state import MapState

ABOUT_VIEWS = (
    "**Effect**: close if swapping one for the other hardly moves the prediction.\n\n"
    "**Pattern**: the same, apart from each one's overall level.\n\n"
    "**Weights**: the network's own learned matrix."
)
ABOUT_METHODS = (
    "How the vectors are flattened. Auto takes the picture that shows the groups, or else the more "
    "faithful one. Where categories differ only in level, it ranks them."
)


def column_titles(run: StoredRun, chosen: str) -> dict[str, str]:
    """Return a title for each map, by its column's name.

    Columns that are one to one share a map, which is listed under the name in use.
    """
    titles = {}
    for column in by_importance(run):
        names = sorted((column.name, *column.facts.same_as), key=lambda name: name != chosen)
        titles[names[0]] = " = ".join(names)
    return titles | {chosen: titles.get(chosen, chosen)}


def with_column(now: MapState, name: str) -> MapState:
    return coloured_as_usual(run.column(name), now.changed(column=name))


def choose_column() -> None:
    titles = column_titles(run, column.name)
    choice = state.control("map-column", column.name, with_column)
    st.selectbox("Column", list(titles), format_func=titles.__getitem__, width=220, **choice)


def look_inside(child: Column, labels: tuple[str, ...]) -> None:
    state.set(MapState(column=child.name, view=shown.view, isolated=labels))


def offer_levels() -> None:
    """Draw buttons that go down to the clicked category's children, and up to the parent column."""
    levels = chain_of(run, column).levels
    if column is not levels[-1] and column in levels:
        children = inside(run, column, shown.focus) if shown.focus is not None else None
        name = column.names[column.code(shown.focus)] if children and shown.focus else None
        st.button(
            f"Look inside {md(shortened(name))}" if name else "Click one to look inside",
            key="inside",
            icon=":material/zoom_in:",
            disabled=children is None,
            on_click=callback(look_inside, *children) if children else None,
        )
    if (parent := column.facts.parent) in run.embedded:
        up = callback(state.update, lambda now: with_column(now, str(parent)))
        st.button(f"Up to {md(parent)}", icon=":material/zoom_out:", on_click=up)


def choose_picture() -> None:
    """Draw the choice of view, projection method, dimensions and perplexity."""
    switch = partial(st.segmented_control, required=True)
    if len(column.views) > 1:
        switch(
            "View",
            column.views,
            format_func=str.capitalize,
            help=ABOUT_VIEWS,
            **state.field("view"),
        )
    method_name = METHOD_NAMES.__getitem__
    switch(
        "Method", METHOD_NAMES, format_func=method_name, help=ABOUT_METHODS, **state.field("method")
    )
    switch("Axes", (2, 3), format_func="{}D".format, **state.field("dims"))
    n_points = len(shown.isolated or column.labels)
    if shown.method != "pca" and n_points >= MIN_TSNE_POINTS:
        st.slider(
            "t-SNE perplexity",
            1.0,
            usable_perplexity(n_points, 100),
            step=1.0,
            format="%d",
            width=260,
            help="About how many neighbours each point keeps close. It starts fitted to the count.",
            **control(
                f"map-perplexity-{n_points}",
                usable_perplexity(n_points, shown.perplexity),
                lambda chosen: state.change(perplexity=chosen),
            ),
        )


run = current_run()
state = map_state(run)
# Optional messages go in this container. If they shifted the map, Streamlit would rebuild it.
with st.container():
    shown = state.follow_address()
    column = run.column(shown.column)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        choose_column()
        offer_levels()
        with st.popover("Picture", icon=":material/tune:", key="picture-options"):
            choose_picture()
        link_menu(run, shown)
        st.space("stretch")
        link_to("share", "Next: share it", {"run": run.id}, icon_position="right")
    show_verdict(column, shown.view)
    scene = scene_with_progress(run, shown)
show_map(scene, "map", state.change, can_isolate=True)
if levels := explain_run(run).levels(chain_of(run, column).names):
    st.caption(md(levels))
show_basis(run, explain(column).held_equal())
tabs = panels.panels_for(column, scene)
if may_edit(run.id):
    tabs["Add a look-up or an order"] = partial(additions_panel, run, column)
show_panels(tabs)
