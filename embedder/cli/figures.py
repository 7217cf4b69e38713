"""The commands that print a column's figures: from one run, or against another run."""

from typing import TYPE_CHECKING

import click

from embedder.cli.maps import column_argument
from embedder.cli.options import run_argument, view_option
from embedder.cli.terminal import note, write

if TYPE_CHECKING:
    from embedder.run import View


@click.command()
@run_argument
@column_argument
@click.option("--across", metavar="COL", help="A line for each level of this other column.")
def profile(run_name: str, column_name: str, across: str | None) -> None:
    """Print each category's actual and adjusted figure as CSV."""
    from embedder.analysis.verdicts import cautions, verdict
    from embedder.analysis.wording import adjusted_meaning
    from embedder.api import load
    from embedder.outputs.spreadsheet import csv_bytes
    from embedder.run import DEFAULT_VIEW

    run = load(run_name)
    column, table = run.column(column_name), run.profile(column_name, across)
    for text in (
        verdict(column, DEFAULT_VIEW).text,
        adjusted_meaning(column),
        *cautions(run, column),
    ):
        note(text)
    write(csv_bytes(table))


@click.command()
@run_argument
@click.argument("other_name", metavar="RUN")
@column_argument
@view_option
def compare(run_name: str, other_name: str, column_name: str, view: "View") -> None:
    """Print which of a column's categories changed between two runs, as CSV."""
    from embedder.analysis.changes import changes
    from embedder.api import load
    from embedder.outputs.spreadsheet import csv_bytes

    found = changes(load(run_name).column(column_name), load(other_name).column(column_name), view)
    note(found.summary)
    write(csv_bytes(found.table[["category", "rows", "distance", "changed"]]))
