"""Computes a column's effect and pattern views, and how well a retrain or other rows repeat them.

Each category is swapped into the same reference rows. The effect view is the principal components
of the resulting predictions. The pattern view is the same after each category's mean prediction has
been subtracted.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, islice

import numpy as np

from embedder.runs.column import fewest_to_place
from embedder.runs.facts import View
from embedder.runs.features import MAX_AXES
from embedder.stats.neighbours import n_neighbours, replication, shared_neighbours
from embedder.stats.pca import principal_components
from embedder.training.diagnostics.counterfactuals import Counterfactuals
from embedder.training.threads import in_threads

# Further axes are kept while repeatability is measured, since the networks' noise lies along them.
WORKING_AXES = 32
BLOCK_CATEGORIES = 2_000
MAX_HALVINGS = 3
# This limits the squared gap between a fold's vectors and the whole's, over an axis's variance.
MAX_FOLD_GAP = 0.25


@dataclass(frozen=True)
class Views:
    """A column's vectors in each view, with measures of their reliability.

    `noise` is one draw of the error of `vectors`, along the same axes. `by_fold` has the vectors of
    each network that left out a fold, (n, n_folds, n_axes). `level` is each category's mean output
    over the `reference` rows, (n, n_outputs), and `half_levels` is the same from each half.
    """

    vectors: dict[View, np.ndarray]
    noise: dict[View, np.ndarray]
    by_fold: dict[View, np.ndarray]
    reference: np.ndarray
    level: np.ndarray
    half_levels: np.ndarray
    stability: dict[View, float | None]
    replication: dict[View, float | None]

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """The views under the names that `TargetArrays` gives them."""
        arrays: dict[str, np.ndarray] = {}
        for view, vectors in self.vectors.items():
            arrays[view] = vectors
            arrays[f"{view}_noise"] = self.noise[view]
            arrays[f"fold_{view}"] = self.by_fold[view]
        return arrays

    def with_level_errors(self, errors: np.ndarray, counts: np.ndarray) -> "Views":
        """Return the views with a further draw of noise in each category's level.

        Halves that share their stores or days agree too well about facts of those. `errors` are the
        standard errors that they cannot see, in outputs.
        """
        vectors, noise = self.vectors["effect"], self.noise["effect"].copy()
        level = self.level[:, -1] - self.level[:, -1].mean()
        direction = np.linalg.lstsq(vectors, level, rcond=1e-3)[0]
        draw = errors * np.random.default_rng(0).standard_normal(len(errors))
        noise += np.outer(draw, direction / max(np.linalg.norm(direction), 1e-12))
        halves = np.array([vectors - noise, vectors + noise])
        kept = replication(vectors, halves, counts >= fewest_to_place(counts))
        return replace(
            self,
            noise=self.noise | {"effect": noise},
            replication=self.replication | {"effect": kept},
        )


def n_reference_rows(counts: np.ndarray, n_outputs: int) -> int:
    """Return how many rows each category is swapped into, which is fewer in a large column.

    A category's vector is no surer than its own rows make it, so ten times as many are enough.
    """
    affordable = np.clip(min(400_000 // len(counts), 10 * counts.mean()), 32, 512)
    return int(max(16, min(affordable, 1024 // n_outputs)))


def principal_axes(points: np.ndarray, n_axes: int) -> np.ndarray:
    """Return the principal axes along which anything varies: (n_features, at most n_axes)."""
    centred = points.astype(np.float64) - points.mean(axis=0, dtype=np.float64)
    variances, axes = principal_components(centred)
    # Below this, what varies is float32 rounding.
    n_real = np.sum(variances > max(1e-10 * variances[0], 1e-11 * len(points)))
    return axes[:, : min(n_axes, n_real)] if n_real else np.zeros((len(axes), 1))


def leading_axes(centred: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Return the first principal axes, each signed so that the level rises along it."""
    axes = principal_axes(centred, MAX_AXES)
    return axes * np.where((level - level.mean()) @ centred @ axes < 0, -1, 1)


