"""Opening the data that a program or a command names, such as a path or a DataFrame."""

import os
from pathlib import Path
from typing import Any

from embedder.base.notes import Note
from embedder.base.progress import Listener
from embedder.errors import warn
from embedder.tables.reading import (
    ReadOptions,
    Remembered,
    Snapshot,
    Table,
    fetched,
    is_large,
    open_table,
)
from embedder.training.table import TrainingTable


def open_source(
    data: Any, options: ReadOptions, listener: Listener, remembered: Remembered | None = None
) -> TrainingTable:
    """Open data for training: in memory, or in batches for a large file, folder or query."""
    data = fetched(data, options, listener, remembered)
    if isinstance(data, str | os.PathLike):
        data = Path(os.path.expanduser(data))  # noqa: PTH111 (Path.expanduser can raise)
    # The options of a column of ticks are known only once all of it has been read.
    splits = options.following(remembered or options).split
    if isinstance(data, Path | Snapshot) and not splits and is_large(data):
        return TrainingTable.on_disk(data, options, listener, remembered)
    return TrainingTable.in_memory(open_table(data, options, remembered=remembered))


def warn_of_open_questions(table: Table) -> None:
    """Warn of a guessed encoding, of rows that may be totals, and of a likely layout.

    A caller who passes a file in place of a table would otherwise never see these notes.
    """
    for note in table.notes:
        if isinstance(note, Note) and note.kind in ("encoding-guess", "doubtful-totals", "layout"):
            text = note.worded(lambda remedy: f"the `{remedy.option}` of `read_table`")
            warn(text)
