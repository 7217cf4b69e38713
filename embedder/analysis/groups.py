"""Finds natural groups of categories, and none where they form one cloud, line or ring.

This is divisive clustering. A set is cut in two only where some direction shows a clear gap, and
each part is then tried again. A profile blends many columns and seldom has such gaps, so compact
clusters count there too. Where a map opens in PCA, groups are sought in the plane that is shown.
"""

from functools import cache

import numpy as np

from embedder.analysis.cache import remembered
from embedder.runs import Column, View
from embedder.runs.facts import JOINT_NAME
from embedder.stats.pca import principal_components
from embedder.stats.two_means import two_means

NO_GROUP = -1
# A legend's colours cannot tell more groups apart.
MAX_GROUPS = 8
# Gaps are sought along the leading axes only: each further one is another chance of a false gap.
N_AXES = 4
# Separation is the distance between two sides' means over the mean of their standard deviations.
# The halves of an even line reach 3.5, and those of a ring 4.1.
MIN_SEPARATION = 4.5
# Below this many categories, a search over several directions would find gaps in anything.
MANY = 30
SOME = 10
MIN_SHARE_OF_RADIUS = 0.3
MAX_VALLEY = 0.25
MIN_KEPT = 0.85
# With more of the variance than this in one direction, a map is a line.
LINE = 0.9
# The mean silhouette that compact clusters must reach. A round cloud has about 0.35.
MIN_SILHOUETTE = 0.45
MAX_CLUSTERED = 300


def _best_cut(values: np.ndarray) -> tuple[float, np.ndarray]:
    """Cut values in two by two-means, and return the separation and which values lie
    above the cut.
    """
    is_above = two_means(values)[1]
    low, high = values[~is_above], values[is_above]
    # One or two points have no spread to speak of, so they are given that of the other side.
    spreads = [side.std() if len(side) > 2 else max(low.std(), high.std()) for side in (low, high)]
    separation = (high.mean() - low.mean()) / max(np.mean(spreads), 1e-12)
    return float(separation), is_above


@cache
def _needed_separation(n: int) -> float:
    """Return the separation that a cut of `n` points must reach.

    It is the 95th percentile for simulated uniform points, and at least `MIN_SEPARATION`.
    """
    by_chance = [_best_cut(line)[0] for line in np.random.default_rng(0).random((200, n))]
    return max(MIN_SEPARATION, float(np.quantile(by_chance, 0.95)))


