"""Trains a run and saves it, for the command line, the dashboard and `embedder.train` alike."""

from dataclasses import dataclass
from functools import partial
from typing import Protocol

from embedder.base.progress import Listener, ignore_progress
from embedder.errors import EmbedderError
from embedder.runs import StoredRun
from embedder.settings import Settings
from embedder.tables.roles import AnyRoles, Roles
from embedder.training.dask_cluster import run_on_cluster
from embedder.training.table import TrainingTable


class RunStore(Protocol):
    """Anything that takes a finished run, such as a library or a guard around one."""

    def add(self, run: StoredRun, /) -> object: ...


@dataclass(frozen=True)
class Trained:
    """A trained run. If the library refused it, `not_saved` says why and the caller keeps it."""

    run: StoredRun
    not_saved: str = ""


def _train(
    source: TrainingTable, roles: AnyRoles, settings: Settings, listener: Listener
) -> StoredRun:
    if isinstance(roles, Roles):
        from embedder.training.pipeline import train_run

        return train_run(source, roles, settings, listener)
    from embedder.training.cooccurrence import train_cooccurrence_run

    return train_cooccurrence_run(source, roles, settings, listener)


def train_and_save(
    source: TrainingTable,
    roles: AnyRoles,
    settings: Settings,
    listener: Listener = ignore_progress,
    *,
    library: RunStore | None,
    scheduler: str | None = None,
) -> Trained:
    """Train on the rows that the roles choose, here or on a cluster, and add it to the library."""
    work = partial(_train, source.where(roles.where, listener), roles, settings)
    run = run_on_cluster(scheduler, work, listener) if scheduler else work(listener)
    try:
        if library is not None:
            library.add(run)
    except EmbedderError as error:
        return Trained(run, error.note)
    return Trained(run)
