"""Look-up tables that correct the network's predictions, one for each combination of inputs.

A network is smooth. It learns slowly, or not at all, that one manager grants one resource, or that
a gain of exactly 7,688 means something that 7,700 does not. A table of cells holds such facts at
once. The maps never see these tables, so what they learn takes nothing from the embeddings.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from embedder.base.records import Record
from embedder.network.encoding.encoder import Encoder

# Keys are stored as doubles, which are exact up to here.
MAX_KEY = 2**53


class Combination(Record):
    """The inputs that define the cells of one look-up table.

    Rows share a cell if they have the same categories, and each of their numbers is in the same
    range. `edges` cut the standardised numbers into ranges. With no inputs, all rows share one
    cell.
    """

    categorical: tuple[str, ...] = ()
    edges: dict[str, tuple[float, ...]] = Field(default_factory=dict)
    n_cells: int = Field(default=0, ge=0)

    @property
    def inputs(self) -> tuple[str, ...]:
        return (*self.categorical, *self.edges)

    def radices(self, encoder: Encoder) -> list[int]:
        """Return how many values each input can take, with one for a column's unseen labels."""
        sizes = {column.name: len(column) for column in encoder.categorical}
        return [
            1 + n
            for n in (*map(sizes.__getitem__, self.categorical), *map(len, self.edges.values()))
        ]

    def keys(self, encoder: Encoder, codes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Return each row's cell, as the whole number whose digits are its codes and ranges."""
        names, standard = [c.name for c in encoder.categorical], encoder.standardised(numbers)
        digits = [codes[:, names.index(name)] for name in self.categorical]
        digits += [np.searchsorted(cuts, standard[n], "right") for n, cuts in self.edges.items()]
        keys = np.zeros(len(codes), np.int64)
        for digit, radix in zip(digits, self.radices(encoder), strict=True):
            keys = keys * radix + digit
        return keys


@dataclass(frozen=True)
class Corrections:
    """A run's fitted look-up tables.

    A corrected output is `network_share` times the network's output, plus the shift of each cell
    that the row is in. For each combination, `keys` has the shape (n_cells,) and is sorted, and
    `shifts` has the shape (n_cells, n_outputs). `rows` counts the training rows behind each shift.
    """

    network_share: float = 1.0
    combinations: tuple[Combination, ...] = ()
    keys: tuple[np.ndarray, ...] = ()
    shifts: tuple[np.ndarray, ...] = ()
    rows: tuple[np.ndarray, ...] = ()

    def to_stored(self) -> dict[str, np.ndarray]:
        """Return the arrays by their names in a run's file."""
        parts = {"keys": self.keys, "shifts": self.shifts, "rows": self.rows}
        return {
            f"combination{index}/{name}": array
            for name, arrays in parts.items()
            for index, array in enumerate(arrays)
        }

    def applied(
        self, outputs: np.ndarray, encoder: Encoder, codes: np.ndarray, numbers: np.ndarray
    ) -> np.ndarray:
        """Return the corrected outputs. A row in a cell that is not listed gets no shift."""
        total = self.network_share * outputs
        for combination, keys, shifts in zip(
            self.combinations, self.keys, self.shifts, strict=True
        ):
            wanted = combination.keys(encoder, codes, numbers)
            places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            total += shifts[places] * (keys[places] == wanted)[:, None]
        return total
