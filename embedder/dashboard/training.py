"""A visitor's training job."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from typing import Any

from embedder.cluster import run_on_cluster
from embedder.dashboard.launcher import scheduler_address
from embedder.dashboard.workspace import Workspace
from embedder.errors import EmbedderError
from embedder.library import Library
from embedder.network.process import warm_up
from embedder.progress import Listener
from embedder.run import StoredRun
from embedder.training.table import TrainingTable

TRAINING = "training"


@dataclass(frozen=True)
class Trained:
    """`not_saved` says why the library would not take the run."""

    run: StoredRun
    not_saved: str = ""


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


def start_training(space: Workspace) -> None:
    if space.table is None or space.tags is None:
        raise EmbedderError("There is no table to train on. Choose one on the Data page.")
    roles = space.tags.checked(space.table)
    source, settings = TrainingTable.in_memory(space.table), space.settings

    def train_and_save(listener: Listener) -> Trained:
        _slow_imports().result()
        from embedder.training.pipeline import train_run

        work, scheduler = partial(train_run, source, roles, settings), scheduler_address()
        run = run_on_cluster(scheduler, work, listener) if scheduler else work(listener)
        space.run_id = run.id
        try:
            Library().add(run)
        except EmbedderError as error:
            space.unsaved = run
            return Trained(run, str(error))
        return Trained(run)

    space.like = None
    space.start(TRAINING, train_and_save)
