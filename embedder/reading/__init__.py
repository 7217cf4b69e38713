"""Bytes in, a table out, with notes on how it was read."""

from embedder.reading.batches import is_large, read_batches
from embedder.reading.cells import TextCells, as_text, is_missing_marker, matches, spaced_sample
from embedder.reading.forms import readable_share
from embedder.reading.labels import label_key
from embedder.reading.names import find_name, name_key
from embedder.reading.opening import open_table, read_table, with_remembered_case
from embedder.reading.options import (
    DATE_ORDER_NAMES,
    SEPARATOR_NAMES,
    AmbiguousColumn,
    ReadOptions,
    Remembered,
)
from embedder.reading.parquet import Partition, parquet_partitions
from embedder.reading.suffixes import WITH_UNIT
from embedder.reading.table import Table
from embedder.reading.workbook import sheet_names

__all__ = [
    "DATE_ORDER_NAMES",
    "SEPARATOR_NAMES",
    "WITH_UNIT",
    "AmbiguousColumn",
    "Partition",
    "ReadOptions",
    "Remembered",
    "Table",
    "TextCells",
    "as_text",
    "find_name",
    "is_large",
    "is_missing_marker",
    "label_key",
    "matches",
    "name_key",
    "open_table",
    "parquet_partitions",
    "read_batches",
    "read_table",
    "readable_share",
    "sheet_names",
    "spaced_sample",
    "with_remembered_case",
]