def halvings(n_members: int) -> list[tuple[list[int], list[int]]]:
    """Return a few ways to split the members into two halves."""
    members = range(n_members)
    firsts = islice(combinations(members, n_members // 2), MAX_HALVINGS if n_members > 2 else 1)
    return [(list(first), [m for m in members if m not in first]) for first in firsts]


def repeatability(by_member: np.ndarray, *, shared_axes: bool) -> float | None:
    """Return the share of nearest neighbours that a retrain would keep.

    `by_member` is (n_members, n, n_axes). Two halves of the members differ by more than two whole
    ensembles would. Where the members share axes, the halves' difference is scaled down to that of
    two ensembles.
    """
    n_members, n = by_member.shape[:2]
    if n_members < 2 or n < 3:
        return None
    shares = []
    for first, second in halvings(n_members):
        if shared_axes:
            gap = by_member[first].mean(axis=0) - by_member[second].mean(axis=0)
            noise = gap * np.sqrt(len(first) * len(second) / 2) / n_members
            one, other = by_member.mean(axis=0) + noise, by_member.mean(axis=0) - noise
        else:
            one, other = np.hstack(list(by_member[first])), np.hstack(list(by_member[second]))
        shares.append(shared_neighbours(one, other, n_neighbours(n)))
    return float(np.mean(shares))


def _by_network(
    counterfactuals: Counterfactuals, counts: np.ndarray, reference: np.ndarray
) -> list[np.ndarray]:
    """Return the level, effect and pattern, each (n_networks, n, ...), on shared axes."""
    n_members = counterfactuals.sample.n_members
    networks = range(counterfactuals.sample.weights.n_members)
    # The frequent categories come first, and their block sets the axes for all.
    order = np.argsort(-counts, kind="stable")
    axes: dict[str, np.ndarray] = {}
    blocks: dict[str, list[np.ndarray]] = {"level": [], "effect": [], "pattern": []}
    for categories in np.split(order, range(BLOCK_CATEGORIES, len(order), BLOCK_CATEGORIES)):
        respond = partial(counterfactuals.responses, categories=categories, rows=reference)
        responses = np.stack(in_threads(respond, networks))
        own_level = responses.mean(axis=2, keepdims=True)
        blocks["level"].append(own_level[:, :, 0])
        for view, values in (("effect", responses), ("pattern", responses - own_level)):
            # So scaled, a distance is the root mean square difference between two predictions.
            flat = values.reshape(*values.shape[:2], -1) / np.float32(np.sqrt(values[0, 0].size))
            if view not in axes:
                axes[view] = _working_axes(flat[:n_members].mean(axis=0), flat[-1] - flat[-2])
            blocks[view].append(flat @ axes[view])
    return [np.hstack(parts)[:, np.argsort(order)] for parts in blocks.values()]


def _working_axes(points: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return the axes that all networks share.

    A few categories span few axes, so the ones along which the noise lies are added.
    """
    if len(points) < WORKING_AXES:
        points = np.vstack([points - points.mean(axis=0), noise - noise.mean(axis=0)])
        return principal_axes(points, len(points)).astype(np.float32)
    return principal_axes(points, WORKING_AXES).astype(np.float32)


def _rescaled_to_whole(by_fold: np.ndarray, whole: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Shift and stretch each fold's vectors to match the whole's: (n, n_folds, n_axes).

    A network with fewer rows and steps has another level, and often has not yet learnt its effects
    at their full size. The factor is the weighted least-squares slope, and at least 1.
    """
    middle = np.average(whole, 0, counts)
    centred = by_fold - np.average(by_fold, 1, counts, keepdims=True)
    shared, squares = (
        np.einsum("n,fna->f", counts, centred * other) for other in (whole - middle, centred)
    )
    factors = np.maximum(1, shared / np.maximum(squares, 1e-30))
    return np.asarray((centred * factors[:, None, None] + middle).transpose(1, 0, 2))


def _without_noisy_axes(by_fold: np.ndarray, whole: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Replace by its mean any later axis on which the folds do not follow the whole.

    Such an axis is noise. Trees would tell the categories apart by it, and then misplace new rows.
    """
    gaps = np.average((by_fold - whole[:, None]) ** 2, 0, counts).mean(axis=0)
    middle = np.average(whole, 0, counts)
    is_noise = gaps > MAX_FOLD_GAP * np.average((whole - middle) ** 2, 0, counts)
    is_noise[0] = False
    return np.where(is_noise, middle, by_fold).astype(np.float32)


def compute_views(counterfactuals: Counterfactuals, counts: np.ndarray) -> Views:
    """Return the views of the column that `counterfactuals` swaps. `counts` are its categories'
    rows.
    """
    sample, n_members = counterfactuals.sample, counterfactuals.sample.n_members
    reference = sample.drawn_by_weight(n_reference_rows(counts, sample.family.n_outputs))
    levels, effect, pattern = _by_network(counterfactuals, counts, reference)
    level = levels[:n_members].mean(axis=0)
    views = Views({}, {}, {}, reference, level, levels[n_members:], {}, {"weights": None})
    placed = counts >= fewest_to_place(counts)
    by_view: dict[View, np.ndarray] = {"effect": effect, "pattern": pattern}
    for view, by_network in by_view.items():
        mean, noise = by_network[:n_members].mean(axis=0), (by_network[-1] - by_network[-2]) / 2
        centred = mean - mean.mean(axis=0, dtype=np.float64)
        axes = leading_axes(centred, level[:, -1])
        views.vectors[view] = (centred @ axes).astype(np.float32)
        views.noise[view] = ((noise - np.average(noise, 0, counts)) @ axes).astype(np.float32)
        folds = _rescaled_to_whole(by_network[list(sample.folds)], centred, counts)
        views.by_fold[view] = _without_noisy_axes(folds @ axes, centred @ axes, counts)
        views.stability[view] = repeatability(by_network[:n_members], shared_axes=True)
        views.replication[view] = replication(centred, by_network[n_members:], placed)
    matrices = sample.weights.embeddings[sample.categorical.index(counterfactuals.swap.name)]
    views.stability["weights"] = repeatability(matrices[:n_members, :-1], shared_axes=False)
    return views
