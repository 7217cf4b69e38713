"""Training rows, whether they fit in memory or must be read in batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from embedder.errors import EmbedderError
from embedder.progress import Listener, Progress
from embedder.reading import ReadOptions, Table, read_batches

SAMPLE_CELLS = 4_000_000


@dataclass(frozen=True)
class TrainingTable:
    """`sample` is the whole table, or an even draw of its rows, found at `positions` in it."""

    sample: Table
    positions: np.ndarray
    n_rows: int
    path: Path | None = None
    options: ReadOptions | None = None

    @classmethod
    def in_memory(cls, table: Table) -> Self:
        return cls(table, np.arange(len(table)), len(table))

    @classmethod
    def on_disk(cls, path: Path, options: ReadOptions, listener: Listener) -> Self:
        rng = np.random.default_rng(0)
        parts: list[Table] = []
        positions, lots, n_rows, cut = np.empty(0, np.int64), np.empty(0), 0, 1.0
        for batch in read_batches(path, options):
            room = max(50_000, SAMPLE_CELLS // len(batch.columns))
            drawn = rng.random(len(batch))
            kept = np.flatnonzero(drawn < cut)
            parts.append(batch.take(kept))
            positions, lots = np.append(positions, kept + n_rows), np.append(lots, drawn[kept])
            n_rows += len(batch)
            if len(lots) > 1.5 * room:
                cut = np.partition(lots, room)[room]
                kept = np.flatnonzero(lots < cut)
                parts = [Table.concat(parts).take(kept)]
                positions, lots = positions[kept], lots[kept]
            listener(Progress(f"Reading, {n_rows:,} rows so far", 0.0))
        if not n_rows:
            raise EmbedderError(f"'{path.name}' has no rows. Choose a file with data in it.")
        return cls(Table.concat(parts), positions, n_rows, path, options)

    def batches(self) -> Iterator[tuple[int, Table]]:
        """Each batch, with the position of its first row."""
        if self.path is None or self.options is None:
            yield 0, self.sample
            return
        start = 0
        for batch in read_batches(self.path, self.options):
            yield start, batch
            start += len(batch)
