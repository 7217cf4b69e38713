"""Decides which networks train on which rows.

Each member of the ensemble leaves out its own validation rows, and two more networks each train on
half of the rows. A row's `left_out` has one bit for each network that must not train on it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from embedder.base.limits import MIN_ROWS
from embedder.base.notes import Note, Remedy
from embedder.errors import EmbedderError
from embedder.network.encoding.folds import (
    MAX_EQUAL_ROWS,
    MAX_FINGERPRINTS,
    fold_numbers,
    input_keys,
)
from embedder.network.specification import HALF_BITS
from embedder.settings import Settings
from embedder.tables.reading import Table
from embedder.tables.roles import Roles
from embedder.tables.roles.clusters import cluster_keys, cluster_numbers
from embedder.training import holdout, presets
from embedder.training.duplicates import Duplicates, find_duplicates, row_keys
from embedder.training.outliers import OutlierBounds, find_outlier_bounds, outlier_note
from embedder.training.table import TrainingTable

EVERYONE = np.uint16(0xFFFF)
# Members that each learnt from half of the rows would be no better than the halves.
MIN_MEMBER_FOLDS = 3
# With fewer different rows than this, folds by their inputs could come out empty.
MIN_DISTINCT_INPUTS = 200
# With more rows than this to each set of inputs, a half would lack too many combinations.
MAX_MEAN_EQUAL_ROWS = 2.5
MAX_ONE_SIDED_SHARE = 0.02
HALF_MASKS = (1 << np.array(HALF_BITS)).astype(np.uint16)


@dataclass(frozen=True)
class Folding:
    """The networks that between them leave out every row: the halves, or else `n_members`."""

    roles: Roles
    by_inputs: bool
    n_members: int = 0

    @property
    def bits(self) -> tuple[int, ...]:
        return tuple(range(self.n_members)) or HALF_BITS

    def left_out(self, table: Table, places: np.ndarray) -> np.ndarray:
        """Return each row's bits for the half and the member that leave it out."""

        def numbers(n: int) -> np.ndarray:
            return fold_numbers(table, self.roles, places, n, by_inputs=self.by_inputs)

        by_members = 1 << numbers(self.n_members) if self.n_members else 0
        return np.asarray(HALF_MASKS[numbers(len(HALF_BITS))] | by_members, np.uint16)


@dataclass(frozen=True)
class RowAssignment:
    """Which rows train, validate and test. Row numbers are those of the table's sample.

    `random` rows test each column's signal. `scored` rows stop the training and give the score.
    They are the same rows, unless there is a split by time or group. Neither has duplicates, and
    nor has `distinct`, which marks the rows that count in a statistical test. `clusters` numbers
    the rows that are held out together, if any are.
    """

    roles: Roles
    bounds: OutlierBounds
    duplicates: Duplicates | None
    split: holdout.Split | None
    random: list[np.ndarray]
    scored: list[np.ndarray]
    left_out: np.ndarray
    distinct: np.ndarray
    folds: Folding
    clusters: np.ndarray | None

    def counts(self, table: Table) -> np.ndarray:
        """Mark the rows that have a weight, and a target that is not an outlier."""
        return _has_target(table, self.roles, self.bounds)

    def left_out_of(self, batch: Table, start: int, source: TrainingTable) -> np.ndarray:
        """Return `left_out` for any batch, in agreement with the sample's rows and their
        duplicates.
        """
        if batch is source.sample:
            return self.left_out
        left_out = self.folds.left_out(batch, np.arange(start, start + len(batch)))
        if self.roles.holds_out_clusters or self.duplicates:
            keys = _binding_keys(source.sample, self.roles)
            known = pd.Series(self.left_out, keys)[self.distinct & (keys != 0)]
            known = known[~known.index.duplicated()]
            matches = known.index.get_indexer(_binding_keys(batch, self.roles))
            left_out = np.where(matches < 0, left_out, known.to_numpy()[matches])
        left_out[~self.counts(batch)] = EVERYONE
        if self.split:
            left_out[self.split.holds(batch)] = EVERYONE
        sampled = slice(*np.searchsorted(source.positions, [start, start + len(batch)]))
        left_out[source.positions[sampled] - start] = self.left_out[sampled]
        return left_out


def _binding_keys(table: Table, roles: Roles) -> np.ndarray:
    """Return a hash that is equal for rows which are held out together."""
    if roles.holds_out_clusters:
        return cluster_keys(table, str(roles.cluster_by))
    return row_keys(table, roles)


def _has_target(table: Table, roles: Roles, bounds: OutlierBounds) -> np.ndarray:
    has_weight = roles.weights(table) > 0
    if roles.task != "regression":
        return np.asarray(has_weight & (table.labels(roles.target).codes >= 0))
    values = roles.target_numbers(table)
    return np.asarray(has_weight & np.isfinite(values) & ~bounds.excludes(values))


def has_target(table: Table, roles: Roles, settings: Settings) -> np.ndarray:
    """Mark the rows that have a weight, and a target that is not an outlier."""
    return _has_target(table, roles, find_outlier_bounds(table, roles, settings))


def outlier_rows(
    source: TrainingTable, roles: Roles, bounds: OutlierBounds
) -> tuple[list[int], list[float]]:
    """Return the sample's outliers: their row numbers in the user's table, and their targets."""
    if roles.task != "regression":
        return [], []
    values = roles.target_numbers(source.sample)
    rows = np.flatnonzero(bounds.excludes(values))
    return source.row_numbers[rows].tolist(), values[rows].tolist()


