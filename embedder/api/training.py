"""`train` and `load`, for Python programs."""

from collections.abc import Mapping, Sequence
from typing import Any

from embedder.api.run import Run
from embedder.api.sources import open_source, warn_of_open_questions
from embedder.base.progress import ignore_progress
from embedder.errors import EmbedderError, warn
from embedder.network.process import warm_up
from embedder.runs.library import Library
from embedder.settings import Loss, Preset, Settings, TargetScale
from embedder.tables.reading import (
    ReadOptions,
    Table,
)
from embedder.tables.roles import RoleChoices, Task, assign_any_roles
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
    choices = RoleChoices(
        categorical=categorical,
        numeric=numeric,
        date=date,
        ignore=ignore,
        weight=weight,
        exposure=exposure,
        person=person,
        basket=basket,
        task=task,
    )
    check_choices(target, choices, settings)
    if target is not None:
        # TensorFlow loads in its own process while this one reads.
        warm_up()
    source = open_source(data, ReadOptions(table=table, query=query), ignore_progress).where(where)
    if not isinstance(data, Table):
        warn_of_open_questions(source.sample)
    for doubt in source.doubts:
        warn(doubt)
    roles = assign_any_roles(source.sample, target, choices, source.conditions)
    trained = train_and_save(source, roles, settings, library=Library() if library else None)
    if trained.not_saved:
        warn(f"{trained.not_saved} Keep this run with its `save` method.")
    return Run.of(trained.run)


def check_choices(target: str | None, choices: RoleChoices, settings: Settings) -> None:
    """Refuse a choice that would have no effect, before any time is spent on reading."""
    if target is not None and choices.basket is not None:
        raise EmbedderError("A basket is for maps with no target. Leave out one of the two.")
    unused = ["task"] if choices.task else []
    unused += [
        name for name, usual in Settings(seed=settings.seed) if getattr(settings, name) != usual
    ]
    if target is None and unused:
        names = ", ".join(name.replace("_", " ") for name in unused)
        raise EmbedderError(f"With no target there is no network to set. Leave out: {names}.")
