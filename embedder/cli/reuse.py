"""The commands that put embeddings to use: predict, transform and evaluate."""

import csv
import io
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from embedder.base.notes import worded
from embedder.cli import options
from embedder.cli.terminal import (
    as_flag,
    check_out,
    note,
    say,
    say_json,
    say_table,
    showing_progress,
    write,
    write_csv,
)

if TYPE_CHECKING:
    from embedder.runs import View

rows_out_option = click.option(
    "--out",
    type=options.PATH,
    metavar="FILE",
    help="A .csv or .parquet file. Default: CSV on standard output.",
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="A Dask scheduler, whose workers do the work."
)


@click.command()
@options.run_argument
@options.file_argument
@rows_out_option
@click.option("--mean", is_flag=True, help="For a fit of logs: means, not typical values.")
@scheduler_option
@options.reading_options
def predict(**arguments: Any) -> None:
    """Add a run's predictions to the rows of FILE."""
    _write_rows(view=None, **arguments)


@click.command()
@options.run_argument
@options.file_argument
@rows_out_option
@options.learned_view_option
@click.option(
    "--segments", metavar="NAME", help="Add each row's segment, from those saved as NAME."
)
@scheduler_option
@options.reading_options
def transform(**arguments: Any) -> None:
    """Replace the categories in FILE by a run's vectors."""
    _write_rows(**arguments)


class _StandardOutput(io.BytesIO):
    """A binary file that passes whatever is written to standard output."""

    def write(self, data: Any) -> int:
        write(data)
        return len(data)


def _write_rows(
    run_name: str,
    file: Path | str,
    out: Path | None,
    view: "View | None",
    scheduler: str | None,
    reading: dict[str, Any],
    mean: bool = False,
    segments: str | None = None,
) -> None:
    """Write a file's rows with their features in `view`, or their predictions if it is None."""
    from embedder.analysis.segments.saved import saved_named
    from embedder.api.loading import load
    from embedder.base.progress import ignore_progress
    from embedder.exports import row_files
    from embedder.runs.file import replacing
    from embedder.runs.prediction import typical_note
    from embedder.tables.reading import ReadOptions, fetched

    check_out(out, file, run_name)
    run = load(run_name)
    model = run.with_target("Predicting") if view is None else None
    saved = None if segments is None else saved_named(run, segments)
    request = row_files.Request(run, view, row_files.writes_parquet(out), mean, saved)
    with showing_progress() as listener:
        # Rows on standard output are their own sign of progress.
        shown = listener if out or scheduler else ignore_progress
        chosen = ReadOptions(**reading)
        source = fetched(file, chosen, listener)
        pieces = row_files.file_pieces(request, source, chosen, shown, scheduler)
        with closing(pieces), replacing(out) if out else _StandardOutput() as opened:
            notes = row_files.write_pieces(pieces, opened)
    if model and not mean and (typical := typical_note(model)):
        notes.append(typical)
    note(*notes)


def _parse_orders(
    _: click.Context, __: click.Parameter, given: tuple[str, ...]
) -> dict[str, list[str]]:
    orders = {}
    for text in given:
        column, _equals, labels = text.partition("=")
        if not column or not labels or "\n" in labels or "\r" in labels:
            raise click.BadParameter(
                f"'{text}' is not a column and its labels, such as size=S,M,L."
            )
        orders[column] = next(csv.reader([labels], skipinitialspace=True))
    return orders


@click.command()
@options.file_argument
@click.option("--target", required=True, metavar="COL", help="The column to predict.")
@options.role_options
@options.where_option
@options.task_option
@click.option("--folds", "n_folds", type=int, metavar="N", help="Default: 3.")
@click.option("--max-rows", type=int, metavar="N", help="Sample this many. Default: 60000.")
@click.option(
    "--order",
    "orders",
    multiple=True,
    callback=_parse_orders,
    metavar="COL=A,B,C",
    help="The order of a column's integer codes. Repeatable.",
)
@click.option("--out", type=options.PATH, metavar="FILE", help="Save the predictions as CSV.")
@scheduler_option
@options.json_option
@options.settings_options
@options.reading_options
def evaluate(
    file: Path | str,
    target: str,
    roles: dict[str, Any],
    where: tuple[str, ...],
    task: Any,
    out: Path | None,
    scheduler: str | None,
    as_json: bool,
    settings: dict[str, Any],
    reading: dict[str, Any],
    **plan: Any,
) -> None:
    """Do embeddings help here? Compare them with three other encodings, in four models."""
    from embedder.network.process import warm_up
    from embedder.settings import Settings

    check_out(out, file)
    chosen = Settings.checked(**settings)
    if scheduler is None:
        warm_up()
    from embedder.analysis import evaluation
    from embedder.api.sources import open_source
    from embedder.tables.reading import ReadOptions
    from embedder.tables.roles import RoleChoices, checked_roles

    planned = evaluation.EvaluationPlan(
        **{name: value for name, value in plan.items() if value is not None}
    )
    with showing_progress() as listener:
        source = open_source(file, ReadOptions(**reading), listener).where(where, listener)
    note(*source.sample.notes)
    assigned = checked_roles(source.proposal(target, RoleChoices(**roles, task=task), where))
    with showing_progress() as listener:
        result = evaluation.evaluate(source, assigned, chosen, planned, listener, scheduler)
    note(*result.notes)
    if as_json:
        say_json(result.summary() | {"notes": [worded(text, as_flag) for text in result.notes]})
    else:
        grid = result.grid()
        say_table([list(grid), *grid.to_numpy().tolist()])
        say(f"\n{result.footnote()}\n{result.conclusion()}")
    if out is not None:
        write_csv(result.predictions, out)
