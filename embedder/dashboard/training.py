"""A visitor's training job, and training a run again."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any, NoReturn

import streamlit as st

from embedder.dashboard.access import library
from embedder.dashboard.drafting.draft import Draft, EarlierRun
from embedder.dashboard.launcher import scheduler_address
from embedder.dashboard.navigation import go_to
from embedder.dashboard.serving.visitors import may_train
from embedder.dashboard.text import md
from embedder.dashboard.workspace import workspace
from embedder.errors import EmbedderError
from embedder.network.process import warm_up
from embedder.progress import Listener
from embedder.run import StoredRun
from embedder.training.table import TrainingTable
from embedder.workflow import Trained, train_and_save

TRAINING = "training"


@cache
def _slow_imports() -> Future[Any]:
    """Off the page's thread: a page still importing when Train is pressed would end after the
    next one has begun, and Streamlit would then drop the fragment that follows the job."""
    names = ("embedder.training.pipeline", "sklearn.manifold")
    return ThreadPoolExecutor(1).submit(lambda: [import_module(name) for name in names])


def get_ready() -> None:
    """Load TensorFlow and scikit-learn while the visitor is still tagging."""
    if not scheduler_address():
        warm_up()
    _slow_imports()


def start_training(draft: Draft) -> None:
    space, runs = workspace(), library()
    source, roles, settings = TrainingTable.in_memory(draft.table), draft.roles, draft.settings

    def work(listener: Listener) -> Trained:
        _slow_imports().result()
        trained = train_and_save(
            source, roles, settings, listener, library=runs, scheduler=scheduler_address()
        )
        if trained.not_saved:
            runs.unsaved[trained.run.id] = trained.run
        space.run_id = trained.run.id
        return trained

    space.start(TRAINING, draft, work)


def ask_for_file(earlier: EarlierRun) -> NoReturn:
    """The table in hand stays until another is read."""
    workspace().earlier = earlier
    go_to("data")


def _train_without(run: StoredRun, column: str) -> NoReturn:
    space, earlier = workspace(), EarlierRun(run.manifest, (column,))
    if space.draft is None or not space.draft.is_table_of(run.manifest):
        ask_for_file(earlier)
    space.begin(draft := space.draft.like(earlier))
    # Tag says what stands in the way.
    with suppress(EmbedderError):
        start_training(draft)
        go_to("train")
    go_to("tag")


def offer_training_without(run: StoredRun, names: Iterable[str], key: str = "without") -> None:
    """A menu of some of the run's inputs. A part of a date stands for the whole date."""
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
