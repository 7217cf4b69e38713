"""Project vectors by t-SNE (van der Maaten and Hinton 2008).

The result starts from the PCA points and is aligned to them, so that a map faces the same way from
run to run.
"""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from itertools import count
from typing import Any

import numpy as np

from embedder.base.progress import Listener, Progress
from embedder.stats.pca import procrustes

MAX_TSNE_POINTS = 5_000
# The gradient is exact up to this many points. For more, Barnes-Hut or an FFT grid approximates it.
MAX_EXACT_POINTS = 200
# From this many points the FFT grid is quicker than Barnes-Hut. It exists in two dimensions only.
MIN_GRID_POINTS = 3_000
REPORT_EVERY = 25


def usable_perplexity(n_points: int, wanted: float | None = None) -> float:
    """Return the wanted perplexity, or a default, limited to what suits this many points.

    On few points a high perplexity invents structure. At n - 1 all other points count as equally
    near, so that the best layout is a single spot.
    """
    n_points = min(n_points, MAX_TSNE_POINTS)
    usual = min(30, max(2, (n_points - 1) // 3))
    return float(np.clip(wanted or usual, 1, min(100, max(1, n_points - 2))))


def _schedule(n_points: int, dims: int) -> dict[str, Any]:
    """Return openTSNE's settings for this many points.

    Early exaggeration multiplies the attraction so that clusters can pass through one another.
    Among few points everyone is everyone's neighbour, and it pulls them all onto one spot. They
    do without it: the start from PCA already has the clusters in place (Kobak and Linderman 2021).
    The learning rate is the number of points over the exaggeration (Belkina et al. 2019).
    """
    if n_points <= MAX_EXACT_POINTS:
        steps = {"early_exaggeration_iter": 0, "n_iter": 400, "learning_rate": n_points / 4}
        return steps | {"negative_gradient_method": "bh", "theta": 0}
    steps = {"early_exaggeration": 4, "early_exaggeration_iter": 50}
    if n_points < MIN_GRID_POINTS or dims != 2:
        return steps | {"n_iter": 250, "negative_gradient_method": "bh", "theta": 0.7}
    # Fewer and longer steps, on a coarser grid.
    steps |= {"early_exaggeration_iter": 25, "n_iter": 125, "learning_rate": 3 * n_points // 2}
    grid = {"min_num_intervals": 20, "ints_in_interval": 1.5}
    return steps | grid | {"negative_gradient_method": "fft"}


def tsne_library() -> str:
    """Return the name of the module that runs t-SNE.

    openTSNE is several times quicker than scikit-learn, but has no wheel for Linux or Windows on
    Arm.
    """
    return "openTSNE" if find_spec("openTSNE") else "sklearn.manifold"


def _by_open_tsne(
    vectors: np.ndarray, first: np.ndarray, perplexity: float, report: Callable[[float], None]
) -> np.ndarray:
    from openTSNE import TSNE, affinity

    n_points, dims = first.shape
    schedule = _schedule(n_points, dims)
    n_reports = (schedule["early_exaggeration_iter"] + schedule["n_iter"]) // REPORT_EVERY
    reports = count(1)
    # It is usual to take 3 * perplexity neighbours. The farthest third cost time and weigh little.
    n_neighbours = min(n_points - 1, int((3 if n_points < MIN_GRID_POINTS else 2) * perplexity))
    affinities = affinity.PerplexityBasedNN(
        vectors, perplexity, method="exact", k_neighbors=n_neighbours
    )
    method = TSNE(
        dims,
        callbacks=lambda *_: report(next(reports) / n_reports),
        callbacks_every_iters=REPORT_EVERY,
        **schedule,
    )
    return np.array(method.fit(affinities=affinities, initialization=first))


def _by_scikit_learn(
    vectors: np.ndarray, first: np.ndarray, perplexity: float, report: Callable[[float], None]
) -> np.ndarray:
    """Run scikit-learn's t-SNE from the points `first`.

    Its settings differ from openTSNE's because its gradient is four times as large, and its first
    250 steps are always the phase of early exaggeration.
    """
    from sklearn.manifold import TSNE

    n_points, dims = first.shape
    is_exact = n_points <= MAX_EXACT_POINTS
    points = TSNE(
        dims,
        perplexity=perplexity,
        init=first,
        method="exact" if is_exact else "barnes_hut",
        angle=0.7,
        early_exaggeration=1 if is_exact else 4,
        learning_rate=n_points / 16,
        max_iter=500,
        # The gradient is tiny while the points are still as close as they start.
        min_grad_norm=0,
    ).fit_transform(vectors)
    report(1.0)
    return points


def tsne(
    vectors: np.ndarray,
    counts: np.ndarray,
    start: np.ndarray,
    perplexity: float,
    listener: Listener,
) -> np.ndarray:
    """Return the t-SNE points of the vectors, starting from the PCA points `start`.

    Only the MAX_TSNE_POINTS most frequent are fitted. Each of the rest is placed at a weighted mean
    of its three nearest fitted neighbours.
    """
    from sklearn.neighbors import KNeighborsRegressor
    from threadpoolctl import threadpool_limits

    vectors = (vectors - vectors.mean(axis=0)) / vectors.std(axis=0).max()
    fitted = np.sort(np.argsort(-counts, kind="stable")[:MAX_TSNE_POINTS])
    first = start[fitted] / start[:, 0].std()
    first += np.random.default_rng(0).normal(0, 1e-3, first.shape)
    first = first * 9e-5 / first.std(axis=0).max()

    def report(fraction: float) -> None:
        listener(Progress(f"Running t-SNE on {len(fitted):,} categories", fraction))

    report(0.0)
    # The limit on threads holds only for the libraries that are loaded by then.
    import_module(library := tsne_library())
    lay_out = _by_open_tsne if library == "openTSNE" else _by_scikit_learn
    # Use one thread, because several wait for each other at every step and stall on a busy core.
    with threadpool_limits(1):
        points = lay_out(vectors[fitted], first, perplexity, report)
        if len(fitted) < len(vectors):
            placer = KNeighborsRegressor(3, weights=lambda d: 1 / (d**4 + 1e-30))
            points = placer.fit(vectors[fitted], points).predict(vectors)
    return procrustes(points, start)
