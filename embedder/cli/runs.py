"""The commands that list and describe runs."""

from pathlib import Path

import click

import embedder
from embedder.cli.options import PATH, json_option, run_argument
from embedder.cli.terminal import note, say, say_json, say_table


@click.command()
@run_argument
@json_option
def show(run_name: str, as_json: bool) -> None:
    """Show a run's score, and how far to trust the map of each column."""
    run = embedder.load(run_name)
    if as_json:
        say_json(run.summary())
        return
    from embedder.analysis.drivers import drivers, leading
    from embedder.analysis.hierarchies import idle_line
    from embedder.analysis.map_text import describe_map
    from embedder.analysis.run_text import describe_run
    from embedder.analysis.summary import reading_note, sentences, summary
    from embedder.runs import DEFAULT_VIEW, TargetColumn

    say(f"{run.id}: {run.name} ({run.task}, {run.manifest.n_rows:,} rows)")
    if run.manifest.left_out is not None:
        say("This is a copy to share, and not the whole run.")
    if chosen := run.manifest.roles.where_phrase:
        say(f"Trained on the rows where {chosen}.")
    text = describe_run(run)
    say("".join(f"\n- {sentence}" for sentence in sentences(run) or [text.silence]))
    remarks = (reading_note(run, summary(run)), idle_line(run), text.score)
    say(f"\n{' '.join(filter(None, remarks))}\n")
    if ranked := [f"{d.column} {d.share:.0%}" for d in leading(drivers(run))]:
        say(f"What matters most: {', '.join(ranked)}.\n")
    if scores := [(name, *map(_format_score, pair)) for name, *pair in text.score_rows]:
        say_table([("score", "held out", "baseline"), *scores])
        say()
    rows = [("column", "categories", "association", "signal", "replication", "verdict")]
    for column in sorted(run.embedded.values(), key=lambda column: -column.prominence):
        replication = column.facts.replication[DEFAULT_VIEW]
        association = column.facts.association if isinstance(column, TargetColumn) else None
        cells = (
            association or "",
            column.facts.signal,
            "" if replication is None else f"{replication:.2f}",
        )
        verdict = describe_map(column, DEFAULT_VIEW).verdict
        rows.append((column.name, f"{len(column):,}", *cells, verdict.text))
    say_table(rows)
    note(text.remark, *run.notes)


def _format_score(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


@click.command()
@click.option(
    "--import",
    "files",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="Add a run file to the library, and print its id. Repeatable.",
)
@json_option
def runs(files: tuple[Path, ...], as_json: bool) -> None:
    """List the runs in the library, the newest first."""
    from embedder.runs.library import Library
    from embedder.runs.library.sidecars import loss_sentence

    library = Library()
    for run in [embedder.load(path) for path in files]:
        library.add(run)
        say(run.id)
    if files:
        return
    listing = library.listing()
    entries = [
        {
            "id": entry.id,
            "created": entry.created.astimezone().isoformat(timespec="seconds"),
            "task": entry.task,
            "rows": entry.n_rows,
            "name": entry.name,
            "copy": entry.is_copy,
        }
        for entry in listing.entries
    ]
    if as_json:
        say_json(entries)
    elif entries:
        lines = [run | {"copy": "copy to share" if run["copy"] else ""} for run in entries]
        say_table([list(lines[0]), *(list(line.values()) for line in lines)])
    else:
        note(f"The library at {library.folder} has no runs. `embedder train` adds one.")
    note(*(loss_sentence(entry.id, entry.lost) for entry in listing.entries if entry.lost))
    for name, reason in listing.damaged.items():
        note(f"Passed over {library.folder / name}: {reason}")
