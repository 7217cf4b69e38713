"""The way from any source to a table: whole and within the size limits, or batch by batch."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from embedder.base import limits
from embedder.base.notes import Note, Remedy
from embedder.base.progress import Listener, ignore_progress
from embedder.errors import EmbedderError
from embedder.tables.reading.cells import Cells, join_cells, slice_cells
from embedder.tables.reading.cleanup.footer import FOOTER_ROWS
from embedder.tables.reading.cleanup.rows import Cleaner
from embedder.tables.reading.databases.address import as_database
from embedder.tables.reading.databases.fetching import fetch
from embedder.tables.reading.databases.snapshot import Snapshot, SnapshotGrid
from embedder.tables.reading.formats.csv import TextGrid, text_size
from embedder.tables.reading.formats.dataframes import arrow_grid, frame_grid
from embedder.tables.reading.formats.grid import Grid
from embedder.tables.reading.formats.parquet import ParquetGrid, Partition, parquet_size
from embedder.tables.reading.formats.records import record_grid, record_kind
from embedder.tables.reading.formats.sources import WORKBOOKS, as_source
from embedder.tables.reading.formats.workbook import SheetGrid
from embedder.tables.reading.options import ReadingRules, ReadOptions, Remembered, refusal
from embedder.tables.reading.table import Table
from embedder.tables.reading.values.columns import Forms

_LARGE_CELLS = 60_000_000


def read_table(
    source: Any,
    *,
    name: str | None = None,
    table: str | None = None,
    query: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    keep_case: bool = False,
    missing: Sequence[str] = (),
    bad_cells: str | None = None,
    merge_punctuation: bool = False,
    totals: str | None = None,
) -> Table:
    """Read a CSV (also gzipped or zipped), a workbook, Parquet, a DataFrame or a database.

    `source` is a path, bytes, a binary file, a DataFrame or a Table; or a database's SQLAlchemy URL
    or file, with the `table` or the `query` to read. An option left at None is
    worked out from the content, and the table's `notes` say what was chosen. `header_row` counts
    lines from 1, with 0 for no header; `decimal` is "." or ","; `date_order` is "dmy", "mdy" or
    "ymd"; `keep_case` keeps labels apart that differ only in letter case, and
    `merge_punctuation` joins those that differ only in punctuation. `missing` are texts that
    stand for a blank. `bad_cells="blank"` reads a stray cell among numbers or dates as missing.
    `totals="keep"` keeps every row that holds data, and "drop" leaves out doubtful totals too.
    """
    layout = (encoding, separator, header_row, decimal, date_order, sheet)
    options = ReadOptions(
        *layout, keep_case, missing, bad_cells, merge_punctuation, table, query, totals
    )
    return open_table(source, options, name=name)


def open_table(source: Any, options: ReadOptions, **how: Any) -> Table:
    """The whole table as one batch. It takes `name`, `remembered` and `new_rows`."""
    source = fetched(source, options, name=how.get("name"), in_memory=True)
    if isinstance(source, Table):
        remembered = how.get("remembered") and _rules(how["remembered"], how.get("new_rows", False))
        return source.with_choices(options, remembered, how.get("name"))
    (table,) = read_batches(source, options, batch_rows=None, **how)
    return table


def read_batches(
    source: Any,
    options: ReadOptions,
    *,
    name: str | None = None,
    remembered: Remembered | None = None,
    new_rows: bool = False,
    batch_rows: int | None = 250_000,
    partition: Partition | None = None,
) -> Iterator[Table]:
    """Yield the rows in order, about `batch_rows` at a time, in bounded memory.

    What is `remembered` decides where the file leaves it open. Among `new_rows`, which are to be
    predicted, a row of blanks is still a row. The last batch has the notes on the whole file.
    With a `partition` of a Parquet source, only its rows are read.
    """
    remembered = _rules(remembered, new_rows)
    source = fetched(source, options, name=name)
    grid = _grid(source, name, options, remembered, batch_rows, partition)
    cleaner = Cleaner(grid, options, remembered, new_rows)
    found = replace(options, encoding=grid.encoding, separator=grid.separator, sheet=grid.sheet)
    forms = Forms(replace(found, header_row=cleaner.header_row).following(remembered), remembered)
    forms.origin, forms.is_xlsx = grid.origin, grid.is_xlsx
    forms.settled |= grid.settled
    n_held_back = 0 if grid.header is not None else FOOTER_ROWS
    first_row = 0
    for columns, is_last in _regrouped(cleaner.blocks, batch_rows, n_held_back):
        cells, stored = grid.finished(cleaner.clean(columns, is_last=is_last))
        rows = range(first_row, first_row + len(next(iter(cells.values()), ())))
        table = Table(grid.name, cells, forms, grid.notes, rows, stored).under_its_options()
        # Only the last batch has the counts of rows left out, so it comes even if it is empty.
        if len(table) or (is_last and (not first_row or cleaner.left_out.counts.total())):
            first_row += len(table)
            yield table


def fetched(
    source: Any,
    options: ReadOptions,
    listener: Listener = ignore_progress,
    earlier: Remembered | None = None,
    *,
    name: str | None = None,
    in_memory: bool = False,
) -> Any:
    """A database's rows as a `Snapshot`, and any other source as it is.

    Where the options name no rows, the table of an `earlier` run is taken. Its query is only shown,
    since the run may be someone else's.
    """
    table, query = options.table, options.query
    is_named = table is not None or query is not None
    if (database := as_database(source, name)) is None:
        if is_named and not isinstance(source, Snapshot):
            fact = "A table or a query is given, and the source is no database or database URL."
            raise refusal(fact, **{"query" if table is None else "table": "Leave it out"})
        return source
    if not is_named and earlier and (origin := earlier.origin):
        if origin.query is not None:
            remedy = Remedy("Read it, and if you trust it, give it again", "query", (origin.query,))
            raise EmbedderError(Note("The run's rows came from a query.", "no-table", remedy))
        table = origin.table
    return fetch(database, table, query, listener, in_memory=in_memory)


def is_large(path: str | os.PathLike[str] | Snapshot) -> bool:
    """A quick guess at whether the table should be read in batches."""
    if isinstance(path, Snapshot):
        n_cells = path.n_rows * len(path.header)
        return n_cells > _LARGE_CELLS or path.n_bytes > limits.MAX_UPLOAD_BYTES
    # A pipe can be read only once.
    if Path(path).is_fifo() or Path(path).is_char_device():
        return False
    source = as_source(path)
    if source.format in WORKBOOKS or (source.format != "parquet" and record_kind(source)):
        return False
    n_cells, n_bytes = parquet_size(source) if source.format == "parquet" else text_size(source)
    is_past_limits = source.size > limits.MAX_UPLOAD_BYTES or n_bytes > limits.MAX_UNPACKED_BYTES
    return is_past_limits or n_cells > _LARGE_CELLS


def _rules(remembered: Remembered | None, new_rows: bool) -> Remembered:
    """A table to train on is read by today's rules, whichever run it follows."""
    if remembered and new_rows:
        return remembered
    return (remembered or Remembered()).model_copy(update={"rules": ReadingRules()})


