"""The Segments page cuts a column into named segments, which can be edited, saved and exported."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from embedder.analysis.profiles import main_output
from embedder.analysis.segments.labels import find_codes
from embedder.analysis.segments.profiles import segment_profiles
from embedder.analysis.segments.segmentation import MAX_NAME_LENGTH, curve, most_segments
from embedder.base.text import counted
from embedder.dashboard.controls import show_panels
from embedder.dashboard.maps.panels import response_table
from embedder.dashboard.maps.view import show_findings
from embedder.dashboard.runs import current_run
from embedder.dashboard.segments.board import Board, board_state, edit, first_cut, start_afresh
from embedder.dashboard.segments.choosing import (
    choose_space,
    select_none,
    selected,
    show_coloured_map,
)
from embedder.dashboard.segments.panels import (
    categories_panel,
    keeping_buttons,
    profiles_panel,
    saved_panel,
    segment_picker,
)
from embedder.dashboard.state import callback, control
from embedder.dashboard.streamlit_internals import session_value
from embedder.dashboard.text import SEGMENT_CONTROLS, md
from embedder.plots.charts.contrasts import curve_figure
from embedder.runs import TargetColumn


def cut_controls() -> None:
    """Draw the controls that make a new cut, and Undo."""
    afresh = partial(start_afresh, run)
    choose_space(run, segmentation.space, lambda space: afresh(lambda _: first_cut(space)))
    if isinstance(column := segmentation.column, TargetColumn) and column.family.n_outputs > 1:
        classes = column.target.class_labels

        def name_by(label: str) -> None:
            afresh(lambda now: now.of_class(label))

        st.selectbox(
            "Class", classes, width=130, **control("class", classes[main_output(column)], name_by)
        )
    st.number_input(
        SEGMENT_CONTROLS["count"],
        1,
        most_segments(segmentation.column),
        width=130,
        **control(
            "count", len(segmentation.names), lambda n: afresh(lambda now: now.with_count(n))
        ),
    )
    st.number_input(
        SEGMENT_CONTROLS["min_size"],
        1,
        len(segmentation.column),
        width=130,
        help="The fewest categories that a cut may leave in a segment.",
        **control("min-size", step.min_size, lambda n: afresh(lambda now: now.with_min_size(n))),
    )
    st.button(
        "Undo",
        icon=":material/undo:",
        on_click=callback(state.update, Board.undone),
        disabled=len(board.steps) < 2,
        help=f"Takes back {step.action}." if len(board.steps) > 1 else None,
    )


def ask_before_replacing() -> None:
    if (waiting := board.waiting) is not None:
        with st.container(horizontal=True, vertical_alignment="center"):
            new = waiting.segmentation
            other = f"{counted(len(new.names), 'segment')} of {new.column.name}"
            question = f"Your edits are not saved. Replace them with {other}, by {new.space.view}?"
            st.warning(md(question), icon=":material/help:")
            st.button("Replace them", on_click=callback(state.set, board.then(waiting)))
            st.button("Keep my edits", on_click=callback(state.change, waiting=None))


def show_curve() -> None:
    """Show the share of the differences that these segments keep, against other counts."""
    count = len(segmentation.names)
    best = curve(
        segmentation.space,
        min(count, most_segments(segmentation.column, step.min_size)),
        step.min_size,
    )
    text = (
        f"**{count} {'segment keeps' if count == 1 else 'segments keep'} {segmentation.kept:.1%}** "
    )
    text += f"of the differences. Suggested: {best.suggested}."
    if step.is_edit and len(board.steps) > 1:
        points = 100 * (segmentation.kept - board.steps[-2].segmentation.kept)
        cost = f"{'gained' if points > 0 else 'cost'} {abs(points):.1f} points"
        text += f" {step.action.capitalize()} {cost if points else 'cost nothing'}."
    st.markdown(text)
    st.plotly_chart(curve_figure(best, count, segmentation.kept), config={"displayModeBar": False})


def segment_menu(label: str, options: dict[int, str], choose: Callable[[int], None]) -> None:
    """Draw a menu of segments, which calls `choose` with the number of the one that is picked."""
    # A choice counts only for the segments that it was offered for.
    key = f"menu-{label.split()[0]}-{board.n_changes}"
    places = list(options)
    st.menu_button(
        label,
        range(max(1, len(places))),
        format_func=lambda position: md(options[places[position]]) if places else "",
        key=key,
        on_click=callback(lambda: choose(places[session_value(key)])),
        disabled=not places,
    )


def edit_controls() -> None:
    current, labels = board.segment, selected(segmentation.space)

    def rename(name: str) -> None:
        edit(run, "the new name", lambda now: now.renamed(current, name))

    def merge(other: int) -> None:
        edit(run, "the merge", lambda now: now.merged([current, other]))
        state.change(picked=min(current, other))

    def move(to: int) -> None:
        edit(run, "the move", lambda now: now.moved(find_codes(now.column, labels)[0], to))
        select_none(segmentation.space)

    left, right = st.columns(2, gap="xsmall")
    with left:
        segment_picker(run, board, "Segment to edit")
    name = control("name", segmentation.names[current], rename)
    right.text_input("Its name", max_chars=MAX_NAME_LENGTH, **name)
    with st.container(horizontal=True, gap="xsmall"):
        split = callback(edit, run, "the split", lambda now: now.split(current))
        st.button("Split", on_click=split, disabled=len(segmentation.members(current)) < 2)
        others = {place: name for place, name in enumerate(segmentation.names) if place != current}
        segment_menu("Merge with", others, merge)
        places = dict(enumerate((*segmentation.names, "A new segment"))) if labels else {}
        segment_menu(f"Move {len(labels):,} to" if labels else "Move to", places, move)
    if not labels:
        st.caption("To move categories, lasso them on the map or use the Categories table.")
    if len(segmentation.names) > 1:
        description = profiles[current].described()
        st.markdown(
            f"**{description.size:,} in it**: {md(description.members)}. {md(description.remark)}"
        )
        show_findings(description.findings)


run = current_run()
state = board_state(run)
board = state.get()
step, segmentation = board.step, board.step.segmentation
names = pd.Series(
    pd.Categorical.from_codes(segmentation.groups, segmentation.names), name="segment"
)
# Optional messages go in this container. If they shifted the map, Streamlit would rebuild it.
with st.container():
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        cut_controls()
        keeping_buttons(run, step)
    ask_before_replacing()
    for caution in segmentation.space.cautions():
        st.warning(md(caution), icon=":material/warning:")
    st.info(
        md(
            " ".join(
                filter(
                    None,
                    [segmentation.space.meaning(), segmentation.borders(), segmentation.guesses()],
                )
            )
        )
    )
picture, side = st.columns([3, 2])
with picture:
    show_coloured_map(run, segmentation.space, names)
with side:
    show_curve()
    profiles = segment_profiles(run, segmentation)
    edit_controls()
tabs: dict[str, Callable[[], None]] = {
    "Profiles": partial(profiles_panel, run, board, profiles),
    "Categories": partial(categories_panel, run, board),
}
if isinstance(segmentation.column, TargetColumn):
    tabs["Response table"] = partial(
        response_table, segmentation.column, np.arange(len(names)), names
    )
show_panels(tabs | {"Saved segments": partial(saved_panel, run, step)})
