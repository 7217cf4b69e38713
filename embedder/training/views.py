"""The effect and pattern views of a column, and how well a retrain would repeat each view."""

from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from embedder.network.spec import Rows
from embedder.run.manifest import View
from embedder.run.nearness import n_neighbours, shared_neighbours
from embedder.training.swapping import Swapper

MAX_AXES = 16
# Further axes are kept while stability is measured, since the members' noise lies along them.
WORKING_AXES = 32
BLOCK_CATEGORIES = 2_000
MAX_HALVINGS = 3


@dataclass(frozen=True)
class Views:
    """`level` is each category's mean output over the reference rows: (n, n_outputs)."""

    effect: np.ndarray
    pattern: np.ndarray
    level: np.ndarray
    stability: dict[View, float | None]


def n_reference_rows(n_categories: int, n_outputs: int) -> int:
    affordable = np.clip(400_000 // n_categories, 32, 512)
    return int(max(16, min(affordable, 1024 // n_outputs)))


def principal_axes(points: np.ndarray, n_axes: int) -> np.ndarray:
    """(n_features, at most n_axes), without the axes along which nothing varies."""
    centred = points.astype(np.float64) - points.mean(axis=0, dtype=np.float64)
    if len(centred) < centred.shape[1]:
        _, lengths, rows = np.linalg.svd(centred, full_matrices=False)
        variances, axes = lengths**2, rows.T
    else:
        variances, axes = (a[..., ::-1] for a in np.linalg.eigh(centred.T @ centred))
    # Below this, what varies is float32 rounding.
    n_real = np.sum(variances > max(1e-10 * variances[0], 1e-11 * len(points)))
    return axes[:, : min(n_axes, n_real)] if n_real else np.zeros((len(axes), 1))


def leading_components(points: np.ndarray, level: np.ndarray) -> np.ndarray:
    centred = points - points.mean(axis=0, dtype=np.float64)
    components = centred @ principal_axes(centred, MAX_AXES)
    lean = (level - level.mean()) @ components
    return (components * np.where(lean < 0, -1, 1)).astype(np.float32)


def halvings(n_members: int) -> list[tuple[list[int], list[int]]]:
    members = range(n_members)
    firsts = islice(combinations(members, n_members // 2), MAX_HALVINGS if n_members > 2 else 1)
    return [(list(first), [m for m in members if m not in first]) for first in firsts]


def repeatability(by_member: np.ndarray, *, shared_axes: bool) -> float | None:
    """The share of neighbours that a retrain would keep, from (n_members, n, n_axes).

    Two halves of the members differ by more than two whole ensembles would. Where the members
    share axes, the halves' difference is scaled down to that of two ensembles.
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


def study_views(swapper: Swapper, column: int, counts: np.ndarray, rows: Rows) -> Views:
    n, weights = len(counts), swapper.weights
    reference = rows[: n_reference_rows(n, weights.n_outputs)]
    # The frequent categories come first, and their block sets the axes for all.
    order = np.argsort(-counts, kind="stable")
    axes: dict[str, np.ndarray] = {}
    blocks: dict[str, list[np.ndarray]] = {"effect": [], "pattern": []}
    level = np.empty((n, weights.n_outputs), np.float32)
    for start in range(0, n, BLOCK_CATEGORIES):
        categories = order[start : start + BLOCK_CATEGORIES]
        responses = swapper.responses(categories, reference)
        own_level = responses.mean(axis=2, keepdims=True)
        level[categories] = own_level.mean(axis=0)[:, 0]
        for view, values in (("effect", responses), ("pattern", responses - own_level)):
            # So scaled, a distance is the root mean square difference between two predictions.
            flat = values.reshape(*values.shape[:2], -1) / np.float32(np.sqrt(values[0, 0].size))
            if view not in axes:
                axes[view] = principal_axes(flat.mean(axis=0), WORKING_AXES).astype(np.float32)
            blocks[view].append(flat @ axes[view])
    effect, pattern = (np.hstack(blocks[view])[:, np.argsort(order)] for view in blocks)
    return Views(
        effect=leading_components(effect.mean(axis=0), level[:, -1]),
        pattern=leading_components(pattern.mean(axis=0), level[:, -1]),
        level=level,
        stability={
            "effect": repeatability(effect, shared_axes=True),
            "pattern": repeatability(pattern, shared_axes=True),
            "weights": repeatability(weights.embeddings[column][:, :-1], shared_axes=False),
        },
    )
