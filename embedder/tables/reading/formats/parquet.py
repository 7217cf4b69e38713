"""Reads a Parquet file, or a folder of them, as a grid."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedder.base.text import counted, listed
from embedder.errors import EmbedderError
from embedder.tables.reading.cells import Cells, from_codes
from embedder.tables.reading.formats.dataframes import arrow_cells
from embedder.tables.reading.formats.grid import Grid, Named, Row
from embedder.tables.reading.formats.sources import Source, as_source
from embedder.tables.reading.names import check_column_count

_BLOCK_ROWS = 500_000
_BYTES_IN_A_CELL = 4
_LOGGED_TABLES = {
    "_delta_log": "a Delta",
    ".hoodie": "a Hudi",
    "metadata/*.metadata.json": "an Iceberg",
}


@dataclass(frozen=True)
class Partition:
    """Some or all row groups of one file, with the values that its path has `added` to each row."""

    file: Source
    added: dict[str, str | None]
    row_groups: list[int] | None = None
    header: Row | None = None


class ParquetGrid(Grid):
    """The rows of a Parquet source, or of one `partition` of it, read in blocks."""

    def __init__(self, source: Source, batch_rows: int | None, partition: Partition | None) -> None:
        if batch_rows is None:
            # Parquet packs repeated values so well that its own count of bytes can be far too low.
            n_cells, n_bytes = parquet_size(source)
            source.check_unpacked_size(max(n_bytes, _BYTES_IN_A_CELL * n_cells))
        self._source, self._batch_rows = source, batch_rows
        self._parts = parts = [partition] if partition else _files(source)
        self._unsent: list[pa.Table] = []
        notes = [] if partition else [f"Read {counted(len(parts), 'Parquet file')}."]
        super().__init__(source.name, notes, parts[0].header or _header(parts[0]))

    def below(self, header: Row, first: int, *, new_rows: bool) -> Iterator[list[Cells]]:
        n_bytes = 0
        for part in self._parts:
            for arrays, types in _blocks(part, header, self._batch_rows or _BLOCK_ROWS):
                n_bytes = sum(map(_unpacked_bytes, arrays), 0 if self._batch_rows else n_bytes)
                self._source.check_unpacked_size(n_bytes)
                if new_rows:
                    stored = [array.cast(kind) for array, kind in zip(arrays, types, strict=True)]
                    self._unsent.append(pa.table(stored, [str(n) for n in range(len(stored))]))
                yield [_cells(array) for array in arrays]

    def finished(self, columns: Named) -> tuple[Named, Named]:
        """Also return new rows as stored, to be written unchanged beside their predictions."""
        n_rows = len(next(iter(columns.values()), ()))
        taken, self._unsent = _split(self._unsent, n_rows)
        stored = {}
        for position, name in enumerate(columns if taken else ()):
            # The files of a folder may differ in a column's type.
            with suppress(pa.ArrowException):
                parts = [table.select([position]) for table in taken]
                stored[name] = pa.concat_tables(parts, promote_options="permissive")[0]
        return columns, stored


def _cells(array: pa.Array) -> Cells:
    """Convert a column to cells, reusing Parquet's dictionary of text to save hashing it again."""
    if pa.types.is_dictionary(array.type) and array.type.value_type == pa.string():
        codes = array.indices.cast(pa.int32()).fill_null(-1).to_numpy()
        return from_codes(codes, array.dictionary, ordered=array.type.ordered)
    return arrow_cells(array)


def _split(tables: list[pa.Table], n_rows: int) -> tuple[list[pa.Table], list[pa.Table]]:
    """Split a list of tables into the first `n_rows` rows and the rest."""
    taken, rest = [], []
    for table in tables:
        taken += [table[:n_rows]] if n_rows > 0 and len(table) else []
        rest += [table[max(n_rows, 0) :]] if n_rows < len(table) else []
        n_rows -= len(table)
    return taken or tables[:1], rest


def _unpacked_bytes(array: pa.Array) -> int:
    """Return the size that the column would have without dictionary encoding."""
    kind = array.type
    if pa.types.is_dictionary(kind) and not pa.types.is_primitive(kind.value_type):
        with suppress(pa.ArrowNotImplementedError):
            return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(kind):
        return sum(map(_unpacked_bytes, array.flatten()))
    return _unpacked_bytes(array.values) if pa.types.is_nested(kind) else array.nbytes


def parquet_size(source: Source) -> tuple[int, int]:
    """Return the number of cells and of unpacked bytes, from the metadata alone."""
    groups = [group for part in _files(source) for group in _row_groups(part)]
    return sum(g.num_rows * g.num_columns for g in groups), sum(g.total_byte_size for g in groups)


