"""The controls that cut and edit segments, and the curve that shows what each edit costs."""

import secrets
from collections.abc import Callable
from typing import Any

import streamlit as st

from embedder.dashboard.controls import bound
from embedder.dashboard.page_state import page_state
from embedder.dashboard.segments.board import Board
from embedder.dashboard.segments.choosing import change_map, choose_space, selected
from embedder.dashboard.text import SEGMENT_CONTROLS, md
from embedder.figures.segments import curve_figure
from embedder.segments.labels import find_codes
from embedder.segments.segmentation import MAX_NAME_LENGTH, Segmentation, curve, most_segments


def _following(key: str, shown: object, write: Callable[[Any], object]) -> dict[str, Any]:
    """Like `bound`, but a value that an edit changed gets a new widget.

    The map reports by itself, at any moment, and the browser then also sends what the other widgets
    still show. An old count would pass for a request to cut again.
    """
    renewals = page_state().setdefault("renewals", {})
    own = renewals.get(key, key)
    if st.session_state.get(own, shown) != shown:
        own = renewals[key] = f"{key}-{secrets.token_hex(4)}"
    return bound(own, shown, write)


def cut_controls(board: Board) -> None:
    step, column = board.step, board.step.found.column
    choose_space(board.run, step.found.space, board.begin)
    st.number_input(
        SEGMENT_CONTROLS["count"],
        1,
        most_segments(column),
        width=130,
        **_following("count", len(step.found.names), lambda count: board.cut(count=count)),
    )
    st.number_input(
        SEGMENT_CONTROLS["min_size"],
        1,
        len(column),
        width=130,
        help="The fewest categories that a cut may leave in a segment.",
        **_following("min-size", step.min_size, lambda size: board.cut(min_size=size)),
    )
    st.button(
        "Undo",
        icon=":material/undo:",
        on_click=board.undo,
        disabled=len(board.steps) < 2,
        help=f"Takes back {step.action}." if len(board.steps) > 1 else None,
    )


def show_curve(board: Board) -> None:
    step, found = board.step, board.step.found
    count = len(found.names)
    best = curve(found.space, min(count, most_segments(found.column, step.min_size)), step.min_size)
    text = f"**{count} {'segment keeps' if count == 1 else 'segments keep'} {found.kept:.1%}** "
    text += f"of the differences. Suggested: {best.suggested}."
    if step.is_edit and len(board.steps) > 1:
        points = 100 * (found.kept - board.steps[-2].found.kept)
        cost = f"{'gained' if points > 0 else 'cost'} {abs(points):.1f} points"
        text += f" {step.action.capitalize()} {cost if points else 'cost nothing'}."
    st.markdown(text)
    st.plotly_chart(curve_figure(best, count, found.kept), config={"displayModeBar": False})


def chosen_segment(found: Segmentation) -> int:
    return min(page_state().get("segment", 0), len(found.names) - 1)


def segment_picker(found: Segmentation, label: str, key: str) -> int:
    """Every picker on the page shows the same segment."""

    def choose(name: str) -> None:
        page_state()["segment"] = found.names.index(name)

    st.selectbox(label, found.names, **bound(key, found.names[chosen_segment(found)], choose))
    return chosen_segment(found)


def edit_controls(board: Board) -> None:
    found = board.step.found
    left, right = st.columns(2, gap="xsmall")
    with left:
        at = segment_picker(found, "Segment to edit", "edited")
    right.text_input(
        "Its name",
        max_chars=MAX_NAME_LENGTH,
        **_following(
            "name",
            found.names[at],
            lambda name: board.edit("the new name", lambda now: now.renamed(at, name)),
        ),
    )
    labels = selected(board.run, found.space)

    def merge(other: int) -> None:
        board.edit("the merge", lambda now: now.merged([at, other]))
        page_state()["segment"] = min(at, other)

    def move(to: int) -> None:
        board.edit("the move", lambda now: now.moved(find_codes(now.column, labels)[0], to))
        change_map(board.run, found.space, selection=(), focus=None)

    with st.container(horizontal=True, gap="xsmall"):
        st.button(
            "Split",
            on_click=board.edit,
            args=("the split", lambda now: now.split(at)),
            disabled=len(found.members(at)) < 2,
        )
        _menu("Merge with", {n: name for n, name in enumerate(found.names) if n != at}, merge)
        places = dict(enumerate((*found.names, "A new segment")))
        _menu(f"Move {len(labels):,} to" if labels else "Move to", places if labels else {}, move)
    if not labels:
        st.caption("To move categories, lasso them on the map or use the Categories table.")
    if len(found.names) > 1:
        own = board.profiles[at].described(found.column)
        st.markdown(f"**{own.size:,} in it**: {md(own.members)}. {md(own.description)}")


def _menu(label: str, options: dict[int, str], choose: Callable[[int], None]) -> None:
    # A choice counts only for the segments that it was offered for.
    key = f"menu-{label.split()[0]}-{page_state().get('n_changes')}"
    places = list(options)
    st.menu_button(
        label,
        range(max(1, len(places))),
        format_func=lambda at: md(options[places[at]]) if places else "",
        key=key,
        on_click=lambda: choose(places[st.session_state[key]]),
        disabled=not places,
    )
