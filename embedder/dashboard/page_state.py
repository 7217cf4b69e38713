"""What one tab remembers for as long as it stays on a page."""

from typing import Any

import streamlit as st


def page_state() -> dict[str, Any]:
    return st.session_state.setdefault("page-state", {})


def enter_page(name: str) -> None:
    if st.session_state.get("page-name") != name:
        st.session_state["page-name"], st.session_state["page-state"] = name, {}
