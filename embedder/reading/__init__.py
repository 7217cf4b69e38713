"""Bytes in, a table out, with notes on how it was read.

`read` leads the way: one of `formats` gives a grid of cells, `cleanup` finds the table in it, and
`values` reads a column of the `Table` when it is asked for.
"""

from embedder.reading.cells import TextCells, as_text, is_missing_marker, matches, spaced_sample
from embedder.reading.cleanup.left_out import LeftOutNote
from embedder.reading.databases.address import Database, as_database, named_connection
from embedder.reading.databases.fetching import fetch, table_names
from embedder.reading.databases.snapshot import Snapshot
from embedder.reading.formats.parquet import Partition, parquet_partitions
from embedder.reading.formats.workbook import sheet_names
from embedder.reading.names import find_name, name_key
from embedder.reading.options import (
    DATE_ORDER_NAMES,
    ENCODING_NAMES,
    SEPARATOR_NAMES,
    Origin,
    ReadOptions,
    Remembered,
)
from embedder.reading.read import fetched, is_large, open_table, read_batches, read_table
from embedder.reading.table import Table
from embedder.reading.values.columns import AmbiguousColumn, BadCells, readable_share
from embedder.reading.values.dates import NO_DAY, are_clock_times
from embedder.reading.values.labels import key_replacements, label_finder, label_key
from embedder.reading.values.numbers import WITH_UNIT

__all__ = [
    "DATE_ORDER_NAMES",
    "ENCODING_NAMES",
    "NO_DAY",
    "SEPARATOR_NAMES",
    "WITH_UNIT",
    "AmbiguousColumn",
    "BadCells",
    "Database",
    "LeftOutNote",
    "Origin",
    "Partition",
    "ReadOptions",
    "Remembered",
    "Snapshot",
    "Table",
    "TextCells",
    "are_clock_times",
    "as_database",
    "as_text",
    "fetch",
    "fetched",
    "find_name",
    "is_large",
    "is_missing_marker",
    "key_replacements",
    "label_finder",
    "label_key",
    "matches",
    "name_key",
    "named_connection",
    "open_table",
    "parquet_partitions",
    "read_batches",
    "read_table",
    "readable_share",
    "sheet_names",
    "spaced_sample",
    "table_names",
]
