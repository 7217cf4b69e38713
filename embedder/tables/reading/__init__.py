"""Reads a file, a DataFrame or a database into a `Table`, with notes on how it was read.

The module `read` runs the steps. A reader in `formats` or `databases` turns the source into a grid
of cells, and `cleanup` finds the table in that grid. `layouts` reshapes it where need be, and
`values` converts a column to numbers, dates
or labels when the `Table` is asked for them.
"""

from embedder.tables.reading.cells import (
    TextCells,
    as_text,
    is_missing_marker,
    matches,
    spaced_sample,
)
from embedder.tables.reading.cleanup.left_out import LeftOutNote
from embedder.tables.reading.databases.address import Database, as_database, named_connection
from embedder.tables.reading.databases.fetching import fetch, table_names
from embedder.tables.reading.databases.snapshot import Snapshot
from embedder.tables.reading.formats.parquet import Partition, parquet_partitions
from embedder.tables.reading.formats.workbook import sheet_names
from embedder.tables.reading.layouts.reshaping import is_question, require_answers
from embedder.tables.reading.names import find_name, name_key
from embedder.tables.reading.options import (
    DATE_ORDER_NAMES,
    ENCODING_NAMES,
    LAYOUT_NAMES,
    SEPARATOR_NAMES,
    Origin,
    ReadingRules,
    ReadOptions,
    Remembered,
)
from embedder.tables.reading.read import fetched, is_large, open_table, read_batches, read_table
from embedder.tables.reading.table import Table
from embedder.tables.reading.values.columns import AmbiguousColumn, BadCells, readable_share
from embedder.tables.reading.values.dates import NO_DAY, are_clock_times
from embedder.tables.reading.values.labels import key_replacements, label_finder, label_key
from embedder.tables.reading.values.numbers import WITH_UNIT

__all__ = [
    "DATE_ORDER_NAMES",
    "ENCODING_NAMES",
    "LAYOUT_NAMES",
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
    "ReadingRules",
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
    "is_question",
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
    "require_answers",
    "sheet_names",
    "spaced_sample",
    "table_names",
]
