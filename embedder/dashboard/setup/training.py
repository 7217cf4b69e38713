"""A visitor's jobs: starting one, following it on a page, and training a run again."""

import weakref
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any, NoReturn

import streamlit as st

from embedder.base.progress import Listener
from embedder.dashboard.access import library
from embedder.dashboard.launcher import scheduler_address
from embedder.dashboard.navigation import go_to, link_to
from embedder.dashboard.server import QUEUE
from embedder.dashboard.serving.visitors import may_train
from embedder.dashboard.setup.draft import Draft
from embedder.dashboard.setup.drafts import DRAFTS, begin, current_draft
from embedder.dashboard.text import md
from embedder.dashboard.workspace import Started, workspace
from embedder.errors import Cancelled, EmbedderError
from embedder.network.process import warm_up
from embedder.plots.charts.model import loss_figure
from embedder.plots.charts.style import toolbar
from embedder.plots.tsne import tsne_library
from embedder.runs import StoredRun
from embedder.training.earlier_run import EarlierRun
from embedder.training.jobs import Job
from embedder.training.table import TrainingTable
from embedder.training.workflow import Trained, train_and_save

TRAINING = "training"
# Encoding a larger table would slow the pages, and compiling is a small part of its wait.
MAX_PRECOMPILED_CELLS = 1_000_000

_background = ThreadPoolExecutor(1)
# Only the latest draft's network is compiled ahead. A weak reference lets its table be freed.
_latest: deque[weakref.ref[Draft]] = deque(maxlen=1)


@cache
def _start_slow_imports() -> None:
    """Import the slow libraries on a background thread, so that the page still answers clicks."""
    names = (
        "embedder.training.pipeline",
        "embedder.plots.viewer.payload",
        "sklearn.calibration",
        tsne_library(),
    )
    _background.submit(lambda: [import_module(name) for name in names])


def _precompile_if_latest(reference: weakref.ref[Draft]) -> None:
    from embedder.training.pipeline import precompile

    if reference is _latest[0] and (draft := reference()):
        with suppress(EmbedderError):
            precompile(TrainingTable.in_memory(draft.rows), draft.roles, draft.settings)


def get_ready(draft: Draft | None = None) -> None:
    """Load the libraries, and compile this draft's network, while the visitor is still tagging."""
    _start_slow_imports()
    if not scheduler_address():
        warm_up()
        if draft is None or (_latest and _latest[0]() is draft):
            return
        if len(draft.table) * len(draft.table.columns) <= MAX_PRECOMPILED_CELLS:
            _latest.append(reference := weakref.ref(draft))
            _background.submit(_precompile_if_latest, reference)


def start_job(kind: str, draft: Draft, work: Callable[[Listener], Any]) -> None:
    """Queue the work as the visitor's job of this kind.

    A visitor has one job of each kind, and one that is under way is never replaced.
    """
    space, revision = workspace(), DRAFTS.get().revision
    if not may_train():
        raise EmbedderError("You may not train on this server. Ask whoever runs it.")
    with space.lock:
        if space.is_busy(kind):
            raise EmbedderError(f"Your last {kind} is under way. Wait for it, or cancel it.")
        space.jobs[kind] = Started(QUEUE.submit(work), draft.upload.id, draft.table.name, revision)


def start_training(draft: Draft) -> None:
    """Queue a job that trains on the draft and adds the run to the library."""
    space, runs = workspace(), library()
    source, roles, settings = TrainingTable.in_memory(draft.table), draft.any_roles, draft.settings

    def work(listener: Listener) -> Trained:
        # Two threads must not import one package at once.
        _background.submit(lambda: None).result()
        trained = train_and_save(
            source, roles, settings, listener, library=runs, scheduler=scheduler_address()
        )
        if trained.not_saved:
            runs.unsaved[trained.run.id] = trained.run
        space.run_id = trained.run.id
        return trained

    start_job(TRAINING, draft, work)


def ask_for_file(earlier: EarlierRun) -> NoReturn:
    """Go to the Data page to ask for a table for this run. The present one stays until then."""
    DRAFTS.change(earlier=earlier)
    go_to("data")


def _train_without(run: StoredRun, column: str) -> NoReturn:
    """Train the run again without a column, after asking for its table if that is not open."""
    draft, earlier = current_draft(), EarlierRun.of(run, (column,))
    if draft is None or not draft.is_table_of(run.manifest):
        ask_for_file(earlier)
    begin(draft := draft.like(earlier))
    # If training cannot start, the Tag page says why.
    with suppress(EmbedderError):
        start_training(draft)
        go_to("train")
    go_to("tag")


def offer_training_without(run: StoredRun, names: Iterable[str], key: str = "without") -> None:
    """Draw a menu of inputs to train again without. A part of a date stands for the whole date."""
    sources = {column.name: column.source for column in run.manifest.encoder.categorical}
    columns = list(dict.fromkeys(sources.get(name, name) for name in names))
    if not may_train() or not columns:
        return
    column = st.menu_button(
        "Train again without…",
        columns,
        format_func=md,
        key=key,
        help="The maps then no longer hold that column equal. This run stays in the library.",
    )
    if column is not None:
        _train_without(run, column)


@st.fragment(run_every=0.5)
def follow(job: Job[Any]) -> None:
    """Show a job's progress or its place in the queue, and rerun the page when the job ends."""
    if job.finished.is_set():
        st.rerun()
    progress = job.progress
    if position := QUEUE.position(job):
        st.info(f"Waiting for other work to finish. You are number {position} in the queue.")
    else:
        st.progress(min(1.0, progress.fraction), md(progress.stage))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Cancel", on_click=job.cancel)
        st.caption("You can change page or reload: the work carries on.")


@st.fragment(run_every=1)
def link_while_training(job: Job[Any]) -> None:
    """Link to a training that is under way, and rerun the page when it ends."""
    if job.finished.is_set():
        st.rerun()
    link_to("train", "A training is under way")


# The browser builds a chart anew at each change, often on the cores that are training.
@st.fragment(run_every=2)
def follow_loss(job: Job[Any]) -> None:
    """Show the loss curve of a training that is under way."""
    if curve := job.progress.curve:
        st.plotly_chart(loss_figure(curve), config=toolbar("loss"))


def show_failure(job: Job[Any]) -> None:
    if isinstance(job.error, Cancelled):
        st.info("Cancelled. Your table and tags are kept.")
    else:
        st.error(f"{md(job.error)} Your table and tags are kept.", icon=":material/error:")
