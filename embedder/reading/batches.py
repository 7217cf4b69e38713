"""Files larger than memory."""

import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from embedder import limits
from embedder.errors import EmbedderError
from embedder.reading.opening import with_remembered_case
from embedder.reading.options import ReadOptions
from embedder.reading.parquet import Partition, parquet_size
from embedder.reading.sources import Source, as_source
from embedder.reading.streaming import parquet_tables, stream_tables
from embedder.reading.table import Table

_LARGE_CELLS = 60_000_000
_PROBE_BYTES = 2**22


def read_batches(
    path: str | os.PathLike[str],
    options: ReadOptions,
    *,
    remembered: Any = None,
    new_rows: bool = False,
    batch_rows: int = 250_000,
    partition: Partition | None = None,
) -> Iterator[Table]:
    """Yield the rows in order, about `batch_rows` at a time, in bounded memory.

    A decimal mark or date order is settled by the first batch that is asked for the column and
    shows one. The last batch has the notes on the whole file. With a `partition` of a Parquet
    `path`, only its rows are read.
    """
    if batch_rows < 1:
        raise EmbedderError(f"A batch needs at least one row, not {batch_rows}.")
    remembered = dict(remembered or {})
    options = with_remembered_case(options, remembered)
    if partition:
        return parquet_tables(as_source(path), options, remembered or {}, batch_rows, partition)
    return stream_tables(as_source(path), options, remembered or {}, batch_rows)


def is_large(path: str | os.PathLike[str]) -> bool:
    """A quick guess at whether the table should be read in batches."""
    # A pipe can be read only once.
    if Path(path).is_fifo() or Path(path).is_char_device():
        return False
    source = as_source(path)
    kind = "parquet" if source.is_folder else source.format()
    if kind == "xlsx":
        return False
    if not source.is_folder and source.size > limits.MAX_UPLOAD_BYTES:
        return True
    n_cells, n_bytes = parquet_size(source) if kind == "parquet" else _text_size(source, kind)
    return n_cells > _LARGE_CELLS or n_bytes > limits.MAX_UNPACKED_BYTES


def _text_size(source: Source, packing: str) -> tuple[int, int]:
    """Estimate the number of cells and of unpacked bytes from the start of the file."""
    with source.unpacked() as file:
        head = file.read(_PROBE_BYTES)
    if len(head) < _PROBE_BYTES:
        return 0, len(head)
    n_bytes = source.size
    if packing != "text":
        n_bytes = n_bytes * len(head) // len(zlib.compress(head))
    n_cells = max(head.count(mark) for mark in b",;\t|") + head.count(b"\n")
    return n_cells * n_bytes // len(head), n_bytes
