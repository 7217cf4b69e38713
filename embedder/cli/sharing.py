"""The commands that write a run out for other people and other programs."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import embedder
from embedder.cli.options import PATH, run_argument, view_option
from embedder.cli.terminal import check_out, note, say, write
from embedder.errors import EmbedderError

if TYPE_CHECKING:
    from embedder.exports.vectors import Format
    from embedder.runs import StoredRun, View

columns_option = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="COL",
    help="Keep this column, and nothing of the others. Repeatable. Default: all.",
)
min_rows_option = click.option(
    "--min-rows",
    type=click.IntRange(0),
    metavar="N",
    help="Leave out categories and cells of fewer people. Default: the run's own, usually 5.",
)
person_option = click.option(
    "--person",
    multiple=True,
    metavar="COL",
    help='A column that names people, or "" for none. Repeatable. Default: the run\'s own.',
)


def _sharing_choices(
    min_rows: int | None, columns: tuple[str, ...], person: tuple[str, ...]
) -> dict[str, Any]:
    """Return the flags as keywords of `Run.share`, where one that was not given is None."""
    return {"min_rows": min_rows, "columns": columns or None, "person": person or None}


def say_what_is_left_out(run: "StoredRun", **choices: Any) -> None:
    """Print a note for each thing that the copy to share would hide."""
    from embedder.exports.shared_copy import what_is_left_out

    note(*what_is_left_out(run, **choices))


@click.command()
@run_argument
@click.option("--out", type=PATH, required=True, metavar="FILE.html", help="Where to save it.")
@columns_option
@click.option("--title", default="", help="Default: the run's name.")
@click.option("--notes", help="Your own words, shown at the top. Default: the run's notes.")
@click.option("--weights", is_flag=True, help="Add a map of each column's learned weights.")
@min_rows_option
@person_option
def report(
    run_name: str,
    out: Path,
    columns: tuple[str, ...],
    title: str,
    notes: str | None,
    weights: bool,
    min_rows: int | None,
    person: tuple[str, ...],
) -> None:
    """Write a report as one HTML file that opens offline, from the run's copy to share."""
    check_out(out, run_name)
    from embedder.exports.report import report_html

    run = embedder.load(run_name)
    choices = _sharing_choices(min_rows, columns, person)
    say_what_is_left_out(run, **choices)
    html = report_html(run, title=title, notes=notes, weights=weights, **choices)
    write(html.encode(errors="replace"), out)
    say(str(out))


@click.command()
@run_argument
@click.option("--out", type=PATH, required=True, metavar="FILE", help="Where to save the copy.")
@min_rows_option
@columns_option
@person_option
def share(
    run_name: str,
    out: Path,
    min_rows: int | None,
    columns: tuple[str, ...],
    person: tuple[str, ...],
) -> None:
    """Write a run file for others: a copy with no person, no small group and no exact mean."""
    check_out(out, run_name, may_replace_copy=True)
    run = embedder.load(run_name)
    choices = _sharing_choices(min_rows, columns, person)
    say_what_is_left_out(run, **choices)
    write(run.share(**choices).to_bytes(), out)
    say(str(out))


@click.command()
@run_argument
@click.option(
    "--format",
    "format_",
    type=click.Choice(["csv", "parquet", "projector", "keras"]),
    required=True,
    help="Tables to join, TensorBoard Projector's files, or a Keras model.",
)
@click.option("--out", type=PATH, required=True, metavar="DIR", help="Created if need be.")
@view_option
def export(run_name: str, format_: "Format", out: Path, view: "View") -> None:
    """Write a run's vectors or its model into a folder, and print the files' paths."""
    if out.exists() and not out.is_dir():
        raise EmbedderError(f"--out names a folder, and {out} is a file. Choose another name.")
    from embedder.exports.vectors import export_files, write_export

    for path in write_export(export_files(embedder.load(run_name), format_, view), out):
        say(str(path))
