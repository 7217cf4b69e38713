"""Nearest neighbours among a column's vectors."""

import numpy as np

MAX_DISTANCES = 20_000_000


def n_neighbours(n_categories: int) -> int:
    """How many neighbours stability and faithfulness are counted over."""
    return max(1, min(10, (n_categories - 1) // 3))


def nearest(points: np.ndarray, k: int, queries: np.ndarray | None = None) -> np.ndarray:
    """(n_queries, k): each queried point's k nearest other points, in no order."""
    queries = np.arange(len(points)) if queries is None else queries
    points = points - points.mean(axis=0, dtype=np.float64)
    lengths = np.einsum("ij,ij->i", points, points)
    found = []
    for block in np.array_split(queries, 1 + len(queries) * len(points) // MAX_DISTANCES):
        distances = lengths - 2 * points[block] @ points.T
        distances[np.arange(len(block)), block] = np.inf
        found.append(np.argpartition(distances, k - 1, axis=1)[:, :k].copy())
    return np.concatenate(found)


def kept_shares(
    one: np.ndarray, other: np.ndarray, k: int, queries: np.ndarray | None = None
) -> np.ndarray:
    """For each queried point, the share of its k nearest in `one` that are so in `other` too."""
    before, after = nearest(one, k, queries), nearest(other, k, queries)
    return (before[:, :, None] == after[:, None, :]).any(axis=2).mean(axis=1)


def shared_neighbours(one: np.ndarray, other: np.ndarray, k: int) -> float:
    """The mean of `kept_shares`, over a fixed draw of the points where there are thousands."""
    n_queries = max(100, 1_500_000 // len(one))
    queries = np.random.default_rng(0).permutation(len(one))[:n_queries]
    return float(kept_shares(one, other, k, queries).mean())
