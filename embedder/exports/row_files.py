"""New rows from file to file, with predictions or vectors, a batch at a time."""

import codecs
import io
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from embedder.analysis.segments.saved import segments_of_rows
from embedder.base.notes import Note, Remedy
from embedder.base.progress import Listener, Progress
from embedder.errors import EmbedderError
from embedder.exports.spreadsheet import check_fits_a_sheet, csv_bytes, workbook_bytes
from embedder.runs import StoredRun, View, features, prediction
from embedder.runs.annotations import SavedSegments
from embedder.runs.features import Likeness
from embedder.tables.reading import (
    Partition,
    ReadOptions,
    Snapshot,
    Table,
    parquet_partitions,
    read_batches,
)
from embedder.training.dask_cluster import run_each

MAX_BATCH_ROWS = 200_000
BATCH_CELLS = 8_000_000
TEXT = (pa.string(), pa.large_string())


@dataclass(frozen=True)
class Piece:
    """Some rows of the output: lines of CSV, or an Arrow table for Parquet."""

    header: bytes
    rows: bytes | pa.Table
    n_rows: int
    notes: list[str]
    surprises: prediction.Surprises


@dataclass(frozen=True)
class Request:
    """Predictions, typical or `mean`, or, given a view, vectors and any `segments`."""

    run: StoredRun
    view: View | None = None
    as_parquet: bool = False
    mean: bool = False
    segments: SavedSegments | None = None

    @property
    def batch_rows(self) -> int:
        if self.view is None:
            n_columns = self.run.with_target("Predicting").family.n_outputs + 2
        else:
            n_columns = sum(c.vectors(self.view).shape[1] for c in self.run.embedded.values())
        n_columns += len(self.run.manifest.inputs)
        return min(MAX_BATCH_ROWS, BATCH_CELLS // n_columns)

    def likeness(self, batches: Iterable[Table]) -> Likeness:
        """Whether these are the training rows, which matters to features only."""
        if self.view is None:
            return "other"
        return features.likeness(self.run, map(self._checked, batches))

    def _checked(self, table: Table) -> Table:
        prediction.require_columns(self.run, table)
        return table

    def pieces(
        self, batches: Iterable[Table], likeness: Likeness, start: int = 0
    ) -> Iterator[Piece]:
        """`start` counts the rows before these that met the run's filter."""
        for table in batches:
            folds = self._folds(table, likeness, start)
            start += len(features.filtered_rows(self.run, table)) if likeness == "own" else 0
            piece, note = self._piece(table, folds), features.cross_fitting_note(likeness, folds)
            yield replace(piece, notes=[*piece.notes, *filter(None, [note])])

    def _folds(self, table: Table, likeness: Likeness, start: int = 0) -> np.ndarray | None:
        if self.view is None:
            return None
        return features.row_folds(self.run, self._checked(table), likeness, start)

    def frame(self, table: Table, n_rows: int | None = None) -> pd.DataFrame:
        """The output for a whole table, or for its first rows."""
        likeness = self.likeness([table])
        table = table if n_rows is None else table.take(np.arange(min(n_rows, len(table))))
        folds = self._folds(table, likeness)
        return prediction.annotated(self.run, table, self.view, mean=self.mean, folds=folds)

    def _piece(self, table: Table, folds: np.ndarray | None) -> Piece:
        frame = prediction.annotated(self.run, table, self.view, mean=self.mean, folds=folds)
        if self.segments is not None:
            frame = prediction.beside(frame, segments_of_rows(self.run, self.segments, table))
        rows = self._typed(frame, table) if self.as_parquet else csv_bytes(frame, header=False)
        surprises = prediction.count_surprises(self.run, table, self.view)
        notes = [*table.notes, *self.blanked(table)]
        return Piece(csv_bytes(frame[:0]), rows, len(frame), notes, surprises)

    def _typed(self, frame: pd.DataFrame, table: Table) -> pa.Table:
        """The table's own columns come first, and keep the types that Parquet stored them in."""
        replaced = set(map(table.find, self.run.manifest.encoder.sources if self.view else ()))
        rows = _arrow(frame)
        for at, name in enumerate(name for name in table.columns if name not in replaced):
            if (stored := table.stored(name)) is not None and stored.type != pa.null():
                rows = rows.set_column(at, rows.column_names[at], stored)
        return rows

    def blanked(self, table: Table) -> list[str]:
        """Notes on the bad cells of the inputs that were read as blank."""
        encoder = self.run.manifest.encoder
        roles = {scale.name: "numeric" for scale in encoder.numeric}
        roles |= {column.source: "date" for column in encoder.categorical if column.part}
        notes = (note for name, role in roles.items() for note in table.column_notes(name, role))
        return [note for note in notes if note.kind == "blanked-cells"]


def writes_parquet(out: Path | None) -> bool:
    """By the suffix. One that promises a third format is refused, not filled with CSV."""
    suffix = out.suffix.lower() if out else ""
    if suffix in (".xlsx", ".xls", ".json", ".gz", ".zip", ".feather", ".tsv"):
        fact = f"Rows are written as .csv or .parquet, not {suffix}."
        raise EmbedderError(Note(fact, "unknown-suffix", Remedy("Rename the output", "out")))
    return suffix in (".parquet", ".pq")


def file_pieces(
    request: Request,
    path: Path | Snapshot,
    options: ReadOptions,
    listener: Listener,
    scheduler: str | None,
) -> Generator[Piece, None, None]:
    if scheduler is None:
        n_rows, likeness = 0, request.likeness(_batches(request, path, options, None))
        for piece in request.pieces(_batches(request, path, options, None), likeness):
            n_rows += piece.n_rows
            listener(Progress(f"{n_rows:,} rows so far", 0.0))
            yield piece
        return
    if not isinstance(path, Path) or not (
        partitions := parquet_partitions(path.absolute(), request.batch_rows)
    ):
        raise EmbedderError(
            Note(
                f"A cluster works on Parquet partitions, and {path.name} is neither a Parquet "
                "file nor a folder of them. Without a cluster, any file is read in batches here.",
                "not-partitioned",
                Remedy("Leave out the scheduler", "scheduler"),
            )
        )
    survey = partial(_survey, request, path.absolute(), options, partitions)
    with closing(run_each([survey], listener, scheduler)) as results:
        likeness, starts = next(results)
    works = [
        partial(_on_worker, request, path.absolute(), options, part, likeness, start)
        for part, start in zip(partitions, starts, strict=True)
    ]
    with closing(run_each(works, listener, scheduler)) as results:
        for pieces in results:
            yield from pieces


def _batches(
    request: Request, path: Path | Snapshot, options: ReadOptions, partition: Partition | None
) -> Iterator[Table]:
    remembered, n_rows = request.run.manifest.reading, request.batch_rows
    yield from read_batches(
        path, options, remembered=remembered, new_rows=True, batch_rows=n_rows, partition=partition
    )


def _check_shared(path: Path) -> None:
    if not path.exists():
        raise EmbedderError(
            f"A worker cannot find {path}. Put it on a disk that all workers see at that path."
        )


def _survey(
    request: Request, path: Path, options: ReadOptions, partitions: list[Partition], _: Listener
) -> tuple[Likeness, list[int]]:
    """With no fingerprint, a row's fold follows from its place in the whole table."""
    _check_shared(path)
    likeness = request.likeness(_batches(request, path, options, None))
    sizes = [
        sum(
            len(features.filtered_rows(request.run, batch))
            for batch in _batches(request, path, options, part)
        )
        if likeness == "own"
        else 0
        for part in partitions
    ]
    return likeness, [0, *accumulate(sizes[:-1])]


def _on_worker(
    request: Request,
    path: Path,
    options: ReadOptions,
    partition: Partition,
    likeness: Likeness,
    start: int,
    listener: Listener,
) -> list[Piece]:
    _check_shared(path)
    pieces = []
    for piece in request.pieces(_batches(request, path, options, partition), likeness, start):
        listener(Progress("Working through the partitions", 0.0))
        pieces.append(piece)
    return pieces


def table_bytes(request: Request, table: Table) -> bytes:
    """The whole output for a table in memory, as a download. A CSV file is marked for Excel."""
    starts = range(0, max(1, len(table)), request.batch_rows)
    batches = (np.arange(start, min(len(table), start + request.batch_rows)) for start in starts)
    buffer = io.BytesIO()
    buffer.write(b"" if request.as_parquet else codecs.BOM_UTF8)
    write_pieces(request.pieces(map(table.take, batches), request.likeness([table])), buffer)
    return buffer.getvalue()


def table_workbook(request: Request, table: Table) -> bytes:
    """As `table_bytes`, but a workbook, in which the run's numeric inputs are numbers."""
    check_fits_a_sheet(len(table), len(table.columns))
    frame = request.frame(table)
    for scale in request.run.manifest.encoder.numeric if request.view is None else ():
        name = table.find(scale.name)
        frame.isetitem(table.columns.index(name), table.numbers(name))
    return workbook_bytes(frame)


def write_pieces(pieces: Iterable[Piece], file: IO[bytes]) -> list[str]:
    """Returns the notes on how the rows were read, and on unseen categories and new blanks."""
    surprises: prediction.Surprises = Counter()
    notes: dict[str, None] = {}
    with ExitStack() as stack:
        writer = None
        for at, piece in enumerate(pieces):
            if isinstance(piece.rows, bytes):
                file.write(piece.rows if at else piece.header + piece.rows)
            else:
                writer = writer or stack.enter_context(ParquetWriter(file, piece.rows.schema))
                writer.write_table(_cast(piece.rows, writer.schema))
            surprises += piece.surprises
            notes |= dict.fromkeys(piece.notes)
    return [*notes, *prediction.describe_surprises(surprises)]


def _arrow(frame: pd.DataFrame) -> pa.Table:
    table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    fields = [f.with_type(pa.string()) if f.type == pa.null() else f for f in table.schema]
    return table.cast(pa.schema(fields))


def _cast(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """The files of one folder may store a column in different types."""
    columns = []
    for field, column in zip(schema, rows.columns, strict=True):
        refusal = EmbedderError(
            f"A Parquet column has one type, but '{field.name}' is {field.type} in the first rows "
            f"and {column.type} later. Give it one type in every file, or write CSV instead."
        )
        # Arrow would turn the text "007" into 7.
        if column.type in TEXT and field.type not in TEXT and column.null_count < len(column):
            raise refusal
        try:
            columns.append(column.cast(field.type))
        except pa.ArrowException:
            raise refusal from None
    return pa.table(columns, schema=schema)
