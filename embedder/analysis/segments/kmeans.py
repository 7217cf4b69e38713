"""Weighted k-means that is deterministic, and can keep a minimum size for each group.

Random starts would need hundreds of runs to try every number of groups. So each number has two
starts: the solution for one group fewer with its worst group split, and the solution for a few
groups more with the closest groups merged (after Fritzke's breathing k-means, 2020).
"""

import numpy as np

from embedder.analysis.cache import remembered
from embedder.stats.pca import principal_components
from embedder.stats.two_means import two_means
from embedder.stats.weighted import averages

# Beyond so many points, the search runs on a weighted sample and only its last steps on all.
N_SEARCHED = 1_500
N_ABOVE = 2
MAX_STEPS = 30
LAST_STEPS = 5
MAX_BIDS = 300


def squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the squared distance from each point to each centre, in the shape (n, k).

    Both are moved near zero first, since a mean of 1e9 would drown a gap of 1.
    """
    points, centres = points - centres[0], centres - centres[0]
    return np.sum(points**2, axis=1)[:, None] + _costs(points, centres)


def _costs(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the squared distances less each point's squared norm, which is the same for all
    centres.
    """
    return points @ (-2 * centres.T) + np.sum(centres**2, axis=1)


def centres_of(points: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return each group's weighted mean. Groups must be numbered from 0, and none may be empty."""
    return averages(groups, points, groups.max() + 1, weights)


def variance_left(points: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> float:
    """Return the weighted sum of squares within the groups (the inertia)."""
    gaps = points - centres_of(points, weights, groups)[groups]
    return float(weights @ np.sum(gaps**2, axis=1))


def _assign_points(costs: np.ndarray, min_size: int) -> np.ndarray:
    """Return each point's cheapest group, except that every group gets at least `min_size` points.

    A group that is too small bids its costs down until it has enough (an auction, Bertsekas 1988),
    which keeps bands unbroken. If the bidding does not settle, the group takes the cheapest points
    that the others can spare.
    """
    groups, k = costs.argmin(axis=1), costs.shape[1]
    sizes, n_bids = np.bincount(groups, minlength=k), 0
    while sizes.min() < min_size:
        short, n_bids = sizes.argmin(), n_bids + 1
        extra = costs[:, short] - costs[np.arange(len(groups)), groups]
        extra[groups == short] = np.inf
        if n_bids <= MAX_BIDS and min_size > 1:
            taken = np.argpartition(extra, min_size - sizes[short])[: min_size - sizes[short]]
            costs[:, short] -= extra[taken].max()
        else:
            taken = np.argmin([np.where(sizes[groups] > min_size, extra, np.inf)], axis=1)
        groups[taken] = short
        sizes = np.bincount(groups, minlength=k)
    return groups


def _lloyd(
    points: np.ndarray, weights: np.ndarray, centres: np.ndarray, n_steps: int, min_size: int = 1
) -> np.ndarray:
    """Run up to `n_steps` of Lloyd's algorithm from these centres, and return the groups."""
    groups = _assign_points(_costs(points, centres), min_size)
    for _ in range(n_steps):
        before = groups
        groups = _assign_points(_costs(points, centres_of(points, weights, groups)), min_size)
        if np.array_equal(before, groups):
            break
    return groups


def best_split(points: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """Find the best cut across the first principal axis.

    Return the variance that the cut removes, and which points lie on one of its sides.
    """
    if len(points) < 2:
        return -1.0, np.zeros(len(points), bool)
    centred = points - np.average(points, axis=0, weights=weights)
    return two_means(centred @ principal_components(centred, weights)[1][:, 0], weights)


def _split_worst_group(points: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Split the group whose split removes the most variance, and run Lloyd's algorithm again."""
    members = [np.flatnonzero(groups == group) for group in range(groups.max() + 1)]
    splits = [best_split(points[indices], weights[indices]) for indices in members]
    worst = int(np.argmax([gain for gain, _ in splits]))
    groups = groups.copy()
    groups[members[worst][splits[worst][1]]] = len(members)
    return _lloyd(points, weights, centres_of(points, weights, groups), MAX_STEPS)


def _merge_closest_groups(
    points: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Merge the two groups that cost least to merge (Ward 1963), and run Lloyd's
    algorithm again.
    """
    centres, totals = centres_of(points, weights, groups), np.bincount(groups, weights)
    costs = squared_distances(centres, centres) / (1 / totals + 1 / totals[:, None])
    np.fill_diagonal(costs, np.inf)
    kept, gone = np.unravel_index(costs.argmin(), costs.shape)
    merged = np.unique(np.where(groups == gone, kept, groups), return_inverse=True)[1]
    return _lloyd(points, weights, centres_of(points, weights, merged), MAX_STEPS)


def _coreset(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a weighted sample of at most `N_SEARCHED` points that stands for all of them.

    Heavy and outlying points are likelier to be drawn, and weigh less in return. This is a
    lightweight coreset (Bachem et al. 2018), drawn by priority sampling so that no point comes
    twice.
    """
    if len(points) <= N_SEARCHED:
        return points, weights
    outlying = weights * np.sum(points**2, axis=1)
    sizes = weights / weights.sum() + outlying / max(outlying.sum(), 1e-300)
    priorities = sizes / (1 - np.random.default_rng(0).random(len(points)))
    order = np.argsort(-priorities)
    drawn, threshold = order[:N_SEARCHED], priorities[order[N_SEARCHED]]
    return points[drawn], weights[drawn] * np.maximum(1, threshold / sizes[drawn])


def _by_splitting(points: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Return `count` groups that are made by splitting one group at a time."""
    if count == 1:
        return np.zeros(len(points), int)
    return _split_worst_group(
        points, weights, remembered(_by_splitting, points, weights, count - 1)
    )


def _uncached_cut(points: np.ndarray, weights: np.ndarray, count: int, min_size: int) -> np.ndarray:
    points = points - np.average(points, axis=0, weights=weights)
    searched = _coreset(points, weights)
    above = remembered(_by_splitting, *searched, min(count + N_ABOVE, len(searched[0])))
    while above.max() >= count:
        above = _merge_closest_groups(*searched, above)
    both = remembered(_by_splitting, *searched, count), above
    best = min(both, key=lambda groups: variance_left(*searched, groups))
    groups = _lloyd(points, weights, centres_of(*searched, best), LAST_STEPS, min_size)
    return groups.astype(np.int8)


def cut(points: np.ndarray, weights: np.ndarray, count: int, min_size: int = 1) -> np.ndarray:
    """Return each point's group, numbered from 0. There must be at least `count *
    min_size` points.
    """
    return remembered(_uncached_cut, points, weights, count, min_size).astype(int)
