"""A visitor's training job."""

from dataclasses import dataclass
from functools import partial
from importlib import import_module

from embedder.cluster import run_on_cluster
from embedder.dashboard.launcher import scheduler_address
from embedder.dashboard.workspace import Workspace
from embedder.errors import EmbedderError
from embedder.library import Library
from embedder.network.process import warm_up
from embedder.progress import Listener
from embedder.run import Run

TRAINING = "training"


@dataclass(frozen=True)
class Trained:
    """`not_saved` says why the library would not take the run."""

    run: Run
    not_saved: str = ""


def get_ready() -> None:
    """Load TensorFlow and scikit-learn while the visitor is still tagging."""
    if not scheduler_address():
        warm_up()
    import_module("embedder.training.pipeline")
    import_module("sklearn.manifold")


def start_training(space: Workspace) -> None:
    from embedder.training.pipeline import train_run
    from embedder.training.source import Source

    if space.table is None or space.tags is None:
        raise EmbedderError("There is no table to train on. Choose one on the Data page.")
    roles = space.tags.checked(space.table)
    work = partial(train_run, Source.in_memory(space.table), roles, space.settings)

    def train_and_save(listener: Listener) -> Trained:
        scheduler = scheduler_address()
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
