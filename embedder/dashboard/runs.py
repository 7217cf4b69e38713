"""Choose the run that a page shows, and offer it for download.

The URL names a run by its id in the library, and never by a path.
"""

import hashlib
from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any

import streamlit as st

from embedder.analysis.verdicts import beats_baseline, score_sentence
from embedder.dashboard.access import library
from embedder.dashboard.downloads import offer_download
from embedder.dashboard.launcher import is_read_only
from embedder.dashboard.navigation import dead_end, link_to
from embedder.dashboard.sharing_form import offer_sharing
from embedder.dashboard.state import control, enter_run
from embedder.dashboard.text import md
from embedder.dashboard.workspace import workspace
from embedder.errors import EmbedderError
from embedder.exports.file_names import file_name
from embedder.runs import StoredRun, TargetRun
from embedder.runs.file import SUFFIX
from embedder.runs.library.permissions import Level

# The sidebar's list is sent to the browser at every click. Older runs are on the Library page.
N_OFFERED = 100


def run_titles() -> dict[str, str]:
    """Return each run's title by its id, the newest first."""
    runs = library()
    saved = {entry.id: entry.title for entry in runs.listing().entries}
    return {run.id: f"{run.name} (not saved)" for run in runs.unsaved.values()} | saved


def may_edit(run_id: str) -> bool:
    return library().may(run_id, Level.EDIT)


def _access_fingerprint(run: StoredRun) -> str:
    """Return a text that changes with the visitor's right to edit, or their copy of the run."""
    digest = hashlib.sha256(run.manifest.model_dump_json().encode()).hexdigest()
    return f"{may_edit(run.id)} {digest}"


def current_run() -> StoredRun:
    """Return the run to show, and draw the choice of run in the sidebar. If there is no run to
    show, end the page.
    """
    space, titles = workspace(), run_titles()
    usual = space.run_id if space.run_id in titles else next(iter(titles), None)
    run_id = st.query_params.get("run") or usual
    if run_id is None:
        how = (
            "This server is read-only."
            if is_read_only()
            else "Train one, or import one in the library."
        )
        dead_end(f"There are no runs yet. {how}")
    try:
        run = library().load(run_id)
    except EmbedderError as error:
        enter_run(run_id, None)
        st.error(f"This link does not open. {md(error)}", icon=":material/link_off:")
        link_to("library", "Go to the library")
        st.stop()
    enter_run(run.id, _access_fingerprint(run))
    space.run_id = run.id
    if "run" not in st.query_params:
        st.query_params["run"] = run.id
    titles = dict(islice(titles.items(), N_OFFERED)) | {run.id: titles.get(run.id, run.name)}
    choice = control("run", run.id, lambda other: st.query_params.from_dict({"run": other}))
    st.sidebar.selectbox("Run", list(titles), format_func=titles.__getitem__, **choice)
    with st.sidebar:
        offer_sharing(run.id, icon=":material/group:", type="tertiary")
    if loss := library().loss(run.id):
        st.warning(md(loss), icon=":material/report:")
    return run


def current_target_run(purpose: str) -> TargetRun:
    """Return the current run for a page that needs a target. If it has none, end the page."""
    run = current_run()
    try:
        return run.with_target(purpose)
    except EmbedderError as error:
        st.info(md(error))
        link_to("overview", "See this run's maps", {"run": run.id})
        link_to("tag", "Choose a target")
        st.stop()


def show_score(run: TargetRun) -> None:
    (st.success if beats_baseline(run) else st.warning)(md(score_sentence(run)))
    if where := run.manifest.roles.where_phrase:
        st.caption(f":material/filter_alt: Only rows where {md(where)} were used.")


def offer_copy(
    run_id: str, name: str, label: str, columns: Sequence[str] = (), **options: Any
) -> None:
    """Draw a download button for the run's shared copy."""
    make = partial(library().download, run_id, columns)
    offer_download(label, f"{file_name(name)} (to share){SUFFIX}", make, run_id, **options)


def offer_whole_run(run_id: str, name: str, label: str | None = None, **options: Any) -> None:
    """Draw a download button for all that the library has of the run, if the visitor owns it."""
    runs = library()
    if not runs.may(run_id, Level.OWN):
        return
    if any(entry.is_copy for entry in runs.listing().entries if entry.id == run_id):
        usual_label, kind = "Download it as stored", "copy"
        help_text = "All that this library has of the run, which is a copy to share."
    else:
        usual_label, kind = "Download the whole run", "whole, private"
        help_text = (
            "The whole run, for a backup or your own use. It has every category, also those of "
            "one row. To send it to others, download the copy on Share."
        )
    offer_download(
        label or usual_label,
        f"{file_name(name)} ({kind}){SUFFIX}",
        partial(runs.download_whole, run_id),
        f"whole-{run_id}",
        help=help_text,
        **options,
    )
