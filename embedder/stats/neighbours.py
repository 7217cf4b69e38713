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
    """Return the `k` nearest other points of each queried point, as (n_queries, k), in no order.

    `points` is (n, n_axes), or a stack of such sets, which then gives a stack of results.
    """
    queries = np.arange(points.shape[-2]) if queries is None else queries
    points = points - points.mean(axis=-2, dtype=np.float64, keepdims=True)
    lengths = np.einsum("...ij,...ij->...i", points, points)[..., None, :]
    neighbours = []
    for block in np.array_split(queries, 1 + len(queries) * lengths.size // MAX_DISTANCES):
        distances = lengths - 2 * points[..., block, :] @ points.swapaxes(-1, -2)
        distances[..., np.arange(len(block)), block] = np.inf
        neighbours.append(np.argpartition(distances, k - 1)[..., :k].copy())
    return np.concatenate(neighbours, axis=-2)


def kept_shares(
    one: np.ndarray, other: np.ndarray, k: int, queries: np.ndarray | None = None
) -> np.ndarray:
    """Return, for each queried point, the share of its `k` nearest that both sets agree on."""
    before, after = nearest(one, k, queries), nearest(other, k, queries)
    return (before[..., :, None] == after[..., None, :]).any(axis=-1).mean(axis=-1)


def shared_neighbours(one: np.ndarray, other: np.ndarray, k: int) -> float:
    """Return the mean of `kept_shares`, over a fixed sample of points if there are thousands."""
    n = one.shape[-2]
    queries = np.random.default_rng(0).permutation(n)[: max(100, 1_500_000 // n)]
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
    # One draw says little about a few categories. Flipping signs gives equally likely draws.
    flips = np.random.default_rng(0).choice([-1, 1], (max(0, SIMULATED_CATEGORIES // n - 1), n, 1))
    apart = np.concatenate([noise[None], flips * noise]) / np.sqrt(2)
    simulated = shared_neighbours(middle + apart, middle - apart, n_neighbours(n))
    halves_weight = min(1, FEW_CATEGORIES / n) / 2
    between_halves = shared_neighbours(halves[0, placed], halves[1, placed], n_neighbours(n))
    return float((1 - halves_weight) * simulated + halves_weight * between_halves)
