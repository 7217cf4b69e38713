"""PCA and t-SNE of plain arrays, turned to face the same way from run to run."""

import numpy as np

from embedder.progress import Listener, Progress

MAX_TSNE_POINTS = 5_000
# scikit-learn reports no progress, so t-SNE runs in stages: (exaggeration, iterations).
TSNE_STAGES = ((12, 250), (1, 250), (1, 300))


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-30)


def pca(vectors: np.ndarray, means: np.ndarray, dims: int) -> tuple[np.ndarray, np.ndarray]:
    """Points (n, dims), and each axis's share of the variance.

    An axis has no sign of its own. It is chosen from what a retrain cannot change: a higher
    mean target lies to the right, and later labels and stragglers lie up.
    """
    centred = vectors - vectors.mean(axis=0, dtype=np.float64)
    variances, axes = (part[..., ::-1] for part in np.linalg.eigh(centred.T @ centred))
    n_real = min(dims, int(np.sum(variances > 1e-12 * variances[0])))
    points, shares = np.zeros((len(vectors), dims)), np.zeros(dims)
    points[:, :n_real] = centred @ axes[:, :n_real]
    shares[:n_real] = variances[:n_real] / variances.sum()
    standard = _standardised(points)
    lean = _standardised(np.arange(len(points))) @ standard / len(points)
    lean += 0.5 * np.tanh(np.mean(standard**3, axis=0))
    lean[0] += 5 * np.mean(_standardised(means) * standard[:, 0])
    return points * np.where(lean < 0, -1, 1), shares


def turned_towards(points: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Rotate or mirror `points` to lie as nearly like `model` as they can."""
    centred = points - points.mean(axis=0)
    left, _, right = np.linalg.svd(centred.T @ model)
    return centred @ left @ right


def fitting_perplexity(n_points: int, wanted: float | None = None) -> float:
    """On few points a high perplexity invents structure, and it must stay below their number."""
    n_points = min(n_points, MAX_TSNE_POINTS)
    usual = min(30, max(2, (n_points - 1) // 3))
    return float(np.clip(wanted or usual, 1, min(100, max(1, n_points - 1))))


def tsne(
    vectors: np.ndarray,
    counts: np.ndarray,
    start: np.ndarray,
    perplexity: float,
    listener: Listener,
) -> np.ndarray:
    """Starts from the PCA points. Past the limit, rarer points go beside their nearest."""
    from sklearn.manifold import TSNE
    from sklearn.neighbors import KNeighborsRegressor

    vectors = (vectors - vectors.mean(axis=0)) / vectors.std(axis=0).max()
    fitted = np.sort(np.argsort(-counts, kind="stable")[:MAX_TSNE_POINTS])
    jitter = np.random.default_rng(0).normal(0, 1e-3, start[fitted].shape)
    points = (start[fitted] / start[:, 0].std() + jitter) * 1e-4
    for done, (exaggeration, n_iterations) in enumerate(TSNE_STAGES):
        stage = f"Running t-SNE on {len(fitted):,} categories, step {done + 1} of 3"
        listener(Progress(stage, done / len(TSNE_STAGES)))
        points = TSNE(
            start.shape[1],
            perplexity=perplexity,
            early_exaggeration=exaggeration,
            # The usual floor of 50 throws a handful of points about.
            learning_rate=len(fitted) / exaggeration / 4,
            max_iter=n_iterations,
            min_grad_norm=0,
            init=points,
            method="exact" if len(fitted) < 100 else "barnes_hut",
            angle=0.5 if len(fitted) < 1_000 else 0.8,
            random_state=0,
        ).fit_transform(vectors[fitted])
    if len(fitted) < len(vectors):
        placer = KNeighborsRegressor(3, weights=lambda d: 1 / (d**4 + 1e-30))
        points = placer.fit(vectors[fitted], points).predict(vectors)
    return turned_towards(points.astype(np.float64), start)
