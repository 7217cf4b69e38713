"""The public `train`, which takes a table and returns a trained `Run`."""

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
from embedder.tables.roles import RoleChoices, Roles, Task, checked_any_roles, warnings_about
from embedder.tables.roles.targets import BlankTarget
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
    keep: Sequence[str] = (),
    weight: str | None = None,
    exposure: str | None = None,
    person: str | Sequence[str] | None = None,
    cluster_by: str | None = None,
    positive: str | None = None,
    blank_target: BlankTarget | None = None,
    table: str | None = None,
    query: str | None = None,
    layout: str | None = None,
    split: Sequence[str] = (),
    fill_down: Sequence[str] = (),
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
    """Learn an embedding for each categorical column of a table.

    With a target, a network learns to predict it, and categories are alike if they have a similar
    effect on it. Without one, categories are alike if they occur with the same things: the other
    items of each basket, or else the other columns of their rows.

    Parameters
    ----------
    data : path, bytes, binary file, DataFrame, database or table
        Anything that `read_table` takes or returns.
    target : str or None
        The column to predict, or None for maps with no target.
    basket : str, optional
        With no target, the column whose lines hold items, such as an order or a visit.
    task : {"regression", "binary", "multiclass"}, optional
        By default it follows from the target.
    categorical, numeric, date : list of str
        The input columns. Naming any of them leaves the unnamed columns out. If none is named,
        the suggested roles apply.
    ignore : list of str
        Columns to leave out.
    keep : list of str
        Columns to use as ordinary inputs, whatever is suggested for them.
    weight : str, optional
        A column that says how much each row counts.
    exposure : str, optional
        A column of each row's time at risk, which turns the figures into rates.
    person : str or list of str, optional
        The columns that name people, whom a copy to share hides. By default they are suggested,
        and "" marks none.
    cluster_by : str, optional
        A column whose rows belong together, such as an order's id or a date. They are held out
        together, and count as one case in every test. By default it is suggested, and "" is none.
    positive : str, optional
        The class of a binary target that the figures are about. By default it is the event.
    blank_target : {"skip", "zero"}, optional
        Whether a row with a blank target is left out, or has the value 0. By default blanks are
        zeros in a count that is never 0.
    table, query : str, optional
        The table or the SELECT to read, where `data` is a database.
    layout : {"table", "wide", "baskets"}, optional
        "wide" turns a column for each period into the columns period and value. "baskets" turns a
        basket on each line into the columns basket and item. "table" takes the table as it stands.
    split : str or sequence of str, default ()
        Columns with several ticks in a cell. Each becomes a yes/no column for each option.
    fill_down : str or sequence of str, default ()
        Columns whose blanks take the label above them.
    where : str or list of str
        Conditions that the rows must meet, such as "Open = 1". By default, rows whose target is
        fixed by a flag are left out, and "" keeps them.
    preset : {"fast", "balanced", "paper"}, default "balanced"
        The recipe that decides each network setting which is left at None.
    seed : int, default 0
        The seed of the random numbers.
    target_scale : {"auto", "log", "linear"}, default "auto"
        Whether differences in the target are ratios (log) or amounts (linear).
    loss : {"auto", "poisson", "gamma", "tweedie", "squared", "absolute"}, default "auto"
        The loss for regression. The automatic one estimates the mean.
    split_by : str, optional
        Hold out the latest rows of this date or number, or whole groups of this category.
    members : int, optional
        The number of networks that are trained side by side and averaged.
    layers : list of int, optional
        The units in each dense layer, such as (128, 64).
    dropout : float, default 0.0
        The share of units that is dropped, from 0 to 0.9.
    epochs : int, optional
        The most passes over the rows.
    batch_size : int, optional
        The rows in each step.
    widths : dict of str to int, optional
        The embedding width of some columns, such as {"store": 10}.
    keep_extremes : bool, default False
        Keep a lone target value that lies far from all the others.
    library : bool, default True
        Whether to add the run to the library.

    Returns
    -------
    Run
        The trained run.

    Raises
    ------
    EmbedderError
        If the data or a choice cannot be used. The message says what to do.

    Warns
    -----
    EmbedderWarning
        For each suggestion that changes the result, and each input that may be an outcome.
        `run.notes` has these too, with the columns that were left out as ids or free text.

    Examples
    --------
    >>> import embedder
    >>> run = embedder.train("sample_data/bikes.csv", "bikers")
    >>> run.task
    'regression'
    >>> run.metrics["rmse"] < run.baseline["rmse"] / 2
    True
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
        keep=keep,
        cluster_by=cluster_by,
        positive=None if positive is None else str(positive),
        blank_target=blank_target,
        basket=basket,
        task=task,
    )
    check_choices(target, choices, settings)
    if target is not None:
        # TensorFlow loads in its own process while this one reads the data.
        warm_up()
    options = ReadOptions(table=table, query=query, layout=layout, split=split, fill_down=fill_down)
    source = open_source(data, options, ignore_progress).where(where)
    if not isinstance(data, Table):
        warn_of_open_questions(source.sample)
    for doubt in source.doubts:
        warn(doubt)
    roles = checked_any_roles(source.proposal(target, choices, where))
    for decision in roles.decisions:
        if not decision.is_routine:
            warn(decision.note)
    for warning in warnings_about(source.sample, roles) if isinstance(roles, Roles) else ():
        warn(warning.note)
    trained = train_and_save(source, roles, settings, library=Library() if library else None)
    if trained.not_saved:
        warn(f"{trained.not_saved} Keep this run with its `save` method.")
    return Run.of(trained.run)


def check_choices(target: str | None, choices: RoleChoices, settings: Settings) -> None:
    """Refuse a choice that would have no effect, before any time is spent on reading."""
    if target is not None and choices.basket is not None:
        raise EmbedderError("A basket is for maps with no target. Leave out one of the two.")
    unused = [name for name in ("task", "positive", "blank_target") if getattr(choices, name)]
    unused += [
        name for name, usual in Settings(seed=settings.seed) if getattr(settings, name) != usual
    ]
    if target is None and unused:
        names = ", ".join(name.replace("_", " ") for name in unused)
        raise EmbedderError(f"With no target there is no network to set. Leave out: {names}.")
