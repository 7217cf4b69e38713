"""Project vectors by principal component analysis (PCA), with signs that are stable across runs."""

import numpy as np

from embedder.stats.pca import principal_components


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-30)


def pca(vectors: np.ndarray, orientation: np.ndarray, dims: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the points, of shape (n, dims), and each axis's share of the variance.

    The points are the centred vectors times the leading eigenvectors of their covariance. The sign
    of an eigenvector is arbitrary, so it is chosen from what retraining cannot change: a higher
    `orientation`, such as the mean target, lies to the right, and later labels lie higher up. The
    skew of the points along an axis counts too, and decides where those say little.
    """
    centred = vectors - vectors.mean(axis=0, dtype=np.float64)
    variances, axes = principal_components(centred)
    n_real = min(dims, int(np.sum(variances > 1e-12 * variances[0])))
    points, shares = np.zeros((len(vectors), dims)), np.zeros(dims)
    points[:, :n_real] = centred @ axes[:, :n_real]
    shares[:n_real] = variances[:n_real] / variances.sum()
    standard = _standardised(points)
    lean = _standardised(np.arange(len(points))) @ standard / len(points)
    lean += 0.5 * np.tanh(np.mean(standard**3, axis=0))
    lean[0] += 5 * np.mean(_standardised(orientation) * standard[:, 0])
    return points * np.where(lean < 0, -1, 1), shares
