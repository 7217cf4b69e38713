"""The commands that turn a column into a decision: segments and matches."""

from pathlib import Path

import click

from embedder.cli.columns import column_argument
from embedder.cli.options import PATH, run_argument, using_option
from embedder.cli.terminal import check_out, note, write
from embedder.errors import EmbedderError

ALIKE = click.Choice(["effect", "pattern", "profile", "actual"])
DIALECTS = click.Choice(
    ["postgres", "postgresql", "mysql", "sqlite", "duckdb", "snowflake", "bigquery"]
)
ALIKE_HELP = "What alike means. Default: effect."

out_option = click.option("--out", type=PATH, metavar="FILE", help="Default: standard output.")


def _output_format(given: str | None, out: Path | None, offered: tuple[str, ...]) -> str:
    """Return the format to write, from --format or else from the suffix of --out.

    A suffix that promises another format is refused.
    """
    suffix = out.suffix.lower().lstrip(".") if out else ""
    chosen = given or (suffix if suffix in offered else "csv")
    if suffix != chosen and suffix in ("csv", "xlsx", "sql", "xls", "json", "parquet", "tsv"):
        raise EmbedderError(
            f"This would write {chosen} into a .{suffix} file. Name the file "
            f"{' or '.join(f'.{name}' for name in ((given,) if given else offered))}."
        )
    if chosen == "xlsx" and out is None:
        raise EmbedderError("A workbook is a file. Name it with --out, such as --out result.xlsx.")
    return chosen


@click.command()
@run_argument
@column_argument
@click.option("--count", type=int, metavar="N", help="Default: the number that the curve suggests.")
@click.option("--view", type=ALIKE, help=ALIKE_HELP)
@using_option
@click.option("--class", "label", metavar="LABEL", help="Of several classes, the one to name by.")
@click.option("--min-size", type=int, metavar="N", help="The fewest categories in a segment.")
@click.option("--use", metavar="NAME", help="Take these saved segments, and make no new ones.")
@click.option("--from", "source", metavar="RUN", help="The earlier run that has those of --use.")
@click.option("--save", metavar="NAME", help="Keep them in the run under this name.")
@click.option(
    "--show",
    type=click.Choice(["members", "details", "profiles", "curve", "moves"]),
    default="members",
    help="Which table the CSV holds. Default: members.",
)
@click.option("--format", "form", type=click.Choice(["csv", "xlsx", "sql"]), help="Default: csv.")
@click.option("--dialect", type=DIALECTS, help="For SQL. Default: postgres.")
@click.option("--table", metavar="NAME", help="For SQL. Default: the column's name and _segments.")
@out_option
def segments(
    run_name: str,
    column_name: str,
    count: int | None,
    view: str | None,
    using: tuple[str, ...],
    label: str | None,
    min_size: int | None,
    use: str | None,
    source: str | None,
    save: str | None,
    show: str,
    form: str | None,
    dialect: str | None,
    table: str | None,
    out: Path | None,
) -> None:
    """Cut a column into named segments. CSV: category,rows,segment,name."""
    check_out(out, run_name, source or run_name)
    form = _output_format(
        form or ("sql" if dialect or table else None), out, ("csv", "xlsx", "sql")
    )
    for is_wrong, rule in (
        (use and (count, view, min_size) != (None,) * 3, "--use takes no --count, --view or size."),
        (not use and (source or show == "moves"), "--from and --show moves need --use NAME."),
        (form != "csv" and show != "members", "--show chooses a table for CSV only."),
        (form != "sql" and (dialect or table), "--dialect and --table are for --format sql."),
    ):
        if is_wrong:
            raise click.UsageError(rule)
    from embedder.analysis.segments import profiles, saved
    from embedder.analysis.segments.segmentation import curve
    from embedder.api.loading import annotate, load
    from embedder.api.segments import segment_column
    from embedder.exports import segment_files
    from embedder.exports.spreadsheet import csv_bytes

    run, earlier = load(run_name), load(source) if source else None
    segmentation, applied = segment_column(
        run,
        column_name,
        count,
        view,
        min_size=min_size,
        use=use or None,
        source=earlier,
        class_=label,
        using=using,
    )
    smallest = 1 if min_size is None else min_size
    tables = {
        "members": segmentation.table,
        "details": lambda: segmentation.table(details=True),
        "profiles": lambda: profiles.profile_table(profiles.segment_profiles(run, segmentation)),
        "curve": lambda: curve(segmentation.space, len(segmentation.names), smallest).table(),
        "moves": lambda: applied.moves if applied else None,
    }
    if form == "sql":
        dialect = "postgres" if dialect in (None, "postgresql") else dialect
        data = segment_files.segments_sql(segmentation, dialect, table)
    elif form == "xlsx":
        data = segment_files.segments_workbook(run, segmentation)
    else:
        data = csv_bytes(tables[show]())
    note(*segmentation.notes(), applied.summary if applied and source else "")
    if save is not None:
        kept = saved.to_saved(segmentation, save)
        annotate(run_name, lambda latest: saved.with_saved(latest, kept))
        note(f"Saved in {run_name} as '{kept.name}'.")
    write(data, out)


# Unknown options pass as arguments, since a category may be called -5.
@click.command(context_settings={"ignore_unknown_options": True})
@run_argument
@column_argument
@click.argument("categories", metavar="CATEGORY...", nargs=-1, required=True)
@click.option("--count", type=int, default=5, metavar="K", help="Controls for each. Default: 5.")
@click.option("--view", type=ALIKE, default="effect", help=ALIKE_HELP)
@using_option
@click.option("--same", metavar="COL", help="A column or look-up whose value a control must share.")
@click.option("--once", is_flag=True, help="Use each control for one test category only.")
@click.option("--exclude", multiple=True, metavar="CATEGORY", help="Never a control. Repeatable.")
@click.option("--format", "form", type=click.Choice(["csv", "xlsx"]), help="Default: csv.")
@out_option
def match(
    run_name: str,
    column_name: str,
    categories: tuple[str, ...],
    count: int,
    view: str,
    using: tuple[str, ...],
    same: str | None,
    once: bool,
    exclude: tuple[str, ...],
    form: str | None,
    out: Path | None,
) -> None:
    """Find controls for test categories. CSV: category,match,rank,distance."""
    check_out(out, run_name)
    form = _output_format(form, out, ("csv", "xlsx"))
    from embedder.analysis.segments import matching
    from embedder.analysis.segments.labels import find_codes
    from embedder.api.loading import load
    from embedder.api.segments import match_categories
    from embedder.exports.segment_files import matches_workbook
    from embedder.exports.spreadsheet import csv_bytes

    run = load(run_name)
    for flag in find_codes(run.column(column_name), categories)[1]:
        if flag.startswith("--"):
            raise click.NoSuchOption(flag)
    matches = match_categories(
        run,
        column_name,
        categories,
        count,
        view,
        same=same,
        once=once,
        exclude=exclude,
        using=using,
    )
    note(*matching.meaning(matches.space), *matches.notes)
    write(matches_workbook(run, matches) if form == "xlsx" else csv_bytes(matches.table()), out)