def parquet_partitions(path: str | os.PathLike[str], n_rows: int) -> list[Partition]:
    """Split a Parquet source into pieces of about `n_rows` that can be read separately.

    The pieces are in order. The list is empty if `path` is not Parquet.
    """
    if (source := as_source(Path(path).absolute())).format != "parquet":
        return []
    parts, partitions = _files(source), []
    header = _header(parts[0])
    for part in parts:
        piece = np.cumsum([0, *(group.num_rows for group in _row_groups(part))])[:-1] // n_rows
        for groups in np.split(np.arange(len(piece)), np.flatnonzero(np.diff(piece)) + 1):
            partitions.append(Partition(part.file, part.added, groups.tolist(), header))
    return partitions


def _files(source: Source) -> list[Partition]:
    """Return a partition for each data file, with the values of its Hive-style folder names."""
    from pyarrow import dataset

    if not isinstance(folder := source.content, Path) or not folder.is_dir():
        return [Partition(source, {})]
    roots = [folder, *takewhile(lambda _: "=" in folder.name, folder.absolute().parents)]
    for log, kind in _LOGGED_TABLES.items():
        if any(any(root.glob(log)) for root in roots):
            raise EmbedderError(
                f"{source.name} is {kind} table, whose folder also keeps the files of deleted and "
                "replaced rows. Export the table as plain Parquet or CSV."
            )
    paths = sorted(map(Path, dataset.dataset(folder.absolute(), pa.schema([])).files))
    data_files = [path for path in paths if Source(path.name, path).format == "parquet"]
    if not data_files:
        raise EmbedderError(
            f"{source.name} is a folder with no Parquet files. Name a file instead."
        )
    # A damaged file among them is refused when it is opened.
    folders = {path.parent for path in data_files}
    in_table = (path for path in paths if path.parent in folders or "=" in path.parent.name)
    suffixes = {".parquet", *(path.suffix for path in data_files)}
    data_files = sorted({*data_files, *(path for path in in_table if path.suffix in suffixes)})
    parts = []
    for path in data_files:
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


def _blocks(
    part: Partition, header: Row, n_rows: int
) -> Iterator[tuple[list[pa.Array], list[pa.DataType]]]:
    """Yield columns of up to `n_rows`, at least once, and the types that they are stored in."""
    names = _header(part)
    if different := sorted(set(header) ^ set(names)):
        raise EmbedderError(
            f"The Parquet files in a folder must have the same columns, but {part.file.name} "
            f"differs from the first in {listed(different)}. Move it out of the folder."
        )
    order = range(len(names)) if names == header else [names.index(name) for name in header]
    with _open(part.file) as file:
        schema, coded = file.schema_arrow, _dictionary_coded(file)
    types = [field.type for field in schema if field.name in names]
    types += [pa.string()] * (len(names) - len(types))
    with _open(part.file, coded) as file:
        groups = range(file.num_row_groups) if part.row_groups is None else part.row_groups
        # Each row group has its own dictionaries.
        filled = (group for group in groups if file.metadata.row_group(group).num_rows)
        batches = (b for g in filled for b in file.iter_batches(n_rows, [g], use_threads=False))
        for batch in chain([pa.RecordBatch.from_pylist([], file.schema_arrow)], batches):
            batch.validate(full=True)
            arrays = [batch[n] for n, name in enumerate(schema.names) if name in names]
            added = (pa.scalar(part.added[name], pa.string()) for name in names[len(arrays) :])
            arrays += [pa.repeat(text, len(batch)) for text in added]
            yield [arrays[position] for position in order], [types[position] for position in order]


def _dictionary_coded(file: Any) -> list[str]:
    """Return the text columns to read as codes, so that a long value is not held for each row."""
    metadata = file.metadata
    # Asking for these would lose the order of their categories.
    categories = {field.name for field in file.schema_arrow if pa.types.is_dictionary(field.type)}
    groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
    return [
        column.path
        for index, column in enumerate(map(metadata.schema.column, range(metadata.num_columns)))
        if column.physical_type == "BYTE_ARRAY"
        and column.path not in categories
        and not any("DELTA" in name for g in groups for name in g.column(index).encodings)
        and all(group.column(index).has_dictionary_page for group in groups if group.num_rows)
    ]


@contextmanager
def _open(source: Source, coded: list[str] | None = None) -> Iterator[Any]:
    # Importing these lets Arrow give pandas' periods and intervals their types.
    import pandas.core.arrays.arrow.extension_types  # noqa: F401
    from pyarrow.parquet import ParquetFile

    content = source.content
    try:
        with ParquetFile(
            pa.BufferReader(content) if isinstance(content, bytes) else content,
            read_dictionary=coded,
            buffer_size=2**20,
            pre_buffer=False,
            # Nanoseconds end in 2262, and warehouses write 9999-12-31 for "no end".
            coerce_int96_timestamp_unit="us",
        ) as file:
            yield file
    except EmbedderError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise source.unreadable(error) from None
