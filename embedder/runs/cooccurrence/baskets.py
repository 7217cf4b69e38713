"""Computes items' vectors from how often each pair of items shares a basket.

An item's profile is its positive pointwise mutual information (PPMI) with each frequent item, and
its vector is that profile on the leading singular vectors (Levy and Goldberg 2014). Vectors have
length 1, so their Euclidean distances rank neighbours as the cosine would.
"""

from typing import TypeAlias

import numpy as np
from scipy import sparse

from embedder.stats.pca import procrustes

N_AXES = 112
# Profiles are across this many of the most frequent items.
N_CONTEXTS = 3_000
MAX_BASKET = 1_000
# A pseudo-count, added to observed and expected pairs, so that one chance pair has little effect.
PRIOR_PAIRS = 5
LONG_BASKET = 150

Presence: TypeAlias = sparse.csr_array


def presence(baskets: np.ndarray, items: np.ndarray, shape: tuple[int, int]) -> Presence:
    """Return the (n_baskets, n_items) matrix with a 1 wherever a basket holds an item at all."""
    marks = sparse.csr_array((np.ones(len(items), np.float32), (baskets, items)), shape)
    marks.data[:] = 1
    return marks


def sizes_of(marks: Presence) -> np.ndarray:
    """Return the number of stored entries in each row, such as the items in each basket."""
    return np.diff(marks.indptr)


def in_parts(marks: Presence, rng: np.random.Generator) -> Presence:
    """Split each very large basket at random, so that its cost is in proportion to its size."""
    sizes = sizes_of(marks)
    if sizes.max() <= MAX_BASKET:
        return marks
    n_parts = np.maximum(1, -(-sizes // MAX_BASKET))
    firsts = np.cumsum(n_parts) - n_parts
    parts = firsts.repeat(sizes) + rng.integers(n_parts.repeat(sizes))
    return presence(parts, marks.indices, (int(n_parts.sum()), marks.shape[1]))


def _unit_length(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))


class _PpmiProfiles:
    """The PPMI profiles of items, which must be numbered from the most frequent.

    Each pair in a basket weighs one over the basket's size, so that each of its items has the same
    influence. Past `LONG_BASKET` the weight levels off, or a viewer's long history would count for
    next to nothing.
    """

    def __init__(self, marks: Presence) -> None:
        sizes = sizes_of(marks).astype(np.float64)
        weights = (1 / np.maximum(sizes, 1) + 1 / LONG_BASKET).astype(np.float32)
        self.contexts = marks[:, :N_CONTEXTS]
        self.by_item = sparse.csr_array(
            (weights.repeat(sizes_of(marks)), marks.indices, marks.indptr), marks.shape
        ).T.tocsr()
        totals = ((sizes - 1) * weights) @ self.contexts
        self.shares = (totals / max(totals.sum(), 1e-12)).astype(np.float32)
        n_pairs = sizes * (sizes - 1)
        mean_weight = (n_pairs @ weights).clip(1) / n_pairs.sum().clip(1)
        self.prior = np.float32(PRIOR_PAIRS * mean_weight)

    def block(self, start: int, stop: int) -> sparse.csr_array:
        """Return max(0, log((observed + prior) / (expected + prior))) for a range of items."""
        pairs = self.by_item[start:stop] @ self.contexts
        rows = np.arange(pairs.shape[0], dtype=np.int32).repeat(sizes_of(pairs))
        pairs.data[rows + start == pairs.indices] = 0
        totals = pairs @ np.ones(pairs.shape[1], np.float32)
        expected = totals[rows] * self.shares[pairs.indices]
        pairs.data = np.maximum(np.log((pairs.data + self.prior) / (expected + self.prior)), 0)
        pairs.eliminate_zeros()
        return pairs


def _svd_vectors(marks: Presence, n_wanted: int) -> np.ndarray:
    """Return unit vectors for the first `n_wanted` items, by a truncated SVD of the profiles.

    The frequent items set the axes, and the others are projected on them.
    """
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    profiles = _PpmiProfiles(marks)
    frequent = normalize(profiles.block(0, N_CONTEXTS), copy=False).toarray()
    axes = randomized_svd(frequent, min(N_AXES, len(frequent)), n_iter=4, random_state=0)[2].T
    starts = range(N_CONTEXTS, n_wanted, N_CONTEXTS)
    others = [profiles.block(start, start + N_CONTEXTS) @ axes for start in starts]
    return _unit_length(np.vstack([frequent @ axes, *others]))[:n_wanted]


def item_vectors(
    marks: Presence, placed: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the items' vectors, (n_items, n_axes), and two replicates, (2, n_items, n_axes).

    For the `placed` items, each replicate comes from a random half of the baskets, and is aligned
    with the vectors by Procrustes analysis.
    """
    counts = np.bincount(marks.indices, minlength=marks.shape[1])
    order = np.lexsort((-counts, ~placed))
    marks, n_placed = marks[:, order], int(placed.sum())
    vectors, is_first = _svd_vectors(marks, len(order)), rng.random(marks.shape[0]) < 0.5
    halves = np.array([vectors, vectors])
    for half, baskets in zip(halves, (is_first, ~is_first), strict=True):
        if n_placed:
            replicate = _svd_vectors(marks[baskets], n_placed)
            half[:n_placed] = procrustes(replicate, vectors[:n_placed], counts[order][:n_placed])
    return vectors[np.argsort(order)], halves[:, np.argsort(order)]
