"""How each category's prediction varies with the other columns, at a bounded size.

The predictions of a few dozen categories are worked out for each level of the other columns.
A linear map from the effect vectors to those predictions then serves any category.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from embedder.encoding.categories import Categories
from embedder.network.spec import Rows
from embedder.run.manifest import Breakdown
from embedder.training.swapping import Swapper

MAX_COLUMNS = 6
MAX_LEVELS = 31
N_NUMBER_BINS = 6
ROWS_PER_LEVEL = 32
N_FREQUENT_ANCHORS = 32


@dataclass(frozen=True)
class Levels:
    """`rows` has a few row numbers for each level."""

    breakdown: Breakdown
    rows: list[np.ndarray]


def category_levels(column: Categories, codes: np.ndarray) -> Levels:
    counts = np.bincount(codes, minlength=len(column))
    shown = np.sort(np.argsort(-counts, kind="stable")[: min(MAX_LEVELS, np.count_nonzero(counts))])
    labels = tuple(column.labels[code] for code in shown)
    return Levels(
        Breakdown(column=column.name, levels=labels, ordered=column.ordered),
        [np.flatnonzero(codes == code)[:ROWS_PER_LEVEL] for code in shown],
    )


def number_levels(name: str, values: np.ndarray) -> Levels:
    present = values[np.isfinite(values)]
    edges = np.unique(
        np.quantile(present, np.linspace(0, 1, N_NUMBER_BINS + 1)) if len(present) else []
    )
    rows = {
        f"{low:.4g} to {high:.4g}": np.flatnonzero((values >= low) & (values <= high))
        for low, high in pairwise(edges)
    }
    rows = {label: found[:ROWS_PER_LEVEL] for label, found in rows.items() if len(found)}
    return Levels(Breakdown(column=name, levels=tuple(rows), ordered=True), list(rows.values()))


def fit_breakdown(
    swapper: Swapper, effect: np.ndarray, counts: np.ndarray, levels: list[Levels], rows: Rows
) -> np.ndarray:
    """(n_axes + 1, n_levels, n_outputs), to be multiplied by an effect vector with a 1 after it."""
    groups = [group for column in levels for group in column.rows]
    shape = (effect.shape[1] + 1, len(groups), swapper.weights.n_outputs)
    if not groups:
        return np.zeros(shape, np.float32)
    frequent = np.argsort(-counts, kind="stable")[:N_FREQUENT_ANCHORS]
    anchors = np.unique([*frequent, *effect.argmin(axis=0), *effect.argmax(axis=0)])
    responses = swapper.responses(anchors, rows[np.concatenate(groups)]).mean(axis=0)
    sizes = np.array([len(group) for group in groups])
    means = np.add.reduceat(responses, np.cumsum(sizes) - sizes, axis=1) / sizes[:, None]
    design = np.column_stack([effect[anchors], np.ones(len(anchors))])
    solution, *_ = np.linalg.lstsq(design, means.reshape(len(anchors), -1), rcond=1e-6)
    return solution.reshape(shape).astype(np.float32)
