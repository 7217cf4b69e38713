"""How commands print, write files and show progress.

Results go to standard output. Progress and notes go to standard error, so that a result can be
piped.
"""

import json
import os
import re
import shlex
import shutil
import sys
import time
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from embedder.base.notes import Remedy, worded
from embedder.base.progress import Listener, Progress
from embedder.errors import EmbedderError

_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_BREAKS = r"[\t\n\u2028\u2029]"
_SECONDS_BETWEEN_LOG_LINES = 15


def harmless(text: str) -> str:
    """Escape the characters that could control a terminal, in a form that JSON also reads."""
    return re.sub(_CONTROLS, lambda match: f"\\u{ord(match[0]):04x}", text)


def say(text: str = "") -> None:
    """Print a line of the result on standard output."""
    write(harmless(text).encode() + b"\n")


def as_flag(remedy: Remedy) -> str:
    """Word a remedy as the flag that applies it, such as `--task regression`."""
    flag = f"--{remedy.option.replace('_', '-')}"
    return " or ".join(f"{flag} {shlex.quote(value)}" for value in remedy.values) or flag


def note(*texts: str) -> None:
    """Print each text that is not empty on standard error, with its remedies worded as flags."""
    for text in filter(None, texts):
        click.echo(harmless(worded(text, as_flag)), err=True)


def say_json(document: Any) -> None:
    say(json.dumps(document, ensure_ascii=False, indent=2, allow_nan=False))


def say_table(rows: Iterable[Sequence[object]]) -> None:
    """Print rows in aligned columns, each on one whole line. The first row is the header."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, 2))
    for row in rows:
        # Rich would read markup and emoji codes in a plain string, but not in a `Text`.
        table.add_row(*(Text(harmless(re.sub(_BREAKS, " ", str(cell)))) for cell in row))
    # Wide enough that no cell is wrapped or cut, whether in a terminal or in a pipe.
    for line in Console(width=sys.maxsize).render_lines(table, pad=False):
        say("".join(segment.text for segment in line).rstrip())


def write(data: bytes, out: Path | None = None) -> None:
    """Write to the file `out`, or else to standard output.

    A file or a pipe gets the exact bytes. A terminal gets them with control characters escaped.
    """
    if out is not None:
        from embedder.runs.file import write_file

        write_file(out, data)
        return
    if sys.stdout.isatty():
        data = harmless(data.decode()).encode()
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def write_csv(table: Any, out: Path | None = None) -> None:
    from embedder.exports.spreadsheet import csv_bytes

    write(csv_bytes(table), out)


def check_out(out: Path | None, *inputs: str | Path, may_replace_copy: bool = False) -> None:
    """Refuse an unusable --out before any long work is done.

    It is unusable if it cannot be written, or if it would replace one of the `inputs` or the work
    that is saved in a run file.
    """
    if out is None:
        return
    if out.is_dir():
        raise EmbedderError(f"--out names a file, and {out} is a folder. Add a file name.")
    if out.is_file() and any(_is_same_file(out, source) for source in inputs):
        raise EmbedderError(f"--out {out} would replace the input. Choose another name.")
    if out.is_file() and zipfile.is_zipfile(out):
        _check_no_work_is_lost(out, may_replace_copy)
    if out.exists() and not out.is_file():
        return
    if not out.parent.is_dir():
        raise EmbedderError(f"There is no folder {out.parent} for --out. Create it first.")
    if not os.access(out.parent, os.W_OK):
        raise EmbedderError(f"The folder {out.parent} cannot be written to. Choose another --out.")


def _check_no_work_is_lost(out: Path, may_replace_copy: bool) -> None:
    """Refuse to replace a run file that has annotations, such as saved segments.

    A copy to share takes its annotations from the whole run, so a newer copy may replace it.
    """
    from embedder.api.loading import load
    from embedder.runs.library.sidecars import filled_parts

    try:
        run = load(out)
    except EmbedderError:
        return
    if may_replace_copy and run.manifest.left_out is not None:
        return
    if parts := filled_parts(run.annotations):
        way = ""
        if run.annotations.segmentations:
            way = " `embedder segments --use NAME --from RUN --save NAME` carries segments over."
        raise EmbedderError(
            f"--out {out} would replace a run, and lose what is saved in it: {', '.join(parts)}. "
            f"Choose another name, or delete that file first.{way}"
        )


def _is_same_file(out: Path, source: str | Path) -> bool:
    from embedder.tables.reading import as_database

    path = database.path if (database := as_database(source)) else Path(source)
    return path is not None and path.exists() and out.samefile(path)


@contextmanager
def showing_progress() -> Iterator[Listener]:
    """Yield a listener that shows progress on standard error.

    A terminal gets one line that is redrawn. A log gets a line for each stage, and another at
    intervals within a long stage.
    """
    is_terminal = sys.stderr.isatty()
    last_stage, last_time = "", 0.0

    def redraw(line: str) -> None:
        width = shutil.get_terminal_size().columns - 1
        click.echo(f"\r{harmless(line)[:width]:<{width}}\r", err=True, nl=False)

    def listen(progress: Progress) -> None:
        nonlocal last_stage, last_time
        line = f"{progress.fraction:4.0%} {progress.stage}"
        stage = re.sub(r"[\d,.]+", "", progress.stage)
        if is_terminal:
            redraw(line)
        elif stage != last_stage or time.monotonic() - last_time > _SECONDS_BETWEEN_LOG_LINES:
            note(line)
            last_stage, last_time = stage, time.monotonic()

    try:
        yield listen
    finally:
        if is_terminal:
            redraw("")
