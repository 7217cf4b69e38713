"""Controls that need more than `state.control` offers: grids, uploaders, long lists and tabs."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import pandas as pd
import streamlit as st

from embedder.analysis.neighbours import matching_labels
from embedder.dashboard.serving.memory import received
from embedder.dashboard.setup.draft import Upload
from embedder.dashboard.state import State, callback, control, widget_key
from embedder.dashboard.streamlit_internals import UploadedFile, session_value
from embedder.dashboard.text import md
from embedder.errors import EmbedderError
from embedder.runs import Column

MAX_CATEGORIES_LISTED = 500
N_CATEGORIES_OFFERED = 6


def edit_grid(
    key: str, frame: pd.DataFrame, column: str, write: Callable[[str, Any], object], **options: Any
) -> None:
    """Draw a grid in which one column can be edited.

    For each edit, `write` gets the row's first cell and the new value. Streamlit reports only the
    cells that differ from the frame. The frame must therefore always be up to date, or a cell that
    goes back to its old value would not be reported.
    """
    names = frame.iloc[:, 0].tolist()
    values = [None if pd.isna(value) else value for value in frame[column]]

    def edits(state: Any) -> list[tuple[int, Any]]:
        return [(int(row), cells.get(column)) for row, cells in state["edited_rows"].items()]

    def apply() -> None:
        for row, value in edits(session_value(current_key)):
            write(names[row], value)

    # Streamlit keeps edits by row number, so a different set of rows gets a new key.
    current_key = widget_key(
        f"{key}-{hash(tuple(names))}",
        lambda state: any(values[row] != value for row, value in edits(state)),
    )
    disabled = [name for name in frame if name != column]
    st.data_editor(
        frame,
        disabled=disabled,
        hide_index=True,
        key=current_key,
        on_change=callback(apply),
        **options,
    )


def file_chooser(
    label: str, key: str, shown: Upload | None, take: Callable[[Upload], object], **options: Any
) -> None:
    """Draw an uploader that calls `take` with each new file.

    `shown` is the file in use. The uploader is cleared when it holds any other file.
    """

    def chosen() -> None:
        if isinstance(file := session_value(current_key), UploadedFile):
            take(Upload(file.name, received(file), file.file_id))
        elif file is not None:
            raise EmbedderError("The page changed before the file arrived. Upload it again.")

    current_key = widget_key(
        key, lambda file: bool(file) and (not shown or file.file_id != shown.id)
    )
    st.file_uploader(label, key=current_key, on_change=callback(chosen), **options)


def category_picker(
    label: str, column: Column, shown: str | None, choose: Callable[[str | None], object]
) -> None:
    """Draw a list of the column's categories, or a search box if a list would slow the browser.

    `choose` gets the chosen label, or None if there is none.
    """
    names = dict(zip(column.labels, column.names, strict=True))
    if len(column) <= MAX_CATEGORIES_LISTED:
        st.selectbox(
            label, column.labels, None, names.__getitem__, **control(f"pick-{label}", shown, choose)
        )
        return
    typed = State(f"typed for {label} in {column.name}", str, "tab")

    def search(text: str) -> None:
        typed.set(text)
        choose(next(iter(matching_labels(column, text, 1)), None))

    st.text_input(label, **control(f"find-{label}", names.get(shown or "", ""), search))
    matches = matching_labels(column, typed.get(), N_CATEGORIES_OFFERED) if typed.get() else []
    if typed.get() and not matches and shown is None:
        st.caption(f"No category matches {md(typed.get())}.")
    elif shown in matches and len(matches) > 1:
        with st.container(horizontal=True, gap="xsmall"):
            for position, other in enumerate(matches):
                pick = callback(choose, other)
                st.button(
                    md(names[other]), f"{label}-{position}", on_click=pick, disabled=other == shown
                )


def measure_picker(
    column: Column,
    choose: Callable[[tuple[str, ...]], object],
    label_visibility: Literal["visible", "collapsed"] = "visible",
) -> None:
    """Draw the choice of the columns in which a profile's categories are to be alike."""
    st.multiselect(
        "Alike in these columns",
        [measure.column for measure in sorted(column.blocks, key=lambda m: bool(m.levels))],
        placeholder="Alike in all columns, or choose",
        label_visibility=label_visibility,
        width=300,
        **control(
            f"using-{column.name}", list(column.chosen_measures), lambda names: choose(tuple(names))
        ),
    )


def show_panels(panels: Mapping[str, Callable[[], None]]) -> None:
    """Draw the panels as tabs, and compute only the one that is open."""
    tabs = st.tabs(list(panels), key="panel", on_change=callback(lambda: None))
    for tab, panel in zip(tabs, panels.values(), strict=True):
        if tab.open:
            with tab:
                panel()
