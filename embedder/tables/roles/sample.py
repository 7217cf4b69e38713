"""The rows on which the suggestions compare columns: a random sample, drawn once for each table."""

from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from embedder.errors import EmbedderError
from embedder.tables.reading import Table
from embedder.tables.roles.column_types import holds_numbers

_MOST_ROWS = 20_000


class Sample(NamedTuple):
    """Rows in random order, and their values in every column that reads as numbers."""

    rows: np.ndarray
    numbers: dict[str, np.ndarray]

    def values(self, table: Table, name: str) -> np.ndarray:
        """Return a column's numbers, or else its labels' codes. A blank is NaN in both."""
        if name in self.numbers:
            return self.numbers[name]
        codes = table.labels(name).codes[self.rows]
        return np.where(codes < 0, np.nan, codes)


_samples: "WeakKeyDictionary[Table, Sample]" = WeakKeyDictionary()


def sample_of(table: Table) -> Sample:
    if table not in _samples:
        rows = np.random.default_rng(0).permutation(len(table))[:_MOST_ROWS].copy()
        numbers = {}
        for name in table.columns:
            with suppress(EmbedderError):
                if holds_numbers(table, name):
                    numbers[name] = table.numbers(name)[rows]
        _samples[table] = Sample(rows, numbers)
    return _samples[table]
