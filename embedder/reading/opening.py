"""The way in: any source to one table in memory."""

from dataclasses import replace
from typing import Any

import pandas as pd

from embedder.reading.forms import Forms
from embedder.reading.frames import frame_cells
from embedder.reading.options import ReadOptions
from embedder.reading.sources import as_source
from embedder.reading.streaming import stream_tables
from embedder.reading.table import Table


def read_table(
    source: Any,
    *,
    name: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    keep_case: bool = False,
) -> Table:
    """Read a CSV (also gzipped or zipped), an .xlsx workbook, Parquet or a DataFrame.

    `source` is a path, bytes, a binary file, a DataFrame or a Table. An option left at None is
    worked out from the content, and the table's `notes` say what was chosen. `header_row` counts
    lines from 1, with 0 for no header; `decimal` is "." or ","; `date_order` is "dmy", "mdy" or
    "ymd"; `keep_case` keeps labels apart that differ only in letter case.
    """
    options = ReadOptions(encoding, separator, header_row, decimal, date_order, sheet, keep_case)
    return open_table(source, options, name=name)


def open_table(
    source: Any,
    options: ReadOptions,
    *,
    name: str | None = None,
    remembered: Any = None,
    new_rows: bool = False,
) -> Table:
    """As `read_table`. What `Table.choices` `remembered` decides where the file leaves it open."""
    remembered = dict(remembered or {})
    options = with_remembered_case(options, remembered)
    if isinstance(source, Table):
        return source.with_choices(options, remembered, name)
    if isinstance(source, pd.DataFrame):
        cells, notes = frame_cells(source)
        options = replace(options, encoding=None, separator=None, header_row=None, sheet=None)
        return Table(name or "table", cells, Forms(options, remembered or {}), notes)
    (table,) = stream_tables(as_source(source, name), options, remembered or {}, None)
    return table


def with_remembered_case(options: ReadOptions, remembered: Any) -> ReadOptions:
    return replace(options, keep_case=True) if dict(remembered or {}).get("keep_case") else options
