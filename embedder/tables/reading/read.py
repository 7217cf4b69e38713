"""Reads any source into a `Table`, either whole and within the size limits, or in batches."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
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
from embedder.tables.reading.formats.grid import TOP_ROWS, Grid
from embedder.tables.reading.formats.parquet import ParquetGrid, Partition, parquet_size
from embedder.tables.reading.formats.records import record_grid, record_kind
from embedder.tables.reading.formats.sources import WORKBOOKS, as_source
from embedder.tables.reading.formats.workbook import SheetGrid
from embedder.tables.reading.layouts import baskets
from embedder.tables.reading.layouts.reshaping import BASKETS_QUESTION, Reshaper, is_question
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
    layout: str | None = None,
    split: Sequence[str] = (),
    fill_down: Sequence[str] = (),
) -> Table:
    r"""Read a table from a file, a DataFrame or a database.

    An option that is left at None is inferred from the content, and the table's `notes` say what
    was chosen.

    Parameters
    ----------
    source : path, bytes, binary file, DataFrame, Table or database URL
        A file may be CSV (also compressed), a workbook, Parquet, JSON Lines, or from SPSS, Stata
        or SAS. A database is given by its SQLAlchemy URL, or as a SQLite or DuckDB file.
    name : str, optional
        What to call the table in messages. The default is the file's name.
    table : str, optional
        The table or view to read from a database. It is not needed if there is only one.
    query : str, optional
        A single SELECT to run on a database, in place of `table`.
    encoding : str, optional
        The text encoding, such as "utf-8" or "windows-1252".
    separator : str, optional
        The character between the cells of a CSV file, or its name, such as "tab".
    header_row : int, optional
        The line that has the column names, counted from 1. Use 0 if there is no header.
    decimal : {".", ","}, optional
        The decimal mark.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year in dates such as 01/02/03.
    sheet : str, optional
        The sheet of a workbook. The default is the first visible one that holds a table.
    keep_case : bool, default False
        Whether to keep apart labels that differ only in letter case.
    missing : sequence of str, default ()
        Further texts that stand for a blank, such as "-999".
    bad_cells : {"error", "blank"}, optional
        What to do with a stray cell among numbers or dates. By default it is an error, and
        "blank" reads it as missing.
    merge_punctuation : bool, default False
        Whether to merge labels that differ only in punctuation.
    totals : {"keep", "drop"}, optional
        By default, rows that are certainly totals are left out. "keep" keeps every row that
        holds data, and "drop" leaves out doubtful totals too.
    layout : {"table", "wide", "baskets"}, optional
        "wide" turns a column for each period into the columns period and value. "baskets" turns a
        basket on each line into the columns basket and item. "table" takes the table as it stands.
    split : str or sequence of str, default ()
        Columns with several ticks in a cell. Each becomes a yes/no column for each option.
    fill_down : str or sequence of str, default ()
        Columns whose blanks take the label above them.

    Returns
    -------
    Table
        The named columns, with notes on how they were read.

    Raises
    ------
    EmbedderError
        If the source cannot be read as a table, or is over a size limit.

    Examples
    --------
    >>> from embedder import read_table
    >>> table = read_table(b"store;sales\nNorth;1,5\nSouth;2,25\n", name="shops")
    >>> table
    <Table 'shops': 2 rows, 2 columns>
    >>> table.notes
    ['Read as utf-8 text, with the semicolon as separator.']
    >>> table.numbers("sales").tolist()
    [1.5, 2.25]
    """
    of_file = (encoding, separator, header_row, decimal, date_order, sheet)
    of_cells = (keep_case, missing, bad_cells, merge_punctuation)
    options = ReadOptions(*of_file, *of_cells, table, query, totals, layout, split, fill_down)
    return open_table(source, options, name=name)


def open_table(source: Any, options: ReadOptions, **how: Any) -> Table:
    """Read the whole table at once.

    `how` may hold the keywords `name`, `remembered` and `new_rows` of `read_batches`.
    """
    source = fetched(source, options, name=how.get("name"), in_memory=True)
    if isinstance(source, Table):
        if remembered := how.get("remembered"):
            remembered = _with_applicable_rules(remembered, how.get("new_rows", False))
        table = source.with_choices(options, remembered, how.get("name"))
        if table.options.layout == "baskets" != source.options.layout:
            return (
                table
                if _is_of_items(table.columns)
                else open_table(source.to_frame(), table.options)
            )
        return _reshaped(
            table, source.options, remembered or Remembered(), how.get("new_rows", False)
        )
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

    Where the file can be read in several ways, what a run has `remembered` decides. `new_rows` says
    that the rows are to be predicted, so that a row of blanks is still a row. The last batch has
    the notes on the whole file. With a `partition` of a Parquet source, only its rows are read.
    """
    remembered = _with_applicable_rules(remembered, new_rows)
    source = fetched(source, options, name=name)
    grid = _open_grid(source, name, options, remembered, batch_rows, partition)
    layout = options.following(remembered).layout
    if layout == "baskets":
        grid = _as_items(grid)
    elif layout is None and not new_rows and baskets.are_baskets(grid.top):
        grid.notes.append(BASKETS_QUESTION)
    try:
        yield from _tables_in(grid, options, remembered, batch_rows, new_rows=new_rows)
    except EmbedderError:
        if BASKETS_QUESTION not in grid.notes:
            raise
        raise EmbedderError(BASKETS_QUESTION) from None


