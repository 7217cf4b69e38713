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
    """Rows share a cell if they agree in these categories, and in the range of each number.

    `edges` cut the standardised numbers into ranges. With no inputs, all rows share one cell.
    """

    categorical: tuple[str, ...] = ()
    edges: dict[str, tuple[float, ...]] = Field(default_factory=dict)
    n_cells: int = Field(default=0, ge=0)

    @property
    def inputs(self) -> tuple[str, ...]:
        return (*self.categorical, *self.edges)

    def radices(self, encoder: Encoder) -> list[int]:
        """How many values each input can take. A column's last is for unseen labels."""
        sizes = {column.name: len(column) for column in encoder.categorical}
        return [
            1 + n
            for n in (*map(sizes.__getitem__, self.categorical), *map(len, self.edges.values()))
        ]

    def keys(self, encoder: Encoder, codes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Each row's cell, as the whole number whose digits are its codes and ranges."""
        names, standard = [c.name for c in encoder.categorical], encoder.standardised(numbers)
        digits = [codes[:, names.index(name)] for name in self.categorical]
        digits += [np.searchsorted(cuts, standard[n], "right") for n, cuts in self.edges.items()]
        keys = np.zeros(len(codes), np.int64)
        for digit, radix in zip(digits, self.radices(encoder), strict=True):
            keys = keys * radix + digit
        return keys


@dataclass(frozen=True)
class Corrections:
    """An output is `network_share` of the network's, plus the shift of each cell that a row is in.

    For each combination, `keys` is (n_cells,) in rising order and `shifts` (n_cells, n_outputs).
    `rows` counts the training rows behind each shift.
    """

    network_share: float = 1.0
    combinations: tuple[Combination, ...] = ()
    keys: tuple[np.ndarray, ...] = ()
    shifts: tuple[np.ndarray, ...] = ()
    rows: tuple[np.ndarray, ...] = ()

    def to_stored(self) -> dict[str, np.ndarray]:
        """The arrays, by their names in a run's file."""
        parts = {"keys": self.keys, "shifts": self.shifts, "rows": self.rows}
        return {
            f"combination{at}/{name}": array
            for name, arrays in parts.items()
            for at, array in enumerate(arrays)
        }

    def applied(
        self, outputs: np.ndarray, encoder: Encoder, codes: np.ndarray, numbers: np.ndarray
    ) -> np.ndarray:
        total = self.network_share * outputs
        for combination, keys, shifts in zip(
            self.combinations, self.keys, self.shifts, strict=True
        ):
            wanted = combination.keys(encoder, codes, numbers)
            places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            total += shifts[places] * (keys[places] == wanted)[:, None]
        return total