def outlier_notes(source: TrainingTable, roles: Roles, settings: Settings) -> list[Note]:
    """Return any note on outliers for the person training, who alone may see what a row holds."""
    numbers, values = outlier_rows(
        source, roles, find_outlier_bounds(source.sample, roles, settings)
    )
    fact = outlier_note(roles.target, len(numbers), numbers, values)
    keep = Remedy("If that is real, keep it", "keep_extremes")
    return [Note(fact, "outliers", keep)] if numbers else []


def dealing_places(source: TrainingTable, roles: Roles, rows: np.ndarray) -> np.ndarray:
    """Return the place by which each row of the sample is dealt to a half.

    `rows` are those that train. A few rows with the same inputs share a place, since their
    fingerprint can name only one half. Such groups are dealt in turn within their rarest category,
    so that both halves get some of it.
    """
    sample, places = source.sample, source.positions.copy()
    if not roles.categorical or not len(sample) == source.n_rows <= MAX_FINGERPRINTS:
        return places
    groups, distinct = pd.factorize(input_keys(sample, roles)[rows])
    group_sizes = np.bincount(groups)
    small, sizes = group_sizes[group_sizes <= MAX_EQUAL_ROWS], group_sizes[groups]
    if small.sum() > MAX_MEAN_EQUAL_ROWS * len(small) or not (small > 1).any():
        return places
    category, category_rows = np.zeros(len(rows), np.int64), np.full(len(rows), len(rows) + 1)
    for number, name in enumerate(roles.categorical):
        codes = sample.labels(name).codes[rows].astype(np.int64) + 1
        counts = np.bincount(codes)[codes]
        category = np.where(counts < category_rows, codes + number * (len(sample) + 1), category)
        category_rows = np.minimum(counts, category_rows)
    together = (sizes > 1) & (sizes <= MAX_EQUAL_ROWS)
    # If a group is all of its category, one half never sees the category. Only a few may be so.
    if np.mean(together & (sizes == category_rows)) > MAX_ONE_SIDED_SHARE:
        together &= sizes < category_rows
    in_turn = category[together] * len(distinct) + groups[together]
    places[rows[together]] = np.unique(in_turn, return_inverse=True)[1]
    return places


def assign_rows(source: TrainingTable, roles: Roles, settings: Settings) -> RowAssignment:
    """Find the usable rows, and choose those that each network leaves out."""
    rng, sample = np.random.default_rng(settings.seed), source.sample
    n_members, bounds = presets.n_members(settings), find_outlier_bounds(sample, roles, settings)
    usable = _has_target(sample, roles, bounds)
    if usable.sum() < MIN_ROWS:
        weighed = "".join(f" and more than zero in '{name}'" for name in roles.weighing)
        raise EmbedderError(
            f"Training needs at least {MIN_ROWS} rows with a value in '{roles.target}'{weighed}, "
            f"and this table has {usable.sum()}. Add more rows; useful maps take a few hundred."
        )
    duplicates = find_duplicates(sample, roles, np.flatnonzero(usable))
    original = duplicates.original if duplicates else np.arange(len(sample))
    distinct = usable & (original == np.arange(len(sample)))
    split, scored = None, None
    if settings.split_by:
        key = holdout.SplitKey.of(sample, roles, settings.split_by)
        share = min(holdout.SHARE, max(0.02, holdout.MAX_ROWS / source.n_rows))
        with_target = sample if usable.all() else sample.take(np.flatnonzero(usable))
        split = holdout.Split.choose(with_target, key, share, rng)
        held = split.holds(sample)
        scored = [np.sort(rng.permutation(np.flatnonzero(usable & held))[: holdout.MAX_ROWS])]
        scored = [scored[0][np.unique(original[scored[0]], return_index=True)[1]]]
        usable = usable & ~held
        if np.sum(usable & distinct) < MIN_ROWS // 2:
            raise key.refusal()
    rows = np.flatnonzero(usable & distinct)
    strata = np.zeros(len(sample))
    if roles.task != "regression":
        strata = sample.labels(roles.target).codes
    by_inputs = (
        bool(duplicates) and len(pd.unique(input_keys(sample, roles)[rows])) >= MIN_DISTINCT_INPUTS
    )
    are_folds = settings.members_are_folds and n_members >= MIN_MEMBER_FOLDS
    folds = Folding(roles, by_inputs, n_members if are_folds else 0)
    # Members are scored on the rows that they leave out, so those stay a plain random draw.
    places = source.positions if settings.members_are_folds else dealing_places(source, roles, rows)
    by_fold = folds.left_out(sample, places)
    if any(len(np.unique(by_fold[rows] >> bit & 1)) < 2 for bit in (*folds.bits, *HALF_BITS)):
        raise EmbedderError("Too few rows have a target to hold some out. Add more rows.")
    clusters = cluster_numbers(_binding_keys(sample, roles)) if roles.holds_out_clusters else None
    if are_folds:
        slices = [np.flatnonzero(by_fold[rows] >> member & 1) for member in range(n_members)]
    elif clusters is not None:
        slices = holdout.cluster_slices(clusters[rows], strata[rows], n_members, rng)
    else:
        slices = holdout.random_slices(strata[rows], n_members, rng)
    left_out = np.zeros(len(sample), np.uint16)
    for member, held_out in enumerate(slices):
        left_out[rows[held_out]] |= 1 << member
    random = [rows[np.sort(rng.permutation(held_out)[: holdout.MAX_ROWS])] for held_out in slices]
    left_out[left_out == 2**n_members - 1] = EVERYONE
    # A duplicate whose original is held out by the split is held out with it.
    left_out[~usable] = EVERYONE
    left_out = np.where(usable, (left_out | by_fold)[original], EVERYONE)
    scored = scored * n_members if scored else random
    return RowAssignment(
        roles, bounds, duplicates, split, random, scored, left_out, distinct, folds, clusters
    )
