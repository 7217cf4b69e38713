"""Holds the encoded rows as shuffled chunks, in memory or on disk, for the network to train on."""

import math
import tempfile
from collections.abc import Iterator
from dataclasses import fields

import numpy as np

from embedder.errors import EmbedderError
from embedder.network.specification import Rows

MAX_CHUNK_ROWS = 500_000
MAX_CHUNK_CELLS = 40_000_000


def join_rows(parts: list[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    return Rows(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


class ChunkStore:
    """Deals each row to a random chunk, so that a file sorted by date trains as a shuffled one.

    The file on disk has no name, so the system removes it however this process ends.
    """

    def __init__(self, n_rows: int, n_cells_per_row: int, *, on_disk: bool, seed: int) -> None:
        n_chunks = math.ceil(n_rows / min(MAX_CHUNK_ROWS, MAX_CHUNK_CELLS // n_cells_per_row))
        self.sizes = [0] * n_chunks
        self._parts: list[list[Rows | int]] = [[] for _ in range(n_chunks)]
        self._file = tempfile.TemporaryFile() if on_disk else None  # noqa: SIM115
        self._rng = np.random.default_rng(seed)

    def add(self, rows: Rows) -> None:
        dealt = np.array_split(self._rng.permutation(len(rows)), len(self.sizes))
        # The larger shares go to the chunks that have least so far.
        for chunk, which in zip(np.argsort(self.sizes, kind="stable"), dealt, strict=True):
            self._parts[chunk].append(self._store(rows[which]))
            self.sizes[chunk] += len(which)

    def __getitem__(self, index: int) -> Rows:
        return join_rows([self._fetch(part) for part in self._parts[index]])

    def __iter__(self) -> Iterator[Rows]:
        return (self[index] for index in range(len(self.sizes)))

    def close(self) -> None:
        self._parts.clear()
        if self._file is not None:
            self._file.close()

    def _store(self, rows: Rows) -> Rows | int:
        if self._file is None:
            return rows
        try:
            offset = self._file.seek(0, 2)
            for array in vars(rows).values():
                np.save(self._file, array)
        except OSError as error:
            raise EmbedderError(
                f"Could not write the encoded rows to {tempfile.gettempdir()}: {error}. "
                "Free some space, or set TMPDIR to a larger disk."
            ) from None
        return offset

    def _fetch(self, part: Rows | int) -> Rows:
        if isinstance(part, Rows):
            return part
        assert self._file is not None
        self._file.seek(part)
        return Rows(*(np.load(self._file) for _ in fields(Rows)))
