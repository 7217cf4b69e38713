"""The commands that start from a table: `inspect` shows how it reads, and `train` trains on it."""

import atexit
import gc
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from embedder.base.notes import Note, Remedy, worded
from embedder.base.text import quoted
from embedder.cli import options
from embedder.cli.terminal import (
    as_flag,
    check_out,
    note,
    say,
    say_json,
    say_table,
    showing_progress,
)
from embedder.errors import EmbedderError

_N_EXAMPLES = 4
if TYPE_CHECKING:
    from embedder.runs import StoredRun
    from embedder.settings import Settings
    from embedder.tables.reading import Table
    from embedder.tables.roles import AnyRoles, CooccurrenceRoles, Roles, Task
    from embedder.training.table import TrainingTable
    from embedder.training.workflow import Trained


@click.command()
@options.file_argument
@click.option("--target", metavar="COL", help="Also warn of inputs and rows that fix this one.")
@options.role_options
@options.where_option
@options.reading_options
@options.json_option
def inspect(
    file: Path | str,
    target: str | None,
    roles: dict[str, Any],
    where: tuple[str, ...],
    reading: dict[str, Any],
    as_json: bool,
) -> None:
    """Show how a file reads, and the role of each column."""
    from embedder.api.sources import open_source
    from embedder.tables.reading import ReadOptions
    from embedder.tables.roles import RoleChoices, inspect_table

    with showing_progress() as listener:
        source = open_source(file, ReadOptions(**reading), listener).where(where, listener)
    document = inspect_table(source.sample, target, RoleChoices(**roles), where)
    document["notes"] = [worded(text, as_flag) for text in (*source.notes, *document["notes"])]
    for warning in document.get("warnings", ()):
        warning["text"] = worded(warning["text"], as_flag)
    if source.n_rows > document["rows"]:
        document["notes"].append(
            f"The file is large, so the columns are described from {document['rows']:,} rows drawn "
            "at random."
        )
        document["rows"] = source.n_rows
    if as_json:
        say_json(document)
        return
    say(f"{source.sample.name}: {document['rows']:,} rows, {len(document['columns']):,} columns\n")
    rows = [
        (c["name"], c["role"], f"{c['distinct']:,}", f"{c['missing']:,}", _example_values(c))
        for c in document["columns"]
    ]
    say_table([("column", "role", "distinct", "missing", "values"), *rows])
    note(*document["notes"])


def _example_values(column: dict[str, Any]) -> str:
    """Return a column's commonest labels, or else its range, for the table of `inspect`."""
    if "top" in column:
        labels = [text if len(text) <= 24 else f"{text[:23]}…" for text in column["top"]]
        return ", ".join([*labels[:_N_EXAMPLES], "…"] if len(labels) > _N_EXAMPLES else labels)
    if column.get("min") is None:
        return ""
    form = "" if column["role"] == "date" else ".12g"
    return f"{column['min']:{form}} to {column['max']:{form}}"


