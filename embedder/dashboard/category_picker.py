"""Choosing a category: from a list or, where a list would slow the browser, by typing."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from embedder.analysis.neighbours import matching_labels
from embedder.dashboard.text import md
from embedder.run import Column

MAX_LISTED = 500
N_OFFERED = 6


def category_picker(
    label: str, column: Column, now: str | None, choose: Callable[[str | None], Any], **options: Any
) -> None:
    """Shows `now`, and calls `choose` with the new category, or with None when it is cleared."""
    key, state = f"pick-{label}", st.session_state
    if len(column) <= MAX_LISTED:
        state[key] = now
        st.selectbox(
            label, column.labels, None, key=key, on_change=lambda: choose(state[key]), **options
        )
        return

    def search() -> None:
        found = matching_labels(column, state[typed], N_OFFERED)
        state[f"{key}-search"] = (column.name, state[typed], found)
        choose(next(iter(found), None))

    state[typed := f"{key}-typed"] = now or ""
    st.text_input(label, key=typed, on_change=search, **options)
    name, text, found = state.get(f"{key}-search", (None, "", []))
    if name == column.name and text and not found and now is None:
        st.caption(f"No category matches {md(text)}.")
    elif name == column.name and now in found and len(found) > 1:
        with st.container(horizontal=True, gap="xsmall"):
            for at, other in enumerate(found):
                st.button(
                    md(other), f"{key}-{at}", on_click=choose, args=(other,), disabled=other == now
                )
