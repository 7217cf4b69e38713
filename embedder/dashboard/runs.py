"""Which run a page shows. The address names it by its library id, and never by a path."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from embedder.dashboard.launcher import is_read_only
from embedder.dashboard.navigation import dead_end, link_to
from embedder.dashboard.text import md
from embedder.dashboard.workspace import workspace
from embedder.errors import EmbedderError
from embedder.library import Library
from embedder.outputs.names import file_name
from embedder.run import StoredRun
from embedder.run.annotations import Annotations
from embedder.run.file import SUFFIX


def run_titles() -> dict[str, str]:
    """By id, the newest first."""
    titles = {
        run.id: f"{run.name} ({run.manifest.created.astimezone():%d %b %H:%M}, id {run.id[:4]})"
        for run in Library().listing().entries
    }
    unsaved = workspace().unsaved
    return {unsaved.id: f"{unsaved.name} (not saved)"} | titles if unsaved else titles


def load_run(run_id: str) -> StoredRun:
    unsaved, library = workspace().unsaved, Library()
    return (
        unsaved
        if unsaved and unsaved.id == run_id and run_id not in library
        else library.load(run_id)
    )


def _switch() -> None:
    st.query_params.from_dict({"run": st.session_state["run"]})


def current_run() -> StoredRun:
    """Puts the choice of run in the sidebar. With no run to show, it ends the page."""
    space, titles = workspace(), run_titles()
    usual = space.run_id if space.run_id in titles else next(iter(titles), None)
    run_id = st.query_params.get("run") or usual
    if run_id is None:
        how = (
            "This server is read-only."
            if is_read_only()
            else "Train one, or import one in the library."
        )
        dead_end(f"There are no runs yet. {how}", "data", "Choose a table")
    try:
        run = load_run(run_id)
    except EmbedderError as error:
        st.error(f"This link does not open. {md(error)}", icon=":material/link_off:")
        link_to("library", "Go to the library")
        st.stop()
    space.run_id = st.session_state["run"] = run.id
    if "run" not in st.query_params:
        st.query_params["run"] = run.id
    titles.setdefault(run.id, run.name)
    st.sidebar.selectbox(
        "Run", list(titles), format_func=titles.__getitem__, key="run", on_change=_switch
    )
    return run


def annotate(run_id: str, change: Callable[[Annotations], dict[str, Any]]) -> None:
    """`change` gets the annotations as they are on disk, and returns the fields to replace."""
    if is_read_only():
        raise EmbedderError("This server is read-only.")
    Library().annotate(run_id, lambda now: now.model_copy(update=change(now)))


def download_run(run: StoredRun, **options: Any) -> None:
    st.download_button(
        "Download the run",
        run.to_bytes,
        f"{file_name(run.name)}{SUFFIX}",
        icon=":material/download:",
        on_click="ignore",
        **options,
    )
