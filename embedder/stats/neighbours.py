"""Nearest neighbours among a column's vectors, and how stable they are between samples of rows."""

import numpy as np

# Distances are computed in blocks of about this many, to bound the memory.
MAX_DISTANCES = 20_000_000
# Pairs of runs are simulated until they have about this many categories in all.
SIMULATED_CATEGORIES = 400
# Chosen so that small columns of real tables came out neither too high nor too low on average.
FEW_CATEGORIES = 8


def n_neighbours(n_categories: int) -> int:
    """Return how many neighbours are used to measure stability and faithfulness."""
    return max(1, min(10, (n_categories - 1) // 3))


def nearest(points: np.ndarray, k: int, queries: np.ndarray | None = None) -> np.ndarray:
    """Return the `k` nearest other points of each queried point, as (n_queries, k), in no order."""
    queries = np.arange(len(points)) if queries is None else queries
    points = points - points.mean(axis=0, dtype=np.float64)
    lengths = np.einsum("ij,ij->i", points, points)
    neighbours = []
    for block in np.array_split(queries, 1 + len(queries) * len(points) // MAX_DISTANCES):
        distances = lengths - 2 * points[block] @ points.T
        distances[np.arange(len(block)), block] = np.inf
        neighbours.append(np.argpartition(distances, k - 1, axis=1)[:, :k].copy())
    return np.concatenate(neighbours)


def kept_shares(
    one: np.ndarray, other: np.ndarray, k: int, queries: np.ndarray | None = None
) -> np.ndarray:
    """Return, for each queried point, the share of its `k` nearest that both sets agree on."""
    before, after = nearest(one, k, queries), nearest(other, k, queries)
    return (before[:, :, None] == after[:, None, :]).any(axis=2).mean(axis=1)


def shared_neighbours(one: np.ndarray, other: np.ndarray, k: int) -> float:
    """Return the mean of `kept_shares`, over a fixed sample of points if there are thousands."""
    n_queries = max(100, 1_500_000 // len(one))
    queries = np.random.default_rng(0).permutation(len(one))[:n_queries]
    return float(kept_shares(one, other, k, queries).mean())


def replication(vectors: np.ndarray, halves: np.ndarray, placed: np.ndarray) -> float | None:
    """Estimate the share of neighbours that a run on as many other rows would keep.

    Members that saw the same rows share those rows' noise, so their agreement overstates it.
    Instead, `halves` holds the vectors of two fits on disjoint halves of the rows. Half of their
    difference is a draw e of a whole run's error, and two runs are simulated at ± e / √2 from their
    midpoint.

    With few categories, that draw often misses the direction that matters, and the share comes out
    too high. It is then averaged with the agreement between the halves, which is too low.

    Only the categories marked in `placed` count. With fewer than three, the result is None.
    """
    n = int(placed.sum())
    if n < 3:
        return None
    noise = (halves[1] - halves[0]) / 2
    vectors, noise = (part[placed] - part[placed].mean(axis=0) for part in (vectors, noise))
    # The vectors hold a whole run's error, and the middle of two runs holds only half of it.
    spread = np.maximum(vectors.var(axis=0), 1e-30)
    middle = vectors * np.sqrt(np.clip(1 - noise.var(axis=0) / spread / 2, 0.25, 1))
    rng, shares = np.random.default_rng(0), list[float]()
    for _ in range(max(1, SIMULATED_CATEGORIES // n)):
        # One draw says little about a few categories. Flipping signs gives equally likely draws.
        signs = rng.choice([-1, 1], (n, 1)) if shares else 1
        apart = signs * noise / np.sqrt(2)
        shares.append(shared_neighbours(middle + apart, middle - apart, n_neighbours(n)))
    halves_weight = min(1, FEW_CATEGORIES / n) / 2
    between_halves = shared_neighbours(halves[0, placed], halves[1, placed], n_neighbours(n))
    return float((1 - halves_weight) * np.mean(shares) + halves_weight * between_halves)
