"""One way through every format: a file as a sequence of tables, of which there may be just one."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from embedder.phrases import counted
from embedder.reading.cells import Cells, TextCells, from_codes
from embedder.reading.decoding import detect_encoding, open_text, telling_bytes
from embedder.reading.delimited import DelimitedText
from embedder.reading.forms import Forms
from embedder.reading.joining import join_cells
from embedder.reading.options import ReadOptions
from embedder.reading.parquet import Partition, parquet_blocks, parquet_parts, parquet_size
from embedder.reading.sources import Source, check_file_size, check_unpacked_size
from embedder.reading.table import Table
from embedder.reading.totals import FOOTER_ROWS
from embedder.reading.workbook import read_workbook

_PARQUET_BLOCK_ROWS = 500_000
_BYTES_IN_A_CELL = 4


def stream_tables(
    source: Source, options: ReadOptions, remembered: Mapping[str, Any], batch_rows: int | None
) -> Iterator[Table]:
    """Yield batches of `batch_rows`, or with None the whole table, within the size limits."""
    kind = "parquet" if source.is_folder else source.format()
    if not source.is_folder and (batch_rows is None or kind == "xlsx"):
        check_file_size(source.name, source.size)
    if kind == "xlsx":
        yield read_workbook(source, options, remembered)
    elif kind == "parquet":
        yield from parquet_tables(source, options, remembered, batch_rows)
    else:
        yield from _text_tables(source, options, remembered, batch_rows)


def parquet_memory(source: Source) -> int:
    """Parquet packs repeated values so well that its own count of bytes can be far too low."""
    n_cells, n_bytes = parquet_size(source)
    return max(n_bytes, _BYTES_IN_A_CELL * n_cells)


def parquet_tables(
    source: Source,
    options: ReadOptions,
    remembered: Mapping[str, Any],
    batch_rows: int | None,
    partition: Partition | None = None,
) -> Iterator[Table]:
    if batch_rows is None:
        check_unpacked_size(source.name, parquet_memory(source))
    resolved = replace(options, encoding=None, separator=None, header_row=None, sheet=None)
    forms = Forms(resolved, remembered)
    notes = [] if partition else [f"Read {counted(len(parquet_parts(source)), 'Parquet file')}."]
    names: list[str] = []

    def blocks() -> Iterator[list[Cells]]:
        for cells, name_notes in parquet_blocks(
            source, batch_rows or _PARQUET_BLOCK_ROWS, partition
        ):
            if not names:
                names.extend(cells)
                notes.extend(name_notes)
            yield list(cells.values())

    first_row = 0
    for columns, _ in _regrouped(blocks(), batch_rows, n_held_back=0):
        cells = dict(zip(names, columns, strict=True))
        table = Table(source.name, cells, forms, notes, first_row=first_row)
        first_row += len(table)
        yield table


def _text_tables(
    source: Source, options: ReadOptions, remembered: Mapping[str, Any], batch_rows: int | None
) -> Iterator[Table]:
    sample = telling_bytes(source, limited=batch_rows is None)
    encoding = options.encoding or detect_encoding(source, sample, remembered.get("encoding"))
    packing = source.format()
    unpacked = [] if packing == "text" else [f"Unpacked a {packing} file."]
    with open_text(source, encoding) as stream:
        options = replace(options, encoding=encoding, sheet=None)
        text = DelimitedText(source.name, stream, options, remembered)
        forms = Forms(text.options, remembered)
        first_row = 0
        for columns, is_last in _regrouped(text.blocks(), batch_rows, n_held_back=FOOTER_ROWS):
            cells = text.grid.clean(columns, is_last=is_last)
            notes = dict.fromkeys(unpacked + text.grid.notes)
            table = Table(source.name, cells, forms, notes, first_row=first_row)
            if len(table) or (is_last and not first_row):
                first_row += len(table)
                yield table


def _regrouped(
    blocks: Iterable[list[Cells]], batch_rows: int | None, n_held_back: int
) -> Iterator[tuple[list[Cells], bool]]:
    """Yield columns of `batch_rows`, and whether they are the last, which hold any footer whole."""
    waiting: list[list[Cells]] = []
    for block in blocks:
        waiting = waiting or [[] for _ in block]
        for parts, cells in zip(waiting, block, strict=True):
            parts.append(cells)
        n_rows = sum(map(len, waiting[0])) if waiting else 0
        if batch_rows and n_rows > batch_rows + n_held_back:
            columns, start = _joined(waiting), 0
            while n_rows - start > batch_rows + n_held_back:
                yield [_slice(cells, start, start + batch_rows) for cells in columns], False
                start += batch_rows
            waiting = [[_slice(cells, start, n_rows)] for cells in columns]
    yield _joined(waiting), True


def _joined(waiting: list[list[Cells]]) -> list[Cells]:
    columns = []
    for parts in waiting:
        filled = [part for part in parts if len(part)] or parts[:1]
        columns.append(filled[0] if len(filled) == 1 else join_cells(filled))
        # Each column's parts are let go before the next column is joined.
        del parts[:], filled
        pa.default_memory_pool().release_unused()
    return columns


def _slice(cells: Cells, start: int, stop: int) -> Cells:
    if isinstance(cells, TextCells):
        return from_codes(cells.codes[start:stop], cells.values, ordered=cells.ordered)
    return cells.take(np.arange(start, stop))
