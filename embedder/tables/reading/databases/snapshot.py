"""Keeps all the rows that a query gave, so that they can be read again.

Training passes over a large table several times. Asked again, a database may give other rows, or
the same in another order, so it is asked once.
"""

import tempfile
import threading
import weakref
from collections.abc import Iterator

import pyarrow as pa

from embedder.base import limits
from embedder.base.text import counted
from embedder.errors import EmbedderError
from embedder.tables.reading.cells import Cells, from_strings
from embedder.tables.reading.databases.columns import common_type, in_type
from embedder.tables.reading.formats.dataframes import arrow_cells
from embedder.tables.reading.formats.durations import clock_texts
from embedder.tables.reading.formats.grid import Grid, Named, Row
from embedder.tables.reading.names import check_column_count
from embedder.tables.reading.options import Origin, Remembered

_BYTES_BEFORE_DISK = 2**24


class Snapshot:
    """The fetched rows, as compressed Arrow blocks.

    A snapshot that is `in_memory` keeps to the limit for a table that is read whole. Any other
    spills to a file with no name, which the system removes however this process ends.
    """

    def __init__(self, name: str, origin: Origin, header: Row, *, in_memory: bool) -> None:
        if not header:
            raise EmbedderError(f"There are no columns in {name}. Select some, or * for all.")
        check_column_count(len(header))
        self.name, self.origin, self.header, self.in_memory = name, origin, header, in_memory
        self.n_rows = self.n_bytes = 0
        self.notes: list[str] = []
        # MySQL's drivers give a TIME as a duration, though it is more often a time of day.
        self.durations_may_be_times = False
        self._types: list[set[pa.DataType]] = [set() for _ in header]
        self._places: list[tuple[int, int]] = []
        self._file = tempfile.SpooledTemporaryFile(0 if in_memory else _BYTES_BEFORE_DISK)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def add(self, block: list[pa.Array]) -> None:
        batch = pa.record_batch(block, [str(position) for position in range(len(block))])
        self.n_rows, self.n_bytes = self.n_rows + len(batch), self.n_bytes + batch.nbytes
        if self.in_memory:
            self.check_size()
        for types, column in zip(self._types, block, strict=True):
            types.add(column.type)
        packed = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
        with pa.ipc.new_stream(packed, batch.schema, options=options) as writer:
            writer.write(batch)
        try:
            self._places.append((self._file.tell(), self._file.write(packed.getvalue())))
        except OSError as error:
            raise EmbedderError(
                f"Could not write the fetched rows to {tempfile.gettempdir()}: {error}. "
                "Free some space, or set TMPDIR to a larger disk."
            ) from None

    def check_size(self) -> None:
        if self.n_bytes > limits.MAX_UNPACKED_BYTES:
            raise EmbedderError(
                f"The limit is {limits.MAX_UNPACKED_BYTES // 2**20:,} MB for a table that is read "
                f"whole, and {self.name} is larger. Query fewer rows or columns."
            )

    def tables(self, n_rows: int) -> Iterator[pa.Table]:
        """Yield the rows, at least `n_rows` at a time until the last, with one type per column."""
        types = list(map(common_type, self._types))
        options = pa.ipc.IpcReadOptions(use_threads=False)
        waiting: list[pa.RecordBatch] = []
        for start, size in self._places:
            with self._lock:
                self._file.seek(start)
                packed = self._file.read(size)
            batch = pa.ipc.open_stream(packed, options=options).read_next_batch()
            waiting.append(pa.record_batch(list(map(in_type, batch, types)), batch.schema.names))
            if sum(map(len, waiting)) >= n_rows or (start, size) == self._places[-1]:
                yield pa.Table.from_batches(waiting)
                waiting = []


class SnapshotGrid(Grid):
    """The rows of a `Snapshot` as a grid."""

    _BLOCK_ROWS = 250_000

    def __init__(
        self, snapshot: Snapshot, name: str | None, batch_rows: int | None, remembered: Remembered
    ) -> None:
        if batch_rows is None:
            snapshot.check_size()
        notes = [
            f"Fetched {counted(snapshot.n_rows, 'row')} from {snapshot.name}.",
            *snapshot.notes,
        ]
        super().__init__(name or snapshot.name, notes, snapshot.header, origin=snapshot.origin)
        self._tables = snapshot.tables(batch_rows or self._BLOCK_ROWS)
        self._unsent: list[pa.Table] = []
        self._writes_times = snapshot.durations_may_be_times and remembered.rules.mysql_times

    def below(self, header: Row, first: int, *, new_rows: bool) -> Iterator[list[Cells]]:
        for table in self._tables:
            self._unsent += [table] if new_rows else []
            yield [self._cells(column) for column in table.columns]

    def _cells(self, column: pa.ChunkedArray) -> Cells:
        cells = arrow_cells(column)
        is_time = self._writes_times and pa.types.is_duration(column.type)
        return from_strings(clock_texts(cells)) if is_time else cells

    def finished(self, columns: Named) -> tuple[Named, Named]:
        """Also return new rows in the database's types, to be written beside their predictions."""
        if not self._unsent:
            return columns, {}
        rows, n_rows = pa.concat_tables(self._unsent), len(next(iter(columns.values())))
        self._unsent = [rows[n_rows:]]
        return columns, dict(zip(columns, rows[:n_rows].columns, strict=True))