@click.command()
@options.file_argument
@click.option(
    "--target", metavar="COL", help="The column to predict. Required without --like or --no-target."
)
@click.option(
    "--no-target", is_flag=True, help="Map categories by their baskets, or by their rows."
)
@click.option(
    "--basket",
    metavar="COL",
    help="With --no-target: an order, user or visit, whose lines hold items.",
)
@options.task_option
@options.role_options
@options.where_option
@click.option("--out", type=options.PATH, metavar="RUN", help="Also save the run to this file.")
@click.option("--like", metavar="RUN", help="Start from this run's roles, filter and settings.")
@options.settings_options
@options.reading_options
def train(
    file: Path | str,
    target: str | None,
    no_target: bool,
    basket: str | None,
    task: "Task | None",
    roles: dict[str, Any],
    where: tuple[str, ...],
    out: Path | None,
    like: str | None,
    settings: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Train on a table, add the run to the library, and print its id."""
    no_target |= target is None and reading.get("layout") == "baskets"
    if target is None and like is None and not no_target:
        raise click.UsageError("Missing option '--target'. For maps without one, give --no-target.")
    if target is not None and no_target:
        raise click.UsageError("Give --target or --no-target, not both.")
    check_out(out, file)
    if not no_target:
        from embedder.network.process import warm_up

        # TensorFlow loads in its own process while this one imports the rest and reads.
        warm_up()
    # The imports below make many objects and no garbage. The garbage collector would search them
    # as they load and again at the exit, which takes a tenth of the time on a small table.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from embedder.analysis.run_text import describe_run
    from embedder.api.loading import load
    from embedder.api.sources import open_source
    from embedder.api.training import check_choices
    from embedder.runs.library import Library
    from embedder.settings import Settings
    from embedder.tables.reading import ReadOptions, require_answers
    from embedder.tables.roles import RoleChoices, Roles, Where, checked_any_roles
    from embedder.tables.roles.people import people_note
    from embedder.training.earlier_run import EarlierRun
    from embedder.training.workflow import train_and_save

    choices = RoleChoices(**roles, basket=basket, task=task)
    conditions: Where = where
    remembered = None
    if like is not None:
        earlier = EarlierRun.of(load(like))
        target, choices, settings = earlier.overridden(
            target, choices, settings, no_target=no_target
        )
        conditions = where or earlier.manifest.roles.where
        if target == earlier.target:
            # The run's own choice of rows stands, so no filter is suggested on top of it.
            conditions = (*conditions, "")
        remembered = earlier.manifest.reading
    checked = Settings.checked(**settings)
    check_choices(target, choices, checked)
    with showing_progress() as listener:
        source = open_source(file, ReadOptions(**reading), listener, remembered)
        source = source.where(conditions, listener)
    # How the file was read may explain why a column is not found, so those notes come first.
    require_answers(source.sample.notes, source.sample.options)
    note(*source.sample.notes)
    assigned = checked_any_roles(source.proposal(target, choices, conditions))
    with showing_progress() as listener:
        source = source.where(assigned.where, listener)
    # The roles are printed before training, so that the user can stop and choose others.
    printed: set[str] = set()
    if isinstance(assigned, Roles):
        printed = _say_roles(source, assigned, checked)
    else:
        _say_cooccurrence_roles(source, assigned)
    printed |= {text.fact if isinstance(text, Note) else text for text in source.sample.notes}
    printed |= {decision.fact for decision in assigned.decisions}
    if assigned.people:
        note(people_note(assigned.people))
    with showing_progress() as listener:
        trained = train_and_save(source, assigned, checked, listener, library=Library())
    name, notes = (
        _save_run(trained, out),
        [text for text in trained.run.notes if text not in printed],
    )
    note(*notes, describe_run(trained.run).score, f"Next: embedder show {name}")
    say(name)


def _say_roles(source: "TrainingTable", roles: "Roles", settings: "Settings") -> set[str]:
    """Print the roles and the warnings about them.

    Return the warnings as the run will word them, so that they are not printed twice.
    """
    from embedder.tables.roles import warnings_about
    from embedder.tables.roles.assignment import target_role
    from embedder.training.row_assignment import outlier_notes

    table, warnings = source.sample, warnings_about(source.sample, roles)
    weighing = {"weight": roles.weight, "exposure": roles.exposure}
    note(
        *table.column_notes(roles.target, target_role(roles.task)),
        *(text for name in roles.weighing for text in table.column_notes(name, "numeric")),
        f"Target: {roles.target} ({roles.task}).",
        *_column_notes(table, roles, weighing, roles.target),
        *(decision.note for decision in roles.decisions),
        *source.notes,
        *(warning.note for warning in warnings),
        *outlier_notes(source, roles, settings),
    )
    return {warning.for_the_run for warning in warnings}


def _say_cooccurrence_roles(source: "TrainingTable", roles: "CooccurrenceRoles") -> None:
    """Print the roles of a run with no target, and suggest a basket if one is likely."""
    from embedder.tables.roles import suggest_basket

    table = source.sample
    note("No target.", *_column_notes(table, roles, {"basket": roles.basket}), *source.notes)
    if roles.basket is None:
        note(*(decision.note for decision in roles.decisions))
        if likely := suggest_basket(table):
            fact = f"The rows look like lines of baskets, one for each {quoted(likely)}."
            note(
                Note(
                    fact,
                    "basket",
                    Remedy("To map items by what they are bought with", "basket", (likely,)),
                )
            )


def _column_notes(
    table: "Table", roles: "AnyRoles", single: dict[str, str | None], *unlisted: str
) -> list[str]:
    """Return notes on how the inputs are read, then a line with the columns of each role.

    `single` holds the roles that only one column can have. The `unlisted` columns are not reported
    as left out.
    """
    used = {"categorical": roles.categorical, "numeric": roles.numeric, "date": roles.dates}
    notes: list[str] = [
        text
        for role, names in used.items()
        for name in names
        for text in table.column_notes(name, role)
    ]
    used |= {role: (name,) for role, name in single.items() if name is not None}
    taken = {*unlisted, *dict(roles.labels)}.union(*used.values())
    used["left out"] = tuple(name for name in table.columns if name not in taken)
    return notes + [f"{role.capitalize()}: {', '.join(n)}." for role, n in used.items() if n]


def _save_run(trained: "Trained", out: Path | None) -> str:
    """Save the run wherever it can be saved, and return its name for use in other commands."""
    from embedder.runs.file import SUFFIX

    run, name = trained.run, None if trained.not_saved else trained.run.id
    note(trained.not_saved)
    failure = None
    if out is not None:
        try:
            # Someone may have saved their work in that file while this run was trained.
            check_out(out)
            run.save(out)
            return name or str(out)
        except EmbedderError as error:
            failure = error
    if name is None:
        name = _save_elsewhere(run, f"{run.id}{SUFFIX}")
        note(f"The run was saved as {name} instead. `embedder runs --import` adds it later.")
    if failure:
        raise EmbedderError(f"{failure} The run is not lost: see `embedder show {name}`.")
    return name


def _save_elsewhere(run: "StoredRun", file_name: str) -> str:
    """Save the run in the current folder, or else in the temporary one, and return its path."""
    for folder in (Path.cwd, tempfile.gettempdir):
        with suppress(EmbedderError, OSError):
            path = Path(folder(), file_name)
            run.save(path)
            return str(path)
    raise EmbedderError(
        "The run could not be saved in the library, the current folder or the temporary folder. "
        "Free some space, or give --out a place on another disk, and train again."
    )
