"""Project a column's vectors to two or three dimensions, and measure how faithful the result is."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from embedder.analysis.cache import remembered
from embedder.analysis.groups import NO_GROUP, column_groups, opens_in_pca
from embedder.base.progress import Listener, ignore_progress
from embedder.errors import EmbedderError
from embedder.plots import tsne
from embedder.plots.pca import pca
from embedder.runs import Column, View
from embedder.runs.map_state import Method
from embedder.stats.neighbours import n_neighbours, nearest, shared_neighbours

METHOD_NAMES = {"auto": "Auto", "pca": "PCA", "tsne": "t-SNE"}
MIN_TSNE_POINTS = 4
N_PAIRED_POINTS = 400
# One projection shows the groups better than another if `_groups_shown` is higher by this much.
CLEARER_GROUPS = 0.1
# PCA has axes that can be named and a scale, so t-SNE must be more faithful by this much.
WORTH_OF_AXES = 0.15


@dataclass(frozen=True)
class Projection:
    """The points of a map, with measures of how well they represent the vectors.

    `kept` is the share of nearest neighbours that the map keeps. `agreement` is the correlation
    between distances on the map and between the vectors. `explained` is each PCA axis's share of
    the variance.
    """

    points: np.ndarray
    method: Literal["pca", "tsne"]
    kept: float
    agreement: float
    explained: tuple[float, ...] = ()
    perplexity: float | None = None

    @property
    def faithfulness(self) -> float:
        return (self.kept + self.agreement) / 2

    @property
    def axis_titles(self) -> list[str]:
        if self.method == "tsne":
            return [f"t-SNE {axis + 1}" for axis in range(self.points.shape[1])]
        if not self.explained:  # Once turned, the axes are no longer principal components.
            return [""] * self.points.shape[1]
        return [
            f"{share:.0%} of the differences (PC{i + 1})" for i, share in enumerate(self.explained)
        ]

    @property
    def description(self) -> str:
        if len(self.points) < MIN_TSNE_POINTS:
            return "With so few points, this PCA picture is exact."
        grades = ((0.85, "well"), (0.65, "fairly well"), (-1, "only roughly"))
        grade = next(word for floor, word in grades if self.faithfulness >= floor)
        text = (
            f"This {METHOD_NAMES[self.method]} picture shows the true distances {grade}: it keeps "
            f"{self.kept:.0%} of nearest neighbours."
        )
        if self.method == "tsne":
            text += f" Gaps between clusters mean little. Perplexity {self.perplexity:g}."
            if len(self.points) > tsne.MAX_TSNE_POINTS:
                text += (
                    f" The {tsne.MAX_TSNE_POINTS:,} most frequent categories were laid "
                    "out, and the rest put beside their nearest."
                )
        return text


def _faithfulness(vectors: np.ndarray, points: np.ndarray) -> tuple[float, float]:
    """Return the `kept` and `agreement` of a projection.

    The agreement is Pearson's correlation of the pairwise distances in a sample of the points.
    """
    from scipy.spatial.distance import pdist

    if len(vectors) < MIN_TSNE_POINTS or not points.any():
        return 1.0, 1.0
    drawn = np.random.default_rng(0).permutation(len(vectors))[:N_PAIRED_POINTS]
    true, shown = pdist(vectors[drawn]), pdist(points[drawn])
    agreement = np.corrcoef(true, shown)[0, 1] if true.std() and shown.std() else 0.0
    return shared_neighbours(vectors, points, n_neighbours(len(vectors))), float(agreement)


def _groups_shown(points: np.ndarray, groups: np.ndarray) -> float:
    """Return the share of grouped points whose nearest neighbours on the map are in their group."""
    grouped = np.flatnonzero(groups != NO_GROUP)
    if len(grouped) < MIN_TSNE_POINTS:
        return 1.0
    points, groups = points[grouped], groups[grouped]
    n_fellows = np.bincount(groups)[groups] - 1
    drawn = np.random.default_rng(0).permutation(len(groups))[:N_PAIRED_POINTS]
    k = n_neighbours(len(groups))
    n_own = np.sum(groups[nearest(points, k, drawn)] == groups[drawn, None], axis=1)
    return float(np.mean(n_own >= np.minimum(k, n_fellows[drawn])))


def _pca(vectors: np.ndarray, orientation: np.ndarray, dims: int) -> Projection:
    points, shares = pca(vectors, orientation, dims)
    return Projection(points, "pca", *_faithfulness(vectors, points), tuple(shares.tolist()))


def _tsne(
    vectors: np.ndarray,
    counts: np.ndarray,
    start: np.ndarray,
    perplexity: float,
    listener: Listener,
) -> Projection:
    points = tsne.tsne(vectors, counts, start, perplexity, listener)
    return Projection(points, "tsne", *_faithfulness(vectors, points), perplexity=perplexity)


def check_perplexity(perplexity: float | None) -> None:
    if perplexity is not None and not perplexity >= 1:
        raise EmbedderError(f"The perplexity must be 1 or more, not {perplexity:g}.")


def project(
    column: Column,
    view: View,
    method: Method = "auto",
    dims: int = 2,
    perplexity: float | None = None,
    *,
    codes: np.ndarray | None = None,
    listener: Listener = ignore_progress,
) -> Projection:
    """Project all categories, or those of `codes`.

    `auto` takes PCA, whose axes can be named, for a profile or a small column. Otherwise it takes
    the method that shows the column's groups better or, where neither does, the clearly more
    faithful one.
    """
    check_perplexity(perplexity)
    chosen = slice(None) if codes is None else codes
    vectors = column.vectors(view)[chosen].astype(np.float64)
    by_pca = remembered(_pca, vectors, column.orientation[chosen], dims)
    if method == "pca" or len(vectors) < MIN_TSNE_POINTS or not by_pca.points.any():
        return by_pca
    if method == "auto" and (opens_in_pca(column, view) or by_pca.faithfulness >= 0.995):
        return by_pca
    perplexity = tsne.usable_perplexity(len(vectors), perplexity)
    counts = column.counts[chosen]
    by_tsne = remembered(_tsne, vectors, counts, by_pca.points, perplexity, listener=listener)
    if method == "tsne":
        return by_tsne
    groups = column_groups(column, view)[chosen]
    gain = _groups_shown(by_tsne.points, groups) - _groups_shown(by_pca.points, groups)
    if abs(gain) < CLEARER_GROUPS:
        gain = by_tsne.faithfulness - by_pca.faithfulness - WORTH_OF_AXES
    return by_tsne if gain > 0 else by_pca
