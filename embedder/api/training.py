"""`train` and `load`, for Python programs."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from embedder.api.run import Run, warn_of_open_questions
from embedder.base.progress import Listener, ignore_progress
from embedder.errors import EmbedderError, warn
from embedder.network.process import warm_up
from embedder.runs import file
from embedder.runs.annotations import Annotations
from embedder.runs.library import Library
from embedder.settings import Loss, Preset, Settings, TargetScale
from embedder.tables.reading import (
    ReadOptions,
    Remembered,
    Snapshot,
    Table,
    fetched,
    is_large,
    open_table,
)
from embedder.tables.roles import AnyRoles, Task, assign_cooccurrence_roles, assign_roles
from embedder.training.table import TrainingTable
from embedder.training.workflow import train_and_save


def train(
    data: Any,
    target: str | None,
    *,
    basket: str | None = None,
    task: Task | None = None,
    categorical: Sequence[str] = (),
    numeric: Sequence[str] = (),
    date: Sequence[str] = (),
    ignore: Sequence[str] = (),
    weight: str | None = None,
    exposure: str | None = None,
    person: str | Sequence[str] | None = None,
    table: str | None = None,
    query: str | None = None,
    where: str | Sequence[str] = (),
    preset: Preset = "balanced",
    seed: int = 0,
    target_scale: TargetScale = "auto",
    loss: Loss | None = "auto",
    split_by: str | None = None,
    members: int | None = None,
    layers: Sequence[int] | None = None,
    dropout: float = 0.0,
    epochs: int | None = None,
    batch_size: int | None = None,
    widths: Mapping[str, int] | None = None,
    keep_extremes: bool = False,
    library: bool = True,
) -> Run:
    """Learn an embedding for each categorical column of `data`: anything `read_table` takes.

    Naming any input column leaves the unnamed ones out; otherwise the suggested roles apply.
    With a `target` of None, categories are alike if they keep the same company: the other items of
    each `basket`, such as an order, or else the other columns of their rows.
    `weight` names a column of how much each row counts, and `exposure` one of its time at risk.
    `person` names the columns of people, whom a copy to share hides; "" marks none.
    `where` chooses rows, as in "Open = 1". Of a database, `table` or `query` is read.
    The run is added to the library unless `library` is false. docs/python.md has the settings.
    """
    settings = Settings.checked(
        preset=preset,
        seed=seed,
        target_scale=target_scale,
        loss=loss,
        split_by=split_by,
        members=members,
        layers=layers,
        dropout=dropout,
        epochs=epochs,
        batch_size=batch_size,
        widths=widths or {},
        keep_extremes=keep_extremes,
    )
    check_choices(target, basket, task, settings)
    if target is not None:
        # TensorFlow loads in its own process while this one reads.
        warm_up()
    source = open_source(data, ReadOptions(table=table, query=query), ignore_progress).where(where)
    if not isinstance(data, Table):
        warn_of_open_questions(source.sample)
    for doubt in source.doubts:
        warn(doubt)
    roles = any_roles(
        source.sample,
        target,
        basket,
        task=task,
        categorical=categorical,
        numeric=numeric,
        date=date,
        ignore=ignore,
        weight=weight,
        exposure=exposure,
        person=person,
        where=source.conditions,
    )
    trained = train_and_save(source, roles, settings, library=Library() if library else None)
    if trained.not_saved:
        warn(f"{trained.not_saved} Keep this run with its `save` method.")
    return Run.of(trained.run)


def check_choices(
    target: str | None, basket: str | None, task: Task | None, settings: Settings
) -> None:
    """Refuses, before any reading, a choice that would have no effect."""
    if target is not None and basket is not None:
        raise EmbedderError("A basket is for maps with no target. Leave out one of the two.")
    chosen = [
        name for name, usual in Settings(seed=settings.seed) if getattr(settings, name) != usual
    ]
    if target is None and (unused := ["task"] * bool(task) + chosen):
        names = ", ".join(name.replace("_", " ") for name in unused)
        raise EmbedderError(f"With no target there is no network to set. Leave out: {names}.")


def any_roles(
    table: Table,
    target: str | None,
    basket: str | None,
    *,
    task: Task | None = None,
    without_day: tuple[str, ...] | None = None,
    **named: Any,
) -> AnyRoles:
    if target is None:
        return assign_cooccurrence_roles(table, basket, **named)
    return assign_roles(table, target, task=task, without_day=without_day, **named)


def _place(run: str | os.PathLike[str], library: Library) -> Path | str:
    """A file's path, or an id in the library, which keeps a run's annotations beside its file."""
    path = Path(run).expanduser()
    if os.path.isfile(path):  # noqa: PTH113
        run_id = path.resolve().stem
        return run_id if run_id in library and path.samefile(library.path(run_id)) else path
    if str(run) in library:
        return str(run)
    raise EmbedderError(
        f"'{run}' is neither a run file nor the id of a run in the library. "
        "`embedder runs` lists the ids."
    )


def load(run: str | os.PathLike[str]) -> Run:
    """Open a run file by its path, or a run of the library by its id. Needs no TensorFlow."""
    place = _place(run, library := Library())
    if isinstance(place, Path):
        return Run.from_file(place)
    # Through logging, since a command shows a warning with a line of source code.
    if loss := library.loss(place):
        logging.getLogger("embedder").warning(loss)
    return Run.of(library.load(place))


def annotate(run: str, change: Callable[[Annotations], Annotations]) -> None:
    """Changes the annotations that `load(run)` reads, as they are at this moment."""
    place = _place(run, library := Library())
    if isinstance(place, Path):
        file.annotate(place, change)
    else:
        library.annotate(place, change)


def open_source(
    data: Any, options: ReadOptions, listener: Listener, remembered: Remembered | None = None
) -> TrainingTable:
    """The rows in memory or, for a large file, Parquet folder or query, in batches."""
    data = fetched(data, options, listener, remembered)
    if isinstance(data, str | os.PathLike):
        data = Path(os.path.expanduser(data))  # noqa: PTH111 (Path.expanduser can raise)
    if isinstance(data, Path | Snapshot) and is_large(data):
        return TrainingTable.on_disk(data, options, listener, remembered)
    return TrainingTable.in_memory(open_table(data, options, remembered=remembered))
