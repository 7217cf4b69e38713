"""Follow the training, and see its score."""

import streamlit as st

from embedder.analysis.findings import first_map
from embedder.analysis.verdicts import beats_baseline, score_sentence
from embedder.dashboard.job_panel import follow, follow_loss, show_failure
from embedder.dashboard.navigation import dead_end, go_to, link_to
from embedder.dashboard.runs import download_run
from embedder.dashboard.text import md
from embedder.dashboard.training import TRAINING, Trained, start_training
from embedder.dashboard.workspace import workspace
from embedder.figures.style import toolbar
from embedder.figures.training import loss_figure


def show_result(trained: Trained, suggested: str | None) -> None:
    run = trained.run
    if trained.not_saved:
        st.error(
            f"The run is finished, but not saved. {md(trained.not_saved)} Download it to keep it."
        )
        download_run(run, type="primary")
    (st.success if beats_baseline(run) else st.warning)(md(score_sentence(run)))
    for note in run.notes:
        st.warning(md(note), icon=":material/info:")
    column = suggested if suggested in run.embedded else first_map(run).name
    with st.container(horizontal=True):
        if st.button(f"See the {md(column)} map", type="primary"):
            go_to("maps", {"run": run.id, "column": str(column)})
        if st.button("Overview of all columns"):
            go_to("overview", {"run": run.id})
    manifest = run.manifest
    st.plotly_chart(
        loss_figure(manifest.network.curve, manifest.network.best_epoch), config=toolbar("loss")
    )
    st.caption(
        f"Trained on {manifest.n_rows:,} rows of {md(manifest.table_name)} in "
        f"{manifest.seconds:.0f} s. Held out: {md(manifest.scores.held_out)}. "
        "Those rows also chose when to stop."
    )


space = workspace()
st.title("Train")
job = space.jobs.get(TRAINING)
if job is None and space.table is None:
    dead_end("Nothing is training. Start with a table.", "data", "Choose a table")
elif job is None:
    dead_end(
        "Nothing is training. Check the columns' roles, then press Train.", "tag", "Tag the columns"
    )
elif not job.finished.is_set():
    follow(job)
    follow_loss(job)
elif job.result is not None:
    show_result(job.result, space.first_map)
else:
    show_failure(job)
    if st.button("Try again", type="primary"):
        start_training(space)
        st.rerun()
    link_to("tag", "Change the tags or settings")