def _is_of_items(header: Sequence[str]) -> bool:
    return {baskets.BASKET, baskets.ITEM} <= set(header)


def _as_items(grid: Grid) -> Grid:
    """Return a grid of baskets as one with a row for each item."""
    if _is_of_items(grid.header or next(iter(grid.top), [])):
        return grid
    rows = grid.all_rows()
    top = list(islice(rows, TOP_ROWS))
    blocks = baskets.item_blocks(top, chain(top, rows))
    read = {name: getattr(grid, name) for name in ("encoding", "separator", "sheet", "origin")}
    return Grid(grid.name, grid.notes, [baskets.BASKET, baskets.ITEM], blocks, **read)


def _reshaped(table: Table, done: ReadOptions, remembered: Remembered, new_rows: bool) -> Table:
    """Return a table that was read already, reshaped where its options now ask for more."""
    shapes = [(each.layout, each.split, each.fill_down) for each in (table.options, done)]
    if shapes[0] == shapes[1] or not table.options.reshapes:
        return table
    notes = [note for note in table.notes if not is_question(note)]
    options = replace(table.options, split=[n for n in table.options.split if n not in done.split])
    cells = {name: table.cells(name) for name in table.columns}
    cells = Reshaper(options, remembered, notes, new_rows=new_rows).reshaped(cells, is_whole=True)
    return table.with_cells(cells, notes)


def _tables_in(
    grid: Grid,
    options: ReadOptions,
    remembered: Remembered,
    batch_rows: int | None,
    *,
    new_rows: bool,
) -> Iterator[Table]:
    cleaner = Cleaner(grid, options, remembered, new_rows)
    reshaper = Reshaper(options, remembered, grid.notes, new_rows=new_rows)
    detected = replace(options, encoding=grid.encoding, separator=grid.separator, sheet=grid.sheet)
    forms = Forms(
        replace(detected, header_row=cleaner.header_row).following(remembered), remembered
    )
    forms.origin, forms.is_xlsx = grid.origin, grid.is_xlsx
    forms.settled |= grid.settled
    n_held_back = 0 if grid.header is not None else FOOTER_ROWS
    first_row = 0
    for columns, is_last in _in_batches(cleaner.blocks, batch_rows, n_held_back):
        cells, stored = grid.finished(cleaner.clean(columns, is_last=is_last))
        read, cells = cells, reshaper.reshaped(cells, is_whole=is_last and not first_row)
        stored = {name: column for name, column in stored.items() if cells.get(name) is read[name]}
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
    """Fetch a database's rows into a `Snapshot`, and return any other source as it is.

    If the options name no table or query, the table of an `earlier` run is taken. That run's query
    is shown to the user but never run, since the run may be someone else's.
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
    """Estimate quickly whether the table is so large that it should be read in batches."""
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


def _with_applicable_rules(remembered: Remembered | None, new_rows: bool) -> Remembered:
    """Return `remembered` with the run's rules for new rows, and otherwise with every rule on.

    A table to train on is read by the default rules, whichever run it follows.
    """
    if remembered and new_rows:
        return remembered
    return (remembered or Remembered()).model_copy(update={"rules": ReadingRules()})


def _open_grid(
    source: Any,
    name: str | None,
    options: ReadOptions,
    remembered: Remembered,
    batch_rows: int | None,
    partition: Partition | None,
) -> Grid:
    """Open the source with the reader for its format."""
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


def _in_batches(
    blocks: Iterable[Sequence[Cells]], batch_rows: int | None, n_held_back: int
) -> Iterator[tuple[list[Cells], bool]]:
    """Regroup blocks into batches of `batch_rows`, and yield each with whether it is the last.

    The last batch has at least the final `n_held_back` rows, so that it holds any footer whole.
    """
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
    """Join each column's parts, releasing their memory before the next column is joined."""
    return [join_cells(waiting.pop(0)) for _ in range(len(waiting))]
