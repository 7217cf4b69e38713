"""Principal component analysis, and the rotation of one set of points onto another."""

import numpy as np


def principal_components(
    centred: np.ndarray, weights: np.ndarray | None = None, *, all_axes: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sum of squares along each principal axis, largest first, and the axes as columns.

    They are the eigenvalues and eigenvectors of XᵀWX, for the centred points X and their weights W.
    With fewer points than dimensions, the SVD of X is quicker. It gives only as many axes as there
    are points, unless `all_axes` is set.
    """
    if len(centred) < centred.shape[1] and weights is None and not all_axes:
        _, singular_values, axes = np.linalg.svd(centred, full_matrices=False)
        return singular_values**2, axes.T
    weighted = centred.T if weights is None else centred.T * weights
    squares, axes = np.linalg.eigh(weighted @ centred)
    return squares[::-1], axes[:, ::-1]


def procrustes(
    points: np.ndarray, reference: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Move, rotate and mirror `points` so that they lie as near to `reference` as they can.

    This is the weighted orthogonal Procrustes problem (Schönemann 1966). With the SVD XᵀWY = USVᵀ
    of the two centred sets, the rotation is UVᵀ. The two may have different numbers of dimensions,
    and the result has those of `reference`.
    """
    centre = np.average(reference, axis=0, weights=weights)
    centred = points - np.average(points, axis=0, weights=weights)
    weighted = centred.T if weights is None else centred.T * weights
    left, _, right = np.linalg.svd(weighted @ (reference - centre), full_matrices=False)
    return np.asarray(centred @ left @ right + centre)
