"""The Maps page shows one column's map. Its state is in the URL, so a link is always current."""

from functools import partial

import streamlit as st

from embedder.analysis.figure_text import shortened
from embedder.analysis.hierarchies import by_importance, chain_of, inside
from embedder.analysis.map_text import view_name
from embedder.analysis.opening import default_view
from embedder.analysis.run_text import levels_sentence
from embedder.dashboard.controls import measure_picker, show_panels
from embedder.dashboard.maps import panels
from embedder.dashboard.maps.additions import additions_panel, link_menu
from embedder.dashboard.maps.links import map_state
from embedder.dashboard.maps.view import scene_with_progress, show_basis, show_map, show_verdict
from embedder.dashboard.navigation import link_to
from embedder.dashboard.runs import current_run, may_edit
from embedder.dashboard.state import callback, control
from embedder.dashboard.text import md
from embedder.plots.projection import METHOD_NAMES, MIN_TSNE_POINTS
from embedder.plots.scene import column_of, opening_state, shown_meaning
from embedder.plots.tsne import usable_perplexity
from embedder.runs import Column, StoredRun
from embedder.runs.map_state import MapState

ABOUT_VIEWS = (
    "**Learned embedding**: close if the network predicts much the same for both.\n\n"
    "**Learned pattern**: the same, apart from each one's overall level.\n\n"
    "**Learned weights**: the network's own matrix, as Guo and Berkhahn drew it.\n\n"
    "**Profile**: close if their rows look alike in the other columns."
)
ABOUT_METHODS = (
    "How the vectors are drawn on a page. Auto takes PCA for a profile or a small column, and "
    "otherwise the clearer picture. Where categories differ only in level, it ranks them."
)


def column_titles(run: StoredRun, chosen: str) -> dict[str, str]:
    """Return a title for each map, by its column's name.

    Columns that are one to one share a map, which is listed under the name in use.
    """
    titles = {}
    for column in by_importance(run):
        names = sorted((column.name, *column.facts.same_as), key=lambda name: name != chosen)
        titles[names[0]] = " = ".join(names)
    if run.joint is not None:
        titles[run.joint.name] = run.joint.name
    return titles | {chosen: titles.get(chosen, chosen)}


def with_column(now: MapState, name: str) -> MapState:
    """Return the state for another column, in its default view unless the user chose one."""
    other, is_chosen = run.mapped(name), now.view != default_view(run.mapped(now.column))
    opening = opening_state(other, now.view if is_chosen and now.view in other.views else None)
    return now.changed(column=name, **opening.model_dump(include={"view", "isolated", "colour"}))


def choose_view() -> None:
    """Draw the switch between the kinds of likeness."""
    if len(column.views) > 1:
        st.segmented_control(
            "Kind of likeness",
            column.views,
            format_func=partial(view_name, column),
            required=True,
            label_visibility="collapsed",
            **state.field("view"),
        )
    if shown.view == "profile" and column.blocks:
        measure_picker(column, lambda names: state.change(using=names), "collapsed")


def choose_column() -> None:
    titles = column_titles(run, column.name)
    choice = state.control("map-column", column.name, with_column)
    st.selectbox("Column", list(titles), format_func=titles.__getitem__, width=220, **choice)


def look_inside(child: Column, labels: tuple[str, ...]) -> None:
    view = shown.view if shown.view in child.views else child.views[0]
    state.set(MapState(column=child.name, view=view, isolated=labels))


def offer_levels() -> None:
    """Draw buttons that go down to the clicked category's children, and up to the parent column."""
    if column.name in chain_of(run, column).names[:-1]:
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
    """Draw the choice of projection method, dimensions and perplexity."""
    switch = partial(st.segmented_control, required=True)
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
with st.container(gap="xsmall"):
    shown = state.follow_address()
    column = column_of(run, shown)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        choose_column()
        offer_levels()
        with st.popover("Picture", icon=":material/tune:", key="picture-options"):
            choose_picture()
        link_menu(run, shown)
        st.space("stretch")
        link_to("share", "Next: share it", {"run": run.id}, icon_position="right")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        choose_view()
    meaning = shown_meaning(column, shown)
    if run.target and shown.view == default_view(column) == "profile":
        meaning += " This opens first, because the learned embedding makes no clear map here."
    st.caption(md(meaning), help=ABOUT_VIEWS if run.target else None)
    show_verdict(column, shown.view)
    scene = scene_with_progress(run, shown)
show_map(scene, "map", state.change, can_isolate=True)
if levels := levels_sentence(run, chain_of(run, column).names):
    st.caption(md(levels))
show_basis(run, column.held_equal)
tabs = panels.panels_for(scene)
if may_edit(run.id) and column is not run.joint:
    tabs["Add a look-up or an order"] = partial(additions_panel, run, column)
show_panels(tabs)
