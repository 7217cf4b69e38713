"""The encoder of a whole table: every column's vocabulary or scale."""

import numpy as np

from embedder.base.records import Record
from embedder.network.encoding.categories import Categories, unused_name
from embedder.network.encoding.numbers import NumberScale
from embedder.network.encoding.target import Target
from embedder.tables.reading import Table
from embedder.tables.roles import AnyRoles
from embedder.tables.roles.calendar import DatePart, varying_parts


def default_width(n_categories: int) -> int:
    """Return an embedding's width by fastai's rule of thumb, 1.6 n^0.56, but at most 16."""
    return min(16, max(1, round(1.6 * n_categories**0.56)))


def categorical_inputs(table: Table, roles: AnyRoles) -> dict[str, tuple[str, DatePart | None]]:
    """Map each embedded column's name to its source column and, for a date, to the part used."""
    inputs: dict[str, tuple[str, DatePart | None]] = {n: (n, None) for n in roles.categorical}
    for source in roles.dates:
        parts = varying_parts(table.dates(source))
        for part in [part for part in parts if (source, part) not in roles.unused_parts] or parts:
            inputs[unused_name(f"{source} {part}", {*table.columns, *inputs})] = (source, part)
    return inputs


class InputEncoder(Record):
    """Encodes the input columns of a table, much as a fitted `ColumnTransformer` does."""

    categorical: tuple[Categories, ...]
    numeric: tuple[NumberScale, ...]

    @property
    def sources(self) -> list[str]:
        """The table columns that a run reads."""
        embedded = [column.source for column in self.categorical]
        return list(dict.fromkeys(embedded + [scale.name for scale in self.numeric]))

    @property
    def n_numbers(self) -> int:
        return sum(scale.n_features for scale in self.numeric)

    def standardised(self, numbers: np.ndarray) -> dict[str, np.ndarray]:
        """Return each numeric column's standardised values, from the result of `numbers`."""
        starts = np.cumsum([0, *(scale.n_features for scale in self.numeric)])
        pairs = zip(self.numeric, starts, strict=False)
        return {scale.name: numbers[:, start] for scale, start in pairs}

    def codes(self, table: Table, *, exact: bool = False) -> np.ndarray:
        """Return the categories' codes, with the shape (n_rows, n_categorical)."""
        codes = np.empty((len(table), len(self.categorical)), np.int32)
        for index, column in enumerate(self.categorical):
            codes[:, index] = column.encode(table, exact=exact)
        return codes

    def numbers(self, table: Table) -> np.ndarray:
        """Return the numeric features, with the shape (n_rows, n_numbers)."""
        features = [scale.encode(table.numbers(table.find(scale.name))) for scale in self.numeric]
        return np.hstack([np.empty((len(table), 0), np.float32), *features])


class Encoder(InputEncoder):
    """Encodes the inputs and the target."""

    target: Target
