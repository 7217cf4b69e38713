"""The roles that a column can have, and how many values it has when it is read in one of them."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from embedder.tables.reading import Table, TextCells

Role = Literal["categorical", "numeric", "date", "weight", "exposure", "label", "ignore"]
# These roles say how much a row counts. They are not inputs of the network.
WEIGHING: tuple[Role, ...] = ("weight", "exposure")
_MOST_LABELS_TO_MERGE = 200_000


class Suggestion(NamedTuple):
    """A suggested role with its reason. `is_outcome` marks an outcome column."""

    role: Role
    reason: str
    # The input for whose sake this column is a label, or is ignored.
    beside: str | None = None
    is_outcome: bool = False


def read_as(role: Role) -> Role:
    """Return the role that says how a column is parsed. A weight, for example, is numeric."""
    return "numeric" if role in WEIGHING else "categorical" if role == "label" else role


def count_values(table: Table, name: str, role: Role) -> tuple[int, int]:
    """Return how many values are distinct and how many are missing, when read in that role."""
    cells = table.cells(name)
    if (kind := read_as(role)) in ("numeric", "date"):
        values = table.numbers(name) if kind == "numeric" else table.dates(name)
        missing = np.isnan(values)
        return len(pd.unique(values[~missing])), int(missing.sum())
    if not isinstance(cells, TextCells):
        return pc.count_distinct(cells).as_py(), cells.null_count
    if role == "ignore" and len(cells.values) > _MOST_LABELS_TO_MERGE:
        used = np.bincount(cells.codes.astype(np.int64) + 1, minlength=1)
        return int(np.count_nonzero(used[1:])), int(used[0])
    labels = table.labels(name)
    return len(labels.categories), int((labels.codes < 0).sum())