def _along_discriminant(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return positions along a direction, after turning it to the one that best separates two
    sides.

    Each step cuts the points and regresses the side on them, which gives Fisher's linear
    discriminant.
    """
    for _ in range(5):
        above = _best_cut(values)[1]
        direction = np.linalg.lstsq(points, above - above.mean())[0]
        values = points @ direction / max(float(np.linalg.norm(direction)), 1e-30)
    return values


def _has_valley(values: np.ndarray, above: np.ndarray) -> bool:
    """Return whether the middle is far emptier than either side, which is untrue of a ring or a
    tail.

    Unless the middle is quite empty, the counts must also differ by three Poisson standard errors.
    """
    low, high = np.median(values[~above]), np.median(values[above])
    valley, *peaks = (
        int(np.sum(np.abs(values - centre) < (high - low) / 6))
        for centre in ((low + high) / 2, low, high)
    )
    peak = min(peaks)
    if not valley and peak >= SOME / 2:
        return True
    return valley <= MAX_VALLEY * peak and peak - valley > 3 * np.sqrt(peak + valley)


def _split_at_gap(vectors: np.ndarray, radius: float, min_size: int) -> np.ndarray | None:
    """Return which vectors lie on one side of the clearest gap, or None if there is no
    clear gap.
    """
    n = len(vectors)
    if n < max(4, 2 * min_size):
        return None
    centred = vectors - vectors.mean(axis=0)
    points = centred @ principal_components(centred)[1][:, :N_AXES]
    lines = list(points.T[: 1 if n < SOME else 2])
    if n >= MANY:
        lines += [_along_discriminant(points, axis) for axis in points.T]
    cuts = [(*_best_cut(values), values) for values in lines]
    for separation, above, values in sorted(cuts, key=lambda cut: -cut[0]):
        if (
            separation >= _needed_separation(min(n, 200))
            and min_size <= above.sum() <= n - min_size
            and (n < MANY or _has_valley(values, above))
            and values[above].mean() - values[~above].mean() > MIN_SHARE_OF_RADIUS * radius
        ):
            return above
    return None


def find_groups(vectors: np.ndarray) -> np.ndarray:
    """Return each vector's group, numbered from the largest, or all NO_GROUP if there
    is only one.
    """
    radius = float(np.sqrt(vectors.var(axis=0).sum()))
    min_size = 1 if len(vectors) < MANY else max(3, len(vectors) // 30)
    waiting = [np.arange(len(vectors))]
    final: list[np.ndarray] = []
    while waiting:
        members = waiting.pop(0)
        room = len(waiting) + len(final) + 2 <= MAX_GROUPS
        above = _split_at_gap(vectors[members], radius, min_size) if room and radius else None
        if above is None:
            final.append(members)
        else:
            waiting += [members[above], members[~above]]
    groups = np.full(len(vectors), NO_GROUP)
    if len(final) > 1:
        for number, members in enumerate(sorted(final, key=lambda m: (-len(m), m[0]))):
            groups[members] = number
    return groups


def lies_on_a_line(vectors: np.ndarray) -> bool:
    variances = principal_components(vectors - vectors.mean(axis=0))[0]
    return bool(variances[0] >= LINE * variances.sum())


def _compact_groups(points: np.ndarray) -> np.ndarray:
    """Return the Ward clusters with the best silhouette, or all NO_GROUP if that is too low.

    The halves of a line have a high silhouette too, so a line has none.
    """
    from scipy.cluster.hierarchy import cut_tree, linkage
    from sklearn.metrics import silhouette_score

    best, groups = MIN_SILHOUETTE, np.full(len(points), NO_GROUP)
    if SOME <= len(points) <= MAX_CLUSTERED and not lies_on_a_line(points):
        counts = range(2, min(MAX_GROUPS, len(points) // 4) + 1)
        for cut in cut_tree(linkage(points, "ward"), list(counts)).T:
            if (score := silhouette_score(points, cut)) > best:
                best, groups = score, np.argsort(np.argsort(-np.bincount(cut), kind="stable"))[cut]
    return groups


def _survive_noise(vectors: np.ndarray, noise: np.ndarray, groups: np.ndarray) -> bool:
    """Return whether other rows would leave nearly every category nearest to the same group."""
    from scipy.spatial.distance import cdist

    centres = np.array(
        [vectors[groups == number].mean(axis=0) for number in range(groups.max() + 1)]
    )
    kept = [
        cdist(vectors + sign * np.sqrt(2) * noise, centres).argmin(axis=1)
        == cdist(vectors, centres).argmin(axis=1)
        for sign in (1, -1)
    ]
    return bool(np.mean(kept) >= MIN_KEPT)


def opens_in_pca(column: Column, view: View) -> bool:
    """Return whether the map opens in PCA. t-SNE would draw a few like categories far apart."""
    return len(column) <= MANY or column.resolved(view) == "profile" or column.name == JOINT_NAME


def column_groups(column: Column, view: View) -> np.ndarray:
    """Return each category's group in this view, or NO_GROUP.

    Rare categories join no group. There are none if the map is noise, or if they are unstable.
    """
    groups, placed = np.full(len(column), NO_GROUP), ~column.rare
    if not (column.can_be_read(view) and placed.any()) or column.name == JOINT_NAME:
        return groups
    vectors, noise = column.vectors(view).astype(np.float64), column.noise(view)
    if opens_in_pca(column, view):
        plane = principal_components(vectors - vectors.mean(axis=0))[1][:, :2]
        vectors, noise = vectors @ plane, None if noise is None else noise @ plane
    methods = [find_groups, *([_compact_groups] if column.resolved(view) == "profile" else [])]
    for candidates in (remembered(method, vectors[placed]) for method in methods):
        if candidates.max() > groups.max() and (
            noise is None or _survive_noise(vectors[placed], noise[placed], candidates)
        ):
            groups[placed] = candidates
    return groups


def group_codes(column: Column, view: View) -> list[tuple[int, ...]]:
    """Return the codes of each group's members."""
    groups = column_groups(column, view)
    return [tuple(np.flatnonzero(groups == n).tolist()) for n in range(groups.max() + 1)]
