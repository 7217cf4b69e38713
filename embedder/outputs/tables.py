"""A column's categories with their coordinates, as a table."""

import numpy as np
import pandas as pd

from embedder.run import Column


def coordinate_table(
    column: Column, *, points: np.ndarray | None = None, vectors: np.ndarray | None = None
) -> pd.DataFrame:
    """category and rows; then x, y and z for a map's `points`; then v1, v2, ... for `vectors`."""
    table = {"category": pd.array(column.labels, dtype="str"), "rows": column.counts}
    if points is not None:
        table |= dict(zip("xyz", points.T, strict=False))
    if vectors is not None:
        table |= {f"v{axis}": values for axis, values in enumerate(vectors.T, start=1)}
    return pd.DataFrame(table)
