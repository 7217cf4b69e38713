"""Multiple correspondence analysis (MCA), which places the categories of several columns together.

It needs only the Burt table, which counts the rows that have each pair of categories.
"""

import numpy as np

N_AXES = 8


def mca(burt: np.ndarray, total: float, n_columns: int) -> np.ndarray:
    """Return the categories' coordinates, as (n_categories, n_axes).

    Independent columns give each axis the inertia 1 / n_columns. As Greenacre (2007) advises, an
    axis is therefore scaled by what it has beyond that.
    """
    shares = np.maximum(np.diag(burt), 1e-12) / total
    expected = np.outer(shares, shares)
    inertias, axes = np.linalg.eigh((burt / total - expected) / np.sqrt(expected) / n_columns)
    inertias, axes = inertias[::-1][:N_AXES], axes[:, ::-1][:, :N_AXES]
    beyond = np.maximum(inertias - 1 / n_columns, 0) * n_columns / (n_columns - 1)
    return np.asarray(axes / np.sqrt(shares / n_columns)[:, None] * beyond)
