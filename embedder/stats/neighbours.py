"""Nearest neighbours among a column's vectors, and how many of them other rows would keep."""

import numpy as np

MAX_DISTANCES = 20_000_000
# Imagined pairs of runs have about so many categories between them.
IMAGINED_CATEGORIES = 400
# Chosen so that small columns of real tables came out neither too high nor too low on average.
FEW_CATEGORIES = 8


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


def replication(vectors: np.ndarray, halves: np.ndarray, placed: np.ndarray) -> float | None:
    """The share of neighbours that a run on as many other rows would keep.

    Members that saw the same rows share those rows' accidents, so their agreement overstates it.
    Half the difference of two fits on disjoint halves is a draw of a whole run's error. Two
    runs then lie at plus and minus that over the root of 2 from their middle.

    A few categories give a draw that often misses the direction that matters, and the share comes
    out too high. There the halves' own agreement, which is too low, gets a part of the say.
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
    for _ in range(max(1, IMAGINED_CATEGORIES // n)):
        # One draw says little of a few categories. Other signs give others that are as likely.
        signs = rng.choice([-1, 1], (n, 1)) if shares else 1
        apart = signs * noise / np.sqrt(2)
        shares.append(shared_neighbours(middle + apart, middle - apart, n_neighbours(n)))
    say = min(1, FEW_CATEGORIES / n) / 2
    between_halves = shared_neighbours(halves[0, placed], halves[1, placed], n_neighbours(n))
    return float((1 - say) * np.mean(shares) + say * between_halves)
