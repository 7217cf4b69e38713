"""Reading a Parquet file, or a folder of them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from embedder.errors import EmbedderError
from embedder.phrases import listed
from embedder.reading.cells import Cells
from embedder.reading.frames import named_cells
from embedder.reading.names import check_column_count
from embedder.reading.sources import Source

_NO_PARTITION_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Partition:
    """Some row groups of one file. `columns` are those of the first file in its folder."""

    file: Path
    row_groups: tuple[int, ...]
    columns: tuple[str, ...]


def parquet_files(path: str | os.PathLike[str]) -> list[Path]:
    """The Parquet file at `path`, or those under it, sorted. Empty if there are none."""
    root = Path(path)
    found = [
        file
        for file in (sorted(root.rglob("*")) if root.is_dir() else [root])
        # Writers keep their bookkeeping in files such as _metadata and .part.crc.
        if not any(part.startswith(("_", ".")) for part in file.relative_to(root).parts)
    ]
    return [f for f in found if f.is_file() and Source(f.name, f).format() == "parquet"]


def parquet_parts(source: Source) -> list[Source]:
    if not isinstance(source.content, Path) or not source.is_folder:
        return [source]
    files = parquet_files(source.content)
    if not files:
        raise EmbedderError(
            f"{source.name} is a folder with no Parquet files in it. Name a file instead."
        )
    folders = {file.parent for file in files}
    for file in sorted(set(source.content.rglob("[!._]*.parquet")) - set(files)):
        if file.is_file() and file.parent in folders:
            raise Source(file.name, file).unreadable(ValueError("no Parquet header"))
    return [Source(file.name, file) for file in files]


def parquet_size(source: Source) -> tuple[int, int]:
    """Return the number of cells and of unpacked bytes, from the metadata alone."""
    n_cells = n_bytes = 0
    for part in parquet_parts(source):
        with _open(part) as file:
            metadata = file.metadata
            n_cells += metadata.num_rows * metadata.num_columns
            groups = map(metadata.row_group, range(metadata.num_row_groups))
            n_bytes += sum(group.total_byte_size for group in groups)
    return n_cells, n_bytes


def parquet_partitions(path: str | os.PathLike[str], n_rows: int) -> list[Partition]:
    """Pieces of about `n_rows` that can be read apart, in order. None if `path` is not Parquet."""
    if not parquet_files(path):
        return []
    source = Source(Path(path).name, Path(path))
    found: list[Partition] = []
    for part in parquet_parts(source):
        assert isinstance(part.content, Path)
        with _open(part) as file:
            columns = found[0].columns if found else tuple(_columns(source, part, file)[1])
            pieces: list[list[int]] = [[]]
            n_taken = 0
            for group in range(file.metadata.num_row_groups):
                if n_taken >= n_rows:
                    pieces.append([])
                    n_taken = 0
                pieces[-1].append(group)
                n_taken += file.metadata.row_group(group).num_rows
        found += [Partition(part.content.absolute(), tuple(groups), columns) for groups in pieces]
    return found


def parquet_blocks(
    source: Source, n_rows: int, partition: Partition | None = None
) -> Iterator[tuple[dict[str, Cells], list[str]]]:
    """Yield columns and notes for up to `n_rows` rows at a time, and at least once."""
    header = list(partition.columns) if partition else []
    parts = [Source(partition.file.name, partition.file)] if partition else parquet_parts(source)
    for part in parts:
        with _open(part) as file:
            from_path, names = _columns(source, part, file)
            header = header or names
            if different := sorted(set(header) ^ set(names)):
                raise EmbedderError(
                    f"The Parquet files in a folder must have the same columns, but {part.name} "
                    f"differs from the first in {listed(different)}. Move it out of the folder."
                )
            groups = list(partition.row_groups if partition else range(file.num_row_groups))
            batches = [file.schema_arrow.empty_table()]
            if any(file.metadata.row_group(group).num_rows for group in groups):
                batches = file.iter_batches(n_rows, groups, use_threads=False)
            for batch in batches:
                batch.validate(full=True)
                found = list(zip(batch.schema.names, batch.columns, strict=True))
                found += [(name, pa.repeat(text, len(batch))) for name, text in from_path.items()]
                found = [(name, array) for name, array in found if name in header]
                if names != header:
                    found.sort(key=lambda pair: header.index(pair[0]))
                yield named_cells(header, [array for _, array in found])


def _columns(source: Source, part: Source, file: Any) -> tuple[dict[str, str], list[str]]:
    """The values that the file's path adds to every row, and the names of all its columns."""
    stored = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    added = {name: text for name, text in _path_values(source, part).items() if name not in stored}
    check_column_count(len(stored) + len(added))
    return added, [*stored, *added]


def _path_values(folder: Source, part: Source) -> dict[str, str]:
    """The columns that a path such as year=2024/part.parquet stands for."""
    if not isinstance(folder.content, Path) or not isinstance(part.content, Path):
        return {}
    steps = part.content.absolute().relative_to(folder.content.absolute()).parts[:-1]
    pairs = (step.split("=", 1) for step in steps if "=" in step)
    return {unquote(name): unquote(text).replace(_NO_PARTITION_VALUE, "") for name, text in pairs}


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
