"""The commands that write a run out for other people and other programs."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from embedder.cli.options import PATH, run_argument, view_option
from embedder.cli.terminal import check_out, say, write
from embedder.errors import EmbedderError

if TYPE_CHECKING:
    from embedder.outputs.exports import Format
    from embedder.run import View


@click.command()
@run_argument
@click.option("--out", type=PATH, required=True, metavar="FILE.html", help="Where to save it.")
@click.option("--column", "columns", multiple=True, metavar="COL", help="Default: all. Repeatable.")
@click.option("--title", default="", help="Default: the run's name.")
@click.option("--notes", help="Your own words, shown at the top. Default: the run's notes.")
@click.option(
    "--min-rows",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Leave out the categories with fewer rows.",
)
def report(
    run_name: str, out: Path, columns: tuple[str, ...], title: str, notes: str | None, min_rows: int
) -> None:
    """Write a report as one HTML file that opens offline.

    It holds the categories' labels, counts and means, and no rows of the table.
    """
    check_out(out, run_name)
    from embedder.api import load
    from embedder.outputs.report import report_html

    run = load(run_name)
    names = list(dict.fromkeys(run.column(name).name for name in columns))
    html = report_html(run, columns=names or None, title=title, notes=notes, min_rows=min_rows)
    write(html.encode(errors="replace"), out)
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
    from embedder.api import load
    from embedder.outputs.exports import export_files

    run = load(run_name)
    out.mkdir(parents=True, exist_ok=True)
    for name, content in export_files(run, format_, view).items():
        write(content, out / name)
        say(str(out / name))
