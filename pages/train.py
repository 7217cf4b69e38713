"""The Train page, which follows a training and then shows its score."""

import streamlit as st

from embedder.analysis.hierarchies import first_map
from embedder.analysis.run_text import describe_run
from embedder.dashboard.access import library
from embedder.dashboard.navigation import dead_end, go_to, link_to
from embedder.dashboard.runs import offer_whole_run, show_score
from embedder.dashboard.setup.drafts import shown_drafts, start_button
from embedder.dashboard.setup.training import (
    TRAINING,
    follow,
    follow_loss,
    show_failure,
    start_training,
)
from embedder.dashboard.text import md, show_notes, showing_errors
from embedder.dashboard.workspace import workspace
from embedder.plots.charts.model import loss_figure
from embedder.plots.charts.style import toolbar
from embedder.runs import TargetRun
from embedder.runs.facts import JOINT_NAME
from embedder.training.workflow import Trained


def show_result(trained: Trained, suggested: str | None) -> None:
    """Show a finished run, with a button to the map of the `suggested` column if it has one."""
    run = library().load(trained.run.id)
    if run.id in library().unsaved:
        st.error(
            f"The run is finished, but not saved. {md(trained.not_saved)} Download it to keep it."
        )
        with st.container(horizontal=True), showing_errors():
            offer_whole_run(run.id, run.name, type="primary")
            if st.button("Try to save it again"):
                library().add(run)
                st.rerun()
    if isinstance(run, TargetRun):
        show_score(run)
    else:
        st.success(md(f"{describe_run(run).score} {describe_run(run).premise}"))
    column = suggested if suggested in run.embedded else first_map(run).name
    with st.container(horizontal=True):
        if st.button(
            "See the map" if column == JOINT_NAME else f"See the {md(column)} map", type="primary"
        ):
            go_to("maps", {"run": run.id, "column": str(column)})
        if st.button("Overview of all columns"):
            go_to("overview", {"run": run.id})
    show_notes(run.notes)
    if isinstance(run, TargetRun):
        show_training(run)


def show_training(run: TargetRun) -> None:
    """Show the loss curve, and what the run was trained and scored on."""
    manifest = run.manifest
    st.plotly_chart(
        loss_figure(manifest.network.curve, manifest.network.best_epoch), config=toolbar("loss")
    )
    st.caption(
        f"Trained on {manifest.n_rows:,} rows of {md(manifest.table_name)} in "
        f"{manifest.seconds:.0f} s. Each network set some aside as a test "
        f"({md(manifest.scores.held_out)}). The chart shows the error, or loss, as training went "
        "on. The model was kept where its test error was lowest."
    )


st.title("Train")
drafts, started = shown_drafts(), workspace().jobs.get(TRAINING)
draft = drafts.draft
trained: Trained | None = started.job.result if started else None
if trained is not None and trained.run.id not in library():
    started = trained = None
if started is not None and not started.job.finished.is_set():
    st.caption(f"Training on {md(started.table_name)}.")
    follow(started.job)
    follow_loss(started.job)
elif draft is None:
    dead_end("Nothing is training. Start with a table.")
elif started and trained and (started.upload_id == draft.upload.id or trained.not_saved):
    show_result(trained, draft.first_map)
    if started.revision != drafts.revision:
        link_to("tag", "Your tags or settings have changed since. Train with the new ones")
elif started and not trained and started.revision == drafts.revision:
    show_failure(started.job)
    if start_button("Try again"):
        start_training(draft)
        st.rerun()
    link_to("tag", "Change the tags or settings")
else:
    st.info(f"Nothing is training. Check the roles in {md(draft.table.name)}, then press Train.")
    link_to("tag", "Tag the columns")
    if trained is not None:
        link_to("overview", f"Your last run: {md(trained.run.name)}", {"run": trained.run.id})
