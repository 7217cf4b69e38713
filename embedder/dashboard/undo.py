"""A way back from a removal, offered at the foot of the page until the visitor leaves it."""

from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st

from embedder.dashboard.page_state import page_state
from embedder.dashboard.text import md, showing_errors


@dataclass(frozen=True)
class _Removal:
    text: str
    restore: Callable[[], object]


def offer_undo(text: str, restore: Callable[[], object]) -> None:
    """Call it in a callback, or before `st.rerun`. `text` is plain, and says what went."""
    page_state().setdefault("removals", []).append(_Removal(text, restore))


def show_undo() -> None:
    if not (removals := page_state().get("removals")):
        return

    def undo() -> None:
        with showing_errors():
            if removals:
                removals[-1].restore()
                removals.pop()

    with st.bottom, st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(md(removals[-1].text))
        st.button("Undo", icon=":material/undo:", on_click=undo)
        st.button("Dismiss", type="tertiary", on_click=removals.clear)