def _grid(
    source: Any,
    name: str | None,
    options: ReadOptions,
    remembered: Remembered,
    batch_rows: int | None,
    partition: Partition | None,
) -> Grid:
    if isinstance(source, pd.DataFrame):
        return frame_grid(source, name or "table")
    if hasattr(source, "__arrow_c_stream__"):
        return arrow_grid(pa.table(source), name or "table")
    if isinstance(source, Snapshot):
        return SnapshotGrid(source, name, batch_rows, remembered)
    file = as_source(source, name)
    if batch_rows is None or file.format in WORKBOOKS:
        file.check_size()
    if file.format == "parquet":
        return ParquetGrid(file, batch_rows, partition)
    if file.format not in WORKBOOKS and (kind := record_kind(file)):
        return record_grid(file, kind, options, remembered)
    return (SheetGrid if file.format in WORKBOOKS else TextGrid)(file, options, remembered)


def _regrouped(
    blocks: Iterable[Sequence[Cells]], batch_rows: int | None, n_held_back: int
) -> Iterator[tuple[list[Cells], bool]]:
    """Yield columns of `batch_rows`, and whether they are the last, which hold any footer whole."""
    waiting: list[list[Cells]] = []
    for block in blocks:
        waiting = [
            [*parts, new] for parts, new in zip(waiting or [[]] * len(block), block, strict=True)
        ]
        n_rows = sum(map(len, waiting[0])) if waiting else 0
        if batch_rows and (starts := range(0, n_rows - n_held_back, batch_rows))[1:]:
            columns = _joined(waiting)
            for start in starts[:-1]:
                yield [slice_cells(cells, start, start + batch_rows) for cells in columns], False
            waiting = [[slice_cells(cells, starts[-1], n_rows)] for cells in columns]
    yield _joined(waiting), True


def _joined(waiting: list[list[Cells]]) -> list[Cells]:
    """Each column's parts are let go before the next column is joined."""
    return [join_cells(waiting.pop(0)) for _ in range(len(waiting))]
