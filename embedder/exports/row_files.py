"""Streams new rows from file to file, a batch at a time, adding predictions or vectors."""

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
    """One batch of the output: lines of CSV, or an Arrow table for Parquet."""

    header: bytes
    rows: bytes | pa.Table
    n_rows: int
    notes: list[str]
    surprises: prediction.Surprises


@dataclass(frozen=True)
class Request:
    """What to add to new rows, and in which format.

    Without a `view`, that is predictions: the run's usual ones, or means if `mean`. With a `view`,
    it is vectors and any `segments`.
    """

    run: StoredRun
    view: View | None = None
    as_parquet: bool = False
    mean: bool = False
    segments: SavedSegments | None = None

    @property
    def batch_rows(self) -> int:
        """The number of rows in a batch, which is smaller for a wider output."""
        if self.view is None:
            n_columns = self.run.with_target("Predicting").family.n_outputs + 2
        else:
            n_columns = sum(c.vectors(self.view).shape[1] for c in self.run.embedded.values())
        n_columns += len(self.run.manifest.inputs)
        return min(MAX_BATCH_ROWS, BATCH_CELLS // n_columns)

    def likeness(self, batches: Iterable[Table]) -> Likeness:
        """Return whether these are the training rows, which matters only to features."""
        if self.view is None:
            return "other"
        return features.likeness(self.run, map(self._checked, batches))

    def _checked(self, table: Table) -> Table:
        prediction.require_columns(self.run, table)
        return table

    def pieces(
        self, batches: Iterable[Table], likeness: Likeness, start: int = 0
    ) -> Iterator[Piece]:
        """Yield the output for each batch. `start` counts the earlier rows that met the filter."""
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
        """Return the output for a whole table, or for its first `n_rows`."""
        likeness = self.likeness([table])
        table = table if n_rows is None else table.take(np.arange(min(n_rows, len(table))))
        folds = self._folds(table, likeness)
        return prediction.annotated(self.run, table, self.view, mean=self.mean, folds=folds)

    def _piece(self, table: Table, folds: np.ndarray | None) -> Piece:
        frame = prediction.annotated(self.run, table, self.view, mean=self.mean, folds=folds)
        if self.segments is not None:
            frame = prediction.beside(frame, segments_of_rows(self.run, self.segments, table))
        rows = (
            self._with_stored_types(frame, table)
            if self.as_parquet
            else csv_bytes(frame, header=False)
        )
        surprises = prediction.count_surprises(self.run, table, self.view)
        notes = [*table.notes, *self.blanked(table)]
        return Piece(csv_bytes(frame[:0]), rows, len(frame), notes, surprises)

    def _with_stored_types(self, frame: pd.DataFrame, table: Table) -> pa.Table:
        """Convert the output to Arrow. The table's own columns keep their Parquet types."""
        replaced = set(map(table.find, self.run.manifest.encoder.sources if self.view else ()))
        rows = _to_arrow(frame)
        for position, name in enumerate(name for name in table.columns if name not in replaced):
            if (stored := table.stored(name)) is not None and stored.type != pa.null():
                rows = rows.set_column(position, rows.column_names[position], stored)
        return rows

    def blanked(self, table: Table) -> list[str]:
        """Return the notes on the inputs' bad cells, which were read as blank."""
        encoder = self.run.manifest.encoder
        roles = {scale.name: "numeric" for scale in encoder.numeric}
        roles |= {column.source: "date" for column in encoder.categorical if column.part}
        notes = (note for name, role in roles.items() for note in table.column_notes(name, role))
        return [note for note in notes if note.kind == "blanked-cells"]


def writes_parquet(out: Path | None) -> bool:
    """Return whether the suffix asks for Parquet. Refuse one of a format other than that or CSV."""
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
    """Yield the output for a file in order, computed here or on the Dask `scheduler`."""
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
        partial(_partition_pieces, request, path.absolute(), options, part, likeness, start)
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


def _check_worker_sees(path: Path) -> None:
    """Raise an error if the worker that runs this cannot find the file."""
    if not path.exists():
        raise EmbedderError(
            f"A worker cannot find {path}. Put it on a disk that all workers see at that path."
        )


def _survey(
    request: Request, path: Path, options: ReadOptions, partitions: list[Partition], _: Listener
) -> tuple[Likeness, list[int]]:
    """Return whether these are the training rows, and the `start` of each partition.

    In a run with no fingerprints, a row's fold follows from its position in the whole table.
    """
    _check_worker_sees(path)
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


def _partition_pieces(
    request: Request,
    path: Path,
    options: ReadOptions,
    partition: Partition,
    likeness: Likeness,
    start: int,
    listener: Listener,
) -> list[Piece]:
    """Return the output for one partition. This runs on a worker."""
    _check_worker_sees(path)
    pieces = []
    for piece in request.pieces(_batches(request, path, options, partition), likeness, start):
        listener(Progress("Working through the partitions", 0.0))
        pieces.append(piece)
    return pieces


def table_bytes(request: Request, table: Table) -> bytes:
    """Return the whole output for a table in memory. A CSV file has Excel's byte-order mark."""
    starts = range(0, max(1, len(table)), request.batch_rows)
    batches = (np.arange(start, min(len(table), start + request.batch_rows)) for start in starts)
    buffer = io.BytesIO()
    buffer.write(b"" if request.as_parquet else codecs.BOM_UTF8)
    write_pieces(request.pieces(map(table.take, batches), request.likeness([table])), buffer)
    return buffer.getvalue()


def table_workbook(request: Request, table: Table) -> bytes:
    """Return the whole output as a workbook, in which the run's numeric inputs are numbers."""
    check_fits_a_sheet(len(table), len(table.columns))
    frame = request.frame(table)
    for scale in request.run.manifest.encoder.numeric if request.view is None else ():
        name = table.find(scale.name)
        frame.isetitem(table.columns.index(name), table.numbers(name))
    return workbook_bytes(frame)


def write_pieces(pieces: Iterable[Piece], file: IO[bytes]) -> list[str]:
    """Write the pieces, and return the notes on reading, unseen categories and new blanks."""
    surprises: prediction.Surprises = Counter()
    notes: dict[str, None] = {}
    with ExitStack() as stack:
        writer = None
        for position, piece in enumerate(pieces):
            if isinstance(piece.rows, bytes):
                file.write(piece.rows if position else piece.header + piece.rows)
            else:
                writer = writer or stack.enter_context(ParquetWriter(file, piece.rows.schema))
                writer.write_table(_cast(piece.rows, writer.schema))
            surprises += piece.surprises
            notes |= dict.fromkeys(piece.notes)
    return [*notes, *prediction.describe_surprises(surprises)]


def _to_arrow(frame: pd.DataFrame) -> pa.Table:
    """Convert a frame to Arrow, with text as the type of any column that is all blank."""
    table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    fields = [f.with_type(pa.string()) if f.type == pa.null() else f for f in table.schema]
    return table.cast(pa.schema(fields))


def _cast(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """Cast rows to the first batch's schema, as the files of one folder may differ in types."""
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
