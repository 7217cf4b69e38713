"""The controls that need more than `state.control`: grids, files, long lists and tabs."""

from collections.abc import Callable, Mapping
from typing import Any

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
    """A grid in which one column is edited. `write` gets the row's first cell and the new value.

    Streamlit reports the cells that differ from the frame. The frame must therefore always be up
    to date, or a cell that goes back to its old value would not be reported.
    """
    names = frame.iloc[:, 0].tolist()
    values = [None if pd.isna(value) else value for value in frame[column]]

    def edits(state: Any) -> list[tuple[int, Any]]:
        return [(int(row), cells.get(column)) for row, cells in state["edited_rows"].items()]

    def apply() -> None:
        for row, value in edits(session_value(own_key)):
            write(names[row], value)

    # Streamlit keeps edits by row number, so a different set of rows gets a new key.
    own_key = widget_key(
        f"{key}-{hash(tuple(names))}",
        lambda state: any(values[row] != value for row, value in edits(state)),
    )
    disabled = [name for name in frame if name != column]
    st.data_editor(
        frame, disabled=disabled, hide_index=True, key=own_key, on_change=callback(apply), **options
    )


def file_chooser(
    label: str, key: str, shown: Upload | None, take: Callable[[Upload], object], **options: Any
) -> None:
    """An uploader that is cleared when `shown`, the file in use, is not the one that it holds."""

    def chosen() -> None:
        if isinstance(file := session_value(own_key), UploadedFile):
            take(Upload(file.name, received(file), file.file_id))
        elif file is not None:
            raise EmbedderError("The page changed before the file arrived. Upload it again.")

    own_key = widget_key(key, lambda file: bool(file) and (not shown or file.file_id != shown.id))
    st.file_uploader(label, key=own_key, on_change=callback(chosen), **options)


def category_picker(
    label: str, column: Column, shown: str | None, choose: Callable[[str | None], object]
) -> None:
    """A list or, where that would slow the browser, a search. `choose` gets None for nothing."""
    if len(column) <= MAX_CATEGORIES_LISTED:
        names = dict(zip(column.labels, column.names, strict=True))
        st.selectbox(
            label, column.labels, None, names.__getitem__, **control(f"pick-{label}", shown, choose)
        )
        return
    typed = State(f"typed for {label} in {column.name}", str, "tab")

    def search(text: str) -> None:
        typed.set(text)
        choose(next(iter(matching_labels(column, text, 1)), None))

    st.text_input(label, **control(f"find-{label}", shown or "", search))
    found = matching_labels(column, typed.get(), N_CATEGORIES_OFFERED) if typed.get() else []
    if typed.get() and not found and shown is None:
        st.caption(f"No category matches {md(typed.get())}.")
    elif shown in found and len(found) > 1:
        with st.container(horizontal=True, gap="xsmall"):
            for at, other in enumerate(found):
                pick = callback(choose, other)
                st.button(md(other), f"{label}-{at}", on_click=pick, disabled=other == shown)


def show_panels(panels: Mapping[str, Callable[[], None]]) -> None:
    """Tabs, of which only the open one is computed."""
    tabs = st.tabs(list(panels), key="panel", on_change=callback(lambda: None))
    for tab, panel in zip(tabs, panels.values(), strict=True):
        if tab.open:
            with tab:
                panel()
