"""What the baskets show beyond chance: whether they have any structure, and which items meet."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri, stdtr

from embedder.runs.cooccurrence.baskets import N_CONTEXTS, Presence, presence, sizes_of
from embedder.stats import significance

N_PARTNERS = 20
N_SHUFFLES = 30
SIZE_RATIO = 1.15
ROUNDS_AT_FIRST, ROUNDS_BETWEEN = 12, 3
# The test takes baskets at random until it has so many lines, or so many pairs.
TESTED_LINES, TESTED_PAIRS = 30_000, 400_000
TESTED_SIZE = 60
BLOCK_ITEMS = 2_000
BLOCK_LINES = 5_000_000


def _tested(marks: Presence, rng: np.random.Generator) -> tuple[Presence, np.ndarray]:
    """Some of the baskets, with a part of each large one's items, and each one's class of size."""
    counts = np.bincount(marks.indices, minlength=marks.shape[1])
    classes = np.log(np.maximum(sizes_of(marks), 1)) // np.log(SIZE_RATIO)
    marks = marks[:, np.argsort(-counts, kind="stable")[:N_CONTEXTS]]
    baskets = rng.permutation(np.flatnonzero(sizes_of(marks) > 1))
    sizes = np.minimum(sizes_of(marks)[baskets], TESTED_SIZE).astype(np.int64)
    baskets = baskets[(sizes.cumsum() <= TESTED_LINES) & ((sizes**2).cumsum() <= TESTED_PAIRS)]
    marks = marks[baskets]
    marks.data *= rng.random(marks.nnz) * sizes_of(marks).repeat(sizes_of(marks)) < TESTED_SIZE
    marks.eliminate_zeros()
    return marks, classes[baskets]


def _shuffles(marks: Presence, classes: np.ndarray, rng: np.random.Generator) -> Iterator[Presence]:
    """Baskets meet in pairs, pool the items that only one of them has, and are dealt those again.
    So every basket keeps its size, and every item its count (curveball, Strona et al. 2014).

    Only baskets of about one size meet. That rare items are mostly in large baskets is no company.
    """
    baskets, items = np.arange(len(classes)).repeat(sizes_of(marks)), marks.indices.copy()
    for at in range(1, ROUNDS_AT_FIRST + N_SHUFFLES * ROUNDS_BETWEEN + 1):
        order = np.argsort(classes + rng.random(len(classes)))
        firsts = np.searchsorted(classes[order], classes[order])
        places = firsts + (np.arange(len(order)) - firsts) // 2
        pairs = places[np.argsort(order)][baskets]
        pooled = np.flatnonzero(~pd.Index(pairs * marks.shape[1] + items).duplicated(keep=False))
        dealt = pooled[np.argsort(pairs[pooled] + rng.random(len(pooled)))]
        items[pooled[np.argsort(pairs[pooled])]] = items[dealt]
        if at > ROUNDS_AT_FIRST and at % ROUNDS_BETWEEN == 0:
            yield presence(baskets, items, marks.shape)


def _chance_factors(n_pairs: np.ndarray) -> np.ndarray:
    """By chance, items i and j meet `factors[i] * factors[j]` times. Each then has its own number
    of pairs, none of them with itself (quasi-independence, by proportional fitting)."""
    factors = n_pairs / np.sqrt(max(n_pairs.sum(), 1))
    for _ in range(30):
        factors = np.sqrt(factors * n_pairs / np.maximum(factors.sum() - factors, 1e-12))
    return np.asarray(factors)


def structure(marks: Presence, rng: np.random.Generator) -> tuple[float, float]:
    """Pearson's statistic of the pairs' counts against that of shuffled baskets: as a normal
    deviate, and as the typical share by which a count departs from chance."""
    marks, classes = _tested(marks, rng)
    if marks.shape[0] < 2:
        return 0.0, 0.0
    sizes = sizes_of(marks).astype(np.float64)
    n_pairs = sizes @ (sizes - 1)
    factors = _chance_factors(np.ones(len(sizes)) @ marks * n_pairs / sizes.sum())

    def statistic(own: Presence) -> float:
        pairs = (own.T @ own).tocoo()
        counts = np.where(pairs.row == pairs.col, 0, pairs.data).astype(np.float64)
        # One meeting says nothing, and nor do two of a pair that is hardly expected.
        return float(np.sum(counts * (counts - 1) / (factors[pairs.row] * factors[pairs.col] + 1)))

    by_chance = list(map(statistic, _shuffles(marks, classes, rng)))
    excess = statistic(marks) - np.mean(by_chance)
    t = excess / max(np.std(by_chance, ddof=1) * np.sqrt(1 + 1 / N_SHUFFLES), 1.0)
    z = -ndtri(np.clip(stdtr(N_SHUFFLES - 1, -t), 1e-300, 0.5))
    return float(z), float(np.sqrt(max(excess, 0) / n_pairs))


def _beyond_chance(parts: Presence) -> pd.DataFrame:
    """Each item's surest partners. Chance allows for the sizes of the baskets that an item is in,
    since two items of large baskets meet often whatever they are."""
    factors = _chance_factors((sizes_of(parts) - 1.0) @ parts)
    by_item, n = parts.T.tocsr(), parts.shape[1]
    least_z, found = significance.least_z(n * (n - 1) / 2), []
    for start in range(0, n, BLOCK_ITEMS):
        pairs = by_item[start : start + BLOCK_ITEMS] @ parts
        often = np.flatnonzero(pairs.data >= significance.FEWEST_ROWS)
        items = start + np.searchsorted(pairs.indptr, often, side="right") - 1
        others, seen = pairs.indices[often], pairs.data[often].astype(np.float64)
        expected = np.maximum(factors[items] * factors[others], 1e-12)
        gaps = np.log(seen / expected)
        # The root of a Poisson count's deviance.
        z = np.sqrt(np.maximum(2 * (seen * gaps - seen + expected), 0))
        passes = (items != others) & (z > least_z) & (gaps >= significance.LEAST_GAPS["logit"])
        block = pd.DataFrame({"item": items, "partner": others, "z": z})[passes]
        found.append(
            block.sort_values(["z", "partner"], ascending=False).groupby("item").head(N_PARTNERS)
        )
    return pd.concat(found)


def _shared_baskets(marks: Presence, items: np.ndarray, others: np.ndarray) -> np.ndarray:
    by_item = sparse.csr_array(marks.T)
    costs = np.cumsum(sizes_of(by_item)[items] + sizes_of(by_item)[others], dtype=np.int64)
    blocks = np.split(np.arange(len(items)), np.flatnonzero(np.diff(costs // BLOCK_LINES)) + 1)
    return np.hstack([sizes_of(by_item[items[own]] * by_item[others[own]]) for own in blocks])


def partners(marks: Presence, parts: Presence) -> tuple[np.ndarray, np.ndarray]:
    """(n_items, N_PARTNERS) each, filled up with NaN: the items that are found with each beyond
    chance, the surest first, and the baskets that hold both. `parts` has no very large basket."""
    counts = np.bincount(marks.indices, minlength=marks.shape[1])
    codes, shared = np.full((2, len(counts), N_PARTNERS), np.nan, np.float32)
    if len(frequent := np.flatnonzero(counts >= significance.FEWEST_ROWS)) > 1:
        found = _beyond_chance(parts[:, frequent])
        items, others = frequent[found["item"]], frequent[found["partner"]]
        places = found.groupby("item").cumcount().to_numpy()
        codes[items, places] = others
        shared[items, places] = _shared_baskets(marks, items, others)
    return codes, shared
