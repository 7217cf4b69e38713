"""Significance tests on baskets: whether they have any structure, and which items go together."""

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


def _sample_baskets(marks: Presence, rng: np.random.Generator) -> tuple[Presence, np.ndarray]:
    """Return a random sample of the baskets, and the size class of each.

    A large basket keeps only a random part of its items.
    """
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
    """Yield shuffled baskets in which each basket keeps its size and each item its count.

    Baskets are paired, pool the items that only one of the two has, and are dealt those again (the
    curveball algorithm, Strona et al. 2014). Only baskets of about one size are paired, so that
    rare items being mostly in large baskets is not mistaken for association.
    """
    baskets, items = np.arange(len(classes)).repeat(sizes_of(marks)), marks.indices.copy()
    for round_number in range(1, ROUNDS_AT_FIRST + N_SHUFFLES * ROUNDS_BETWEEN + 1):
        order = np.argsort(classes + rng.random(len(classes)))
        firsts = np.searchsorted(classes[order], classes[order])
        places = firsts + (np.arange(len(order)) - firsts) // 2
        pairs = places[np.argsort(order)][baskets]
        pooled = np.flatnonzero(~pd.Index(pairs * marks.shape[1] + items).duplicated(keep=False))
        dealt = pooled[np.argsort(pairs[pooled] + rng.random(len(pooled)))]
        items[pooled[np.argsort(pairs[pooled])]] = items[dealt]
        if round_number > ROUNDS_AT_FIRST and round_number % ROUNDS_BETWEEN == 0:
            yield presence(baskets, items, marks.shape)


def _chance_factors(n_pairs: np.ndarray) -> np.ndarray:
    """Return factors such that items i and j co-occur `factors[i] * factors[j]` times by chance.

    Each item then has its observed number of pairs, none of them with itself. This is the model of
    quasi-independence, fitted by iterative proportional fitting.
    """
    factors = n_pairs / np.sqrt(max(n_pairs.sum(), 1))
    for _ in range(30):
        factors = np.sqrt(factors * n_pairs / np.maximum(factors.sum() - factors, 1e-12))
    return np.asarray(factors)


def structure(marks: Presence, rng: np.random.Generator) -> tuple[float, float]:
    """Test whether items co-occur beyond chance, and return a z-score and an effect size.

    The statistic is Σ n (n - 1) / (E + 1) over the pairs' counts n with expectations E, a variant
    of Pearson's. A t-test compares it with its values for shuffled baskets. The effect size is the
    typical share by which a count departs from chance.
    """
    marks, classes = _sample_baskets(marks, rng)
    if marks.shape[0] < 2:
        return 0.0, 0.0
    sizes = sizes_of(marks).astype(np.float64)
    n_pairs = sizes @ (sizes - 1)
    factors = _chance_factors(np.ones(len(sizes)) @ marks * n_pairs / sizes.sum())

    def statistic(baskets: Presence) -> float:
        pairs = (baskets.T @ baskets).tocoo()
        counts = np.where(pairs.row == pairs.col, 0, pairs.data).astype(np.float64)
        # One co-occurrence is no evidence, and nor are two of a pair that is hardly expected.
        return float(np.sum(counts * (counts - 1) / (factors[pairs.row] * factors[pairs.col] + 1)))

    by_chance = list(map(statistic, _shuffles(marks, classes, rng)))
    excess = statistic(marks) - np.mean(by_chance)
    t = excess / max(np.std(by_chance, ddof=1) * np.sqrt(1 + 1 / N_SHUFFLES), 1.0)
    z = -ndtri(np.clip(stdtr(N_SHUFFLES - 1, -t), 1e-300, 0.5))
    return float(z), float(np.sqrt(max(excess, 0) / n_pairs))


def _significant_pairs(parts: Presence) -> pd.DataFrame:
    """Return each item's most significant partners, as the columns item, partner and z.

    z is the root of the Poisson deviance, 2 (n log(n / E) - n + E). E allows for the sizes of the
    baskets that an item is in, since two items of large baskets co-occur often whatever they are.
    """
    factors = _chance_factors((sizes_of(parts) - 1.0) @ parts)
    by_item, n = parts.T.tocsr(), parts.shape[1]
    least_z, blocks = significance.least_z(n * (n - 1) / 2), []
    for start in range(0, n, BLOCK_ITEMS):
        pairs = by_item[start : start + BLOCK_ITEMS] @ parts
        often = np.flatnonzero(pairs.data >= significance.FEWEST_ROWS)
        items = start + np.searchsorted(pairs.indptr, often, side="right") - 1
        others, seen = pairs.indices[often], pairs.data[often].astype(np.float64)
        expected = np.maximum(factors[items] * factors[others], 1e-12)
        gaps = np.log(seen / expected)
        z = np.sqrt(np.maximum(2 * (seen * gaps - seen + expected), 0))
        passes = (items != others) & (z > least_z) & (gaps >= significance.LEAST_GAPS["logit"])
        block = pd.DataFrame({"item": items, "partner": others, "z": z})[passes]
        blocks.append(
            block.sort_values(["z", "partner"], ascending=False).groupby("item").head(N_PARTNERS)
        )
    return pd.concat(blocks)


def _shared_baskets(marks: Presence, items: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Count the baskets that hold both `items[i]` and `others[i]`, in blocks to bound memory."""
    by_item = sparse.csr_array(marks.T)
    costs = np.cumsum(sizes_of(by_item)[items] + sizes_of(by_item)[others], dtype=np.int64)
    blocks = np.split(np.arange(len(items)), np.flatnonzero(np.diff(costs // BLOCK_LINES)) + 1)
    return np.hstack([sizes_of(by_item[items[block]] * by_item[others[block]]) for block in blocks])


def partners(marks: Presence, parts: Presence) -> tuple[np.ndarray, np.ndarray]:
    """Return the codes of each item's significant partners, and the baskets that hold both.

    Both arrays have the shape (n_items, N_PARTNERS), with the most significant first, and are
    padded with NaN. `parts` is `marks` with its very large baskets split.
    """
    counts = np.bincount(marks.indices, minlength=marks.shape[1])
    codes, shared = np.full((2, len(counts), N_PARTNERS), np.nan, np.float32)
    if len(frequent := np.flatnonzero(counts >= significance.FEWEST_ROWS)) > 1:
        pairs = _significant_pairs(parts[:, frequent])
        items, others = frequent[pairs["item"]], frequent[pairs["partner"]]
        places = pairs.groupby("item").cumcount().to_numpy()
        codes[items, places] = others
        shared[items, places] = _shared_baskets(marks, items, others)
    return codes, shared
