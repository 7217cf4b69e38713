"""The commands that print what a run learned about one column."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import embedder
from embedder.cli.options import PATH, learned_view_option, run_argument, using_option, view_option
from embedder.cli.sharing import min_rows_option, say_what_is_left_out
from embedder.cli.terminal import check_out, note, write_csv
from embedder.errors import EmbedderError

if TYPE_CHECKING:
    from embedder.runs import View

column_argument = click.argument("column_name", metavar="COLUMN")


@click.command()
@run_argument
@column_argument
@view_option
@using_option
def vectors(run_name: str, column_name: str, view: "View", using: tuple[str, ...]) -> None:
    """Print a column's vectors as CSV: category,rows,v1,v2,..."""
    from embedder.exports.vectors import coordinate_table

    column = embedder.load(run_name).column(column_name).using(using, view)
    write_csv(coordinate_table(column, vectors=column.vectors(view)))


@click.command("map")
@run_argument
@click.argument("column_name", metavar="[COLUMN]", required=False)
@click.option(
    "--all-columns", is_flag=True, help="Map the categories of all small columns together."
)
@view_option
@using_option
@click.option(
    "--method",
    type=click.Choice(["auto", "pca", "tsne"]),
    default="auto",
    help="Default: auto, which chooses by the column.",
)
@click.option("--dims", type=click.Choice([2, 3]), default=2, show_default=True, help="2D or 3D.")
@click.option(
    "--perplexity",
    type=click.FloatRange(1, 1000),
    metavar="N",
    help="For t-SNE. By default it fits the number of categories.",
)
@click.option("--out", type=PATH, metavar="FILE", help="Save the CSV, or as FILE.html the picture.")
@min_rows_option
def map_(
    run_name: str,
    column_name: str | None,
    all_columns: bool,
    using: tuple[str, ...],
    out: Path | None,
    min_rows: int | None,
    **picture: Any,
) -> None:
    """Print a column's map as CSV: category,rows,x,y[,z]."""
    if all_columns == (column_name is not None):
        raise click.UsageError("Name one COLUMN, or give --all-columns.")
    check_out(out, run_name)
    suffix = out.suffix.lower() if out else ""
    if suffix in (".png", ".svg", ".jpg", ".jpeg", ".pdf"):
        raise EmbedderError(
            f"A map is saved as CSV or .html, not {suffix}. Save it as .html and use the "
            "picture's toolbar, or save PNG and SVG from the dashboard."
        )
    if min_rows is not None and suffix not in (".html", ".htm"):
        raise EmbedderError(
            "--min-rows is for a map saved as .html. For a table without the small categories, "
            "make a copy with `embedder share`, and map that."
        )
    from embedder.analysis.map_text import describe_map
    from embedder.exports.vectors import coordinate_table
    from embedder.plots.projection import project
    from embedder.runs.facts import JOINT_NAME

    run = embedder.load(run_name)
    column = run.mapped(JOINT_NAME if column_name is None else column_name)
    column = column.using(using, picture["view"])
    text = describe_map(column, picture["view"])
    note(str(text.verdict), *text.cautions)
    if out and suffix in (".html", ".htm"):
        say_what_is_left_out(run, min_rows=min_rows)
        embedder.plot(run, column.name, using=using, **picture).save(out, min_rows=min_rows)
        return
    projection = project(column, **picture)
    note(text.meaning, projection.description)
    table = coordinate_table(column, points=projection.points)
    if (joint := run.manifest.joint) and column.name == JOINT_NAME:
        names, table["category"] = zip(*joint.points, strict=True)
        table.insert(0, "column", names)
    write_csv(table, out)


# Unknown options pass as arguments, since a category may be called -5.
@click.command(context_settings={"ignore_unknown_options": True})
@run_argument
@column_argument
@click.argument("category")
@view_option
@using_option
@click.option("--count", type=click.IntRange(1), default=10, metavar="N", help="Default: 10.")
def neighbors(
    run_name: str, column_name: str, category: str, view: "View", using: tuple[str, ...], count: int
) -> None:
    """Print a category's nearest neighbours as CSV, the nearest first."""
    from embedder.analysis.map_text import describe_map
    from embedder.analysis.neighbours import neighbours, rarity_notes

    column = embedder.load(run_name).column(column_name).using(using, view)
    nearest, text = neighbours(column, view, category, count), describe_map(column, view)
    note(str(text.verdict), text.meaning, *rarity_notes(column, category))
    write_csv(nearest)


@click.command()
@run_argument
@column_argument
@click.option("--across", metavar="COL", help="A line for each level of this other column.")
def profile(run_name: str, column_name: str, across: str | None) -> None:
    """Print each category's or band's actual and adjusted figure as CSV."""
    from embedder.analysis.figure_text import adjusted_meaning
    from embedder.analysis.headlines import number_sentence
    from embedder.analysis.verdicts import cautions, verdict
    from embedder.runs import DEFAULT_VIEW

    run = embedder.load(run_name)
    table = run.profile(column_name, across)
    column = run.with_target("A profile").input(column_name)
    if column.name in run.embedded:
        note(verdict(column, DEFAULT_VIEW).text, adjusted_meaning(column), *cautions(column))
    else:
        note(number_sentence(column), adjusted_meaning(column))
    write_csv(table)


@click.command()
@run_argument
@click.argument("other_name", metavar="RUN")
@column_argument
@learned_view_option
def compare(run_name: str, other_name: str, column_name: str, view: "View") -> None:
    """Print which of a column's categories changed from the first run to the second, as CSV."""
    from embedder.analysis.comparison import changes

    first, second = (embedder.load(n).with_target("Comparing") for n in (run_name, other_name))
    comparison = changes(first.column(column_name), second.column(column_name), view)
    names = [f"copy of {r.name}" if r.manifest.left_out else r.name for r in (first, second)]
    note(f"From {run_name} ({names[0]}) to {other_name} ({names[1]}).")
    if first.manifest.created > second.manifest.created:
        note(f"{run_name} was trained later. For the other direction, name {other_name} first.")
    note(comparison.summary)
    ranks = ["rank before", "rank after"] if comparison.is_by_rank else []
    table = comparison.table[["category", "rows", "distance", "changed", *ranks]]
    write_csv(table.rename(columns=lambda name: name.replace(" ", "_")))
