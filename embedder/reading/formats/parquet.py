"""A Parquet file, or a folder of them, as a grid."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from embedder.errors import EmbedderError
from embedder.phrases import counted, listed
from embedder.reading.cells import Cells
from embedder.reading.formats.frames import arrow_cells
from embedder.reading.formats.grid import Grid, Row
from embedder.reading.formats.sources import Source, as_source
from embedder.reading.names import check_column_count

_BLOCK_ROWS = 500_000
_BYTES_IN_A_CELL = 4


@dataclass(frozen=True)
class Partition:
    """Row groups of one file, or all of them, and the values that its path adds to each row."""

    file: Source
    added: dict[str, str | None]
    row_groups: list[int] | None = None
    header: Row | None = None


def parquet_grid(source: Source, batch_rows: int | None, partition: Partition | None) -> Grid:
    if batch_rows is None:
        # Parquet packs repeated values so well that its own count of bytes can be far too low.
        n_cells, n_bytes = parquet_size(source)
        source.check_unpacked_size(max(n_bytes, _BYTES_IN_A_CELL * n_cells))
    parts = [partition] if partition else _files(source)
    header = parts[0].header or _header(parts[0])
    blocks = (block for part in parts for block in _blocks(part, header, batch_rows or _BLOCK_ROWS))
    notes = [] if partition else [f"Read {counted(len(parts), 'Parquet file')}."]
    return Grid(source.name, notes, header, blocks)


def parquet_size(source: Source) -> tuple[int, int]:
    """Return the number of cells and of unpacked bytes, from the metadata alone."""
    groups = [group for part in _files(source) for group in _row_groups(part)]
    return sum(g.num_rows * g.num_columns for g in groups), sum(g.total_byte_size for g in groups)


def parquet_partitions(path: str | os.PathLike[str], n_rows: int) -> list[Partition]:
    """Pieces of about `n_rows` that can be read apart, in order. None if `path` is not Parquet."""
    if (source := as_source(Path(path).absolute())).format != "parquet":
        return []
    parts, found = _files(source), []
    header = _header(parts[0])
    for part in parts:
        piece = np.cumsum([0, *(group.num_rows for group in _row_groups(part))])[:-1] // n_rows
        for groups in np.split(np.arange(len(piece)), np.flatnonzero(np.diff(piece)) + 1):
            found.append(Partition(part.file, part.added, groups.tolist(), header))
    return found


def _files(source: Source) -> list[Partition]:
    from pyarrow import dataset

    if not isinstance(folder := source.content, Path) or not folder.is_dir():
        return [Partition(source, {})]
    paths = sorted(map(Path, dataset.dataset(folder.absolute(), pa.schema([])).files))
    found = [path for path in paths if Source(path.name, path).format == "parquet"]
    if not found:
        raise EmbedderError(
            f"{source.name} is a folder with no Parquet files. Name a file instead."
        )
    # A damaged file among them is refused when it is opened.
    folders = {path.parent for path in found}
    found = sorted({*found, *(p for p in paths if p.suffix == ".parquet" and p.parent in folders)})
    parts = []
    for path in found:
        # As text, so that store=007 stays as it is.
        inner = f"/{path.relative_to(folder.absolute()).as_posix()}"
        names = [unquote(name) for name in re.findall("/([^/=]*)=[^/]*(?=/)", inner)]
        hive = dataset.HivePartitioning(pa.schema(dict.fromkeys(names, pa.string())))
        added = dict.fromkeys(names) | dataset.get_partition_keys(hive.parse(inner))
        parts.append(Partition(Source(path.name, path), added))
    return parts


def _header(part: Partition) -> Row:
    with _open(part.file) as file:
        stored = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    check_column_count(len(stored))
    return [*stored, *(name for name in part.added if name not in stored)]


def _row_groups(part: Partition) -> list[Any]:
    with _open(part.file) as file:
        return [file.metadata.row_group(group) for group in range(file.num_row_groups)]


def _blocks(part: Partition, header: Row, n_rows: int) -> Iterator[list[Cells]]:
    """Yield the columns of up to `n_rows` rows at a time, and at least once."""
    names = _header(part)
    if different := sorted(set(header) ^ set(names)):
        raise EmbedderError(
            f"The Parquet files in a folder must have the same columns, but {part.file.name} "
            f"differs from the first in {listed(different)}. Move it out of the folder."
        )
    order = range(len(names)) if names == header else [names.index(name) for name in header]
    with _open(part.file) as file:
        batches = file.iter_batches(n_rows, part.row_groups, use_threads=False)
        for batch in chain(
            [file.schema_arrow.empty_table()], batches if file.metadata.num_rows else []
        ):
            batch.validate(full=True)
            arrays = [batch[n] for n, name in enumerate(batch.schema.names) if name in names]
            arrays += [pa.repeat(part.added[name], len(batch)) for name in names[len(arrays) :]]
            yield [arrow_cells(arrays[at]) for at in order]


@contextmanager
def _open(source: Source) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    content = source.content
    try:
        with ParquetFile(
            pa.BufferReader(content) if isinstance(content, bytes) else content,
            buffer_size=2**20,
            pre_buffer=False,
        ) as file:
            yield file
    except EmbedderError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise source.unreadable(error) from None
