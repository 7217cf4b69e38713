"""The options of an evaluation, and the division of its rows into folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from embedder.base.limits import MIN_ROWS
from embedder.base.notes import Note, Remedy
from embedder.errors import EmbedderError
from embedder.tables.reading import Table
from embedder.tables.roles import Roles
from embedder.tables.roles.clusters import cluster_keys, cluster_numbers
from embedder.training.holdout import SplitKey

MAX_FOLDS = 10
MIN_ROWS_TO_EVALUATE = 5 * MIN_ROWS


@dataclass(frozen=True)
class EvaluationPlan:
    """The number of folds, the size of the sample and any orders of labels.

    `orders` lists a column's labels in the order that its integer codes should have.
    """

    n_folds: int = 3
    max_rows: int = 60_000
    orders: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 2 <= self.n_folds <= MAX_FOLDS:
            raise EmbedderError(f"Choose from 2 to {MAX_FOLDS} folds, not {self.n_folds}.")
        if self.max_rows < MIN_ROWS_TO_EVALUATE:
            raise EmbedderError(
                f"A sample needs at least {MIN_ROWS_TO_EVALUATE} rows, not {self.max_rows}."
            )


@dataclass(frozen=True)
class EvaluationFolds:
    """The division of the rows into folds.

    `fold` has the fold that tests each row, or -1. With `by_time`, a fold trains only on earlier
    rows.
    """

    fold: np.ndarray
    description: str
    by_time: bool = False

    def training(self, number: int) -> np.ndarray:
        return np.flatnonzero(self.fold < number if self.by_time else self.fold != number)

    def test(self, number: int) -> np.ndarray:
        return np.flatnonzero(self.fold == number)


def make_folds(
    table: Table, roles: Roles, split_by: str | None, n_folds: int, rng: np.random.Generator
) -> EvaluationFolds:
    """Divide the rows at random (stratified by class), or by the periods or groups of
    `split_by`.
    """
    if not split_by and roles.holds_out_clusters:
        clusters = cluster_numbers(cluster_keys(table, str(roles.cluster_by)))
        if clusters.max() + 1 >= n_folds:
            description = f"{n_folds} folds of whole groups of {roles.cluster_by}"
            return EvaluationFolds(_folds_by_group(clusters, n_folds, rng), description)
    if not split_by:
        order = rng.permutation(len(table))
        if roles.task != "regression":
            order = order[np.argsort(table.labels(roles.target).codes[order], kind="stable")]
        return EvaluationFolds(
            np.argsort(order) % n_folds, f"{n_folds} folds of rows drawn at random"
        )
    key = SplitKey.of(table, roles, split_by)
    if key.by_time:
        fold = _folds_by_period(key.times(table), n_folds)
        description = f"the {n_folds} latest periods by {key.column}, each from the rows before it"
    else:
        fold = _folds_by_group(table.labels(key.column).codes, n_folds, rng)
        description = f"{n_folds} folds of whole groups of {key.column}"
    if fold.max() < n_folds - 1:
        raise EmbedderError(
            Note(
                f"'{key.column}' has too few different values for {n_folds} folds.",
                "too-few-groups",
                Remedy("Split by another column", "split_by"),
                Remedy("Or ask for fewer folds", "folds"),
            )
        )
    return EvaluationFolds(fold, description, key.by_time)


def _folds_by_period(times: np.ndarray, n_folds: int) -> np.ndarray:
    """Divide the later half of the rows into periods. Rows with the same time stay together."""
    moments, moment_of_row, counts = np.unique(times, return_inverse=True, return_counts=True)
    if len(moments) <= n_folds:
        return np.full(len(times), -1)
    wanted = len(times) * (1 + np.arange(n_folds) / n_folds) / 2
    starts = np.searchsorted(np.cumsum(counts), wanted, side="right")
    # Where a few moments hold most rows, the starts move apart so that no period is empty.
    steps = np.arange(n_folds)
    starts = np.maximum.accumulate(np.clip(starts - steps, 1, len(moments) - n_folds)) + steps
    return np.searchsorted(starts, moment_of_row, side="right") - 1


def _folds_by_group(codes: np.ndarray, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Divide whole groups into folds of about equal size. With too few groups, no row is tested."""
    from sklearn.model_selection import GroupKFold

    groups, group_of_row = np.unique(codes, return_inverse=True)
    fold = np.full(len(codes), -1)
    if len(groups) >= n_folds:
        # Its own shuffling gives up the balance, so the seed renumbers the groups to break ties.
        renumbered = rng.permutation(len(groups))[group_of_row]
        for number, (_, test) in enumerate(GroupKFold(n_folds).split(codes, groups=renumbered)):
            fold[test] = number
    return fold
